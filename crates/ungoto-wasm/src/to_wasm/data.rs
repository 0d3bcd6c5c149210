//! Packs a memory's active data segments: joins neighbours, and leaves out long runs of zeros.
//!
//! That is exact only if the memory starts as zeros, so is not imported, and if no segment can fail or be
//! named by an instruction. Later segments overwrite earlier ones first, since their zeros count.

use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::{Constant, Mode, Term};

/// A new segment costs about this many bytes.
const MIN_GAP: usize = 9;
/// Engines take 100,000.
const MAX_SEGMENTS: usize = 90_000;

/// Each segment's offset and bytes; `None` if the segments must stay as they are.
pub(super) fn packed(program: &Program, bytes: &[u8]) -> Option<Vec<(Constant, Vec<u8>)>> {
    let set = &program.set;
    let is_named = program.functions().any(|(_, code)| code.named(Space::Data).next().is_some());
    let memory =
        set.memories.first().filter(|memory| set.imported.memories == 0 && !is_named && !memory.shared)?;
    let mut pieces = Vec::new();
    for segment in set.data.iter().filter(|segment| !matches!(segment.mode, Mode::Passive)) {
        let Mode::Active(0, offset) = &segment.mode else { return None };
        let [Term::Constant(offset)] = offset[..] else { return None };
        let start = offset.bits()?;
        start
            .checked_add(segment.range.len() as u64)
            .filter(|&end| u128::from(end) <= u128::from(memory.initial) << 16)?;
        pieces.push((start, &bytes[segment.range.clone()]));
    }
    // First the stretches that segments cover or nearly join, then their contents in the module's order.
    let mut sorted = pieces.clone();
    sorted.sort_by_key(|piece| piece.0);
    let mut images: Vec<(u64, Vec<u8>)> = Vec::new();
    for (start, contents) in sorted {
        match images.last_mut().filter(|(base, image)| start - base < (image.len() + MIN_GAP) as u64) {
            Some((base, image)) => {
                image.resize(image.len().max((start - *base) as usize + contents.len()), 0)
            }
            None => images.push((start, vec![0; contents.len()])),
        }
    }
    for (start, contents) in pieces {
        let place = images.partition_point(|image| image.0 <= start) - 1;
        let (base, image) = &mut images[place];
        image[(start - *base) as usize..][..contents.len()].copy_from_slice(contents);
    }
    let mut segments = Vec::new();
    for (base, image) in &images {
        let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
        for at in (0..image.len()).filter(|&at| image[at] != 0) {
            match runs.last_mut().filter(|run| at - run.end < MIN_GAP) {
                Some(run) => run.end = at + 1,
                None => runs.push(at..at + 1),
            }
        }
        for run in runs {
            segments.push((
                Constant::from_bits(memory.index_type(), base + run.start as u64)?,
                image[run].to_vec(),
            ));
        }
    }
    (segments.len() <= MAX_SEGMENTS.max(set.data.len())).then_some(segments)
}
