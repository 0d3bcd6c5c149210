//! An optimizing compiler from WebAssembly to pure Python.
//!
//! ```
//! use ungoto::{Level, Options, Target};
//!
//! let wat = r#"(module (func (export "answer") (result i32) (i32.const 42)))"#;
//! let python = ungoto::compile(wat.as_bytes(), &Options::new(Target::Python).level(Level::O2))?;
//! assert!(String::from_utf8(python).unwrap().contains("def instantiate("));
//! # Ok::<(), ungoto::Error>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod input;
mod options;
mod workers;

pub use options::{Options, Target};
pub use ungoto_ir::{Error, ErrorKind, Location};
pub use ungoto_modelverse::{Engine as ActionEngine, Options as ActionOptions};
pub use ungoto_opt::Level;

use input::InputKind;

/// Lifts `input`, optimizes it, and writes it as the target of `options`.
///
/// The input's kind is told from its content. The output is the same for any number of jobs.
pub fn compile(input: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    let pipeline = options.pipeline()?;
    let output = with_input(input, options, |kind| kind.compile(input, options, &pipeline))?;
    if let Some(report) = &options.on_timings {
        report(&pipeline.timings());
    }
    Ok(output)
}

/// Decodes, lifts and verifies `input`. Of `options`, only the file name and the jobs count.
pub fn check(input: &[u8], options: &Options) -> Result<(), Error> {
    with_input(input, options, |kind| kind.check(input, options))
}

fn with_input<T: Send>(
    input: &[u8],
    options: &Options,
    work: impl FnOnce(InputKind) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let file = options.file_name.as_deref();
    workers::run(options.jobs, || work(InputKind::detect(input, file)?)).map_err(|error| match file {
        Some(file) => error.in_file(file),
        None => error,
    })
}
