//! The limits that hold for every kind of input. `docs/limits.md` states them.

use std::io::{self, Read};

use crate::Error;

/// The size of an input.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

/// How many values the instructions and branches of one function may pass.
pub const MAX_OPERANDS: usize = 10_000_000;

/// The refusal of something that is past a limit.
pub fn exceeded(message: impl Into<String>) -> Error {
    Error::unsupported(message).with_help("this is past one of ungoto's limits; split it into smaller parts")
}

/// The refusal of `what`, which has more than `limit` bytes.
pub fn too_large(what: &str, limit: usize) -> Error {
    exceeded(format!("{what} is larger than {} MiB", limit >> 20))
}

/// The refusal of the function `name`, which is past [`MAX_OPERANDS`].
pub fn too_many_operands(name: &str) -> Error {
    exceeded(format!("the function {name} passes more than {MAX_OPERANDS} values in SSA form"))
}

/// All of `reader`, or `None` if that is more than `limit` bytes. `known_size` spares reading a large file.
pub fn read_at_most(reader: impl Read, known_size: u64, limit: usize) -> io::Result<Option<Vec<u8>>> {
    if known_size > limit as u64 {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(known_size as usize);
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}
