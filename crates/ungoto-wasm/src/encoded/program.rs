//! A module on its way out. Bodies stay encoded, and are lifted one at a time, so that memory stays small.
//!
//! Unlike a [`Module`](crate::Module), which points into its input, it owns its bodies, so passes can replace them.
//! A pass reads one with [`operators`](super::code::operators) or [`Program::lifted`], and makes one with a
//! [`Writer`](super::code::Writer).

use std::ops::Range;

use rustc_hash::FxHashMap;
use ungoto_ir::{FuncId, Result, edit};
use ungoto_opt::{Bodies, Context, parallel_map};
use wasmparser::{CompositeInnerType, CompositeType, ExternalKind, FuncType, SubType};

use super::code::{Encoded, Space};
use crate::analysis::needs::Keep;
use crate::ir::{Body, Code, Op, Term, Type, Wasm};
use crate::lift::lift;
use crate::to_wasm::Promises;

#[derive(Default)]
pub(crate) struct Program {
    /// The declarations, which are also the instruction set of the bodies.
    pub set: Wasm,
    /// For each function; `None` for an import, and for one that nothing needs.
    pub code: Vec<Option<Encoded>>,
    /// For each function, whether it is to be compiled as part of its only caller.
    pub is_absorbed: Vec<bool>,
    /// What the writer is to write.
    pub keep: Keep,
    /// Whether the user has promised that nothing outside looks into the module's own types.
    pub is_closed_world: bool,
    /// The needed functions, as the output is to have them. Empty until that has been chosen.
    pub order: Vec<u32>,
    pub promises: Promises,
    /// For each function. One that a pass has added is past the end, and has none.
    pub fences: Vec<Fence>,
    /// For each type that has lost fields, whether each of its old ones stayed.
    pub kept_fields: FxHashMap<u32, Vec<bool>>,
    /// Offsets of data in the input that are to be zeros.
    pub blanks: Vec<Range<usize>>,
    /// For each function, the one that took its place in the last [redirection](Self::redirect).
    pub replacements: Vec<u32>,
}

/// What passes may not do to a function. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fence {
    #[default]
    None,
    /// It is neither inlined nor merged with another.
    Distinct,
    /// It keeps its instructions, so nothing is inlined in it either.
    Frozen,
}

impl Program {
    pub fn new(set: Wasm, code: Vec<Option<Encoded>>) -> Self {
        let is_absorbed = vec![false; set.functions.len()];
        Program { set, code, is_absorbed, ..Program::default() }
    }

    pub fn fence(&self, function: u32) -> Fence {
        self.fences.get(function as usize).copied().unwrap_or_default()
    }

    pub fn raise_fence(&mut self, function: u32, fence: Fence) {
        self.fences.resize(self.code.len(), Fence::None);
        self.fences[function as usize] = fence.max(self.fence(function));
    }

    /// The functions that have code, and may be inlined or merged.
    pub fn unfenced_functions(&self) -> impl Iterator<Item = u32> {
        self.functions().map(|(function, _)| function).filter(|&function| self.fence(function) == Fence::None)
    }

    /// The functions that have code, with it.
    pub fn functions(&self) -> impl Iterator<Item = (u32, &Encoded)> {
        (0..).zip(&self.code).filter_map(|(function, code)| Some((function, code.as_ref()?)))
    }

    /// The functions that have code, in the output's order, as far as that is known.
    pub fn functions_in_order(&self) -> Vec<u32> {
        match self.order[..] {
            [] => self.functions().map(|(function, _)| function).collect(),
            _ => self
                .order
                .iter()
                .copied()
                .filter(|&function| self.code[function as usize].is_some())
                .collect(),
        }
    }

    /// Whether `function` is an import, or still has code.
    pub fn has_function(&self, function: u32) -> bool {
        function < self.set.imported.functions || self.code[function as usize].is_some()
    }

    /// The first index of the type that `function` has.
    pub fn canonical_type_of(&self, function: u32) -> u32 {
        self.set.canonical_types[self.set.functions[function as usize] as usize]
    }

    pub fn code_of(&self, function: u32) -> &Encoded {
        self.code[function as usize].as_ref().expect("the function has code")
    }

    /// For each function, whether anything but a direct call names it.
    pub fn escaping_functions(&self) -> Vec<bool> {
        let mut escapes = self.set.escaping_functions();
        for &function in self.functions().flat_map(|(_, code)| &code.referenced) {
            escapes[function as usize] = true;
        }
        escapes
    }

