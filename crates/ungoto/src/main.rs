use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(ungoto::cli::main(std::env::args_os()))
}
