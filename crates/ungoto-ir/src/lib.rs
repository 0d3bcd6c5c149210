//! Typed SSA with block parameters, generic over an instruction set.

mod error;

pub use error::{Error, ErrorKind, Location, Result};