    /// How often code names each function.
    pub fn mention_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.code.len()];
        for function in self.functions().flat_map(|(_, code)| code.named(Space::Function)) {
            counts[function as usize] += 1;
        }
        counts
    }

    /// The index of a plain function type, which is added if the module lacks it.
    pub fn intern_type(&mut self, ty: FuncType) -> u32 {
        let composite_type = CompositeType {
            inner: CompositeInnerType::Func(ty),
            shared: false,
            descriptor_idx: None,
            describes_idx: None,
        };
        let wanted = SubType { is_final: true, supertype_idxs: Vec::new(), composite_type };
        let set = &mut self.set;

        // A type that names itself is another type than one that names it from outside.
        let names = |index: u32| {
            let named = |ty: &Type| ty.as_reference_type()?.type_index()?.as_module_index();
            let func = wanted.unwrap_func();
            func.params().iter().chain(func.results()).any(|ty| named(ty) == Some(index))
        };
        let mut loners = set.groups.iter().filter(|group| group.len() == 1).map(|group| group.start);
        if let Some(index) = loners.find(|&index| set.types[index as usize] == wanted && !names(index)) {
            return index;
        }

        let index = set.types.len() as u32;
        set.types.push(wanted);
        set.canonical_types.push(index);
        set.groups.push(index..index + 1);
        index
    }

    /// Makes everything that names a function name `replacements[function]` instead.
    pub fn redirect(&mut self, replacements: &[u32]) {
        let replace = |function: u32| replacements[function as usize];
        let renumber = |space, index| if space == Space::Function { replace(index) } else { index };
        parallel_map(self.code.iter_mut().enumerate(), |(function, slot)| {
            if replace(function as u32) != function as u32 {
                *slot = None;
            } else if let Some(code) = slot
                && code.named(Space::Function).any(|other| replace(other) != other)
            {
                *code = code.mapped(renumber);
            }
        });
        redirect_declarations(&mut self.set, replace);
        self.replacements = replacements.to_vec();
    }

    pub fn lifted(&self, function: u32) -> Result<Body> {
        let Encoded { bytes, origins, .. } = self.code_of(function);
        lift(&self.set, function, bytes, 0..bytes.len(), origins)
    }

    pub fn absorbed_callees(&self, function: u32) -> impl Iterator<Item = u32> {
        self.code_of(function).named(Space::Function).filter(|&callee| self.is_absorbed[callee as usize])
    }

    /// `function`, and all that is compiled as part of it.
    pub fn parts(&self, function: u32) -> Vec<u32> {
        let mut parts = vec![function];
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            parts.extend(self.absorbed_callees(part));
            next += 1;
        }
        parts
    }

    /// The IR of `function`, with all that is absorbed in it.
    pub fn lifted_with_parts(&self, function: u32) -> Result<Body> {
        self.with_parts(self.lifted(function)?)
    }

    /// `body`, with each call of an absorbed function replaced by that function.
    pub fn with_parts(&self, mut body: Body) -> Result<Body> {
        let mut blocks = body.cfg().blocks().to_vec();
        while let Some(block) = blocks.pop() {
            let is_absorbed = |op: Op| op.code == Code::Call && self.is_absorbed[op.index() as usize];
            let calls: Vec<_> =
                body.all_insts(block).rev().filter(|&inst| is_absorbed(body.op(inst))).collect();
            for call in calls {
                let callee = self.lifted(body.op(call).index())?;
                blocks.extend(edit::replace_with_graph(&self.set, &mut body, call, &callee));
            }
        }
        Ok(body)
    }
}

fn redirect_declarations(set: &mut Wasm, replace: impl Fn(u32) -> u32) {
    set.start = set.start.map(&replace);
    for export in set.exports.iter_mut().filter(|export| export.kind == ExternalKind::Func) {
        export.index = replace(export.index);
    }
    for contents in set.tables.iter_mut().filter_map(|table| table.fixed_contents.as_mut()) {
        for function in contents.values_mut() {
            *function = replace(*function);
        }
    }

    for term in set.object_initializers_mut().flatten() {
        if let Some(function) = term.function() {
            *term = Term::Op(Op::indexed(Code::RefFunc, replace(function)));
        }
    }
}

impl Bodies<Wasm> for Program {
    fn function_count(&self) -> usize {
        self.code.len()
    }

    fn context(&self, function: FuncId) -> Context<'_, Wasm> {
        Context::new(&self.set, function)
    }

    fn body(&self, function: FuncId) -> Result<Body> {
        self.lifted_with_parts(function.as_u32())
    }

    fn size(&self, function: FuncId) -> Option<usize> {
        self.code[function.index()].as_ref()?;
        Some(self.parts(function.as_u32()).iter().map(|&part| self.code_of(part).bytes.len()).sum())
    }

    /// A handler keeps its encoding, which the caller could not tell.
    fn may_inline(&self, function: FuncId) -> bool {
        let has_handler = |&part: &u32| self.code_of(part).has_try_table || self.code_of(part).has_legacy_try;
        self.fence(function.as_u32()) == Fence::None && !self.parts(function.as_u32()).iter().any(has_handler)
    }
}
