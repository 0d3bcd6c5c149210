//! The passes that pay only in Python. `pipeline.rs` names and orders them.

pub(crate) mod anchors;
pub(crate) mod conventions;
pub(crate) mod lanes;
