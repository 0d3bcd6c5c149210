//! A program in the IR.

use ungoto_ir::{FuncId, Result};
use ungoto_opt::{Context, Level, Pipeline};

use super::{Function, Modelverse};

/// The functions of a program.
#[derive(Clone)]
pub struct Module {
    pub(crate) set: Modelverse,
    pub(crate) bodies: Vec<Function>,
}

impl Module {
    /// Checks every function's invariants.
    pub fn verify(&self) -> Result<()> {
        self.inspect("lift", &Pipeline::for_level(Level::O0).verify_each(true))
    }

    /// Lets `pipeline` see what the step `after` has made of each function.
    pub(crate) fn inspect(&self, after: &'static str, pipeline: &Pipeline) -> Result<()> {
        for (body, index) in self.bodies.iter().zip(0..) {
            pipeline.inspect(Some(after), body, &Context::new(&self.set, FuncId::from_u32(index)))?;
        }
        Ok(())
    }
}
