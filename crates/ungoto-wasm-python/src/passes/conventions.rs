//! Which parameters and results are passed as signed numbers. All that the host can reach are unsigned.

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
        let type_of = |function: u32| set.canonical_types[set.functions[function as usize] as usize] as usize;
        let guess = |function: u32| {
            module.defined_functions().contains(&function).then(|| module.source(function).usage.signs)
        };
        let escapes = set.escaping_functions();
        let mut of_function: Vec<Signs> = (0..)
            .zip(&escapes)
            .map(|(function, &escapes)| guess(function).filter(|_| !escapes).unwrap_or_default())
            .collect();

        // If references never leave the tables, all functions of a type there can agree on another way.
        let is_closed = set.tables.iter().all(|table| table.fixed_contents.is_some())
            && set.groups.len() == set.types.len()
            && set.types.iter().all(|ty| ty.is_final)
            && set.elements.iter().all(|segment| matches!(segment.mode, Mode::Active(..)))
            && set.globals.iter().all(|global| !matches!(global.ty.content_type, Type::Ref(_)))
            && !module.sources.iter().any(|source| source.usage.handles_references);
        let mut of_type = vec![None; set.types.len()];
        let members: Vec<u32> =
            (0..).zip(&escapes).filter(|pair| *pair.1 && is_closed).map(|pair| pair.0).collect();
        let exported =
            set.exports.iter().filter(|export| export.kind == ExternalKind::Func).map(|export| export.index);
        let is_listed: rustc_hash::FxHashSet<u32> = set
            .elements
            .iter()
            .flat_map(|segment| &segment.items)
            .flatten()
            .filter_map(|term| term.function())
            .collect();
        let public: rustc_hash::FxHashSet<u32> = exported.chain(set.start).collect();
        for &function in members.iter().filter(|function| is_listed.contains(function)) {
            let own = guess(function).filter(|_| !public.contains(&function)).unwrap_or(Signs::NEVER);
            of_type[type_of(function)] =
                Some(of_type[type_of(function)].map_or(own, |others: Signs| others.with(own)));
        }
        let of_type: Vec<Signs> = of_type.into_iter().map(Option::unwrap_or_default).collect();
        for &function in members.iter().filter(|function| is_listed.contains(function)) {
            of_function[function as usize] = of_type[type_of(function)];
        }
        Conventions { of_function, of_type }
    }

    pub fn of_function(&self, function: u32) -> Signs {
        self.of_function.get(function as usize).copied().unwrap_or_default()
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
