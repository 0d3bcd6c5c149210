//! How to compile, besides the passes.

/// What runs a program's functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Code that is compiled at the pipeline's level.
    #[default]
    Compiled,
    /// Code that is compiled as the Modelverse's own JIT does, to measure against.
    Baseline,
    /// The kernel's interpreter of the instruction graph.
    Graph,
}

/// How to compile, besides the passes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What runs the functions.
    pub engine: Engine,
    /// Whether the program reports each statement on standard error.
    pub trace: bool,
    /// What the program takes to be on its command line, ahead of what is: `--stats`, for one.
    #[doc(hidden)]
    pub arguments: Vec<String>,
}
