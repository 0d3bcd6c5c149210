//! Links a module, makes what it declares, and starts it.

use std::rc::Rc;

use ungoto_ir::{FuncId, Result, edit};
use ungoto_opt::{Goal, NO_PROGRESS, Optimizer, Pipeline};
use wasmparser::{ExternalKind, GlobalType, TableType};

use super::store::{Addresses, Callable, Compiled, Function, Global, Memory, Table};
use super::types::registered;
use super::{Bits, Extern, Instance, Stop, Store, bounds, memory};
use crate::Module;
use crate::ir::{Body, Code, Import, Initializer, Mode, Op, Term, Type, fold};
use crate::wasi_calls::{self, Call, Snapshot};

/// A module whose functions have been lifted and optimized, for [`Store::instantiate`].
pub struct Prepared {
    module: Module,
    bodies: Vec<Body>,
}

impl Module {
    /// Runs `pipeline` on every function, for the interpreter.
    pub fn prepare(self, pipeline: &Pipeline) -> Result<Prepared> {
        let optimizer = Optimizer::new(&self, pipeline, Goal::Speed);
        let bodies = self.for_each_function(self.defined_functions(), NO_PROGRESS, |function| {
            Ok(edit::compacted(&self.set, &optimizer.optimized(FuncId::from_u32(function))?))
        })?;
        Ok(Prepared { module: self, bodies })
    }
}

impl Addresses {
    fn list(&mut self, kind: ExternalKind) -> &mut Vec<usize> {
        match kind {
            ExternalKind::Func | ExternalKind::FuncExact => &mut self.functions,
            ExternalKind::Table => &mut self.tables,
            ExternalKind::Memory => &mut self.memories,
            ExternalKind::Global => &mut self.globals,
            ExternalKind::Tag => &mut self.tags,
        }
    }

    fn table_type(&self, index: usize) -> TableType {
        let ty = self.set.tables[index].ty;
        let element_type = registered(Type::Ref(ty.element_type), &self.types).as_reference_type();
        TableType { element_type: element_type.unwrap_or(ty.element_type), ..ty }
    }

    fn global_type(&self, index: usize) -> GlobalType {
        let ty = self.set.globals[index].ty;
        GlobalType { content_type: registered(ty.content_type, &self.types), ..ty }
    }
}

fn fits_limits(size: usize, maximum: Option<u64>, least: u64, most: Option<u64>) -> bool {
    size as u64 >= least && most.is_none_or(|most| maximum.is_some_and(|maximum| maximum <= most))
}

impl Store {
    /// Makes an instance and runs its start function. `imports` is asked by module and name.
    pub fn instantiate(
        &mut self,
        prepared: &Prepared,
        imports: &dyn Fn(&str, &str) -> Option<Extern>,
    ) -> Result<Instance, Stop> {
        let set = &prepared.module.set;
        let mut addresses = Addresses {
            set: set.clone(),
            types: self.types.register(set),
            first_data: self.data.len(),
            first_elements: self.elements.len(),
            ..Addresses::default()
        };
        let wasi_calls = self.link(&mut addresses, imports)?;
        self.allocate(&mut addresses)?;
        let first = self.functions.len() + wasi_calls.len();
        addresses.functions.extend(first..first + prepared.bodies.len());

        let export = |export: &crate::ir::Export| {
            let address = addresses.list(export.kind)[export.index as usize];
            (export.name.clone(), Extern { kind: export.kind, address })
        };
        let exports = set.exports.iter().map(export).collect();
        let instance = Rc::new(addresses);

        let memory = instance.memories.get(wasi_calls::memory(set) as usize).copied();
        self.functions.extend(
            wasi_calls.into_iter().map(|(ty, call)| Function { ty, code: Callable::Wasi(call, memory) }),
        );
        for (body, &ty) in prepared.bodies.iter().zip(&set.functions[set.imported.functions as usize..]) {
            let code = Rc::new(Compiled { instance: instance.clone(), body: body.clone() });
            self.functions.push(Function { ty: instance.types[ty as usize], code: Callable::Compiled(code) });
        }
        for segment in &set.data {
            self.data.push(prepared.module.bytes[segment.range.clone()].to_vec());
        }

        self.initialize(&instance)?;
        if let Some(start) = set.start {
            self.call_address(instance.functions[start as usize], Vec::new())?;
        }
        Ok(Instance { exports })
    }

    /// Gives the calls of WASI with their types. They are to be the next functions.
    fn link(
        &self,
        addresses: &mut Addresses,
        imports: &dyn Fn(&str, &str) -> Option<Extern>,
    ) -> Result<Vec<(u32, Call)>, Stop> {
        let mut wasi_calls = Vec::new();
        for import in addresses.set.imports.clone() {
            let fail = |why: &str| Stop::Mismatch(format!("{why} {:?} {:?}", import.module, import.name));
            let address = match imports(&import.module, &import.name) {
                Some(given) if self.fits(addresses, &import, given) => given.address,
                Some(_) => return Err(fail("incompatible import type for")),
                None if self.wasi.is_some()
                    && let Some(snapshot) = Snapshot::named(&import.module)
                    && import.kind == ExternalKind::Func =>
                {
                    let call =
                        wasi_calls::find(snapshot, &import.name, addresses.set.signature_of(import.index))
                            .map_err(fail)?;
                    wasi_calls.push((
                        addresses.types[addresses.set.functions[import.index as usize] as usize],
                        call,
                    ));
                    self.functions.len() + wasi_calls.len() - 1
                }
                None => return Err(fail("unknown import")),
            };
            addresses.list(import.kind).push(address);
        }
        Ok(wasi_calls)
    }

