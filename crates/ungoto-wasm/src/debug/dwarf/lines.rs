//! A unit's line table, for the new code.

use std::ops::Range;

use gimli::write::{Address, ConvertLineProgram, ConvertLineRow, LineRow};
use ungoto_ir::SharedSort;

use super::{Addresses, Damage, Reader};

pub(super) fn convert(
    program: &mut ConvertLineProgram<'_, Reader<'_>>,
    addresses: &mut Addresses,
) -> Result<(), Damage> {
    let mut placed: Vec<(Range<u64>, LineRow)> = Vec::new();
    for (old, row) in read(program)? {
        placed.extend(addresses.moved(old)?.map(|new| (new, row)));
    }
    placed.shared_sort_by_key(|(range, _)| range.start);
    placed.dedup_by_key(|(range, _)| range.start);

    // Each function is a sequence, since its size stands between it and the last.
    for sequence in placed.chunk_by(|(one, _), (next, _)| one.end == next.start) {
        let start = sequence[0].0.start;
        program.begin_sequence(Some(Address::Constant(start)));
        for same in sequence.chunk_by(|(_, one), (_, next)| one == next) {
            program.generate_row(LineRow { address_offset: same[0].0.start - start, ..same[0].1 });
        }
        program.end_sequence(sequence[sequence.len() - 1].0.end - start);
    }
    Ok(())
}

/// Each row without its address, and the addresses that it holds for.
fn read(program: &mut ConvertLineProgram<'_, Reader<'_>>) -> Result<Vec<(Range<u64>, LineRow)>, Damage> {
    let mut rows = Vec::new();
    let mut base = 0u64;
    let mut open: Option<(u64, LineRow)> = None;
    while let Some(step) = program.read_row()? {
        let (offset, next) = match step {
            ConvertLineRow::SetAddress(address) => {
                base = address;
                continue;
            }
            ConvertLineRow::Row(row) => {
                (row.address_offset, Some(LineRow { address_offset: 0, op_index: 0, ..row }))
            }
            ConvertLineRow::EndSequence(length) => (length, None),
        };
        // A sequence at 0 is of code that the linker dropped.
        let address = if base == 0 { 0 } else { base.saturating_add(offset) };
        rows.extend(open.map(|(start, row)| (start..address, row)));
        open = next.map(|row| (address, row));
        if next.is_none() {
            base = 0;
        }
    }
    match open {
        Some(_) => Err(Damage("a sequence of lines has no end".into())),
        None => Ok(rows),
    }
}
