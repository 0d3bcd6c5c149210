//! A whole assembly: each method's new body goes where its old one was, and nothing in the file moves.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ungoto_ir::Result;

use crate::image::body::is_tiny;
use crate::image::damaged;
use crate::metadata::Metadata;
use crate::method::Method;
use crate::outcome::{Failure, Kept, Stats};
use crate::symbols::{self, MonoSymbols};
use crate::to_cil::Written;

/// Compilers share only short bodies. A longer one is not lifted again for each method that has it.
const MAX_SHARED_SIZE: usize = 256;

/// An optimized assembly.
#[non_exhaustive]
pub struct Output {
    /// The file.
    pub bytes: Vec<u8>,
    /// What became of its methods.
    pub stats: Stats,
    /// What the change has cost: signatures that no longer match, and debug information.
    pub warnings: Vec<&'static str>,
}

/// Called with how many methods are done, and how many there are.
pub type Progress<'p> = &'p (dyn Fn(u64, u64) + Sync);

/// Whether `written` can take the place of the body of `method`.
pub(crate) fn fits(method: &Method<'_>, written: &Written) -> bool {
    let span = &method.body.span;
    written.body.len() <= span.len() && (is_tiny(&written.body) || span.start.is_multiple_of(4))
}

/// The methods in the order of their bodies. Those that share one are together.
pub(crate) fn methods<'a>(metadata: &'a Metadata<'a>) -> Result<Vec<Method<'a>>> {
    let mut methods = Method::read_all(metadata)?;
    methods.sort_by_key(|method| method.body.span.start);
    let tables = &metadata.image.metadata;
    for (index, span) in methods.iter().map(|method| &method.body.span).enumerate() {
        let next = methods.get(index + 1).map(|next| &next.body.span).filter(|&next| next != span);
        if next.is_some_and(|next| next.start < span.end)
            || span.start < tables.end && tables.start < span.end
        {
            return Err(damaged(span.start, "a method body overlaps another, or the metadata"));
        }
    }
    Ok(methods)
}

/// The file with the bodies that `compile` gives, each of which [`fits`].
pub(crate) fn rewrite<'a>(
    metadata: &'a Metadata<'a>,
    mono: MonoSymbols,
    progress: Progress<'_>,
    compile: impl Fn(&Method<'a>) -> Result<Written, Failure> + Sync,
) -> Result<Output> {
    let (image, methods) = (&metadata.image, methods(metadata)?);
    let groups: Vec<&[Method<'a>]> =
        methods.chunk_by(|one, other| one.body.span == other.body.span).collect();
    let done = AtomicU64::new(0);
    let compile_group = |group: &&[Method<'a>]| {
        if group.len() > 1 && group[0].body.span.len() > MAX_SHARED_SIZE {
            return Err(Kept::SharedBody.into());
        }
        let outcome =
            group[1..].iter().fold(compile(&group[0]), |first, method| match (first?, compile(method)?) {
                (first, other) if first.body == other.body => Ok(first),
                _ => Err(Kept::SharedBody.into()),
            });
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, groups.len() as u64);
        outcome
    };
    let outcomes: Vec<Result<Written, Failure>> = groups.par_iter().map(compile_group).collect();
    let (mut bytes, mut stats) = (image.bytes.to_vec(), Stats::default());
    for (group, outcome) in groups.iter().zip(outcomes) {
        let (span, old_code) = (group[0].body.span.clone(), group[0].body.code.rest().len());
        let is_same =
            |written: &Written| written.code_size == old_code && bytes[span.clone()] == written.body;
        let (body_size, code_size) = match outcome {
            Err(Failure::Error(error)) => return Err(error),
            Ok(written) if !is_same(&written) => {
                bytes[span.clone()].fill(0);
                bytes[span.start..][..written.body.len()].copy_from_slice(&written.body);
                stats.rewritten += group.len();
                written.size()
            }
            kept => {
                let reason = if let Err(Failure::Kept(reason)) = kept { reason } else { Kept::NotSmaller };
                *stats.kept.entry(reason).or_default() += group.len();
                (span.len(), old_code)
            }
        };
        stats.code_bytes = [stats.code_bytes[0] + old_code, stats.code_bytes[1] + code_size];
        stats.body_bytes = [stats.body_bytes[0] + span.len(), stats.body_bytes[1] + body_size];
    }
    let mut warnings = Vec::new();
    if stats.rewritten > 0 {
        warnings.clone_from(&image.fragile);
        warnings.extend(symbols::detach(metadata, mono, &mut bytes));
        image.update_checksum(&mut bytes);
    }
    Ok(Output { bytes, stats, warnings })
}
