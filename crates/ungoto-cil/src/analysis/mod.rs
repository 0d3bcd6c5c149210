//! Facts that both the passes and the back end ask for. Those of a whole assembly are in `metadata/`.

mod widths;

pub(crate) use widths::{Fits, Widths};
