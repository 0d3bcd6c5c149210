//! Strong names: an RSA signature of the whole file, by the key that is part of the assembly's name.

use std::fmt;
use std::ops::Range;

use object::pe::IMAGE_DIRECTORY_ENTRY_SECURITY;
use rsa::{BoxedUint, PrivateKey};
use sha1::Sha1;
use sha2::digest::const_oid::AssociatedOid;
use sha2::{Digest, Sha256, Sha384, Sha512};
use ungoto_ir::{Error, ErrorKind, Result};

use super::pe::{field, put};
use super::tables::ASSEMBLY;
use super::{Image, Reader, cli_header, identity, layout};

/// Keys are in the blobs of Windows' CryptoAPI. After a header, one of these says what follows.
const KEY_HEADER_SIZE: usize = 8;
const PUBLIC_MARK: &[u8] = b"RSA1";
const PRIVATE_MARK: &[u8] = b"RSA2";
/// The sizes of keys, in bits, that the crate `rsa` takes.
const KEY_SIZES: Range<u32> = 1024..8193;

/// The ids of hash algorithms.
const SHA1: u32 = 0x8004;
const SHA256: u32 = 0x800C;
const SHA384: u32 = 0x800D;
const SHA512: u32 = 0x800E;

const PUBLIC_KEY_COLUMN: usize = 6;
/// A flag of the CLI header.
const STRONG_NAME_SIGNED: u32 = 8;

impl Image<'_> {
    /// Whether it has a signature that a change would break. With `-publicsign`, a compiler writes only zeros.
    pub fn is_signed(&self) -> Result<bool> {
        let Some(directory) = self.cli_directory(cli_header::STRONG_NAME)? else { return Ok(false) };
        let signature = self.pe.content(directory, "the strong name's signature")?;
        Ok(signature.rest().iter().any(|&byte| byte != 0))
    }
}

/// The pair of keys of a strong name.
#[derive(Clone)]
pub struct StrongNameKey {
    private: PrivateKey,
    /// The size, the exponent and the modulus, as both kinds of blob have them.
    public: Vec<u8>,
    signature_size: usize,
}

impl fmt::Debug for StrongNameKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("StrongNameKey").finish_non_exhaustive()
    }
}

impl StrongNameKey {
    /// Reads the content of a `.snk` file, as `sn -k` writes it.
    pub fn read(snk: &[u8]) -> Result<Self> {
        Self::read_blob(Reader::new(snk, "the key")).map_err(|error| {
            Error::invalid(error.message()).with_help("name the `.snk` file that has both halves of the key")
        })
    }

    fn read_blob(mut blob: Reader<'_>) -> Result<Self> {
        if blob.skipped(KEY_HEADER_SIZE).is_ok_and(|rest| rest.rest().starts_with(PRIVATE_MARK)) {
            blob.take(KEY_HEADER_SIZE + PRIVATE_MARK.len())?;
        } else {
            return Err(blob.error("this is not a private RSA key"));
        }

        let public = blob;
        let bits = blob.u32()?;
        if !KEY_SIZES.contains(&bits) || !bits.is_multiple_of(16) {
            return Err(blob.error(format!("the key has {bits} bits, and must have from 1024 to 8192")));
        }
        let size = bits as usize / 8;
        let mut number = |size| blob.take(size).map(BoxedUint::from_le_slice_vartime);
        let exponent = number(4)?;
        let modulus = number(size)?;
        let primes = vec![number(size / 2)?, number(size / 2)?];
        // These can be computed from the rest.
        number(3 * size / 2)?;
        let private = PrivateKey::from_components(modulus, exponent, number(size)?, primes)
            .map_err(|why| Error::invalid(format!("the key is damaged: {why}")))?;
        Ok(StrongNameKey { private, public: public.rest()[..8 + size].to_vec(), signature_size: size })
    }

