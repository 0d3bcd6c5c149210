//! The file: PE headers, the CLI header, metadata tables and method bodies.

pub(crate) mod body;
mod reader;
pub(crate) mod tables;

use std::ops::Range;

use object::LittleEndian;
use object::pe::{self, ImageDosHeader, ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{DataDirectories, ImageNtHeaders, SectionTable, optional_header_magic};
pub(crate) use reader::{Reader, damaged};
use tables::Tables;
use ungoto_ir::{Error, Location, Result};

const IL_ONLY: u32 = 1;
const STRONG_NAME_SIGNED: u32 = 8;
/// From the PE signature to the optional header's checksum.
const CHECKSUM_OFFSET: usize = 88;
const DIRECTORY_SIZE: usize = size_of::<pe::ImageDataDirectory>();
const DEBUG_ENTRY_SIZE: usize = 28;
const CODE_VIEW: u8 = 2;
const EMBEDDED_PDB: u8 = 17;

pub(crate) struct Image<'a> {
    pub bytes: &'a [u8],
    pub tables: Tables<'a>,
    /// Where the metadata is in the file.
    pub metadata: Range<usize>,
    sections: Sections<'a>,
    checksum_offset: usize,
    /// What a change to any method body puts out of date.
    pub fragile: Vec<&'static str>,
    pub debug: Option<DebugDirectory>,
}

pub(crate) struct DebugDirectory {
    /// Where the optional header has its address and size.
    pub pointer: Range<usize>,
    /// Whether it leads to a PDB, in the file or beside it.
    pub names_pdb: bool,
}

struct Headers<'a> {
    directories: DataDirectories<'a>,
    /// Where those are in the file.
    directories_offset: usize,
    table: SectionTable<'a>,
}

/// Each section's address in memory, and its bytes.
struct Sections<'a>(Vec<(u32, Reader<'a>)>);

impl<'a> Sections<'a> {
    /// `from` is where the file names `address`.
    fn at(&self, address: u32, what: &'static str, from: usize) -> Result<Reader<'a>> {
        let inside = |&(start, section): &(u32, Reader<'a>)| {
            let distance = address.checked_sub(start)? as usize;
            (distance < section.rest().len()).then(|| section.named(what).skipped(distance))
        };
        let outside = || Err(damaged(from, format!("{what} is at {address:#x}, which is in no section")));
        self.0.iter().find_map(inside).unwrap_or_else(outside)
    }
}

impl<'a> Image<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let file = Reader::new(bytes, "the file");
        let start =
            ImageDosHeader::parse(bytes).map_err(|why| unreadable(0, why))?.nt_headers_offset() as usize;
        let Headers { directories, directories_offset, table } =
            match optional_header_magic(bytes).map_err(|why| unreadable(start, why))? {
                pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC => headers::<ImageNtHeaders64>(bytes, start)?,
                _ => headers::<ImageNtHeaders32>(bytes, start)?,
            };

        let mut sections = Sections(Vec::new());
        for section in table.iter() {
            let [offset, size] = [section.pointer_to_raw_data, section.size_of_raw_data]
                .map(|it| it.get(LittleEndian) as usize);
            let data = file.skipped(offset)?.part(size, "a section")?;
            sections.0.push((section.virtual_address.get(LittleEndian), data));
        }

        let directory = |index| directories.get(index).map(|entry| entry.address_range());
        let Some((address, _)) = directory(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR) else {
            return Err(refused(
                start,
                "this is a native image, not a .NET assembly",
                "it has no CIL to optimize",
            ));
        };
        let header =
            sections.at(address, "the CLI header", start)?.part(cli_header::SIZE, "the CLI header")?;
        refuse_native_code(header)?;
        let field = |offset| header.skipped(offset)?.u32();

