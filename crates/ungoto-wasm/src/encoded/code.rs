//! A function's code as bytes, with a list of what it names, and the one way to edit such bytes.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{Encode, Instruction};
use wasmparser::{BinaryReader, Catch, FunctionBody, Operator, OperatorsReader};

use crate::ir::{Constant, Term, Type, Wasm};

/// An index space that may be renumbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Function,
    Global,
    Type,
    Table,
    Data,
    Elements,
}

impl Space {
    pub const COUNT: usize = 6;
    /// In the order of their numbers.
    pub const ALL: [Space; Space::COUNT] =
        [Space::Function, Space::Global, Space::Type, Space::Table, Space::Data, Space::Elements];
}

/// Passes every index through a function.
pub(crate) struct Mapper<F>(pub F);

type Mapped = Result<u32, reencode::Error<Infallible>>;

impl<F: FnMut(Space, u32) -> u32> Reencode for Mapper<F> {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Mapped {
        Ok(self.0(Space::Function, index))
    }

    fn global_index(&mut self, index: u32) -> Mapped {
        Ok(self.0(Space::Global, index))
    }

    fn type_index(&mut self, index: u32) -> Mapped {
        Ok(self.0(Space::Type, index))
    }

    fn table_index(&mut self, index: u32) -> Mapped {
        Ok(self.0(Space::Table, index))
    }

    fn data_index(&mut self, index: u32) -> Mapped {
        Ok(self.0(Space::Data, index))
    }

    fn element_index(&mut self, index: u32) -> Mapped {
        Ok(self.0(Space::Elements, index))
    }
}

impl<F: FnMut(Space, u32) -> u32> Mapper<F> {
    /// [`Reencode::instruction`], whose 25 kB of code would otherwise be compiled for each closure.
    fn operator<'a>(&mut self, operator: Operator<'a>) -> Instruction<'a> {
        let map: &mut dyn FnMut(Space, u32) -> u32 = &mut self.0;
        Mapper(map).instruction(operator).expect(VALID)
    }
}

/// Engines take no more in one function, with its parameters.
pub(crate) const MAX_LOCALS: usize = 50_000;

pub(crate) const VALID: &str = "the code has been validated";

/// Locals and instructions, in the module's present numbering.
#[derive(Clone, Debug, Default)]
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// Every index in the bytes, in order.
    pub names: Vec<(Space, u32)>,
    /// Where each instruction starts that has such an index.
    naming: Vec<u32>,
    /// The functions of `ref.func`.
    pub referenced: Vec<u32>,
    /// The type of each indirect call.
    pub called_types: Vec<u32>,
    pub has_try_table: bool,
    pub has_legacy_try: bool,
    /// A guess at the instructions run for each call.
    pub work: u64,
    /// For each operator in turn. Those past the end have none, as all do unless the code is traced.
    pub origins: Vec<Origin>,
}

/// What an operator was in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// In the module; 0 if it is not known.
    pub offset: u32,
    /// For a branch that has a hint, whether it is likely to be taken.
    pub is_likely: Option<bool>,
}

pub(crate) fn body(bytes: &[u8]) -> FunctionBody<'_> {
    FunctionBody::new(BinaryReader::new(bytes, 0))
}

pub(crate) fn locals(bytes: &[u8]) -> Vec<(u32, Type)> {
    body(bytes).get_locals_reader().expect(VALID).into_iter().map(|group| group.expect(VALID)).collect()
}

/// With the parameters of `function`, whose code `bytes` are.
pub(crate) fn local_count(set: &Wasm, function: u32, bytes: &[u8]) -> u32 {
    set.signature_of(function).params().len() as u32 + locals(bytes).iter().map(|group| group.0).sum::<u32>()
}

pub(crate) fn operators(bytes: &[u8]) -> impl Iterator<Item = Operator<'_>> {
    let mut reader = body(bytes).get_operators_reader().expect(VALID);
    std::iter::from_fn(move || (!reader.eof()).then(|| reader.read().expect(VALID)))
}

/// Where each operator starts.
pub(crate) fn offsets(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let reader = body(bytes).get_operators_reader().expect(VALID);
    reader.into_iter_with_offsets().map(|read| read.expect(VALID).1 as usize)
}

/// The label that a clause of a `try_table` goes to.
pub(crate) fn target_of(catch: &mut Catch) -> &mut u32 {
    let (Catch::One { label, .. }
    | Catch::OneRef { label, .. }
    | Catch::All { label }
    | Catch::AllRef { label }) = catch;
    label
}

