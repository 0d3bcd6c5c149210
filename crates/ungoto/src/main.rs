use std::process::ExitCode;

/// Compiling makes many short-lived vectors, for which the system's allocator takes a sixth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(ungoto::cli::main(std::env::args_os()))
}
