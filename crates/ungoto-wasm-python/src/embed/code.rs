//! Adds to a function's code the places where it calls the host.

use ungoto_wasm::Module;
use ungoto_wasm::analysis::duration::Durations;
use wasm_encoder::{BlockType, Function, HeapType, InstructionSink, ValType};
use wasmparser::{BinaryReader, FunctionBody, Operator, Result};

use super::services::{Services, encoded, is_in_table};

/// As in generated Python, a bulk operation takes a tick for each 256 bytes or elements.
const BULK_SHIFT: i64 = 8;

struct Rewriter<'a> {
    module: &'a Module,
    services: &'a Services<'a>,
    body: Function,
    /// An added `i32`. An `i64` follows it.
    scratch: u32,
}

pub(super) fn rewritten(
    module: &Module,
    services: &Services<'_>,
    durations: &Durations,
    function: u32,
) -> Result<Function> {
    let bytes = &module.bytes[module.source(function).range.clone()];
    let source = FunctionBody::new(BinaryReader::new(bytes, 0));
    let mut locals = Vec::new();
    for group in source.get_locals_reader()? {
        let (count, ty) = group?;
        locals.push((count, encoded(ty)));
    }
    let param_count = module.set.signature_of(function).params().len() as u32;
    let scratch = param_count + locals.iter().map(|group| group.0).sum::<u32>();
    locals.extend([(1, ValType::I32), (1, ValType::I64)]);

    let mut rewriter = Rewriter { module, services, body: Function::new(locals), scratch };
    if durations.pays_on_entry(function) {
        rewriter.tick();
    }
    let mut operators = source.get_operators_reader()?;
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        rewriter.operator(&operator, &bytes[start as usize..operators.original_position() as usize]);
    }
    Ok(rewriter.body)
}

impl Rewriter<'_> {
    fn code(&mut self) -> InstructionSink<'_> {
        self.body.instructions()
    }

    fn operator(&mut self, operator: &Operator<'_>, bytes: &[u8]) {
        let set = &self.module.set;
        let memory64 = |memory: u32| set.memories[memory as usize].memory64;
        let table64 = |table: u32| set.tables[table as usize].ty.table64;
        match *operator {
            Operator::MemoryGrow { mem } => {
                let grower = self.services.growers[mem as usize];
                self.code().call(grower);
                return;
            }
            Operator::CallIndirect { type_index, table_index }
            | Operator::ReturnCallIndirect { type_index, table_index } => {
                self.check_callee(
                    table_index,
                    table64(table_index),
                    set.canonical_types[type_index as usize],
                );
            }
            Operator::MemoryFill { mem } => self.charge(memory64(mem)),
            Operator::MemoryCopy { dst_mem, src_mem } => self.charge(memory64(dst_mem) && memory64(src_mem)),
            Operator::TableFill { table } => self.charge(table64(table)),
            Operator::TableCopy { dst_table, src_table } => {
                self.charge(table64(dst_table) && table64(src_table))
            }
            Operator::MemoryInit { .. }
            | Operator::TableInit { .. }
            | Operator::ArrayFill { .. }
            | Operator::ArrayCopy { .. }
            | Operator::ArrayNew { .. }
            | Operator::ArrayNewDefault { .. } => self.charge(false),
            _ => {}
        }

        self.body.raw(bytes.iter().copied());
        if matches!(operator, Operator::Loop { .. }) {
            self.tick();
        }
    }

    fn tick(&mut self) {
        let (ticks, refill, left) = (self.services.ticks(), self.services.refill, self.scratch + 1);
        let mut code = self.code();
        code.global_get(ticks).i64_const(1).i64_sub().local_tee(left).global_set(ticks);
        code.local_get(left).i64_const(0).i64_lt_s().if_(BlockType::Empty).call(refill).end();
    }

    /// Takes ticks for the count on top of the stack. The next tick notices if they have run out.
    fn charge(&mut self, is_64: bool) {
        let (ticks, count) = (self.services.ticks(), self.scratch + u32::from(is_64));
        let mut code = self.code();
        code.local_tee(count).global_get(ticks).local_get(count);
        if is_64 {
            code.i32_wrap_i64();
        }
        code.i64_extend_i32_u().i64_const(BULK_SHIFT).i64_shr_u().i64_sub().global_set(ticks);
    }

    /// Lets the host mend the table, or choose the trap, if the index on top of the stack has no function of `ty`.
    fn check_callee(&mut self, table: u32, is_64: bool, ty: u32) {
        let index = self.scratch + u32::from(is_64);
        let (mender, sample) = (self.services.menders[&table], self.services.samples[&ty]);
        let mut code = self.code();
        code.local_set(index).block(BlockType::Empty);
        is_in_table(&mut code, table, is_64, index);
        code.if_(BlockType::Empty);
        code.local_get(index).table_get(table).ref_test_non_null(HeapType::Concrete(ty)).br_if(1).end();
        code.local_get(index).i32_const(ty as i32).i32_const(sample as i32).call(mender);
        code.end().local_get(index);
    }
}
