//! The functions that are added to an embedded module, and the slots through which the host knows functions.
//!
//! A slot that the host fills starts with a function of the right type, from which the host takes that type.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_wasm::Module;
use ungoto_wasm::ir::Wasm;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, Catch, Function, HeapType, InstructionSink, ValType};
use wasmparser::ExternalKind;

use ValType::{I32, I64};

const FUNCREF: ValType = ValType::FUNCREF;

/// The first slots, which `runtime/native/bridge.py` knows by their numbers.
#[derive(Clone, Copy)]
enum Fixed {
    Poll,
    Grow,
    Resolve,
    Placeholder,
}

/// A table or a global that the host can see, or a memory or a tag, with the first of its slots.
pub(super) type Slotted = (u32, u32);

pub(super) struct Services<'a> {
    set: &'a Wasm,
    /// The parameters and results of the added types.
    pub types: Vec<(Vec<ValType>, Vec<ValType>)>,
    /// The type and the body of each added function.
    pub functions: Vec<(u32, Function)>,
    /// The function in each slot.
    pub slots: Vec<u32>,

    /// The slot of the first imported function. The others follow.
    pub first_import: u32,
    /// The module's own functions that the host may call by their indices.
    pub callable: Vec<Slotted>,
    pub globals: Vec<Slotted>,
    /// Those of the globals that hold the C stack pointer.
    pub stack_pointers: Vec<u32>,
    pub tables: Vec<Slotted>,
    pub memories: Vec<Slotted>,
    pub tags: Vec<Slotted>,
    /// If there are handlers: the type and the first slot of an added tag, for exceptions of unknown ones.
    pub foreign_tag: Option<(u32, u32)>,
    /// For each function type, a slot with a function of it.
    pub samples: FxHashMap<u32, u32>,

    /// What the code calls when its ticks have run out.
    pub refill: u32,
    /// What it calls in place of `memory.grow`, by memory.
    pub growers: Vec<u32>,
    /// What it calls before an indirect call would fail, by table, with the index, the type and its sample.
    pub menders: FxHashMap<u32, u32>,
    /// The two that the host starts with: they read and write a slot.
    pub slot_accessors: [u32; 2],
}

pub(super) fn encoded(ty: wasmparser::ValType) -> ValType {
    RoundtripReencoder.val_type(ty).expect("a module's types can be written")
}

impl<'a> Services<'a> {
    pub fn new(module: &'a Module, stack_pointers: &[u32]) -> Self {
        let set = &module.set;
        let mut services = Services {
            set,
            types: Vec::new(),
            functions: Vec::new(),
            slots: Vec::new(),
            first_import: 0,
            callable: Vec::new(),
            globals: Vec::new(),
            stack_pointers: stack_pointers.into(),
            tables: Vec::new(),
            memories: Vec::new(),
            tags: Vec::new(),
            foreign_tag: None,
            samples: FxHashMap::default(),
            refill: 0,
            growers: Vec::new(),
            menders: FxHashMap::default(),
            slot_accessors: [0; 2],
        };
        services.add_fixed_slots();
        services.add_function_slots();

        let mut globals = visible(set, ExternalKind::Global);
        globals.extend(stack_pointers);
        for global in (0..set.globals.len() as u32).filter(|global| globals.contains(global)) {
            services.globals.push((global, services.next_slot()));
            services.add_accessors(global, encoded(set.globals[global as usize].ty.content_type));
        }
        let mut tables = visible(set, ExternalKind::Table);
        if has_function_pointers(set) {
            tables.insert(0);
        }
        for table in 0..set.tables.len() as u32 {
            services.add_mender(table);
            if tables.contains(&table) {
                services.add_table(table);
            }
        }
        for memory in 0..set.memories.len() as u32 {
            services.add_memory(memory);
        }
        for (tag, &ty) in (0..).zip(&set.tags) {
            let signature = set.func_type(ty).expect("a tag has a function type");
            services.tags.push((tag, services.next_slot()));
            services.add_tag(tag, &Vec::from_iter(signature.params().iter().map(|&ty| encoded(ty))));
        }
        if module.sources.iter().any(|source| source.usage.has_handler) {
            services.foreign_tag =
                Some((services.add_type(&[ValType::EXTERNREF], &[]), services.next_slot()));
            services.add_tag(set.tags.len() as u32, &[ValType::EXTERNREF]);
        }
        services
    }

    pub fn slot_table(&self) -> u32 {
        self.set.tables.len() as u32
    }

    /// The global that counts down to the next call of the host.
    pub fn ticks(&self) -> u32 {
        self.set.globals.len() as u32
    }

