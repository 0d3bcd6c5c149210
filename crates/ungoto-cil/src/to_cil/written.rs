//! A new body.

use ungoto_ir::Values;

use crate::image::body::is_tiny;
use crate::ir::Op;
use crate::method::Method;
use crate::outcome::Kept;

/// An operation that was written, with its results and arguments.
pub(crate) type Run = (Op, Values);

pub(crate) struct Written {
    /// With its header and clauses.
    pub body: Vec<u8>,
    pub code_size: usize,
    /// Whether every value stayed on the stack or in an argument.
    pub has_no_locals: bool,
    /// In the order of the code, if the back end lists them.
    pub runs: Vec<Run>,
}

impl Written {
    pub fn size(&self) -> (usize, usize) {
        (self.body.len(), self.code_size)
    }
}

/// The smaller body, or the reason why there is neither.
pub(crate) fn smaller(one: Result<Written, Kept>, other: Result<Written, Kept>) -> Result<Written, Kept> {
    match (one, other) {
        (Ok(one), Ok(other)) => Ok(if other.size() < one.size() { other } else { one }),
        (Ok(only), Err(_)) | (Err(_), Ok(only)) => Ok(only),
        (Err(_), Err(reason)) => Err(reason),
    }
}

/// Whether `written` can take the place of the body of `method`.
pub(crate) fn fits(method: &Method<'_>, written: &Written) -> bool {
    let span = &method.body.span;
    written.body.len() <= span.len() && (is_tiny(&written.body) || span.start.is_multiple_of(4))
}
