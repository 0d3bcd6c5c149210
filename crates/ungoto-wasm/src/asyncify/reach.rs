//! Finds the functions and the calls that may unwind.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use ungoto_ir::SharedSort;
use ungoto_opt::parallel_map;
use wasmparser::ExternalKind;

use super::{Listed, Plan, Role};
use crate::encoded::Program;
use crate::encoded::code::{self, Encoded};
use crate::ir::{Code, Op, Wasm};
use crate::on_one_line;
use crate::patterns::Patterns;

/// What a call names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Function(u32),
    /// The functions of one canonical type in a table that never changes.
    Entries {
        table: u32,
        ty: u32,
    },
    Unknown,
}

/// Why a function may unwind.
#[derive(Clone, Copy)]
enum Reason {
    IsImport,
    StartsUnwinding,
    IsListed,
    Calls(Target),
}

pub(super) struct Reach {
    reasons: FxHashMap<Target, Reason>,
    is_instrumented: Vec<bool>,
    /// For each function, whether its indirect calls count.
    follows_indirect: Vec<bool>,
    /// The entries among which is a function that doesn't restore its own parameters.
    needs_arguments: rustc_hash::FxHashSet<Target>,
}

fn target_of(set: &Wasm, op: Op) -> Option<Target> {
    Some(match op.without_tail_call().code {
        Code::Call => Target::Function(op.index()),
        // With subtypes, a call may reach a function of another type.
        Code::CallIndirect
            if set.tables[op.second_index() as usize].fixed_contents.is_some()
                && !set.uses.typed_references =>
        {
            Target::Entries { table: op.second_index(), ty: set.canonical_types[op.index() as usize] }
        }
        Code::CallIndirect | Code::CallRef => Target::Unknown,
        _ => return None,
    })
}

/// Each function of a table that never changes, with the entries that it is one of.
fn table_entries(program: &Program) -> Vec<(u32, Target)> {
    let mut entries = Vec::new();
    for (table, declared) in (0..).zip(&program.set.tables) {
        let mut functions: Vec<u32> =
            declared.fixed_contents.iter().flat_map(|contents| contents.values().copied()).collect();
        functions.shared_sort();
        entries.extend(
            functions.into_iter().map(|function| {
                (function, Target::Entries { table, ty: program.canonical_type_of(function) })
            }),
        );
    }
    entries
}

impl Reach {
    pub fn compute(program: &Program, plan: &Plan<'_>) -> Self {
        let Plan { options, roles, listed } = plan;
        let follows_indirect: Vec<bool> =
            listed.iter().map(|&listed| !options.ignores_indirect || listed == Listed::Added).collect();
        let entries = table_entries(program);
        let added = || {
            (0..)
                .zip(listed)
                .filter(|pair| *pair.1 == Listed::Added)
                .map(|(function, _)| (Target::Function(function), Reason::IsListed))
        };

        // What may unwind if each target does.
        let mut dependents: FxHashMap<Target, Vec<Target>> = FxHashMap::default();
        for &(function, entries) in &entries {
            dependents.entry(Target::Function(function)).or_default().push(entries);
        }
        let calls = parallel_map(&program.code, |code| targets(&program.set, code.as_ref()));
        let mut work = vec![(Target::Unknown, Reason::IsImport)];
        work.extend(
            unwinding_imports(&program.set, plan).map(|import| (Target::Function(import), Reason::IsImport)),
        );
        for (function, calls) in calls.iter().enumerate() {
            if roles[function] == Role::Outermost
                || listed[function] == Listed::Removed
                || !options.only.is_empty()
            {
                continue;
            }
            let caller = Target::Function(function as u32);
            if roles[function] == Role::Innermost {
                work.push((caller, Reason::StartsUnwinding));
            }
            for &target in calls
                .iter()
                .filter(|target| follows_indirect[function] || matches!(target, Target::Function(_)))
            {
                dependents.entry(target).or_default().push(caller);
            }
        }

        let mut reasons = FxHashMap::default();
        if options.propagates_added {
            work.extend(added());
        }
        spread(work, &dependents, &mut reasons);
        // An added function makes a call of it a place to check, but only in a caller that is instrumented anyway.
        dependents.values_mut().for_each(|list| list.retain(|target| !matches!(target, Target::Function(_))));
        spread(added().collect(), &dependents, &mut reasons);

        let is_instrumented = |function: u32| {
            let is_defined = program.code[function as usize].is_some();
            is_defined
                && roles[function as usize] != Role::Innermost
                && reasons.contains_key(&Target::Function(function))
        };
        let is_instrumented: Vec<bool> = (0..program.code.len() as u32).map(is_instrumented).collect();
        let is_repeated = |function: u32| {
            !is_instrumented[function as usize] && reasons.contains_key(&Target::Function(function))
        };
        let needs_arguments =
            entries.iter().filter(|entry| is_repeated(entry.0)).map(|entry| entry.1).collect();
        Reach { reasons, is_instrumented, follows_indirect, needs_arguments }
    }

