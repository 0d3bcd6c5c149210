//! A whole assembly: each method's new body goes where its old one was, and nothing in the file moves.

use ungoto_ir::Result;
use ungoto_opt::{Progress, for_each_function};

use super::symbols::{self, MonoSymbols};
use super::written::Written;
use crate::metadata::Metadata;
use crate::method::{Method, Methods, SharedBody};
use crate::outcome::{Failure, Kept, Stats, sorted_out};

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

/// The file with the bodies that `compile` gives, each of which [fits](super::fits).
pub(crate) fn rewrite<'a>(
    metadata: &Metadata<'a>,
    methods: &Methods<'a>,
    mono: MonoSymbols,
    progress: Progress<'_>,
    compile: impl Fn(&Method<'a>) -> Result<Written, Failure> + Sync,
) -> Result<Output> {
    let outcomes = for_each_function(methods.bodies(), SharedBody::size, progress, |shared| {
        Ok((shared, sorted_out(compile_shared(shared, &compile))?))
    })?;

    let image = &metadata.image;
    let mut output = Output { bytes: image.bytes.to_vec(), stats: Stats::default(), warnings: Vec::new() };
    for (shared, outcome) in outcomes {
        output.place(shared, outcome);
    }

    if output.stats.rewritten > 0 {
        output.warnings.clone_from(&image.fragile);
        output.warnings.extend(symbols::detach(metadata, mono, &mut output.bytes));
        image.update_checksum(&mut output.bytes);
    }
    Ok(output)
}

/// The body that all of the methods come out with.
fn compile_shared<'a>(
    shared: SharedBody<'_, 'a>,
    compile: impl Fn(&Method<'a>) -> Result<Written, Failure>,
) -> Result<Written, Failure> {
    if shared.is_too_costly() {
        return Err(Kept::SharedBody.into());
    }
    let written = compile(&shared.methods[0])?;
    for other in &shared.methods[1..] {
        if compile(other)?.body != written.body {
            return Err(Kept::SharedBody.into());
        }
    }
    Ok(written)
}

impl Output {
    /// Puts a new body in the place of the old one, if there is one and it differs; and counts it.
    fn place(&mut self, shared: SharedBody<'_, '_>, outcome: Result<Written, Kept>) {
        let old = &shared.methods[0].body;
        let old_code_size = old.code.rest().len();
        let place = &mut self.bytes[old.span.clone()];
        let outcome = match outcome {
            Ok(written) if written.code_size == old_code_size && *place == written.body => {
                Err(Kept::NotSmaller)
            }
            outcome => outcome,
        };

        let stats = &mut self.stats;
        let (body_size, code_size) = match outcome {
            Ok(written) => {
                place.fill(0);
                place[..written.body.len()].copy_from_slice(&written.body);
                stats.rewritten += shared.methods.len();
                written.size()
            }
            Err(reason) => {
                *stats.kept.entry(reason).or_default() += shared.methods.len();
                (place.len(), old_code_size)
            }
        };
        stats.code_bytes.add(old_code_size, code_size);
        stats.body_bytes.add(place.len(), body_size);
    }
}
