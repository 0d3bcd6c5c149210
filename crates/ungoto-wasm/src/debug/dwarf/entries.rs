//! A unit's entries, with new ranges and without what only the old code could make true.

use gimli::write::{self, Address, ConvertUnit, ConvertUnitEntry, RangeList, UnitEntryId};
use gimli::{Attribute, AttributeValue, Encoding, Expression, Operation};
use ungoto_ir::SharedSort;

use super::{Addresses, Damage, Reader};

/// `gimli` recurses on the depth when it writes.
const MAX_DEPTH: isize = 1000;

type Unit<'a, 'b> = ConvertUnit<'a, Reader<'b>>;
type Entry<'a, 'b> = ConvertUnitEntry<'a, Reader<'b>>;

pub(super) fn convert<'a, 'b>(
    unit: &mut Unit<'a, 'b>,
    root: Entry<'a, 'b>,
    addresses: &mut Addresses,
) -> Result<(), Damage> {
    convert_entry(unit, unit.unit.root(), &root, addresses)?;
    let mut entry = root;
    while let Some(reserved) = unit.read_entry(&mut entry)? {
        if entry.depth > MAX_DEPTH {
            return Err(Damage(format!("its entries nest more than {MAX_DEPTH} deep")));
        }
        // A call site is known by its address, and its parameters by their locations.
        if matches!(
            entry.tag,
            gimli::DW_TAG_call_site
                | gimli::DW_TAG_GNU_call_site
                | gimli::DW_TAG_call_site_parameter
                | gimli::DW_TAG_GNU_call_site_parameter
        ) {
            continue;
        }
        let id = unit.add_entry(reserved, &entry);
        convert_entry(unit, id, &entry, addresses)?;
    }
    Ok(())
}

fn convert_entry<'b>(
    unit: &mut Unit<'_, 'b>,
    id: UnitEntryId,
    entry: &Entry<'_, 'b>,
    addresses: &mut Addresses,
) -> Result<(), Damage> {
    // What addresses are left are those of data, which doesn't move.
    let same = |address| Some(Address::Constant(address));
    for attribute in &entry.attrs {
        if stays_true(attribute, entry.read_unit.encoding())? {
            let value = unit.convert_attribute_value(entry.read_unit, attribute, &same)?;
            unit.unit.get_mut(id).set(attribute.name(), value);
        }
    }

    let mut pieces = Vec::new();
    let mut old_ranges = entry.read_unit.die_ranges(entry)?;
    while let Some(old) = old_ranges.next()? {
        pieces.extend(addresses.moved(old.begin..old.end)?);
    }
    pieces.shared_sort_by_key(|piece| piece.start);
    let runs = pieces.chunk_by(|one, next| one.end >= next.start);
    let ranges: Vec<(u64, u64)> = runs.map(|run| (run[0].start, run[run.len() - 1].end)).collect();
    set_ranges(unit.unit, id, &ranges);
    Ok(())
}

fn set_ranges(unit: &mut write::Unit, id: UnitEntryId, ranges: &[(u64, u64)]) {
    let address = |address| write::AttributeValue::Address(Address::Constant(address));
    let is_root = id == unit.root();
    match *ranges {
        [] => {}
        [(start, end)] if !is_root => {
            unit.get_mut(id).set(gimli::DW_AT_low_pc, address(start));
            unit.get_mut(id).set(gimli::DW_AT_high_pc, write::AttributeValue::Data4((end - start) as u32));
        }
        _ => {
            // All lists of the unit count from this.
            if is_root {
                unit.get_mut(id).set(gimli::DW_AT_low_pc, address(0));
            }
            let range = |&(begin, end): &(u64, u64)| write::Range::StartEnd {
                begin: Address::Constant(begin),
                end: Address::Constant(end),
            };
            let list = unit.ranges.add(RangeList(ranges.iter().map(range).collect()));
            unit.get_mut(id).set(gimli::DW_AT_ranges, write::AttributeValue::RangeListRef(list));
        }
    }
}

fn stays_true(attribute: &Attribute<Reader<'_>>, encoding: Encoding) -> Result<bool, Damage> {
    use AttributeValue::*;
    let is_about_code = matches!(
        attribute.name(),
        gimli::DW_AT_high_pc
            | gimli::DW_AT_entry_pc
            | gimli::DW_AT_frame_base
            | gimli::DW_AT_start_scope
            | gimli::DW_AT_call_all_calls
            | gimli::DW_AT_GNU_all_call_sites
            | gimli::DW_AT_GNU_pubnames
    );
    Ok(match attribute.value() {
        _ if is_about_code => false,
        Addr(_) | DebugAddrIndex(_) | RangeListsRef(_) | DebugRngListsIndex(_) => false,
        LocationListsRef(_) | DebugLocListsIndex(_) | DebugMacroRef(_) => false,
        Exprloc(expression) => is_static(expression, encoding)?,
        _ => true,
    })
}

/// Whether an expression reads no local, global, operand or frame.
fn is_static(expression: Expression<Reader<'_>>, encoding: Encoding) -> Result<bool, Damage> {
    use Operation::*;
    let mut operations = expression.operations(encoding);
    while let Some(operation) = operations.next()? {
        if matches!(
            operation,
            WasmLocal { .. }
                | WasmGlobal { .. }
                | WasmStack { .. }
                | FrameOffset { .. }
                | CallFrameCFA
                | Register { .. }
                | RegisterOffset { .. }
                | EntryValue { .. }
                | TLS
        ) {
            return Ok(false);
        }
    }
    Ok(true)
}
