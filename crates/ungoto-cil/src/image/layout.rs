//! Where everything goes when some parts of the file change their size.
//!
//! All else keeps its order and its alignment, and only slides. So nothing has to be known about it, such as how
//! long a field's initial data is. Later sections slide too, in the file and in memory, since a loader allows no
//! gap between them.

use std::ops::Range;

use ungoto_ir::{Result, SharedSort};

use super::immovable;
use super::pe::{Pe, Section, field, put};

const FILE_ALIGNMENTS: Range<u32> = 0x80..0x2_0000;
/// From a section's header to its size in memory. Its address, its size in the file and its offset follow.
const SECTION_FIELDS: usize = 8;

/// Bytes of the old file that go, and how many take their place.
pub(super) struct Part {
    pub old: Range<usize>,
    pub new_size: usize,
}

/// A part with its padding, or the padding of a section.
struct Splice {
    old: Range<usize>,
    new: Range<usize>,
}

/// What becomes of a section.
struct Placed {
    address: u32,
    size_in_memory: u32,
    span: Range<usize>,
    /// How many of its old bytes are not padding.
    old_used: usize,
    new_used: usize,
}

pub(super) struct Layout<'l> {
    pe: &'l Pe<'l>,
    /// In the order of the file.
    splices: Vec<Splice>,
    sections: Vec<Placed>,
    /// How much more memory the image takes.
    growth: i64,
}

impl<'l> Layout<'l> {
    /// Whatever follows a part moves by a multiple of `alignment`, a power of two of at most 128.
    pub fn new(pe: &'l Pe<'l>, mut parts: Vec<Part>, alignment: usize) -> Result<Self> {
        check_sections(pe)?;
        parts.retain(|part| !part.old.is_empty());
        parts.shared_sort_by_key(|part| part.old.start);
        if let Some(pair) = parts.windows(2).find(|pair| pair[1].old.start < pair[0].old.end) {
            return Err(immovable(pair[1].old.start, "two of its parts overlap"));
        }

        let mut layout = Layout { pe, splices: Vec::new(), sections: Vec::new(), growth: 0 };
        let mut rest = &parts[..];
        for section in &pe.sections {
            let count =
                rest.partition_point(|part| part.old.start < section.span.end && !section.span.is_empty());
            let (inside, later) = rest.split_at(count);
            layout.place(section, inside, alignment)?;
            rest = later;
        }

        // What follows the sections has no address, so nothing can be put there.
        for part in rest {
            if part.new_size > 0 || part.old.start < pe.headers.end {
                return Err(immovable(part.old.start, "one of its parts is in no section"));
            }
            layout.splice(part.old.clone(), 0);
        }
        Ok(layout)
    }

    fn splice(&mut self, old: Range<usize>, new_size: usize) {
        let start = self.offset(old.start);
        self.splices.push(Splice { old, new: start..start + new_size });
    }

    fn place(&mut self, section: &Section, parts: &[Part], alignment: usize) -> Result<()> {
        let span = section.span.clone();
        let start = self.offset(span.start);
        let mut placed = Placed {
            address: (i64::from(section.address) + self.growth) as u32,
            size_in_memory: section.size_in_memory,
            span: start..start + span.len(),
            old_used: span.len(),
            new_used: span.len(),
        };

        if let Some(last) = parts.last() {
            if parts[0].old.start < span.start || last.old.end > span.end {
                return Err(immovable(parts[0].old.start, "one of its parts is in no section"));
            }
            for part in parts {
                self.splice(part.old.clone(), padded(part.new_size, part.old.len(), alignment));
            }

            let bytes = &self.pe.file.rest()[span.clone()];
            let last_byte = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |index| index + 1);
            let declared = span.len().min(section.size_in_memory as usize);
            placed.old_used = declared.max(last_byte).max(last.old.end - span.start);
            placed.new_used = self.offset(span.start + placed.old_used) - start;

            // No section may be empty.
            let needed = placed.new_used.max(1);
            let size = padded(needed, span.len(), self.pe.file_alignment as usize);
            self.splice(span.start + placed.old_used..span.end, size - placed.new_used);
            placed.span = start..start + size;
            let zeroed = section.size_in_memory.saturating_sub(placed.old_used as u32);
            placed.size_in_memory = zeroed.saturating_add(needed as u32);
        }