    /// Fails unless this is the key of `assembly`.
    pub(crate) fn check(&self, assembly: &Image<'_>) -> Result<()> {
        self.place_in(assembly).map(drop)
    }

    fn place_in(&self, image: &Image<'_>) -> Result<Place> {
        let tables = &image.tables;
        let blob = tables.tokens(ASSEMBLY).next().map_or(0, |row| tables.row(row)[PUBLIC_KEY_COLUMN]);
        let Some(directory) = image.cli_directory(cli_header::STRONG_NAME)?.filter(|_| blob != 0) else {
            return Err(Error::new(ErrorKind::Usage, "the assembly has no strong name to sign again")
                .with_help("leave out `--key`, or give the key to the compiler too"));
        };

        // The algorithms of the signature and the hash, and a size, come before the key's own blob.
        let mut public = tables.blob(blob)?.named("the public key").skipped(4)?;
        let algorithm = public.u32()?;
        let numbers = public.rest().get(4 + KEY_HEADER_SIZE..).and_then(|it| it.strip_prefix(PUBLIC_MARK));
        if numbers != Some(&self.public) {
            return Err(Error::new(ErrorKind::Usage, "the assembly's strong name has another key")
                .with_help("give `--key` the one that the assembly was built with"));
        }

        // Sections that overlap could make far more to hash than the file has.
        layout::check_sections(&image.pe)?;
        let mut room = image.pe.content(directory, "the strong name's signature")?;
        Ok(Place {
            signature: room.part(self.signature_size, "the strong name's signature")?.span(),
            algorithm,
        })
    }

    pub(crate) fn sign(&self, file: &mut [u8]) -> Result<()> {
        let image = Image::read(file)?;
        let Place { signature, algorithm } = self.place_in(&image)?;
        let headers = image.pe.headers.start;
        let mut flags = image.cli_header.skipped(cli_header::FLAGS)?;
        let flags_field = flags.offset();
        // A compiler that only left room for the signature has not set it.
        let flags = flags.u32()? | STRONG_NAME_SIGNED;
        put(file, flags_field, flags);

        let content = signed_content(&Image::read(file)?, &signature);
        let mut bytes = match algorithm {
            0 | SHA1 => self.signature::<Sha1>(&content),
            SHA256 => self.signature::<Sha256>(&content),
            SHA384 => self.signature::<Sha384>(&content),
            SHA512 => self.signature::<Sha512>(&content),
            _ => Err(Error::unsupported(format!("the strong name has the unknown hash {algorithm:#x}"))),
        }?;
        bytes.reverse();
        bytes.resize(signature.len(), 0);
        file[signature].copy_from_slice(&bytes);
        identity::update_checksum(file, headers);
        Ok(())
    }

    fn signature<Hash: Digest + AssociatedOid>(&self, content: &[u8]) -> Result<Vec<u8>> {
        let signed = self.private.pkcs1v15_sign::<Hash>(content);
        signed.map_err(|why| Error::invalid(format!("the key can't sign: {why}")))
    }
}

/// Where an assembly's signature goes, and the id of the hash that it signs.
struct Place {
    signature: Range<usize>,
    algorithm: u32,
}

/// The headers and the sections, but for what is filled in later (ECMA-335, II.6.2.1.3).
fn signed_content(image: &Image<'_>, signature: &Range<usize>) -> Vec<u8> {
    let pe = &image.pe;
    let mut content = image.bytes[..pe.headers.end].to_vec();
    put(&mut content, pe.headers.start + field::CHECKSUM, 0);
    if let Some(certificates) = pe.directory(IMAGE_DIRECTORY_ENTRY_SECURITY) {
        content[certificates.span()].fill(0);
    }

    for span in pe.sections.iter().map(|section| section.span.clone()) {
        if span.contains(&signature.start) {
            content.extend(&image.bytes[span.start..signature.start]);
            content.extend(&image.bytes[signature.end.min(span.end)..span.end]);
        } else {
            content.extend(&image.bytes[span]);
        }
    }
    content
}
