//! What a pass may know beyond the function itself.

use std::borrow::Cow;
use std::sync::Arc;

use ungoto_ir::{FuncId, Function, InstructionSet};

/// What is known of one call, to judge whether inlining it pays.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Site {
    /// How many loops are around it.
    pub loop_depth: u32,
    /// How many arguments it has.
    pub arguments: u32,
    /// How many of them are constants.
    pub constant_arguments: u32,
}

/// Where the inliner gets bodies.
pub trait Callees<S: InstructionSet> {
    /// The body of `callee`, if it may be inlined at `site` and that pays.
    fn body(&self, callee: FuncId, site: Site) -> Option<Arc<Function<S>>>;
}

/// The surroundings of the function being optimized.
#[non_exhaustive]
pub struct Context<'a, S: InstructionSet> {
    /// The instruction set, with its module.
    pub set: &'a S,
    /// Which function this is.
    pub id: FuncId,
    /// Nothing is inlined without it.
    pub callees: Option<&'a dyn Callees<S>>,
    /// Whether the target is better off with less code than with fewer steps run.
    pub favors_size: bool,
    /// What messages call the function, in place of [`InstructionSet::function_name`].
    pub name: Option<&'a str>,
    /// Whether this is only a copy of the function, made to be inlined.
    pub is_copy: bool,
}

impl<'a, S: InstructionSet> Context<'a, S> {
    /// A context with no callees to inline, that favors speed.
    pub fn new(set: &'a S, id: FuncId) -> Self {
        Context { set, id, callees: None, favors_size: false, name: None, is_copy: false }
    }

    pub(crate) fn name(&self) -> Option<Cow<'a, str>> {
        self.name.map(Cow::from).or_else(|| self.set.function_name(self.id))
    }

    pub(crate) fn label(&self) -> String {
        let name = self.name().map(|name| format!(" {name:?}")).unwrap_or_default();
        format!(
            "{}function {}{name}",
            if self.is_copy { "a copy for inlining of " } else { "" },
            self.id.index()
        )
    }

    pub(crate) fn describe(&self, step: &str) -> String {
        format!("`{step}` on {}", self.label())
    }
}