    fn fits(&self, addresses: &Addresses, import: &Import, given: Extern) -> bool {
        let set = &addresses.set;
        let index = import.index as usize;
        let all = &self.types.all;
        let number = |ty: u32| addresses.types[ty as usize];
        match import.kind {
            _ if given.kind != import.kind => false,
            ExternalKind::Func | ExternalKind::FuncExact => {
                all.is_declared_subtype(self.functions[given.address].ty, number(set.functions[index]))
            }
            ExternalKind::Tag => self.tags[given.address] == number(set.tags[index]),
            ExternalKind::Table => {
                let Table { ty, items } = &self.tables[given.address];
                let wanted = addresses.table_type(index);
                (ty.element_type, ty.table64) == (wanted.element_type, wanted.table64)
                    && fits_limits(items.len(), ty.maximum, wanted.initial, wanted.maximum)
            }
            ExternalKind::Memory => {
                let Memory { ty, bytes } = &self.memories[given.address];
                let wanted = set.memories[index];
                (ty.shared, ty.memory64) == (wanted.shared, wanted.memory64)
                    && fits_limits(bytes.len() / memory::PAGE, ty.maximum, wanted.initial, wanted.maximum)
            }
            ExternalKind::Global => {
                let ty = self.globals[given.address].ty;
                let wanted = addresses.global_type(index);
                ty == wanted
                    || !ty.mutable
                        && !wanted.mutable
                        && all.is_subtype_of(ty.content_type, wanted.content_type)
            }
        }
    }

    fn allocate(&mut self, addresses: &mut Addresses) -> Result<(), Stop> {
        const TOO_LARGE: Stop = Stop::Trap("a memory or a table is too large to allocate");
        for index in addresses.tables.len()..addresses.set.tables.len() {
            let ty = addresses.table_type(index);
            let mut items = Vec::new();
            memory::grow_table(ty, &mut items, ty.initial, 0).ok_or(TOO_LARGE)?;
            addresses.tables.push(self.tables.len());
            self.tables.push(Table { ty, items });
        }
        for &ty in &addresses.set.memories[addresses.memories.len()..] {
            let mut bytes = Vec::new();
            memory::grow_memory(ty, &mut bytes, ty.initial).ok_or(TOO_LARGE)?;
            addresses.memories.push(self.memories.len());
            self.memories.push(Memory { ty, bytes });
        }
        for index in addresses.globals.len()..addresses.set.globals.len() {
            addresses.globals.push(self.globals.len());
            self.globals.push(Global { ty: addresses.global_type(index), bits: 0 });
        }
        for &ty in &addresses.set.tags[addresses.tags.len()..] {
            addresses.tags.push(self.tags.len());
            self.tags.push(addresses.types[ty as usize]);
        }
        Ok(())
    }

    fn initialize(&mut self, instance: &Addresses) -> Result<(), Stop> {
        let set = &instance.set;
        for (global, &address) in
            set.globals.iter().zip(&instance.globals).skip(set.imported.globals as usize)
        {
            self.globals[address].bits = self.evaluate(instance, &global.initializer)?;
        }
        for (table, &address) in set.tables.iter().zip(&instance.tables).skip(set.imported.tables as usize) {
            let first = self.evaluate(instance, &table.initializer)?;
            self.tables[address].items.fill(first);
        }

        for segment in &set.elements {
            let items =
                segment.items.iter().map(|item| self.evaluate(instance, item)).collect::<Result<_, _>>()?;
            self.elements.push(items);
        }
        for (segment, address) in set.elements.iter().zip(instance.first_elements..) {
            if !matches!(segment.mode, Mode::Passive) {
                let items = std::mem::take(&mut self.elements[address]);
                if let Mode::Active(table, offset) = &segment.mode {
                    let offset = self.evaluate(instance, offset)?;
                    let table = &mut self.tables[instance.tables[*table as usize]].items;
                    bounds::copy(table, &items, [offset, 0, items.len() as Bits])
                        .ok_or(bounds::OUT_OF_TABLE)?;
                }
            }
        }

        for (segment, address) in set.data.iter().zip(instance.first_data..) {
            if let Mode::Active(memory, offset) = &segment.mode {
                let offset = self.evaluate(instance, offset)?;
                let bytes = std::mem::take(&mut self.data[address]);
                let memory = &mut self.memories[instance.memories[*memory as usize]].bytes;
                bounds::copy(memory, &bytes, [offset, 0, bytes.len() as Bits])
                    .ok_or(bounds::OUT_OF_MEMORY)?;
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, instance: &Addresses, terms: &Initializer) -> Result<Bits, Stop> {
        let arity = |op: Op| match op.code {
            Code::ArrayNewFixed => op.second_index() as usize,
            _ => instance.set.signature(op, None).map_or(0, |signature| signature.0.len()),
        };
        let mut stack = Vec::new();
        for &term in terms {
            match term {
                Term::Constant(constant) => stack.push(fold::of_constant(constant)),
                Term::Op(op) => {
                    let args = stack.split_off(stack.len() - arity(op));
                    stack.extend(self.compute(instance, op, &args)?);
                }
            }
        }
        Ok(stack.pop().unwrap_or(0))
    }
}
