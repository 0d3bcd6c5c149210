//! The file: PE headers, the CLI header, metadata tables and method bodies.
//!
//! [`Image`] reads it. A [`Writer`] adds to its metadata, and [`rebuild`] gives the file with that and new bodies.

pub(crate) mod body;
pub(crate) mod debug;
mod heap;
mod identity;
mod layout;
pub(crate) mod pdb;
mod pe;
mod pointers;
mod reader;
mod rebuild;
mod schema;
mod strong_name;
pub(crate) mod tables;
mod writer;

use std::ops::Range;

use object::pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR;
use pe::{Directory, Pe};
pub(crate) use reader::{Reader, damaged, write_compressed};
pub(crate) use rebuild::{Bodies, rebuild};
pub use strong_name::StrongNameKey;
use tables::Tables;
use ungoto_ir::{Error, Location, Result};
pub(crate) use writer::{Cell, Writer};

const IL_ONLY: u32 = 1;

/// The size of the CLI header, and the offsets of its fields.
mod cli_header {
    pub const SIZE: usize = 72;
    pub const METADATA: usize = 8;
    pub const FLAGS: usize = 16;
    pub const RESOURCES: usize = 24;
    pub const STRONG_NAME: usize = 32;
    /// These lead to tables for native code.
    pub const NATIVE_TABLES: [usize; 3] = [40, 48, 56];
    pub const NATIVE_HEADER: usize = 64;
}

pub(crate) struct Image<'a> {
    pub bytes: &'a [u8],
    pub tables: Tables<'a>,
    /// Where the metadata is in the file.
    pub metadata: Range<usize>,
    pub has_certificates: bool,
    pe: Pe<'a>,
    cli_header: Reader<'a>,
}

impl<'a> Image<'a> {
    /// An assembly that can be written again.
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let image = Self::read_reference(bytes)?;
        refuse_native_code(image.cli_header)?;
        Ok(image)
    }

    /// Any assembly, with or without native code.
    pub fn read_reference(bytes: &'a [u8]) -> Result<Self> {
        let pe = Pe::read(bytes)?;
        let start = pe.headers.start;
        let Some(directory) = pe.directory(IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR) else {
            return Err(refused(
                start,
                "this is a native image, not a .NET assembly",
                "it has no CIL to optimize",
            ));
        };
        let header =
            pe.at(directory.address, "the CLI header", start)?.part(cli_header::SIZE, "the CLI header")?;

        let field = header.skipped(cli_header::METADATA)?;
        let directory = Directory::read(field)?.ok_or_else(|| field.error("the metadata has no address"))?;
        let root = pe.content(directory, "the metadata")?;
        Ok(Image {
            bytes,
            has_certificates: pe.certificates()?.is_some(),
            tables: Tables::read(root)?,
            metadata: root.span(),
            pe,
            cli_header: header,
        })
    }

    /// The rest of the section from a method body's `address`, which the file names at `from`.
    pub fn body_at(&self, address: u32, from: usize) -> Result<Reader<'a>> {
        self.pe.at(address, "a method body", from)
    }

    /// The name and the size of each section, and of each stream of the metadata.
    pub fn parts(&self) -> Vec<(String, usize)> {
        let named =
            |name: &[u8], size| (String::from_utf8_lossy(name).trim_end_matches('\0').to_owned(), size);
        let sections =
            self.pe.sections.iter().map(|each| named(&self.bytes[each.header..][..8], each.span.len()));
        let streams = self.tables.streams.iter().map(|each| named(each.name, each.bytes.span().len()));
        sections.chain(streams).collect()
    }

    /// The directory at `offset` of the CLI header.
    fn cli_directory(&self, offset: usize) -> Result<Option<Directory>> {
        Directory::read(self.cli_header.skipped(offset)?)
    }
}

fn refused(offset: usize, what: &str, help: &str) -> Error {
    Error::unsupported(what).at(Location::Offset(offset as u64)).with_help(help)
}

/// The error for an image whose parts can't be moved without harm.
fn immovable(offset: usize, cause: &str) -> Error {
    let help = "optimize the assembly as its compiler wrote it, before any tool packs or obfuscates it";
    refused(offset, &format!("the file can't be laid out again: {cause}"), help)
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
