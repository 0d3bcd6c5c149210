//! Tells a watcher what the passes over a whole module do to each function.

use ungoto_ir::{FuncId, Result};
use ungoto_opt::watch::{Departure, Sight, Size};
use ungoto_opt::{Pipeline, parallel_map};

use super::of_code;
use crate::encoded::Program;
use crate::ir::Wasm;
use crate::{Module, Source};

/// The watched functions, as they were when last looked at.
pub(crate) struct Census<'a> {
    pipeline: &'a Pipeline,
    entries: Vec<Entry>,
    /// How many functions the program had, watched or not.
    function_count: u32,
}

struct Entry {
    function: u32,
    bytes: Vec<u8>,
    size: Size,
}

impl Entry {
    fn departure(&self, set: &Wasm, step: &'static str, heir: Option<FuncId>) -> Sight {
        let code = of_code(set, self.function, &self.bytes);
        Sight::Gone(Departure { step, heir, code, size: self.size })
    }
}

fn heir(replacements: &[u32], function: u32) -> Option<FuncId> {
    replacements.get(function as usize).filter(|&&other| other != function).copied().map(FuncId::from_u32)
}

fn measure(program: &Program, function: u32) -> Result<Entry> {
    let size = Size::of(&program.lifted(function)?);
    Ok(Entry { function, bytes: program.code_of(function).bytes.clone(), size })
}

impl<'a> Census<'a> {
    pub fn take(pipeline: &'a Pipeline, program: &Program) -> Result<Self> {
        let mut census = Census { pipeline, entries: Vec::new(), function_count: 0 };
        let functions = census.newcomers(program);
        census.record(program, functions, None)?;
        Ok(census)
    }

    /// Shows what `step` has just removed, changed or added.
    pub fn update(&mut self, step: &'static str, program: &Program) -> Result<()> {
        let set = &program.set;
        let mut changed = self.newcomers(program);
        for &function in &changed {
            let bytes = &program.code_of(function).bytes;
            let output = || Sight::Output(of_code(set, function, bytes));
            self.pipeline.show(&set.context(function), output);
        }

        for entry in std::mem::take(&mut self.entries) {
            match &program.code[entry.function as usize] {
                None => {
                    let heir = heir(&program.replacements, entry.function);
                    self.pipeline.show(&set.context(entry.function), || entry.departure(set, step, heir));
                }
                Some(code) if code.bytes != entry.bytes => changed.push(entry.function),
                Some(_) => self.entries.push(entry),
            }
        }
        self.record(program, changed, Some(step))
    }

    /// The watched functions that have been added since the last call.
    fn newcomers(&mut self, program: &Program) -> Vec<u32> {
        let first = std::mem::replace(&mut self.function_count, program.code.len() as u32);
        let is_watched = |&function: &u32| {
            program.code[function as usize].is_some()
                && self.pipeline.is_watched(&program.set.context(function))
        };
        (first..self.function_count).filter(is_watched).collect()
    }

    fn record(&mut self, program: &Program, functions: Vec<u32>, step: Option<&'static str>) -> Result<()> {
        for entry in parallel_map(functions, |function| measure(program, function)) {
            let entry = entry?;
            let cx = program.set.context(entry.function);
            self.pipeline.show(&cx, || Sight::Measured(step, entry.size));
            self.pipeline.show(&cx, || Sight::Bytes(entry.bytes.len()));
            self.entries.push(entry);
        }
        Ok(())
    }
}

/// Shows that the functions which `function` has absorbed are gone.
pub(crate) fn show_absorbed(pipeline: &Pipeline, program: &Program, function: u32) -> Result<()> {
    let set = &program.set;
    for part in program.parts(function).split_off(1) {
        let cx = set.context(part);
        if pipeline.is_watched(&cx) {
            let entry = measure(program, part)?;
            pipeline.show(&cx, || entry.departure(set, "absorb", Some(FuncId::from_u32(function))));
        }
    }
    Ok(())
}

impl Module {
    /// Shows how long each function is in the input, if that is not IR.
    pub(crate) fn show_lengths(&self, pipeline: &Pipeline) {
        for function in self.defined_functions() {
            if let Source { ir: None, range, .. } = self.source(function) {
                pipeline.show(&self.set.context(function), || Sight::Bytes(range.len()));
            }
        }
    }

    /// Shows that the functions which are not reached are gone, for a back end that lifts the module's own bodies.
    pub(crate) fn show_pruned(&self, pipeline: &Pipeline, is_kept: impl Fn(&u32) -> bool) -> Result<()> {
        for function in self.defined_functions() {
            let cx = self.set.context(function);
            if is_kept(&function) || !pipeline.is_watched(&cx) {
                continue;
            }
            let twin = heir(&self.twins, function);
            let departure = Departure {
                step: if twin.is_some() { "merge-duplicates" } else { "prune" },
                heir: twin,
                code: self.listing(function),
                size: Size::of(&self.lifted(function)?),
            };
            pipeline.show(&cx, || Sight::Gone(departure));
        }
        Ok(())
    }
}
