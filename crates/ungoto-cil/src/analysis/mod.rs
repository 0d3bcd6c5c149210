//! Facts about one function, for the passes and the back end. Those of a whole assembly are in `metadata/`.

pub(crate) mod containment;
pub(crate) mod delegates;
pub(crate) mod paths;
pub(crate) mod receivers;
mod widths;

pub(crate) use widths::{Fits, Widths};
