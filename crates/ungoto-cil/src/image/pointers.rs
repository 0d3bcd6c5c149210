//! Finds each address in the headers, the imports, the Win32 resources and the entry stub.
//!
//! An IL-only image has no others outside its metadata, its debug directory and its relocations, which are
//! written anew. An image with a table that could hold more is refused; .NET does not load one either.

use object::pe::{
    IMAGE_DIRECTORY_ENTRY_BASERELOC as RELOCATIONS, IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR as CLI_HEADER,
    IMAGE_DIRECTORY_ENTRY_DEBUG as DEBUG, IMAGE_DIRECTORY_ENTRY_IAT as IMPORTED_ADDRESSES,
    IMAGE_DIRECTORY_ENTRY_IMPORT as IMPORTS, IMAGE_DIRECTORY_ENTRY_RESOURCE as RESOURCES,
    IMAGE_DIRECTORY_ENTRY_SECURITY as CERTIFICATES,
};
use rustc_hash::FxHashSet;
use ungoto_ir::Result;

use super::pe::{Directory, Pe, field};
use super::{Image, Reader, cli_header, immovable};

/// The kinds of relocation: padding, and an address of four or of eight bytes.
const NO_RELOCATION: u16 = 0;
const SHORT_RELOCATION: u16 = 3;
const LONG_RELOCATION: u16 = 10;
const PAGE_SIZE: u32 = 0x1000;
/// A page, the block's size, one relocation and padding.
const BLOCK_SIZE: u32 = 12;

/// A field that holds an address.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    /// Where it is in the file.
    pub field: usize,
    pub width: usize,
    /// What the field holds beyond `address`.
    pub base: u64,
    pub address: u32,
    /// Whether there is data at the address, and not just a border.
    pub has_target: bool,
}

/// A field that the loader changes if the image is not at its base.
#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub address: u32,
    kind: u16,
}

struct Finder<'f, 'a> {
    pe: &'f Pe<'a>,
    found: Vec<Pointer>,
    /// The offsets of the entries that were read. Tables may overlap or form cycles.
    seen: FxHashSet<usize>,
}

pub(super) fn find(image: &Image<'_>, relocations: &[Relocation]) -> Result<Vec<Pointer>> {
    let pe = &image.pe;
    let mut finder = Finder { pe, found: Vec::new(), seen: FxHashSet::default() };
    finder.directories(image)?;

    let header_field = |offset| pe.file.skipped(pe.headers.start + offset);
    finder.border(header_field(field::CODE_BASE)?)?;
    if pe.address_size == 4 {
        finder.border(header_field(field::DATA_BASE)?)?;
    }
    let entry_point = finder.relative(&mut header_field(field::ENTRY_POINT)?)?;
    if let Some(stub) = pe.find(entry_point) {
        finder.entry_stub(stub)?;
    }

    for &Relocation { address, kind } in relocations {
        let width = if kind == LONG_RELOCATION { 8 } else { 4 };
        finder.absolute(pe.at(address, "a relocation", pe.headers.start)?, width)?;
    }
    Ok(finder.found)
}

