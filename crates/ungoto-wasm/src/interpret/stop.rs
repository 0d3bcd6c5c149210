//! How the interpreter ends early.

use std::fmt;

/// Why a call or an instantiation ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// A trap, in the specification's words.
    Trap(&'static str),
    /// An exception that nothing caught.
    Exception,
    /// WASI's `proc_exit`.
    Exit(u32),
    /// [`Store::fuel`](super::Store::fuel) ran out.
    OutOfFuel,
    /// An import or an argument is missing or does not fit.
    Mismatch(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Trap(why) => write!(out, "wasm trap: {why}"),
            Stop::Exception => out.write_str("the program threw an exception that it did not catch"),
            Stop::Exit(status) => write!(out, "the program exited with status {status}"),
            Stop::OutOfFuel => out.write_str("the program ran out of fuel"),
            Stop::Mismatch(why) => out.write_str(why),
        }
    }
}

impl std::error::Error for Stop {}