impl Encoded {
    /// `bytes` in the shortest encoding, with each index passed through `map`.
    pub fn renumbered(bytes: &[u8], map: impl FnMut(Space, u32) -> u32) -> Self {
        let mut writer = Writer::new(&locals(bytes), map);
        for operator in operators(bytes) {
            writer.operator(operator);
        }
        writer.finish()
    }

    /// The same for this code. Only the instructions that have an index are decoded.
    pub fn mapped(&self, map: impl FnMut(Space, u32) -> u32) -> Self {
        let mut writer = Writer::new(&locals(&self.bytes), map);
        writer.code.bytes.reserve(self.bytes.len());
        let mut copied = self.first_instruction();
        for &start in &self.naming {
            let start = start as usize;
            writer.code.bytes.extend_from_slice(&self.bytes[copied..start]);
            let mut reader = OperatorsReader::new(BinaryReader::new(&self.bytes[start..], 0));
            writer.operator(reader.read().expect(VALID));
            copied = start + reader.original_position() as usize;
        }
        writer.code.bytes.extend_from_slice(&self.bytes[copied..]);

        let Encoded { has_try_table, has_legacy_try, work, .. } = *self;
        Encoded { has_try_table, has_legacy_try, work, origins: self.origins.clone(), ..writer.finish() }
    }

    pub fn traced_operators(&self) -> impl Iterator<Item = (Operator<'_>, Origin)> {
        operators(&self.bytes).zip(self.origins.iter().copied().chain(std::iter::repeat(Origin::default())))
    }

    fn first_instruction(&self) -> usize {
        body(&self.bytes).get_binary_reader_for_operators().expect(VALID).original_position() as usize
    }

    /// Replaces the declarations of the locals. The instructions stay.
    pub fn declare_locals(&mut self, locals: &[(u32, Type)]) {
        let old_end = self.first_instruction();
        let old_names = plain_writer(&self::locals(&self.bytes)).code.names.len();
        let new = plain_writer(locals).code;
        for start in &mut self.naming {
            *start = *start - old_end as u32 + new.bytes.len() as u32;
        }
        self.bytes.splice(..old_end, new.bytes);
        self.names.splice(..old_names, new.names);
    }

    pub fn named(&self, space: Space) -> impl Iterator<Item = u32> + '_ {
        self.names.iter().filter(move |name| name.0 == space).map(|name| name.1)
    }
}

/// How often a loop is guessed to turn, and the most that nested ones come to.
const TURNS: u64 = 4;
const MAX_WEIGHT: u64 = 1 << 12;

/// Makes an [`Encoded`].
pub(crate) struct Writer<F> {
    code: Encoded,
    map: F,
    /// For each open construct, how often what is around it runs.
    weights: Vec<u64>,
    weight: u64,
    /// That of the operators to come.
    pub origin: Origin,
    count: usize,
}

/// A writer that renumbers nothing.
pub(crate) fn plain_writer(locals: &[(u32, Type)]) -> Writer<impl FnMut(Space, u32) -> u32 + use<>> {
    Writer::new(locals, |_, index| index)
}

impl<F: FnMut(Space, u32) -> u32> Writer<F> {
    pub fn new(locals: &[(u32, Type)], map: F) -> Self {
        let mut writer = Writer {
            code: Encoded::default(),
            map,
            weights: Vec::new(),
            weight: 1,
            origin: Origin::default(),
            count: 0,
        };
        let mut groups: Vec<(u32, Type)> = Vec::new();
        for &(count, ty) in locals.iter().filter(|group| group.0 > 0) {
            match groups.last_mut().filter(|last| last.1 == ty) {
                Some(last) => last.0 += count,
                None => groups.push((count, ty)),
            }
        }
        groups.len().encode(&mut writer.code.bytes);
        for (count, ty) in groups {
            count.encode(&mut writer.code.bytes);
            let ty = writer.mapper().val_type(ty).expect(VALID);
            ty.encode(&mut writer.code.bytes);
        }
        writer
    }

    fn mapper(&mut self) -> Mapper<impl FnMut(Space, u32) -> u32> {
        Mapper(|space, index| {
            let index = (self.map)(space, index);
            self.code.names.push((space, index));
            index
        })
    }

    fn note_origin(&mut self) {
        if self.origin != Origin::default() {
            self.code.origins.resize(self.count, Origin::default());
            self.code.origins.push(self.origin);
        }
        self.count += 1;
    }

