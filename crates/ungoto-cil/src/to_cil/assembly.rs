//! A whole assembly: compiles the methods in parallel, and then puts their bodies in a new file.

use rustc_hash::FxHashMap;
use ungoto_ir::{Result, SharedSort};
use ungoto_opt::{Level, Progress, for_each_function};

use super::written::{NEW_SIGNATURE, Written};
use super::{local_signature, tokens};
use crate::image::body::{Frame, is_tiny, locals_of};
use crate::image::pdb::NewBody;
use crate::image::tables::SIGNATURE;
use crate::image::{Bodies, Cell, StrongNameKey, Writer, rebuild};
use crate::metadata::{Linker, Metadata};
use crate::method::{Method, Methods, SharedBody};
use crate::outcome::{Failure, Kept, Stats, sorted_out};
use crate::stored::Origin;
use crate::symbols::{PdbFile, Symbols};

/// What comes with an assembly, and has to be made again once its code has changed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packaging<'p> {
    /// Without it, only an embedded PDB is kept.
    pub pdb: Option<PdbFile<'p>>,
    /// The key of its strong name.
    pub key: Option<&'p StrongNameKey>,
}

/// An optimized assembly.
#[non_exhaustive]
pub struct Output {
    /// The file.
    pub bytes: Vec<u8>,
    /// The PDB that goes beside it, if one was given and could be used.
    pub pdb: Option<Vec<u8>>,
    /// What became of its methods.
    pub stats: Stats,
    /// What the change has cost: signatures that no longer match, and debug information.
    pub warnings: Vec<String>,
}

/// What became of one method.
struct Outcome<'m, 'a> {
    method: &'m Method<'a>,
    body: Result<Written, Kept>,
    origin: Origin,
}

impl Outcome<'_, '_> {
    /// Goes back to the old body, if that can stand for the new.
    fn give_up(&mut self, reason: Kept) {
        if self.body.is_ok() && self.origin == Origin::Image {
            self.body = Err(reason);
        }
    }
}

/// The file with the bodies that `compile` gives. At a level that favors size, only an edit can make it longer.
pub(crate) fn rewrite<'a>(
    metadata: &Metadata<'a>,
    mut methods: Methods<'a>,
    packaging: Packaging<'_>,
    level: Level,
    progress: Progress<'_>,
    compile: impl Fn(&Method<'a>, SharedBody<'_, 'a>) -> Result<(Written, Origin), Failure> + Sync,
) -> Result<Output> {
    let image = &metadata.image;
    if let Some(key) = packaging.key {
        key.check(image)?;
    }
    let symbols = Symbols::read(image, packaging.pdb, &mut methods);

    let groups = for_each_function(methods.bodies(), SharedBody::size, progress, |shared| {
        let mut group = Vec::new();
        for method in shared.methods {
            group.push(outcome(metadata, method, sorted_out(compile(method, shared))?));
        }
        if level.favors_size() {
            keep_together(&mut group);
        }
        Ok(group)
    })?;
    let mut outcomes: Vec<_> = groups.into_iter().flatten().collect();
    outcomes.shared_sort_by_key(|outcome| outcome.method.token);

    // Each body has paid for itself. But one more row can widen a column in all rows, and padding can grow.
    let retreats: [fn(&Written) -> bool; 2] = [|written| written.metadata_size > 0, |_| true];
    let mut output = link(metadata, &symbols, &outcomes)?;
    for is_suspect in retreats {
        if level.favors_size() && output.bytes.len() > image.bytes.len() {
            for outcome in outcomes.iter_mut().filter(|outcome| outcome.body.as_ref().is_ok_and(is_suspect)) {
                outcome.give_up(Kept::NotSmaller);
            }
            output = link(metadata, &symbols, &outcomes)?;
        }
    }

    if let Some(key) = packaging.key {
        key.sign(&mut output.bytes)?;
    } else if output.bytes != image.bytes && image.is_signed()? {
        output
            .warnings
            .push("the strong name signature no longer matches; `--key` signs the output again".into());
    }
    Ok(output)
}