    pub fn is_instrumented(&self, function: u32) -> bool {
        self.is_instrumented[function as usize]
    }

    /// For a call in `caller` that may unwind, how many of its last operands must be the same when it is made again.
    ///
    /// An instrumented callee restores its own parameters, and only has to be found.
    pub fn repeated_operands(&self, set: &Wasm, caller: u32, op: Op) -> Option<usize> {
        let target = target_of(set, op).filter(|target| self.reasons.contains_key(target))?;
        match target {
            Target::Function(callee) if self.is_instrumented(callee) => Some(0),
            Target::Function(_) => Some(usize::MAX),
            _ if !self.follows_indirect[caller as usize] => None,
            Target::Entries { .. } if !self.needs_arguments.contains(&target) => Some(1),
            _ => Some(usize::MAX),
        }
    }

    pub fn explain(&self, program: &Program, report: &mut String) {
        let name = |function: u32| program.set.name_of(function).map_or(function.to_string(), on_one_line);
        for function in (0..program.code.len() as u32).filter(|&function| program.has_function(function)) {
            let why = match self.reasons.get(&Target::Function(function)) {
                None => continue,
                Some(Reason::IsImport) => "is an import that can change the state".into(),
                Some(Reason::StartsUnwinding) => "can change the state due to an import from asyncify".into(),
                Some(Reason::IsListed) => "can change the state due to a list".into(),
                Some(Reason::Calls(Target::Function(callee))) => {
                    format!("can change the state due to {}", name(*callee))
                }
                Some(Reason::Calls(_)) => "can change the state due to an indirect call".into(),
            };
            let _ = writeln!(report, "[asyncify] {} {why}", name(function));
        }
    }
}

fn targets(set: &Wasm, code: Option<&Encoded>) -> Vec<Target> {
    let operators = code.into_iter().flat_map(|code| code::operators(&code.bytes));
    operators.filter_map(|operator| target_of(set, Op::from_operator(&operator)?)).collect()
}

fn unwinding_imports<'a>(set: &'a Wasm, plan: &Plan<'a>) -> impl Iterator<Item = u32> {
    let patterns = plan.options.imports.as_deref().map(Patterns::new);
    let functions =
        set.imports.iter().filter(|import| import.kind == ExternalKind::Func && import.module != "asyncify");
    functions
        .filter(move |import| {
            patterns
                .as_ref()
                .is_none_or(|patterns| patterns.matches(&format!("{}.{}", import.module, import.name)))
        })
        .map(|import| import.index)
}

/// Gives a reason to each of `work`, and to all that depends on it.
fn spread(
    mut work: Vec<(Target, Reason)>,
    dependents: &FxHashMap<Target, Vec<Target>>,
    reasons: &mut FxHashMap<Target, Reason>,
) {
    while let Some((target, reason)) = work.pop() {
        if let std::collections::hash_map::Entry::Vacant(entry) = reasons.entry(target) {
            entry.insert(reason);
            work.extend(
                dependents
                    .get(&target)
                    .into_iter()
                    .flatten()
                    .map(|&dependent| (dependent, Reason::Calls(target))),
            );
        }
    }
}
