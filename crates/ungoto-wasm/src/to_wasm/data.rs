//! Packs a memory's active data segments: joins neighbours, and leaves out long runs of zeros.
//!
//! That is exact only if the memory starts as zeros, so is not imported, and if no segment can fail or be
//! named by an instruction. Later segments overwrite earlier ones first, since their zeros count.

use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::{Constant, Mode, Term};

/// A new segment costs about half as many bytes, but those don't compress, and zeros do.
const MIN_GAP: usize = 16;
/// Engines take 100,000.
const MAX_SEGMENTS: usize = 90_000;

/// Each segment's offset and bytes; `None` if the segments must stay as they are.
pub(super) fn packed(program: &Program, bytes: &[u8]) -> Option<Vec<(Constant, Vec<u8>)>> {
    let set = &program.set;
    let is_named = program.functions().any(|(_, code)| code.named(Space::Data).next().is_some());
    let memory = set.memories.first()?;
    if set.imported.memories != 0 || is_named || memory.shared {
        return None;
    }

    let mut pieces = Vec::new();
    for segment in set.data.iter().filter(|segment| !matches!(segment.mode, Mode::Passive)) {
        let Mode::Active(0, offset) = &segment.mode else { return None };
        let [Term::Constant(offset)] = offset[..] else { return None };
        let start = offset.bits()?;
        let end = start.checked_add(segment.range.len() as u64)?;
        if u128::from(end) > u128::from(memory.initial) << 16 {
            return None;
        }
        pieces.push(Piece { start, contents: &bytes[segment.range.clone()] });
    }

    let mut segments = Vec::new();
    for image in images(&pieces) {
        for run in nonzero_runs(&image.bytes) {
            let offset = Constant::from_bits(memory.index_type(), image.start + run.start as u64)?;
            segments.push((offset, image.bytes[run].to_vec()));
        }
    }
    (segments.len() <= MAX_SEGMENTS.max(set.data.len())).then_some(segments)
}

/// What one active segment writes.
#[derive(Clone, Copy)]
struct Piece<'a> {
    start: u64,
    contents: &'a [u8],
}

/// A stretch of the memory, once all segments have been written.
struct Image {
    start: u64,
    bytes: Vec<u8>,
}

/// First the stretches that segments cover or nearly join, then their contents in the module's order.
fn images(pieces: &[Piece<'_>]) -> Vec<Image> {
    let mut sorted = pieces.to_vec();
    sorted.sort_by_key(|piece| piece.start);
    let mut images: Vec<Image> = Vec::new();
    for Piece { start, contents } in sorted {
        match images.last_mut() {
            Some(image) if start - image.start < (image.bytes.len() + MIN_GAP) as u64 => {
                let end = (start - image.start) as usize + contents.len();
                image.bytes.resize(image.bytes.len().max(end), 0);
            }
            _ => images.push(Image { start, bytes: vec![0; contents.len()] }),
        }
    }

    for &Piece { start, contents } in pieces {
        let place = images.partition_point(|image| image.start <= start) - 1;
        let image = &mut images[place];
        image.bytes[(start - image.start) as usize..][..contents.len()].copy_from_slice(contents);
    }
    images
}

/// What is left of `bytes` without the zeros at its ends, and without each gap of [`MIN_GAP`] or more.
fn nonzero_runs(bytes: &[u8]) -> Vec<std::ops::Range<usize>> {
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    for at in (0..bytes.len()).filter(|&at| bytes[at] != 0) {
        match runs.last_mut() {
            Some(run) if at - run.end < MIN_GAP => run.end = at + 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
