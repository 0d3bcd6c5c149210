//! Packs a memory's active data segments: joins neighbours, and leaves out long runs of zeros.
//!
//! That is exact only if the memory starts as zeros, so is not imported or is promised to, and if no segment can fail or be
//! named by an instruction. Later segments overwrite earlier ones first, since their zeros count.

use std::borrow::Cow;
use std::ops::Range;

use ungoto_ir::SharedSort;

use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::{Constant, Mode, Term};

/// A new segment costs about half as many bytes, but those don't compress, and zeros do.
const MIN_GAP: usize = 16;
/// Engines take 100,000.
const MAX_SEGMENTS: usize = 90_000;

/// An active segment of the first memory.
pub(super) struct Segment {
    pub offset: Constant,
    pub bytes: Vec<u8>,
    /// The input's segment that it comes from, or the first of those that were joined.
    pub source: u32,
}

/// `input`, with zeros in `blanks`.
pub(super) fn blanked<'a>(input: &'a [u8], blanks: &[Range<usize>]) -> Cow<'a, [u8]> {
    let mut bytes = Cow::from(input);
    for blank in blanks {
        bytes.to_mut()[blank.clone()].fill(0);
    }
    bytes
}

/// `None` if the segments must stay as they are. Without `may_join`, only those that overlap are joined.
pub(super) fn packed(program: &Program, bytes: &[u8], may_join: bool) -> Option<Vec<Segment>> {
    let set = &program.set;
    let is_named = program.functions().any(|(_, code)| code.named(Space::Data).next().is_some());
    let memory = set.memories.first()?;
    let starts_as_zeros = set.imported.memories == 0 || program.promises.zero_filled_memory;
    if !starts_as_zeros || is_named || memory.shared {
        return None;
    }

    let mut pieces = Vec::new();
    for (index, segment) in (0..).zip(&set.data).filter(|(_, segment)| !matches!(segment.mode, Mode::Passive))
    {
        let Mode::Active(0, offset) = &segment.mode else { return None };
        let [Term::Constant(offset)] = offset[..] else { return None };
        let start = offset.bits()?;
        let end = start.checked_add(segment.range.len() as u64)?;
        if u128::from(end) > u128::from(memory.initial) << 16 {
            return None;
        }
        pieces.push(Piece { index, start, contents: &bytes[segment.range.clone()] });
    }

    let mut segments = Vec::new();
    for image in images(&pieces, if may_join { MIN_GAP } else { 0 }) {
        for run in nonzero_runs(&image.bytes) {
            let offset = Constant::from_bits(memory.index_type(), image.start + run.start as u64)?;
            segments.push(Segment { offset, bytes: image.bytes[run].to_vec(), source: image.source });
        }
    }
    (segments.len() <= MAX_SEGMENTS.max(set.data.len())).then_some(segments)
}

/// What one active segment writes.
#[derive(Clone, Copy)]
struct Piece<'a> {
    index: u32,
    start: u64,
    contents: &'a [u8],
}

/// A stretch of the memory, once all segments have been written.
struct Image {
    source: u32,
    start: u64,
    bytes: Vec<u8>,
}

/// First the stretches that segments cover with less than `gap` between them, then their contents in the module's order.
fn images(pieces: &[Piece<'_>], gap: usize) -> Vec<Image> {
    let mut sorted = pieces.to_vec();
    sorted.shared_sort_by_key(|piece| piece.start);
    let mut images: Vec<Image> = Vec::new();
    for Piece { index, start, contents } in sorted {
        match images.last_mut() {
            Some(image) if start - image.start < (image.bytes.len() + gap) as u64 => {
                let end = (start - image.start) as usize + contents.len();
                image.bytes.resize(image.bytes.len().max(end), 0);
            }
            _ => images.push(Image { source: index, start, bytes: vec![0; contents.len()] }),
        }
    }

    for &Piece { start, contents, .. } in pieces {
        let place = images.partition_point(|image| image.start <= start) - 1;
        let image = &mut images[place];
        image.bytes[(start - image.start) as usize..][..contents.len()].copy_from_slice(contents);
    }
    images
}

/// What is left of `bytes` without the zeros at its ends, and without each gap of [`MIN_GAP`] or more.
fn nonzero_runs(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in (0..bytes.len()).filter(|&at| bytes[at] != 0) {
        match runs.last_mut() {
            Some(run) if at - run.end < MIN_GAP => run.end = at + 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
