//! The WebAssembly back end, and the passes over a whole module.

mod absorb;
mod code;
mod custom;
mod data;
mod duplicates;
mod frames;
mod from_ir;
mod function;
mod layout;
mod program;
mod rewrite;
mod signatures;
mod similar;
mod write;

use code::{Encoded, Space};
use layout::{Layout, Needs};
use program::Program;
use rayon::prelude::*;
use ungoto_ir::{Error, Result};
use ungoto_opt::{Level, Pipeline};
use wasm_encoder::Section;

use crate::{Module, Progress};

/// How to write WebAssembly.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WasmOptions {
    /// Keeps the `name` section.
    pub keep_names: bool,
    /// The names of other custom sections to leave out.
    pub stripped_sections: Vec<String>,
}

/// A module in the binary format.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WasmOutput {
    /// The module.
    pub bytes: Vec<u8>,
    /// What was left out because it would now be wrong.
    pub warnings: Vec<String>,
}

impl Module {
    /// The module, optimized. It needs no feature that this one doesn't.
    pub fn to_wasm(
        &self,
        pipeline: &Pipeline,
        options: &WasmOptions,
        progress: Progress<'_>,
    ) -> Result<WasmOutput> {
        custom::refuse_relocatable(&self.set)?;
        let level = pipeline.level();
        let is_whole = level != Level::O0 && !pipeline.is_custom();
        let merges_types = is_whole && pipeline.module_step("merge-types", || ())?.is_some();
        let mut program = self.to_program(merges_types)?;
        let step = |is_wanted: bool, name, pass: fn(&mut Program), program: &mut Program| match is_wanted {
            true => pipeline.module_step(name, || pass(program)).map(|ran| ran.is_some()),
            false => Ok(false),
        };
        step(is_whole, "forget-declarations", Program::forget_declarations, &mut program)?;
        let is_pruned = step(is_whole, "prune", prune, &mut program)?;
        step(is_whole, "merge-duplicates", duplicates::merge, &mut program)?;
        step(is_whole && level != Level::O1, "narrow-signatures", signatures::narrow, &mut program)?;
        step(is_whole && level != Level::O1, "absorb", absorb::choose, &mut program)?;
        rewrite::functions(&mut program, pipeline, progress)?;
        step(is_whole, "prune", prune, &mut program)?;
        step(is_whole, "merge-duplicates", duplicates::merge, &mut program)?;
        step(is_whole && level.favors_size(), "merge-similar", similar::merge, &mut program)?;
        let mut packed = None;
        if is_whole {
            packed = pipeline.module_step("pack", || self.assemble_wasm(&program, options, true, true))?;
        }
        let mut output = packed.unwrap_or_else(|| self.assemble_wasm(&program, options, is_pruned, false));
        let has_grown = !self.has_ir() && output.bytes.len() > self.bytes.len();
        if level.favors_size() && has_grown && !pipeline.is_cut_short() {
            // Only a tiny module gets here, by a new type or a longer index. Its own code can't grow.
            output = self.assemble_wasm(&self.to_program(false)?, options, false, false);
        }
        if pipeline.verifies_each() {
            Module::decode(&output.bytes).map_err(|error| {
                Error::internal(format!(
                    "the output is invalid: {} at {:?}",
                    error.message(),
                    error.location()
                ))
            })?;
        }
        Ok(output)
    }

    /// With `merges_types`, code names each type by its first index.
    fn to_program(&self, merges_types: bool) -> Result<Program> {
        let set = self.set.clone();
        let map = |space, index: u32| {
            if space == Space::Type && merges_types { set.canonical_types[index as usize] } else { index }
        };
        if self.has_ir() {
            return from_ir::program(self, map);
        }
        let encode = |function: u32| {
            self.defined_functions()
                .contains(&function)
                .then(|| Encoded::renumbered(&self.bytes[self.source(function).range.clone()], map))
        };
        let code: Vec<_> = (0..set.functions.len() as u32).into_par_iter().map(encode).collect();
        Ok(Program { is_absorbed: vec![false; code.len()], code, set })
    }

    /// `prunes` leaves out what is not needed, and `packs` reorders the rest and shortens the data.
    fn assemble_wasm(
        &self,
        program: &Program,
        options: &WasmOptions,
        prunes: bool,
        packs: bool,
    ) -> WasmOutput {
        let layout = Layout::new(&program.set, &Needs::compute(program, prunes), packs);
        let (mut bytes, mut warnings) = (wasm_encoder::Module::HEADER.to_vec(), Vec::new());
        let (mut leading, mut trailing) = (Vec::new(), Vec::new());
        for (name, range) in self
            .set
            .custom_sections
            .iter()
            .filter(|(name, _)| name != "name" && !options.stripped_sections.contains(name))
        {
            let section =
                wasm_encoder::CustomSection { name: name.into(), data: self.bytes[range.clone()].into() };
            match custom::outdated(name)
                .map(|what| format!("dropped {what}, which would no longer match the code"))
            {
                Some(_)
                    if name.starts_with(".debug_")
                        && options.stripped_sections.iter().any(|name| name.starts_with(".debug_")) => {}
                Some(warning) => warnings.extend((!warnings.contains(&warning)).then_some(warning)),
                None if name.starts_with("dylink") => leading.push(section),
                None => trailing.push(section),
            }
        }
        leading.iter().for_each(|section| section.append_to(&mut bytes));
        let packed = packs.then(|| data::packed(program, &self.bytes)).flatten();
        write::Sections { program, layout: &layout, input: &self.bytes, out: &mut bytes }.write(packed);
        let names = options.keep_names.then(|| custom::names(&program.set, &self.bytes, &layout)).flatten();
        names.iter().for_each(|section| section.append_to(&mut bytes));
        trailing.iter().for_each(|section| section.append_to(&mut bytes));
        WasmOutput { bytes, warnings }
    }
}

/// Drops the code that nothing reaches.
fn prune(program: &mut Program) {
    let needs = Needs::compute(program, true);
    for (function, code) in program.code.iter_mut().enumerate() {
        code.take_if(|_| !needs.is_needed(Space::Function, function));
    }
}
