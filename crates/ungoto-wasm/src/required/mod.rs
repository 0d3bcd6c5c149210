//! Changes that the user asked for by name. Unlike passes, they are made at any level, and may fail.

pub(crate) mod exnref;
pub(crate) mod intrinsics;
pub(crate) mod lowering;
pub(crate) mod minify;
pub(crate) mod post_emscripten;
