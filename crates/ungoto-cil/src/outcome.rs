//! Why a method keeps its bytes, and the counts of an assembly.

use std::collections::BTreeMap;
use std::fmt;

use ungoto_ir::Error;

use crate::image::body::Body;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kept {
    NotSmaller,
    /// A value can't stay on the stack, and has a type that no local can have.
    NoLocal,
    SharedBody,
    OptedOut,
    PastLimit,
    Unsupported(&'static str),
}

impl fmt::Display for Kept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kept::NotSmaller => out.write_str("would be no smaller"),
            Kept::NoLocal => out.write_str("would need a local variable of a type that has no name"),
            Kept::SharedBody => out.write_str("shares its body with a method that comes out otherwise"),
            Kept::OptedOut => out.write_str("is marked NoOptimization"),
            Kept::PastLimit => out.write_str("is past `--opt-limit`"),
            Kept::Unsupported(what) => write!(out, "unsupported: {what}"),
        }
    }
}

pub(crate) enum Failure {
    Kept(Kept),
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Error(error)
    }
}

impl From<Kept> for Failure {
    fn from(reason: Kept) -> Self {
        Failure::Kept(reason)
    }
}

/// Sets an error, which ends the work on the assembly, apart from a reason to keep one method.
pub(crate) fn sorted_out<T>(outcome: Result<T, Failure>) -> Result<Result<T, Kept>, Error> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Kept(reason)) => Ok(Err(reason)),
        Err(Failure::Error(error)) => Err(error),
    }
}

pub(crate) fn unsupported<T, E: From<Kept>>(what: &'static str) -> Result<T, E> {
    Err(Kept::Unsupported(what).into())
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    before: usize,
    after: usize,
}

impl Change {
    pub fn add(&mut self, before: usize, after: usize) {
        self.before += before;
        self.after += after;
    }
}

/// What became of an assembly's methods. `Display` writes a line for each figure.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub(crate) rewritten: usize,
    pub(crate) kept: BTreeMap<Kept, usize>,
    pub(crate) code_bytes: Change,
    /// With headers and exception clauses.
    pub(crate) body_bytes: Change,
    pub(crate) file_bytes: Change,
}

impl Stats {
    pub(crate) fn count_rewritten(&mut self, old: &Body<'_>, code_size: usize, body_size: usize) {
        self.rewritten += 1;
        self.code_bytes.add(old.code.rest().len(), code_size);
        self.body_bytes.add(old.span.len(), body_size);
    }

    pub(crate) fn count_kept(&mut self, old: &Body<'_>, reason: Kept) {
        *self.kept.entry(reason).or_default() += 1;
        self.code_bytes.add(old.code.rest().len(), old.code.rest().len());
        self.body_bytes.add(old.span.len(), old.span.len());
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.rewritten + self.kept.values().sum::<usize>();
        let through = self.rewritten + self.kept.get(&Kept::NotSmaller).unwrap_or(&0);
        let percent =
            |part: usize, whole: usize| if whole == 0 { 100.0 } else { 100.0 * part as f64 / whole as f64 };
        writeln!(out, "methods: {all}")?;
        writeln!(out, "through SSA and back: {through} ({:.1}%)", percent(through, all))?;
        writeln!(out, "rewritten: {}", self.rewritten)?;
        self.kept.iter().try_for_each(|(reason, count)| writeln!(out, "kept, {reason}: {count}"))?;
        let sizes = [
            ("IL bytes", self.code_bytes),
            ("with headers and clauses", self.body_bytes),
            ("file bytes", self.file_bytes),
        ];
        for (what, Change { before, after }) in sizes {
            writeln!(out, "{what}: {before} -> {after} ({:+.1}%)", percent(after, before) - 100.0)?;
        }
        Ok(())
    }
}
