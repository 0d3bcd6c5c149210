//! The file with new method bodies, new metadata and a new debug directory.
//!
//! Each takes the place of the old one. `layout` slides the rest, and every address is brought up to date.

use std::ops::Range;

use object::pe::{
    IMAGE_DIRECTORY_ENTRY_BASERELOC, IMAGE_DIRECTORY_ENTRY_DEBUG, IMAGE_DIRECTORY_ENTRY_SECURITY,
};
use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::{Result, SharedSort};

use super::body::is_tiny;
use super::layout::{Layout, Part};
use super::pe::{Directory, put};
use super::pointers::{self, Pointer};
use super::tables::{CLASS_LAYOUT, FIELD_DATA, METHOD, Token};
use super::{Cell, Image, Writer, cli_header, debug, identity, immovable};

/// The bodies of all methods, packed. Equal ones are shared.
#[derive(Default)]
pub(crate) struct Bodies {
    /// They start on a multiple of four.
    bytes: Vec<u8>,
    known: FxHashMap<Vec<u8>, u32>,
    /// Where in `bytes` each method's body is.
    places: Vec<(Token, u32)>,
    /// Where the input has bodies.
    old: Vec<Range<usize>>,
}

impl Bodies {
    /// Adds `body` unless it is there, and gives its place.
    pub fn add(&mut self, body: Vec<u8>) -> u32 {
        *self.known.entry(body).or_insert_with_key(|body| {
            if !is_tiny(body) {
                self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
            }
            self.bytes.extend(body);
            (self.bytes.len() - body.len()) as u32
        })
    }

    /// Gives `method` the body at `place`, for the one that the input has at `old`.
    pub fn assign(&mut self, method: Token, place: u32, old: Range<usize>) {
        self.places.push((method, place));
        self.old.push(old);
    }

    /// The stretches of `file` that hold only bodies and padding. `targets` has the offsets of other data, sorted.
    fn old_runs(&mut self, file: &[u8], targets: &[usize]) -> Vec<Range<usize>> {
        let is_padding = |gap: Range<usize>| {
            let next = targets.partition_point(|&target| target < gap.start);
            targets.get(next).is_none_or(|&target| target >= gap.end)
                && file[gap].iter().all(|&byte| byte == 0)
        };

        self.old.shared_sort_by_key(|span| span.start);
        self.old.dedup();
        let mut runs: Vec<Range<usize>> = Vec::new();
        for span in &self.old {
            match runs.last_mut() {
                Some(run) if is_padding(run.end..span.start) => run.end = span.end,
                _ => runs.push(span.clone()),
            }
        }
        runs
    }
}

/// `bodies` has every method that has one in CIL. Authenticode signatures are left out, as they can't match.
pub(crate) fn rebuild(
    image: &Image<'_>,
    mut bodies: Bodies,
    mut writer: Writer<'_>,
    debug_entries: &[debug::Entry],
) -> Result<Vec<u8>> {
    let pe = &image.pe;
    let table = |index, what| -> Result<Option<(Directory, _)>> {
        pe.directory(index).map(|directory| Ok((directory, pe.content(directory, what)?))).transpose()
    };
    let debug_table = table(IMAGE_DIRECTORY_ENTRY_DEBUG, "the debug directory")?;
    let relocation_table = table(IMAGE_DIRECTORY_ENTRY_BASERELOC, "the relocations")?;
    let relocations = relocation_table.map_or(Ok(Vec::new()), |(_, old)| pointers::read_relocations(old))?;

    let pointers = pointers::find(image, &relocations)?;
    let data_rows = rows_with_data(image, &bodies);
    let targets = targets(image, &pointers, &data_rows);
    let runs = bodies.old_runs(image.bytes, &targets);

    // No size depends on an address, so each part is encoded twice: for its size, and then for its place.
    let mut parts = vec![Part { old: image.metadata.clone(), new_size: writer.encode()?.len() }];
    let padding = runs.first().map_or(0, |run| run.start.wrapping_neg() % 4);
    for (index, run) in runs.iter().enumerate() {
        let new_size = if index == 0 { padding + bodies.bytes.len() } else { 0 };
        parts.push(Part { old: run.clone(), new_size });
    }
    if let Some((_, old)) = debug_table {
        parts.push(Part { old: old.span(), new_size: debug::encode(debug_entries, 0, 0).len() });
    }
    if let Some((_, old)) = relocation_table {
        parts.push(Part {
            old: old.span(),
            new_size: pointers::encode_relocations(&relocations, |_| 0).len(),
        });
    }
    let dropped = image.debug_entries()?.into_iter().map(|entry| entry.span).chain(pe.certificates()?);
    parts.extend(dropped.map(|old| Part { old, new_size: 0 }));

    let layout = Layout::new(pe, parts, data_alignment(image))?;
    check_kept(image, &layout, &pointers, &targets)?;
    let mut file = File { bytes: layout.file(), layout: &layout };
    for pointer in pointers {
        file.move_pointer(pointer);
    }
    for row in data_rows {
        writer.set_cell(row, 0, Cell::Number(layout.address(image.tables.row(row)[0])));
    }

    if let Some(run) = runs.first() {
        let address = layout.address_of_part(run.start) + padding as u32;
        file.fill(run.start, &[&vec![0; padding][..], &bodies.bytes].concat());
        for (method, place) in bodies.places {
            writer.set_cell(method, 0, Cell::Number(address + place));
        }
    }

    let metadata = writer.encode()?;
    file.fill(image.metadata.start, &metadata);
    file.set_directory(
        image.cli_header.offset() + cli_header::METADATA,
        image.metadata.start,
        metadata.len(),
    );
    if let Some((directory, old)) = debug_table {
        if !debug_entries.is_empty() {
            let offset = layout.offset(old.offset()) as u32;
            file.fill(
                old.offset(),
                &debug::encode(debug_entries, layout.address_of_part(old.offset()), offset),
            );
        }
        file.set_directory(directory.field, old.offset(), debug::directory_size(debug_entries));
    }
    if let Some((directory, old)) = relocation_table {
        let blocks = pointers::encode_relocations(&relocations, |address| layout.address(address));
        file.fill(old.offset(), &blocks);
        file.set_directory(directory.field, old.offset(), blocks.len());
    }
    if let Some(directory) = pe.directory(IMAGE_DIRECTORY_ENTRY_SECURITY) {
        file.bytes[directory.span()].fill(0);
    }

    identity::renew(&mut file.bytes)?;
    Ok(file.bytes)
}