    /// What stands for an imported function: it calls the one in its slot.
    pub fn import_body(&self, function: u32) -> Function {
        let mut body = Function::new([]);
        let mut code = body.instructions();
        pass_parameters(&mut code, self.set.signature_of(function).params().len());
        let slot = self.first_import + function;
        code.i32_const(slot as i32)
            .call_indirect(self.slot_table(), self.set.functions[function as usize])
            .end();
        body
    }

    fn next_slot(&self) -> u32 {
        self.slots.len() as u32
    }

    fn add_type(&mut self, params: &[ValType], results: &[ValType]) -> u32 {
        self.types.push((params.into(), results.into()));
        (self.set.types.len() + self.types.len() - 1) as u32
    }

    fn add_of_type(&mut self, ty: u32, write: impl FnOnce(&mut InstructionSink<'_>)) -> u32 {
        let mut body = Function::new([]);
        write(&mut body.instructions());
        body.instructions().end();
        self.functions.push((ty, body));
        (self.set.functions.len() + self.functions.len() - 1) as u32
    }

    fn add(
        &mut self,
        params: &[ValType],
        results: &[ValType],
        write: impl FnOnce(&mut InstructionSink<'_>),
    ) -> u32 {
        let ty = self.add_type(params, results);
        self.add_of_type(ty, write)
    }

    /// Adds a function to a new slot. `write` finds the parameters on the stack.
    fn offer(
        &mut self,
        params: &[ValType],
        results: &[ValType],
        write: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        let function = self.add(params, results, |code| {
            pass_parameters(code, params.len());
            write(code);
        });
        self.slots.push(function);
    }

    /// Gives what writes a call of one of the host's services.
    fn caller_of(&self, service: Fixed) -> impl Fn(&mut InstructionSink<'_>) + use<> {
        let table = self.slot_table();
        let ty = self.set.types.len() as u32 + service as u32;
        move |code| _ = code.i32_const(service as i32).call_indirect(table, ty)
    }

    fn add_fixed_slots(&mut self) {
        let never = |code: &mut InstructionSink<'_>| _ = code.unreachable();
        self.offer(&[I64], &[I64], never);
        self.offer(&[I32, I64], &[I64], never);
        self.offer(&[FUNCREF, I32, I64, I32, I32], &[FUNCREF], never);
        // No call is to have the type of a placeholder.
        let lengths =
            (0..self.set.types.len() as u32).filter_map(|ty| Some(self.set.func_type(ty)?.params().len()));
        let lengths: FxHashSet<usize> = lengths.collect();
        let unused = (0..).find(|length| !lengths.contains(length)).expect("there are only so many types");
        self.offer(&vec![I32; unused], &[], never);
        debug_assert_eq!(self.next_slot(), Fixed::Placeholder as u32 + 1);

        self.add_type_finder();
        let ticks = self.ticks();
        self.add_accessors(ticks, I64);
        let poll = self.caller_of(Fixed::Poll);
        self.refill = self.add(&[], &[], |code| {
            poll(code.global_get(ticks));
            code.global_set(ticks);
        });

        let table = self.slot_table();
        self.slot_accessors = [
            self.add(&[I32], &[FUNCREF], |code| _ = code.local_get(0).table_get(table)),
            self.add(&[I32, FUNCREF], &[], |code| _ = code.local_get(0).local_get(1).table_set(table)),
        ];
    }

    /// The index of each function type that is the first of its kind.
    fn function_types(&self) -> Vec<u32> {
        let set = self.set;
        let is_first = |&ty: &u32| set.canonical_types[ty as usize] == ty && set.func_type(ty).is_some();
        (0..set.types.len() as u32).filter(is_first).collect()
    }

    /// It gives the index of a function's type.
    fn add_type_finder(&mut self) {
        let types = self.function_types();
        self.offer(&[FUNCREF], &[I32], |code| {
            code.drop();
            for ty in types {
                code.i32_const(ty as i32)
                    .local_get(0)
                    .ref_test_non_null(HeapType::Concrete(ty))
                    .br_if(0)
                    .drop();
            }
            code.unreachable();
        });
    }

    fn add_function_slots(&mut self) {
        let set = self.set;
        self.first_import = self.next_slot();
        self.slots.extend(0..set.imported.functions);

        let mut callable = visible(set, ExternalKind::Func);
        callable.extend(set.start);
        for function in
            (set.imported.functions..set.functions.len() as u32).filter(|index| callable.contains(index))
        {
            self.callable.push((function, self.next_slot()));
            self.slots.push(function);
        }

        for ty in self.function_types() {
            self.samples.insert(ty, self.next_slot());
            let sample = self.add_of_type(ty, |code| _ = code.unreachable());
            self.slots.push(sample);
        }
    }

    /// Two slots: to read, and to write if that is allowed.
    fn add_accessors(&mut self, global: u32, ty: ValType) {
        let is_mutable = self.set.globals.get(global as usize).is_none_or(|global| global.ty.mutable);
        self.offer(&[], &[ty], |code| _ = code.global_get(global));
        self.offer(&[ty], &[], |code| {
            _ = if is_mutable { code.global_set(global) } else { code.unreachable() }
        });
    }

    /// Four slots: `size`, `get`, `set` and `grow`.
    fn add_table(&mut self, table: u32) {
        let ty = self.set.tables[table as usize].ty;
        let index = encoded(ty.index_type());
        let item = encoded(ty.element_type.into());
        self.tables.push((table, self.next_slot()));
        self.offer(&[], &[index], |code| _ = code.table_size(table));
        self.offer(&[index], &[item], |code| _ = code.table_get(table));
        self.offer(&[index, item], &[], |code| _ = code.table_set(table));
        self.offer(&[item, index], &[index], |code| _ = code.table_grow(table));
    }

    /// The host either traps, or gives a function of the right type to put in the table.
    fn add_mender(&mut self, table: u32) {
        let ty = self.set.tables[table as usize].ty;
        let funcref = wasmparser::ValType::FUNCREF;
        if !self.set.is_subtype_of(ty.element_type.into(), funcref) {
            return;
        }

        let resolve = self.caller_of(Fixed::Resolve);
        let mender = self.add(&[encoded(ty.index_type()), I32, I32], &[], |code| {
            code.local_get(0);
            is_in_table(code, table, ty.table64, 0);
            code.if_(BlockType::Result(FUNCREF)).local_get(0).table_get(table);
            code.else_().ref_null(HeapType::FUNC).end();
            is_in_table(code, table, ty.table64, 0);
            code.local_get(0);
            if !ty.table64 {
                code.i64_extend_i32_u();
            }
            resolve(code.local_get(1).local_get(2));
            // Only a table of any functions can hold one of the host's.
            _ = if funcref == ty.element_type.into() { code.table_set(table) } else { code.unreachable() };
        });
        self.menders.insert(table, mender);
    }

    /// One slot, which grows it without asking the host.
    fn add_memory(&mut self, memory: u32) {
        let index = encoded(self.set.memories[memory as usize].index_type());
        self.memories.push((memory, self.next_slot()));
        self.offer(&[index], &[index], |code| _ = code.memory_grow(memory));

        let grow = self.caller_of(Fixed::Grow);
        let grower = self.add(&[index], &[index], |code| {
            code.i32_const(memory as i32).local_get(0);
            if index == I32 {
                grow(code.i64_extend_i32_u());
                code.i32_wrap_i64();
            } else {
                grow(code);
            }
        });
        self.growers.push(grower);
    }

    /// Three slots: to make an exception, to test whether one has this tag, and to give its values.
    fn add_tag(&mut self, tag: u32, values: &[ValType]) {
        let takes_values = BlockType::FunctionType(self.add_type(values, &[]));
        let takes_exception = BlockType::FunctionType(self.add_type(&[ValType::EXNREF], &[]));

        self.offer(values, &[ValType::EXNREF], |code| {
            code.try_table(takes_values, [Catch::AllRef { label: 0 }]).throw(tag).end().unreachable();
        });
        let gives_values = BlockType::FunctionType(self.add_type(&[], values));
        self.offer(&[ValType::EXNREF], &[I32], |code| {
            code.drop().block(BlockType::Empty).block(gives_values).local_get(0);
            code.try_table(takes_exception, [Catch::One { tag, label: 0 }, Catch::All { label: 1 }]);
            code.throw_ref().end().unreachable().end().i32_const(1).return_().end().i32_const(0);
        });
        self.offer(&[ValType::EXNREF], values, |code| {
            code.try_table(takes_exception, [Catch::One { tag, label: 0 }]).throw_ref().end().unreachable();
        });
    }
}

/// Pushes whether the index in `local` is within the table.
pub(super) fn is_in_table(code: &mut InstructionSink<'_>, table: u32, is_64: bool, local: u32) {
    code.local_get(local).table_size(table);
    _ = if is_64 { code.i64_lt_u() } else { code.i32_lt_u() };
}

fn pass_parameters(code: &mut InstructionSink<'_>, count: usize) {
    for local in 0..count as u32 {
        code.local_get(local);
    }
}

/// Whether `instance.callback` can add to the first table.
pub(super) fn has_function_pointers(set: &Wasm) -> bool {
    set.tables.first().is_some_and(|table| table.ty.element_type == wasmparser::RefType::FUNCREF)
}

/// The indices of what is imported or exported.
pub(super) fn visible(set: &Wasm, kind: ExternalKind) -> FxHashSet<u32> {
    let imports = set.imports.iter().map(|import| (import.kind, import.index));
    let all = imports.chain(set.exports.iter().map(|export| (export.kind, export.index)));
    all.filter(|pair| pair.0 == kind).map(|pair| pair.1).collect()
}