    pub fn operator(&mut self, operator: Operator<'_>) {
        self.note_origin();
        let mut cost = 1;
        match operator {
            Operator::LocalGet { local_index } => return self.short(0x20, local_index),
            Operator::LocalSet { local_index } => return self.short(0x21, local_index),
            Operator::LocalTee { local_index } => return self.short(0x22, local_index),
            Operator::Block { .. }
            | Operator::Loop { .. }
            | Operator::If { .. }
            | Operator::Try { .. }
            | Operator::TryTable { .. } => {
                self.weights.push(self.weight);
                self.code.has_try_table |= matches!(operator, Operator::TryTable { .. });
                self.code.has_legacy_try |= matches!(operator, Operator::Try { .. });
                if matches!(operator, Operator::Loop { .. }) {
                    self.weight = (self.weight * TURNS).min(MAX_WEIGHT);
                }
                cost = u64::from(matches!(operator, Operator::If { .. }));
            }
            Operator::End | Operator::Delegate { .. } => {
                self.weight = self.weights.pop().unwrap_or(1);
                cost = 0;
            }
            Operator::Else | Operator::Drop | Operator::Nop | Operator::Return | Operator::Unreachable => {
                cost = 0
            }
            Operator::RefFunc { function_index } => {
                self.code.referenced.push((self.map)(Space::Function, function_index))
            }
            Operator::CallIndirect { type_index, .. }
            | Operator::ReturnCallIndirect { type_index, .. }
            | Operator::CallRef { type_index }
            | Operator::ReturnCallRef { type_index } => {
                self.code.called_types.push((self.map)(Space::Type, type_index))
            }
            _ => {}
        }

        self.code.work += cost * self.weight;
        let earlier_names = self.code.names.len();
        let instruction = self.mapper().operator(operator);
        self.append(&instruction, earlier_names);
    }

    fn append(&mut self, instruction: &Instruction<'_>, earlier_names: usize) {
        if self.code.names.len() > earlier_names {
            self.code.naming.push(self.code.bytes.len() as u32);
        }
        instruction.encode(&mut self.code.bytes);
    }

    fn short(&mut self, opcode: u8, index: u32) {
        self.code.work += self.weight;
        if index < 0x80 {
            self.code.bytes.extend([opcode, index as u8]);
        } else {
            self.code.bytes.push(opcode);
            index.encode(&mut self.code.bytes);
        }
    }

    pub fn constant(&mut self, constant: Constant) {
        self.note_origin();
        self.code.work += self.weight;
        let earlier_names = self.code.names.len();
        let instruction = constant_instruction(constant, &mut self.mapper());
        self.append(&instruction, earlier_names);
    }

    /// A `br_table`; the last depth is the default.
    pub fn table(&mut self, depths: &[u32]) {
        self.note_origin();
        let (&default, depths) = depths.split_last().expect("a table has a default");
        self.code.work += self.weight;
        Instruction::BrTable(depths.into(), default).encode(&mut self.code.bytes);
    }

    pub fn finish(mut self) -> Encoded {
        self.code.bytes.shrink_to_fit();
        self.code.names.shrink_to_fit();
        self.code.naming.shrink_to_fit();
        self.code
    }
}

pub(crate) fn constant_instruction(
    constant: Constant,
    mapper: &mut Mapper<impl FnMut(Space, u32) -> u32>,
) -> Instruction<'static> {
    match constant {
        Constant::I32(bits) => Instruction::I32Const(bits as i32),
        Constant::I64(bits) => Instruction::I64Const(bits as i64),
        Constant::F32(bits) => Instruction::F32Const(wasm_encoder::Ieee32::new(bits)),
        Constant::F64(bits) => Instruction::F64Const(wasm_encoder::Ieee64::new(bits)),
        Constant::V128(bytes) => Instruction::V128Const(i128::from_le_bytes(bytes)),
        Constant::Null(ty) => Instruction::RefNull(mapper.heap_type(ty.heap_type()).expect(VALID)),
    }
}

pub(crate) fn term_instruction(
    term: Term,
    mapper: &mut Mapper<impl FnMut(Space, u32) -> u32>,
) -> Instruction<'static> {
    match term {
        Term::Constant(constant) => constant_instruction(constant, mapper),
        Term::Op(op) => mapper.operator(op.to_operator().expect(VALID)),
    }
}

/// How many bytes the instruction for `constant` takes.
pub(crate) fn constant_size(constant: Constant) -> usize {
    let signed = |value: i64| 1 + (65 - (value ^ value >> 63).leading_zeros() as usize).div_ceil(7);
    match constant {
        Constant::I32(bits) => signed((bits as i32).into()),
        Constant::I64(bits) => signed(bits as i64),
        Constant::F32(_) => 5,
        Constant::F64(_) => 9,
        Constant::V128(_) => 18,
        Constant::Null(_) => 2,
    }
}

pub(crate) fn unsigned_size(value: u64) -> usize {
    (64 - (value | 1).leading_zeros() as usize).div_ceil(7)
}