        let pages = |size: u32| u64::from(size).next_multiple_of(self.pe.section_alignment.into()) as i64;
        self.growth += pages(placed.size_in_memory) - pages(section.size_in_memory);
        if i64::from(section.address) + pages(section.size_in_memory) + self.growth > i32::MAX.into() {
            return Err(immovable(section.header, "it would take over 2 GiB of memory"));
        }
        self.sections.push(placed);
        Ok(())
    }

    /// The new offset of what was at `old`. All of a part goes to the start of what replaces it.
    pub fn offset(&self, old: usize) -> usize {
        let next = self.splices.partition_point(|splice| splice.old.end <= old);
        match (self.splices[..next].last(), self.splices.get(next)) {
            (_, Some(around)) if around.old.start <= old => around.new.start,
            (Some(before), _) => before.new.end + (old - before.old.end),
            (None, _) => old,
        }
    }

    /// The new address of what was at the address `old`.
    pub fn address(&self, old: u32) -> u32 {
        let count = self.pe.sections.partition_point(|section| section.address <= old);
        let Some(index) = count.checked_sub(1) else { return old };
        let section = &self.pe.sections[index];
        let placed = &self.sections[index];

        let distance = (old - section.address) as usize;
        let new_distance = match distance.checked_sub(placed.old_used) {
            Some(beyond) => placed.new_used + beyond,
            None => self.offset(section.span.start + distance) - placed.span.start,
        };
        placed.address.wrapping_add(new_distance as u32)
    }

    /// The new address of the part that started at the offset `old`, and is not left out.
    pub fn address_of_part(&self, old: usize) -> u32 {
        let index = self.pe.sections.iter().position(|section| section.span.contains(&old));
        let placed = &self.sections[index.expect("a part with a size is in a section")];
        placed.address + (self.offset(old) - placed.span.start) as u32
    }

    /// Whether all these bytes of the old file are in the new one, and in one piece.
    pub fn keeps(&self, old: Range<usize>) -> bool {
        let next = self.splices.partition_point(|splice| splice.old.end <= old.start);
        self.splices.get(next).is_none_or(|splice| old.end <= splice.old.start)
    }

    /// The new file, with zeros for the parts, and with the new sizes in its headers.
    pub fn file(&self) -> Vec<u8> {
        let old = self.pe.file.rest();
        let mut file = Vec::with_capacity(self.offset(old.len()));
        let mut copied = 0;
        for splice in &self.splices {
            file.extend(&old[copied..splice.old.start]);
            file.resize(splice.new.end, 0);
            copied = splice.old.end;
        }
        file.extend(&old[copied..]);

        let headers = self.pe.headers.start;
        for (section, placed) in self.pe.sections.iter().zip(&self.sections) {
            let size = placed.span.len() as u32;
            let values = [placed.size_in_memory, placed.address, size, placed.span.start as u32];
            for (index, value) in values.into_iter().enumerate() {
                put(&mut file, section.header + SECTION_FIELDS + 4 * index, value);
            }
            let total = if section.is_code { field::CODE_SIZE } else { field::DATA_SIZE };
            add(&mut file, headers + total, size.wrapping_sub(section.span.len() as u32));
        }
        add(&mut file, headers + field::IMAGE_SIZE, self.growth as u32);
        file
    }
}

/// The least size from `size` on that differs from `old_size` by a multiple of `alignment`, a power of two.
fn padded(size: usize, old_size: usize, alignment: usize) -> usize {
    size + old_size.wrapping_sub(size) % alignment
}

fn add(file: &mut [u8], field: usize, change: u32) {
    let old = u32::from_le_bytes(std::array::from_fn(|index| file[field + index]));
    put(file, field, old.wrapping_add(change));
}

/// The sections must follow the headers and each other, in the file and in memory.
pub(super) fn check_sections(pe: &Pe<'_>) -> Result<()> {
    let is_aligned = FILE_ALIGNMENTS.contains(&pe.file_alignment)
        && pe.file_alignment.is_power_of_two()
        && pe.section_alignment.is_power_of_two()
        && pe.section_alignment >= pe.file_alignment;
    if !is_aligned {
        return Err(immovable(pe.headers.start, "its sections have no usual alignment"));
    }

    let mut file_end = pe.headers.end;
    let mut memory_end = 0;
    for section in &pe.sections {
        let is_early = !section.span.is_empty() && section.span.start < file_end;
        if is_early || u64::from(section.address) < memory_end {
            return Err(immovable(section.header, "its sections overlap, or are out of order"));
        }
        if !section.span.is_empty() {
            file_end = section.span.end;
        }
        let size = u64::from(section.size_in_memory).max(section.span.len() as u64);
        memory_end = u64::from(section.address) + size.next_multiple_of(pe.section_alignment.into());
    }
    Ok(())
}