impl<'a> Finder<'_, 'a> {
    /// Takes a field of four bytes that counts from the image's base, unless it is 0.
    fn relative(&mut self, reader: &mut Reader<'a>) -> Result<u32> {
        let field = reader.offset();
        let address = reader.u32()?;
        if address != 0 {
            self.found.push(Pointer { field, width: 4, base: 0, address, has_target: true });
        }
        Ok(address)
    }

    fn border(&mut self, mut reader: Reader<'a>) -> Result<()> {
        let field = reader.offset();
        self.found.push(Pointer { field, width: 4, base: 0, address: reader.u32()?, has_target: false });
        Ok(())
    }

    fn absolute(&mut self, mut reader: Reader<'a>, width: usize) -> Result<()> {
        let field = reader.offset();
        let base = self.pe.image_base;
        if let Ok(address) = u32::try_from(reader.number(width)?.wrapping_sub(base)) {
            self.found.push(Pointer { field, width, base, address, has_target: true });
        }
        Ok(())
    }

    fn directory(&mut self, Directory { field, address, size }: Directory) {
        self.found.push(Pointer { field, width: 4, base: 0, address, has_target: size > 0 });
    }

    fn directories(&mut self, image: &Image<'a>) -> Result<()> {
        for (index, &directory) in self.pe.directories.iter().enumerate() {
            let Some(directory) = directory else { continue };
            match index {
                CERTIFICATES | DEBUG | RELOCATIONS => continue,
                CLI_HEADER | IMPORTED_ADDRESSES => {}
                _ if directory.size == 0 => {}
                IMPORTS => self.imports(self.pe.at(directory.address, "the imports", directory.field)?)?,
                RESOURCES => {
                    self.resources(self.pe.at(directory.address, "a resource", directory.field)?)?
                }
                _ => return Err(immovable(directory.field, "it has a directory for native code")),
            }
            self.directory(directory);
        }

        for offset in [cli_header::RESOURCES, cli_header::STRONG_NAME] {
            if let Some(directory) = image.cli_directory(offset)? {
                self.directory(directory);
            }
        }
        for offset in cli_header::NATIVE_TABLES {
            if let Some(directory) = image.cli_directory(offset)?.filter(|directory| directory.size > 0) {
                return Err(immovable(directory.field, "it has a table for native code"));
            }
        }
        Ok(())
    }

    /// The stub jumps through an imported address. An image that is fixed at its base has no relocation for that.
    fn entry_stub(&mut self, stub: Reader<'a>) -> Result<()> {
        match (stub.rest(), self.pe.address_size) {
            ([0xFF, 0x25, ..], 4) | ([0x48, 0xA1, ..], 8) => {
                self.absolute(stub.skipped(2)?, self.pe.address_size)
            }
            _ => Ok(()),
        }
    }

    fn imports(&mut self, mut libraries: Reader<'a>) -> Result<()> {
        loop {
            let from = libraries.offset();
            let names = self.relative(&mut libraries)?;
            libraries.take(8)?;
            let library = self.relative(&mut libraries)?;
            let addresses = self.relative(&mut libraries)?;
            if library == 0 {
                return Ok(());
            }
            // Until the image is loaded, both tables lead to the names.
            for table in [names, addresses].into_iter().filter(|&table| table != 0) {
                self.imported_names(self.pe.at(table, "a table of imports", from)?)?;
            }
        }
    }

    fn imported_names(&mut self, mut table: Reader<'a>) -> Result<()> {
        let width = self.pe.address_size;
        while self.seen.insert(table.offset()) {
            let mut field = table;
            let entry = table.number(width)?;
            let is_ordinal = entry >> (8 * width - 1) == 1;
            if entry == 0 {
                break;
            } else if !is_ordinal {
                self.relative(&mut field)?;
            }
        }
        Ok(())
    }

    /// The tree's own links count from its `root`. Only its leaves have addresses.
    fn resources(&mut self, root: Reader<'a>) -> Result<()> {
        const IS_FOLDER: u32 = 1 << 31;
        let mut folders = vec![root];
        while let Some(mut folder) = folders.pop() {
            folder.take(12)?;
            let count = u32::from(folder.u16()?) + u32::from(folder.u16()?);
            for _ in 0..count {
                if !self.seen.insert(folder.offset()) {
                    break;
                }
                folder.take(4)?;
                let link = folder.u32()?;
                let child = root.skipped((link & !IS_FOLDER) as usize)?;
                if link & IS_FOLDER != 0 {
                    folders.push(child);
                } else if let Some(data) = Directory::read(child)? {
                    self.directory(data);
                }
            }
        }
        Ok(())
    }
}

pub(super) fn read_relocations(mut blocks: Reader<'_>) -> Result<Vec<Relocation>> {
    let mut relocations = Vec::new();
    while !blocks.rest().is_empty() {
        let page = blocks.u32()?;
        let size = blocks.u32()?.saturating_sub(8);
        let mut entries = blocks.part(size as usize, "a block of relocations")?;
        while !entries.rest().is_empty() {
            let offset = entries.offset();
            let entry = entries.u16()?;
            let address = page.wrapping_add(u32::from(entry) % PAGE_SIZE);
            match entry >> 12 {
                NO_RELOCATION => {}
                kind @ (SHORT_RELOCATION | LONG_RELOCATION) => relocations.push(Relocation { address, kind }),
                _ => return Err(immovable(offset, "it has a relocation for native code")),
            }
        }
    }
    Ok(relocations)
}

/// Each gets a block of its own, so that the size does not depend on the addresses. There is seldom a second.
pub(super) fn encode_relocations(relocations: &[Relocation], moved: impl Fn(u32) -> u32) -> Vec<u8> {
    let block = |relocation: &Relocation| {
        let address = moved(relocation.address);
        let within = address % PAGE_SIZE;
        [address - within, BLOCK_SIZE, u32::from(relocation.kind) << 12 | within]
    };
    relocations.iter().flat_map(block).flat_map(u32::to_le_bytes).collect()
}