/// A body that comes out as it was counts as kept.
fn outcome<'m, 'a>(
    metadata: &Metadata<'a>,
    method: &'m Method<'a>,
    compiled: Result<(Written, Origin), Kept>,
) -> Outcome<'m, 'a> {
    let old = &metadata.image.bytes[method.body.span.clone()];
    let (body, origin) = match compiled {
        Ok((written, origin)) if written.frame.encode(&written.code) == old => {
            (Err(Kept::NotSmaller), origin)
        }
        Ok((written, origin)) => (Ok(written), origin),
        Err(reason) => (Err(reason), Origin::Image),
    };
    Outcome { method, body, origin }
}

/// Methods that shared a body go on doing so, since two bodies would be longer than the old one.
fn keep_together(group: &mut [Outcome<'_, '_>]) {
    let agree = |pair: &[Outcome<'_, '_>]| match (&pair[0].body, &pair[1].body) {
        (Ok(one), Ok(other)) => one.has_same_body(other),
        _ => false,
    };
    if !group.windows(2).all(agree) {
        for outcome in group {
            outcome.give_up(Kept::SharedBody);
        }
    }
}

/// Makes the file, on one thread and in the order of the methods, so that new rows always get the same numbers.
fn link(metadata: &Metadata<'_>, symbols: &Symbols<'_>, outcomes: &[Outcome<'_, '_>]) -> Result<Output> {
    let image = &metadata.image;
    let mut writer = Writer::new(&image.tables);
    let mut linker = Linker::new(metadata);
    let mut bodies = Bodies::default();
    let mut stats = Stats::default();
    // By its old offset, so that a body that many methods share is copied once.
    let mut kept_places = FxHashMap::default();
    let mut new_bodies = FxHashMap::default();

    for Outcome { method, body, .. } in outcomes {
        let old = &method.body;
        let place = match body {
            Ok(written) => {
                let body = finish(metadata, written, &mut linker, &mut writer);
                let new = NewBody {
                    points: &written.points,
                    locals: locals_of(&body),
                    code_size: written.code.len(),
                };
                new_bodies.insert(method.token, new);
                stats.count_rewritten(old, written.code.len(), body.len());
                bodies.add(body)
            }
            Err(reason) => {
                stats.count_kept(old, *reason);
                *kept_places.entry(old.span.start).or_insert_with(|| bodies.add(kept(metadata, method)))
            }
        };
        bodies.assign(method.token, place, old.span.clone());
    }

    let mut output = Output { bytes: Vec::new(), pdb: None, stats, warnings: Vec::new() };
    if new_bodies.is_empty() && !writer.is_changed() {
        output.bytes = image.bytes.to_vec();
        output.pdb = symbols.unchanged_file();
    } else {
        let mut debug_entries = image.debug_entries()?;
        let updated = symbols.update(&mut debug_entries, &new_bodies, &writer);
        output.bytes = rebuild(image, bodies, writer, &debug_entries)?;
        output.pdb = updated.file;
        output.warnings.extend(updated.warning);
        if image.has_certificates {
            let warning =
                "the Authenticode signature was removed, since it can't match; sign the output again";
            output.warnings.push(warning.into());
        }
    }
    output.stats.file_bytes.add(image.bytes.len(), output.bytes.len());
    Ok(output)
}

/// The bytes of a new body. Adds the rows that it needs.
fn finish(
    metadata: &Metadata<'_>,
    written: &Written,
    linker: &mut Linker<'_>,
    writer: &mut Writer<'_>,
) -> Vec<u8> {
    let mut frame: Frame = written.frame.clone();
    if frame.locals == NEW_SIGNATURE {
        let signature = local_signature::encode(&written.locals, |ty| linker.signature(writer, ty));
        frame.locals = writer.add_row(SIGNATURE, &[Cell::Blob(&signature)]);
    }
    frame.encode(&tokens::linked(metadata, &written.code, |token| linker.token(writer, token)))
}

/// The old body of `method`, in a form that can move.
fn kept(metadata: &Metadata<'_>, method: &Method<'_>) -> Vec<u8> {
    let old = &method.body;
    let bytes = &metadata.image.bytes[old.span.clone()];
    // The padding before the clauses depends on where the body starts.
    if is_tiny(bytes) || old.span.start.is_multiple_of(4) {
        bytes.to_vec()
    } else {
        old.frame.encode(old.code.rest())
    }
}
