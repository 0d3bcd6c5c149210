use std::process::ExitCode;

fn main() -> ExitCode {
    let build = std::env::current_exe().unwrap_or_default();
    ExitCode::from(ungoto::cli::main(std::env::args_os(), &build))
}
