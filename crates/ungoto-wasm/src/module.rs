//! A module: its declarations, and where its bodies are.

use std::ops::Range;

use ungoto_ir::stored::Names;
use ungoto_ir::{FuncId, Inst, Result, Values};
use ungoto_opt::{Bodies, Context, Progress, for_each_function};

use crate::analysis::Usage;
use crate::ir::{Body, Code, Op, Wasm};
use crate::lift::lift;

/// A valid WebAssembly module.
pub struct Module {
    pub set: Wasm,
    /// The binary form.
    pub bytes: Vec<u8>,
    /// For each function that is not imported.
    pub sources: Vec<Source>,
    /// For each function, the twin that direct calls go to instead. Empty while there are none.
    pub(crate) twins: Vec<u32>,
}

/// One function's code.
pub struct Source {
    /// Where its locals and instructions are in the binary form. For IR, only the length means anything.
    pub range: Range<usize>,
    pub usage: Usage,
    /// The body, if it came as IR.
    pub ir: Option<Box<(Body, Names)>>,
}

impl Wasm {
    /// What the passes may know around one function.
    pub fn context(&self, function: u32) -> Context<'_, Wasm> {
        Context::new(self, FuncId::from_u32(function))
    }
}

impl Module {
    /// The indices of the functions that have code.
    pub fn defined_functions(&self) -> Range<u32> {
        self.set.imported.functions..self.set.functions.len() as u32
    }

    pub fn source(&self, function: u32) -> &Source {
        &self.sources[(function - self.set.imported.functions) as usize]
    }

    /// The contents of the first custom section of this name.
    pub fn custom_section(&self, name: &str) -> Option<&[u8]> {
        let (_, range) = self.set.custom_sections.iter().find(|section| section.0 == name)?;
        Some(&self.bytes[range.clone()])
    }

    /// Whether the bodies are IR, and [`Module::bytes`] has only stubs.
    pub fn has_ir(&self) -> bool {
        self.sources.first().is_some_and(|source| source.ir.is_some())
    }

    /// A fresh copy of a defined function's IR.
    pub fn lifted(&self, function: u32) -> Result<Body> {
        let mut body = match self.source(function) {
            Source { ir: Some(ir), .. } => ir.0.clone(),
            Source { range, .. } => lift(&self.set, function, &self.bytes, range.clone(), &[])?,
        };
        if !self.twins.is_empty() {
            self.call_twins(&mut body);
        }
        Ok(body)
    }

    fn call_twins(&self, body: &mut Body) {
        for inst in (0..body.inst_count() as u32).map(Inst::from_u32) {
            let op = body.op(inst);
            if op.code == Code::Call && self.twins[op.index() as usize] != op.index() {
                let args = Values::from_slice(body.args(inst));
                body.rewrite(inst, Op::indexed(Code::Call, self.twins[op.index() as usize]), &args);
            }
        }
    }

    /// Runs `job` on some of the defined functions, in parallel.
    pub fn for_each_function<T: Send>(
        &self,
        functions: impl IntoIterator<Item = u32>,
        progress: Progress<'_>,
        job: impl Fn(u32) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        for_each_function(functions, |&function| self.source(function).range.len(), progress, job)
    }
}

impl Bodies<Wasm> for Module {
    fn function_count(&self) -> usize {
        self.set.functions.len()
    }

    fn context(&self, function: FuncId) -> Context<'_, Wasm> {
        Context::new(&self.set, function)
    }

    fn body(&self, function: FuncId) -> Result<Body> {
        self.lifted(function.as_u32())
    }

    fn size(&self, function: FuncId) -> Option<usize> {
        let function = function.as_u32();
        self.defined_functions().contains(&function).then(|| self.source(function).range.len())
    }
}
