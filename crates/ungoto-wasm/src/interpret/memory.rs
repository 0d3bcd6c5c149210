//! The operations on memories, tables and their segments.

use wasmparser::{MemoryType, TableType};

use super::bounds::{OUT_OF_MEMORY, OUT_OF_TABLE, copy, copy_among, fill, from_bytes, span};
use super::store::{Addresses, Memory, Table};
use super::{Bits, Stop, Store};
use crate::ir::{Code, Kind, Op, Type, vector};

pub(super) const PAGE: usize = 1 << 16;

/// Growth past these fails, whatever a module declares.
const MAX_PAGES_32: u64 = 1 << 16;
const MAX_PAGES_64: u64 = 1 << 18;
const MAX_TABLE_SIZE: u64 = 10_000_000;

/// Gives the old size.
pub(super) fn grow_memory(ty: MemoryType, bytes: &mut Vec<u8>, more: u64) -> Option<usize> {
    let old = bytes.len() / PAGE;
    let limit = if ty.memory64 { MAX_PAGES_64 } else { MAX_PAGES_32 };
    let most = ty.maximum.unwrap_or(u64::MAX).min(limit);
    let pages = more.checked_add(old as u64).filter(|&pages| pages <= most)?;
    let length = usize::try_from(pages).ok()?.checked_mul(PAGE)?;

    bytes.try_reserve(length - bytes.len()).ok()?;
    if pages as usize > 2 * old {
        // Fresh zeros cost nothing until they are touched.
        let kept = std::mem::replace(bytes, vec![0; length]);
        bytes[..kept.len()].copy_from_slice(&kept);
    }
    bytes.resize(length, 0);
    Some(old)
}

pub(super) fn grow_table(ty: TableType, items: &mut Vec<Bits>, more: u64, item: Bits) -> Option<usize> {
    let old = items.len();
    let most = ty.maximum.unwrap_or(u64::MAX).min(MAX_TABLE_SIZE);
    let size = more.checked_add(old as u64).filter(|&size| size <= most)?;
    items.resize(size as usize, item);
    Some(old)
}

fn old_size(size: Option<usize>, is_wide: bool) -> Bits {
    size.map_or(if is_wide { u64::MAX.into() } else { u32::MAX.into() }, |size| size as Bits)
}

impl Store {
    /// A load, a store or an atomic access.
    pub(super) fn access(
        &mut self,
        instance: &Addresses,
        op: Op,
        args: &[Bits],
    ) -> Result<Option<Bits>, Stop> {
        let info = op.code.info();
        let Memory { ty, bytes: memory } = &mut self.memories[instance.memories[op.memory() as usize]];
        let address = args[0] + Bits::from(op.offset());
        if info.kind == Kind::Atomic && !address.is_multiple_of(Bits::from(info.width)) {
            return Err(Stop::Trap("unaligned atomic"));
        }
        let span = span(address, info.width.into(), memory.len()).ok_or(OUT_OF_MEMORY)?;

        let place = &mut memory[span];
        let old = from_bytes(place);
        let width = 8 * info.width;
        let has_lane = info.immediates.len() == 2;
        let mut write = |bits: Bits| place.copy_from_slice(&bits.to_le_bytes()[..info.width as usize]);
        let extended = || ((old << (128 - width)) as i128 >> (128 - width)) as Bits;

        Ok(Some(match (info.kind, info.result) {
            (_, None) => {
                write(if has_lane { args[1] >> (width * u32::from(op.lane())) } else { args[1] });
                return Ok(None);
            }
            (Kind::Atomic, _) => {
                let is_expected = || old == args[1] & Bits::MAX >> (128 - width);
                match info.name.rsplit('.').next().unwrap_or_default().trim_end_matches("_u") {
                    "add" => write(old + args[1]),
                    "sub" => write(old.wrapping_sub(args[1])),
                    "and" => write(old & args[1]),
                    "or" => write(old | args[1]),
                    "xor" => write(old ^ args[1]),
                    "xchg" => write(args[1]),
                    "cmpxchg" if is_expected() => write(args[2]),
                    "notify" => return Ok(Some(0)),
                    "wait32" | "wait64" => return wait(ty.shared, is_expected(), args[2] as i64).map(Some),
                    _ => {}
                }
                old
            }
            (_, Some(Type::V128)) => {
                match info.name.split_once("load").and_then(|name| name.1.split_once('x')) {
                    Some((lane, _)) => {
                        vector::widen(old, lane.parse().expect("it is a width"), info.is_signed)
                    }
                    None if has_lane => vector::replace_lane(args[1], width, op.lane(), old),
                    None if info.name.ends_with("splat") => vector::splat(old, width),
                    None => old,
                }
            }
            (_, Some(Type::I32)) if info.is_signed => (extended() as u32).into(),
            _ if info.is_signed => (extended() as u64).into(),
            _ => old,
        }))
    }

