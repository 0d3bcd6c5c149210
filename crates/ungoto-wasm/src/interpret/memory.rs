//! The operations on memories, tables and their segments.

use std::ops::Range;

use wasmparser::{MemoryType, TableType};

use super::store::Addresses;
use super::{Bits, Stop, Store};
use crate::ir::{Code, Kind, Op, Type, vector};

pub(super) const PAGE: usize = 1 << 16;
pub(super) const OUT_OF_MEMORY: Stop = Stop::Trap("out of bounds memory access");
pub(super) const OUT_OF_TABLE: Stop = Stop::Trap("out of bounds table access");

/// Growth past these fails, whatever a module declares.
const MAX_PAGES: [u64; 2] = [1 << 16, 1 << 18];
const MAX_TABLE_SIZE: u64 = 10_000_000;

/// The `count` items from `start`, if they are among the first `length`.
pub(super) fn span(start: Bits, count: Bits, length: usize) -> Option<Range<usize>> {
    (start + count <= length as Bits).then(|| start as usize..(start + count) as usize)
}

/// The last three are where to, where from and how many, as in the instructions.
pub(super) fn copy<T: Copy>(to: &mut [T], from: &[T], [target, source, count]: [Bits; 3]) -> Option<()> {
    let (target, source) = (span(target, count, to.len())?, span(source, count, from.len())?);
    to[target].copy_from_slice(&from[source]);
    Some(())
}

/// The same between two of `owners`, which may be one.
pub(super) fn copy_among<O, T: Copy>(
    owners: &mut [O],
    items: fn(&mut O) -> &mut [T],
    [to, from]: [usize; 2],
    [target, source, count]: [Bits; 3],
) -> Option<()> {
    if let Ok([to, from]) = owners.get_disjoint_mut([to, from]) {
        return copy(items(to), items(from), [target, source, count]);
    }
    let items = items(&mut owners[to]);
    items.copy_within(span(source, count, items.len())?, span(target, count, items.len())?.start);
    Some(())
}

pub(super) fn fill<T: Copy>(items: &mut [T], start: Bits, item: T, count: Bits) -> Option<()> {
    span(start, count, items.len()).map(|span| items[span].fill(item))
}

pub(super) fn from_bytes(bytes: &[u8]) -> Bits {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | Bits::from(byte))
}

/// Gives the old size.
pub(super) fn grow_memory(ty: MemoryType, bytes: &mut Vec<u8>, more: u64) -> Option<usize> {
    let (old, most) =
        (bytes.len() / PAGE, ty.maximum.unwrap_or(u64::MAX).min(MAX_PAGES[usize::from(ty.memory64)]));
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
    let (old, most) = (items.len(), ty.maximum.unwrap_or(u64::MAX).min(MAX_TABLE_SIZE));
    items.resize(more.checked_add(old as u64).filter(|&size| size <= most)? as usize, item);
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
        let (info, (ty, memory)) =
            (op.code.info(), &mut self.memories[instance.memories[op.memory() as usize]]);
        let (address, width) = (args[0] + Bits::from(op.offset()), 8 * info.width);
        if info.kind == Kind::Atomic && address % Bits::from(info.width) != 0 {
            return Err(Stop::Trap("unaligned atomic"));
        }
        let span = span(address, info.width.into(), memory.len()).ok_or(OUT_OF_MEMORY)?;
        let place = &mut memory[span];
        let (old, has_lane) = (from_bytes(place), info.immediates.len() == 2);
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

    pub(super) fn on_storage(
        &mut self,
        instance: &Addresses,
        op: Op,
        args: &[Bits],
    ) -> Result<Option<Bits>, Stop> {
        let (index, second) = (op.index() as usize, op.second_index() as usize);
        let (memory, table) =
            (|index: usize| instance.memories[index], |index: usize| instance.tables[index]);
        let places = || [args[0], args[1], args[2]];
        match op.code {
            Code::MemorySize => return Ok(Some((self.memories[memory(index)].1.len() / PAGE) as Bits)),
            Code::MemoryGrow => {
                let (ty, bytes) = &mut self.memories[memory(index)];
                return Ok(Some(old_size(grow_memory(*ty, bytes, args[0] as u64), ty.memory64)));
            }
            Code::MemoryFill => fill(&mut self.memories[memory(index)].1, args[0], args[1] as u8, args[2])
                .ok_or(OUT_OF_MEMORY)?,
            Code::MemoryCopy => {
                copy_among(&mut self.memories, |memory| &mut memory.1, [index, second].map(memory), places())
                    .ok_or(OUT_OF_MEMORY)?
            }
            Code::MemoryInit => {
                copy(&mut self.memories[memory(second)].1, &self.data[instance.first_data + index], places())
                    .ok_or(OUT_OF_MEMORY)?
            }
            Code::DataDrop => self.data[instance.first_data + index] = Vec::new(),
            Code::TableSize => return Ok(Some(self.tables[table(index)].1.len() as Bits)),
            Code::TableGrow => {
                let (ty, items) = &mut self.tables[table(index)];
                return Ok(Some(old_size(grow_table(*ty, items, args[1] as u64, args[0]), ty.table64)));
            }
            Code::TableGet => {
                let items = &self.tables[table(index)].1;
                return Ok(Some(items[span(args[0], 1, items.len()).ok_or(OUT_OF_TABLE)?.start]));
            }
            Code::TableSet | Code::TableFill => {
                fill(&mut self.tables[table(index)].1, args[0], args[1], *args.get(2).unwrap_or(&1))
                    .ok_or(OUT_OF_TABLE)?
            }
            Code::TableCopy => {
                copy_among(&mut self.tables, |table| &mut table.1, [index, second].map(table), places())
                    .ok_or(OUT_OF_TABLE)?
            }
            Code::TableInit => copy(
                &mut self.tables[table(second)].1,
                &self.elements[instance.first_elements + index],
                places(),
            )
            .ok_or(OUT_OF_TABLE)?,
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
