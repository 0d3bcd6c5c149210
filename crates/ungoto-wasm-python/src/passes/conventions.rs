//! Which parameters and results are passed as signed numbers. All that the host can reach are unsigned.

use rustc_hash::FxHashSet;
use ungoto_wasm::Module;
use ungoto_wasm::analysis::Signs;
use ungoto_wasm::ir::{Code, Mode, Op, Type, Wasm};
use wasmparser::ExternalKind;

/// For each function, and for each type when it is called through a table.
pub(crate) struct Conventions {
    of_function: Vec<Signs>,
    of_type: Vec<Signs>,
}

impl Conventions {
    pub fn unsigned() -> Self {
        Conventions { of_function: Vec::new(), of_type: Vec::new() }
    }

    pub fn choose(module: &Module) -> Self {
        let set = &module.set;
        // A tail call hands its callee's result on unseen.
        if set.uses.tail_calls {
            return Self::unsigned();
        }
        let guess = |function: u32| {
            module.defined_functions().contains(&function).then(|| module.source(function).usage.signs)
        };

        let mut conventions = Conventions { of_function: Vec::new(), of_type: Vec::new() };
        for (function, escapes) in (0..).zip(set.escaping_functions()) {
            conventions.of_function.push(if escapes {
                Signs::default()
            } else {
                guess(function).unwrap_or_default()
            });
        }
        if !keeps_references_in_tables(module) {
            return conventions;
        }

        // All the functions of one type in the tables can agree on another way.
        let type_of = |function: u32| set.canonical_types[set.functions[function as usize] as usize] as usize;
        let exports = set.exports.iter().filter(|export| export.kind == ExternalKind::Func);
        let public: FxHashSet<u32> = exports.map(|export| export.index).chain(set.start).collect();
        let items = set.elements.iter().flat_map(|segment| &segment.items).flatten();
        let listed: Vec<u32> = items.filter_map(|term| term.function()).collect();

        conventions.of_type = vec![Signs::default(); set.types.len()];
        for &function in &listed {
            let own = if public.contains(&function) { None } else { guess(function) };
            let agreed = &mut conventions.of_type[type_of(function)];
            *agreed = agreed.with(own.unwrap_or(Signs::NEVER));
        }
        for function in listed {
            conventions.of_function[function as usize] = conventions.of_type[type_of(function)];
        }
        conventions
    }

    pub fn of_function(&self, function: u32) -> Signs {
        self.of_function.get(function as usize).copied().unwrap_or_default()
    }

    /// The types whose indirect calls give a signed result; `None` if all such calls are wholly unsigned.
    pub fn types_with_signed_results(&self) -> Option<impl Iterator<Item = usize>> {
        let types = (0..self.of_type.len()).filter(|&ty| self.of_type[ty].is_result_signed());
        self.of_type.iter().any(|signs| signs.has_signed()).then_some(types)
    }

    /// How `op` takes its arguments and gives its results.
    pub fn of_op(&self, set: &Wasm, op: Op) -> Signs {
        match op.code {
            Code::Call => self.of_function(op.index()),
            Code::CallIndirect => self
                .of_type
                .get(set.canonical_types[op.index() as usize] as usize)
                .copied()
                .unwrap_or_default(),
            _ => Signs::default(),
        }
    }
}

/// Whether only an indirect call of the very same type can reach a function in a table.
fn keeps_references_in_tables(module: &Module) -> bool {
    let set = &module.set;
    set.tables.iter().all(|table| table.fixed_contents.is_some())
        && set.groups.len() == set.types.len()
        && set.types.iter().all(|ty| ty.is_final)
        && set.elements.iter().all(|segment| matches!(segment.mode, Mode::Active(..)))
        && set.globals.iter().all(|global| !matches!(global.ty.content_type, Type::Ref(_)))
        && !module.sources.iter().any(|source| source.usage.handles_references)
}