    /// An operation on a whole memory or table, or on a segment. Others are passed on.
    pub(super) fn on_storage(
        &mut self,
        instance: &Addresses,
        op: Op,
        args: &[Bits],
    ) -> Result<Option<Bits>, Stop> {
        let index = op.index() as usize;
        let second = op.second_index() as usize;
        let memory = |index: usize| instance.memories[index];
        let table = |index: usize| instance.tables[index];
        let places = || [args[0], args[1], args[2]];

        match op.code {
            Code::MemorySize => return Ok(Some((self.memories[memory(index)].bytes.len() / PAGE) as Bits)),
            Code::MemoryGrow => {
                let Memory { ty, bytes } = &mut self.memories[memory(index)];
                return Ok(Some(old_size(grow_memory(*ty, bytes, args[0] as u64), ty.memory64)));
            }
            Code::MemoryFill => {
                let bytes = &mut self.memories[memory(index)].bytes;
                fill(bytes, args[0], args[1] as u8, args[2]).ok_or(OUT_OF_MEMORY)?;
            }
            Code::MemoryCopy => copy_among(
                &mut self.memories,
                |memory| &mut memory.bytes,
                [index, second].map(memory),
                places(),
            )
            .ok_or(OUT_OF_MEMORY)?,
            Code::MemoryInit => {
                let bytes = &mut self.memories[memory(second)].bytes;
                let segment = &self.data[instance.first_data + index];
                copy(bytes, segment, places()).ok_or(OUT_OF_MEMORY)?;
            }
            Code::DataDrop => self.data[instance.first_data + index] = Vec::new(),

            Code::TableSize => return Ok(Some(self.tables[table(index)].items.len() as Bits)),
            Code::TableGrow => {
                let Table { ty, items } = &mut self.tables[table(index)];
                return Ok(Some(old_size(grow_table(*ty, items, args[1] as u64, args[0]), ty.table64)));
            }
            Code::TableGet => {
                let items = &self.tables[table(index)].items;
                return Ok(Some(items[span(args[0], 1, items.len()).ok_or(OUT_OF_TABLE)?.start]));
            }
            Code::TableSet | Code::TableFill => {
                let items = &mut self.tables[table(index)].items;
                let count = args.get(2).copied().unwrap_or(1);
                fill(items, args[0], args[1], count).ok_or(OUT_OF_TABLE)?;
            }
            Code::TableCopy => {
                copy_among(&mut self.tables, |table| &mut table.items, [index, second].map(table), places())
                    .ok_or(OUT_OF_TABLE)?
            }
            Code::TableInit => {
                let items = &mut self.tables[table(second)].items;
                let segment = &self.elements[instance.first_elements + index];
                copy(items, segment, places()).ok_or(OUT_OF_TABLE)?;
            }
            Code::ElemDrop => self.elements[instance.first_elements + index] = Vec::new(),

            _ => return self.on_references(instance, op, args),
        }
        Ok(None)
    }
}

/// With one thread, nothing ever wakes a waiter.
fn wait(is_shared: bool, is_expected: bool, nanoseconds: i64) -> Result<Bits, Stop> {
    match u64::try_from(nanoseconds) {
        _ if !is_shared => Err(Stop::Trap("expected shared memory")),
        _ if !is_expected => Ok(1),
        Ok(nanoseconds) => {
            std::thread::sleep(std::time::Duration::from_nanos(nanoseconds));
            Ok(2)
        }
        Err(_) => Err(Stop::Trap("deadlock: the only thread waits without a timeout")),
    }
}