        let mut fragile = Vec::new();
        if field(cli_header::FLAGS)? & STRONG_NAME_SIGNED != 0 {
            fragile
                .push("the strong name signature no longer matches; sign the output again, as with `sn -R`");
        }
        if let Some((offset, size)) = directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY) {
            file.skipped(offset as usize)?.part(size as usize, "the certificate table")?;
            fragile.push("the Authenticode signature no longer matches; sign the output again");
        }

        let mut debug = None;
        if let Some((address, size)) = directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG) {
            let entries = sections.at(address, "the debug directory", start)?.take(size as usize)?;
            let mut kinds = entries.chunks_exact(DEBUG_ENTRY_SIZE).map(|entry| entry[12]);
            let pointer = directories_offset + pe::IMAGE_DIRECTORY_ENTRY_DEBUG * DIRECTORY_SIZE;
            debug = Some(DebugDirectory {
                pointer: pointer..pointer + DIRECTORY_SIZE,
                names_pdb: kinds.any(|kind| matches!(kind, CODE_VIEW | EMBEDDED_PDB)),
            });
        }

        let root = sections
            .at(field(cli_header::METADATA)?, "the metadata", header.offset() + cli_header::METADATA)?
            .part(field(cli_header::METADATA_SIZE)? as usize, "the metadata")?;
        Ok(Image {
            bytes,
            tables: Tables::read(root)?,
            metadata: root.offset()..root.offset() + root.rest().len(),
            sections,
            checksum_offset: start + CHECKSUM_OFFSET,
            fragile,
            debug,
        })
    }

    /// The rest of the section from a method body's `address`, which the file names at `from`.
    pub fn body_at(&self, address: u32, from: usize) -> Result<Reader<'a>> {
        self.sections.at(address, "a method body", from)
    }

    /// Brings the checksum of a changed copy of the file up to date, if it has one.
    pub fn update_checksum(&self, file: &mut [u8]) {
        let field = self.checksum_offset..self.checksum_offset + 4;
        if file[field.clone()] != [0; 4] {
            file[field.clone()].fill(0);
            let words =
                file.chunks(2).map(|pair| u32::from(pair[0]) | u32::from(*pair.get(1).unwrap_or(&0)) << 8);
            let sum = words.fold(0, |sum, word| ((sum + word) & 0xFFFF) + ((sum + word) >> 16));
            let checksum = sum.wrapping_add(file.len() as u32);
            file[field].copy_from_slice(&checksum.to_le_bytes());
        }
    }
}

fn headers<Pe: ImageNtHeaders>(bytes: &[u8], start: usize) -> Result<Headers<'_>> {
    let mut offset = start as u64;
    let (headers, directories) = Pe::parse(bytes, &mut offset).map_err(|why| unreadable(start, why))?;
    let table = headers.sections(bytes, offset).map_err(|why| unreadable(offset as usize, why))?;
    Ok(Headers { directories, directories_offset: start + size_of::<Pe>(), table })
}

fn unreadable(offset: usize, why: object::Error) -> Error {
    damaged(offset, format!("the PE headers can't be read: {why}"))
}

fn refused(offset: usize, what: &str, help: &str) -> Error {
    Error::unsupported(what).at(Location::Offset(offset as u64)).with_help(help)
}

/// The size of the CLI header, and the offsets of its fields.
mod cli_header {
    pub const SIZE: usize = 72;
    pub const METADATA: usize = 8;
    pub const METADATA_SIZE: usize = 12;
    pub const FLAGS: usize = 16;
    pub const NATIVE_HEADER: usize = 64;
}

fn refuse_native_code(header: Reader<'_>) -> Result<()> {
    let field = |offset| header.skipped(offset)?.u32();
    if field(cli_header::NATIVE_HEADER)? != 0 {
        let help = "its native code would not follow the CIL; optimize the assembly before it is precompiled";
        return Err(refused(header.offset() + cli_header::NATIVE_HEADER, "this is a ReadyToRun image", help));
    } else if field(cli_header::FLAGS)? & IL_ONLY == 0 {
        let help = "it holds native code beside its CIL; only IL-only assemblies can be optimized";
        return Err(refused(header.offset() + cli_header::FLAGS, "this is a mixed-mode image", help));
    }
    Ok(())
}
