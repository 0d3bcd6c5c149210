//! A new body, in parts that can still be changed.

use super::ties::Tie;
use crate::image::body::Frame;
use crate::image::pdb::Point;
use crate::image::tables::{SIGNATURE, Token};
use crate::metadata::Local;
use crate::method::Method;
use crate::outcome::Kept;

/// Stands for a signature of locals that the metadata is yet to get.
pub(super) const NEW_SIGNATURE: Token = Token((SIGNATURE as u32) << 24);

#[derive(Clone)]
pub(crate) struct Written {
    pub code: Vec<u8>,
    /// The depth of the stack, the clauses, and a signature of `locals`, which may be [`NEW_SIGNATURE`].
    pub frame: Frame,
    /// Empty if every value stayed on the stack or in an argument.
    pub locals: Vec<Local>,
    /// About how many bytes of new metadata it needs.
    pub metadata_size: usize,
    /// Empty unless the method has lines.
    pub points: Vec<Point>,
    /// Empty unless the back end lists the code.
    pub ties: Vec<Tie>,
}

impl Written {
    /// All the bytes that it adds to the file, and then those of its code.
    pub fn size(&self) -> (usize, usize) {
        (self.frame.body_size(self.code.len()) + self.metadata_size, self.code.len())
    }

    pub fn has_same_body(&self, other: &Written) -> bool {
        self.code == other.code && self.frame == other.frame && self.locals == other.locals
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

/// Whether `written` takes no more of the file than the body of `method`.
pub(crate) fn fits(method: &Method<'_>, written: &Written) -> bool {
    written.size().0 <= method.body.span.len()
}