/// The new file, which is written to by the offsets of the old.
struct File<'f> {
    bytes: Vec<u8>,
    layout: &'f Layout<'f>,
}

impl File<'_> {
    fn fill(&mut self, old: usize, content: &[u8]) {
        let start = self.layout.offset(old);
        self.bytes[start..start + content.len()].copy_from_slice(content);
    }

    fn move_pointer(&mut self, Pointer { field, width, base, address, .. }: Pointer) {
        let value = base.wrapping_add(self.layout.address(address).into());
        self.fill(field, &value.to_le_bytes()[..width]);
    }

    /// Has the directory at `field` stand for the first `size` bytes of what replaces the part at `part`.
    fn set_directory(&mut self, field: usize, part: usize, size: usize) {
        let address = if size == 0 { 0 } else { self.layout.address_of_part(part) };
        let field = self.layout.offset(field);
        put(&mut self.bytes, field, address);
        put(&mut self.bytes, field + 4, size as u32);
    }
}

/// The rows whose first cell is the address of something that only slides: a field's data, or what is not CIL.
fn rows_with_data(image: &Image<'_>, bodies: &Bodies) -> Vec<Token> {
    let tables = &image.tables;
    let with_cil: FxHashSet<Token> = bodies.places.iter().map(|&(method, _)| method).collect();
    let rows = tables.tokens(FIELD_DATA).chain(tables.tokens(METHOD));
    rows.filter(|row| tables.row(*row)[0] != 0 && !with_cil.contains(row)).collect()
}

/// The offsets in the file that addresses lead to, sorted.
fn targets(image: &Image<'_>, pointers: &[Pointer], rows: &[Token]) -> Vec<usize> {
    let of_pointers = pointers.iter().filter(|pointer| pointer.has_target).map(|pointer| pointer.address);
    let addresses = of_pointers.chain(rows.iter().map(|&row| image.tables.row(row)[0]));
    let mut targets: Vec<usize> =
        addresses.filter_map(|address| Some(image.pe.find(address)?.offset())).collect();
    targets.shared_sort();
    targets
}

/// What the initial data of fields may need. A `ReadOnlySpan<long>` reads it in place.
fn data_alignment(image: &Image<'_>) -> usize {
    let packings = image.tables.tokens(CLASS_LAYOUT).map(|row| image.tables.row(row)[0] as usize);
    packings.max().unwrap_or(0).clamp(8, 128).next_power_of_two()
}

/// Refuses an image that has an address in a part that is replaced, or one that leads there.
fn check_kept(image: &Image<'_>, layout: &Layout<'_>, pointers: &[Pointer], targets: &[usize]) -> Result<()> {
    let fields = pointers.iter().map(|pointer| pointer.field..pointer.field + pointer.width);
    let mut needed =
        fields.chain(targets.iter().map(|&target| target..target + 1)).chain([image.cli_header.span()]);
    match needed.find(|span| !layout.keeps(span.clone())) {
        Some(span) => Err(immovable(span.start, "other data overlaps its code or its metadata")),
        None => Ok(()),
    }
}
