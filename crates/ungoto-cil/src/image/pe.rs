//! The PE headers: where the sections are, and the directories that lead into them.

use std::ops::Range;

use object::LittleEndian;
use object::pe::{self, ImageDosHeader, ImageNtHeaders32, ImageNtHeaders64, ImageSectionHeader};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, optional_header_magic};
use ungoto_ir::{Error, Result};

use super::{Reader, damaged};

/// From the PE signature to the fields that are at one place in both kinds of header.
pub(super) mod field {
    pub const TIME_STAMP: usize = 8;
    pub const CODE_SIZE: usize = 28;
    pub const DATA_SIZE: usize = 32;
    pub const ENTRY_POINT: usize = 40;
    pub const CODE_BASE: usize = 44;
    /// Only in PE32.
    pub const DATA_BASE: usize = 48;
    pub const IMAGE_SIZE: usize = 80;
    pub const CHECKSUM: usize = 88;
}

const DIRECTORY_SIZE: usize = size_of::<pe::ImageDataDirectory>();

pub(super) struct Section {
    /// Where its header is in the file.
    pub header: usize,
    pub address: u32,
    pub size_in_memory: u32,
    /// Where its bytes are in the file.
    pub span: Range<usize>,
    pub is_code: bool,
}

/// An address and a size, as the optional header and the CLI header have them.
#[derive(Clone, Copy)]
pub(super) struct Directory {
    /// Where the pair is in the file.
    pub field: usize,
    pub address: u32,
    pub size: u32,
}

impl Directory {
    /// `None` if it has no address.
    pub fn read(mut reader: Reader<'_>) -> Result<Option<Self>> {
        let directory = Directory { field: reader.offset(), address: reader.u32()?, size: reader.u32()? };
        Ok((directory.address != 0).then_some(directory))
    }

    pub fn span(self) -> Range<usize> {
        self.field..self.field + DIRECTORY_SIZE
    }
}

pub(super) struct Pe<'a> {
    pub file: Reader<'a>,
    /// From the PE signature to the end of the sections' headers.
    pub headers: Range<usize>,
    /// The bytes of an address: 4 or 8.
    pub address_size: usize,
    pub image_base: u64,
    pub file_alignment: u32,
    pub section_alignment: u32,
    pub directories: Vec<Option<Directory>>,
    pub sections: Vec<Section>,
}

impl<'a> Pe<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let start =
            ImageDosHeader::parse(bytes).map_err(|why| unreadable(0, why))?.nt_headers_offset() as usize;
        match optional_header_magic(bytes).map_err(|why| unreadable(start, why))? {
            pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC => Self::read_as::<ImageNtHeaders64>(bytes, start),
            _ => Self::read_as::<ImageNtHeaders32>(bytes, start),
        }
    }

    fn read_as<Headers: ImageNtHeaders>(bytes: &'a [u8], start: usize) -> Result<Self> {
        let file = Reader::new(bytes, "the file");
        let mut offset = start as u64;
        let (headers, entries) = Headers::parse(bytes, &mut offset).map_err(|why| unreadable(start, why))?;
        let table = headers.sections(bytes, offset).map_err(|why| unreadable(offset as usize, why))?;

        let directory =
            |index| Directory::read(file.skipped(start + size_of::<Headers>() + index * DIRECTORY_SIZE)?);
        let directories = (0..entries.len()).map(directory).collect::<Result<_>>()?;

        let mut sections = Vec::new();
        let mut header = offset as usize;
        for section in table.iter() {
            let mut rest = file.skipped(section.pointer_to_raw_data.get(LittleEndian) as usize)?;
            let span = rest.part(section.size_of_raw_data.get(LittleEndian) as usize, "a section")?.span();
            let size = section.virtual_size.get(LittleEndian);
            sections.push(Section {
                header,
                address: section.virtual_address.get(LittleEndian),
                size_in_memory: if size == 0 { span.len() as u32 } else { size },
                span,
                is_code: section.characteristics.get(LittleEndian).contains(pe::IMAGE_SCN_CNT_CODE),
            });
            header += size_of::<ImageSectionHeader>();
        }

        let optional = headers.optional_header();
        Ok(Pe {
            file,
            headers: start..header,
            address_size: if headers.is_type_64() { 8 } else { 4 },
            image_base: optional.image_base(),
            file_alignment: optional.file_alignment(),
            section_alignment: optional.section_alignment(),
            directories,
            sections,
        })
    }

    pub fn directory(&self, index: usize) -> Option<Directory> {
        self.directories.get(index).copied().flatten()
    }

    /// The rest of the section from `address`, if the file has it.
    pub fn find(&self, address: u32) -> Option<Reader<'a>> {
        self.sections.iter().find_map(|section| {
            let distance = address.checked_sub(section.address)? as usize;
            let rest = section.span.len().checked_sub(distance).filter(|&rest| rest > 0)?;
            self.file.skipped(section.span.start + distance).ok()?.part(rest, "a section").ok()
        })
    }

    /// The same, for `what` must be there. `from` is where the file names `address`.
    pub fn at(&self, address: u32, what: &'static str, from: usize) -> Result<Reader<'a>> {
        let outside = || damaged(from, format!("{what} is at {address:#x}, which is in no section"));
        Ok(self.find(address).ok_or_else(outside)?.named(what))
    }

    /// The bytes that `directory` stands for.
    pub fn content(&self, directory: Directory, what: &'static str) -> Result<Reader<'a>> {
        self.at(directory.address, what, directory.field)?.part(directory.size as usize, what)
    }

    /// Where the Authenticode signatures are in the file. Their directory has an offset in place of an address.
    pub fn certificates(&self) -> Result<Option<Range<usize>>> {
        let Some(directory) = self.directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY) else { return Ok(None) };
        let mut rest = self.file.skipped(directory.address as usize)?;
        Ok(Some(rest.part(directory.size as usize, "the certificate table")?.span()))
    }
}

fn unreadable(offset: usize, why: object::Error) -> Error {
    damaged(offset, format!("the PE headers can't be read: {why}"))
}

/// Overwrites a field of four bytes.
pub(super) fn put(file: &mut [u8], field: usize, value: u32) {
    file[field..field + 4].copy_from_slice(&value.to_le_bytes());
}
