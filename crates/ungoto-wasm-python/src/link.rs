//! Writes the scripts `_import` and `_link`, which build an instance around its functions.

use rustc_hash::FxHashSet;
use ungoto_ir::Result;
use ungoto_python::{Needs, string_literal};
use ungoto_wasm::Module;
use ungoto_wasm::analysis::{duration, stack_pointer};
use ungoto_wasm::ir::{Import, Type, Wasm};
use wasmparser::{ExternalKind, GlobalType, MemoryType, TableType};

use crate::constants::Evaluator;
use crate::host::{Guest, emscripten};
use crate::names::Names;
use crate::options::Loading;
use crate::passes::conventions::Conventions;
use crate::script::{Script, list};
use crate::select::Surroundings;
use crate::{host, segments};

/// The documented depth of recursion, with some to spare.
const RECURSION_DEPTH: u32 = 25_000;
/// A level that passes through a tail call also takes the frames of `runtime/tail_calls.py`.
const FRAMES_WITH_TAIL_CALLS: u32 = 4;
const FRAMES_OF_A_THUNK: u32 = 2;
/// For the runtime's helpers, and for compiling a function at its first call.
const HELPER_FRAMES: u32 = 100;

/// The one-element views through which numbers are rounded or reinterpreted, and what makes each group.
pub(crate) const CELLS: [(&[&str], &str); 2] =
    [(&["AS_F32"], "_rounding_cell"), (&["AS_F64", "AS_U64", "AS_S64"], "_punning_cells")];

/// What comes before the functions: types and imports.
pub(crate) fn import_script(guest: &Guest<'_>, names: &Names) -> Script {
    let set = guest.set;
    let mut script = Script::default();
    let types =
        list((0..set.types.len() as u32).map(|index| script.text_of(names.types.definition(set, index))));
    script.assign("Y", types);
    for import in &set.imports {
        find_import(guest, names, import, &mut script);
    }
    if !set.imports.is_empty() {
        script.line(format!("linker.check_imports({})", string_literal(&host::advice(guest))));
    }
    script
}

fn find_import(guest: &Guest<'_>, names: &Names, import: &Import, script: &mut Script) {
    let set = guest.set;
    let index = import.index as usize;
    let source = format!("{}, {}", string_literal(&import.module), string_literal(&import.name));
    match import.kind {
        ExternalKind::Func | ExternalKind::FuncExact => {
            let name = names.function(import.index);
            let mut args = format!("{source}, \"{name}\", Y[{}]", set.functions[index]);
            if let Some(built_in) = host::provide(guest, import) {
                args += &format!(", {}", script.text_of(built_in));
            }
            script.line(format!("linker.import_function({args})"));
        }
        ExternalKind::Memory => {
            if let Some(built_in) = host::provide(guest, import) {
                let built_in = script.text_of(built_in);
                script.line(format!("linker.offer({source}, {built_in})"));
            }
            let ty = &set.memories[index];
            let args =
                format!("{source}, \"memory\", {}, {}", limits(ty.initial, ty.maximum), memory_details(ty));
            script.assign(format!("M{index}"), format!("linker.import_limited({args})"));
        }
        ExternalKind::Table => {
            let ty = &set.tables[index].ty;
            let details = table_details(names, ty);
            let args = format!("{source}, \"table\", {}, {details}", limits(ty.initial, ty.maximum));
            script.assign(format!("T{index}"), format!("linker.import_limited({args})"));
        }
        ExternalKind::Global => {
            let ty = set.globals[index].ty;
            let details = global_details(names, ty);
            script.assign(format!("G{index}"), format!("linker.import_global({source}, {details})"));
            if !ty.mutable {
                script.assign(format!("g{index}"), format!("G{index}._raw"));
            }
        }
        ExternalKind::Tag => {
            let import_tag = script.runtime("_import_tag");
            script.assign(
                format!("X{index}"),
                format!("{import_tag}(linker, {source}, Y[{}])", set.tags[index]),
            );
        }
    }
}

/// The rest, in the specification's order. `used` is what the functions need.
pub(crate) fn link_script(
    surroundings: &Surroundings<'_>,
    loading: Loading,
    used: &Needs,
    is_kept: &dyn Fn(u32) -> bool,
) -> Result<Script> {
    let Surroundings { module, names, options, .. } = surroundings;
    let mut link = Link { module, set: &module.set, names, is_kept, script: Script::default() };

    link.functions(loading);
    if options.fuel {
        link.install("_install_meter");
    }
    if options.resumable {
        link.install("_install_tasks");
    }

    link.tags();
    link.globals()?;
    link.memories_and_tables()?;
    let copies = segments::define(module, link.evaluator(), &mut link.script)?;
    exports(link.set, &mut link.script);

    link.cells(used);
    if loading == Loading::Eager {
        link.provide_to_functions();
    }
    link.facts()?;
    link.conventions(&surroundings.conventions);

    for copy in copies {
        link.script.line(copy);
    }
    start(&surroundings.guest(), &mut link.script);
    Ok(link.script)
}

struct Link<'a> {
    module: &'a Module,
    set: &'a Wasm,
    names: &'a Names,
    /// Whether a defined function is in the output.
    is_kept: &'a dyn Fn(u32) -> bool,
    script: Script,
}

impl<'a> Link<'a> {
    fn evaluator(&self) -> Evaluator<'a> {
        Evaluator { set: self.set, names: self.names }
    }

    fn install(&mut self, installer: &'static str) {
        self.script.runtime(installer);
        self.script.line(format!("{installer}(linker)"));
    }

    fn functions(&mut self, loading: Loading) {
        let rows = list(self.module.defined_functions().map(|function| {
            let name = self.names.function(function);
            let ty = self.set.functions[function as usize];
            match loading {
                _ if !(self.is_kept)(function) => "None".into(),
                Loading::Eager => format!("({name}, {ty})"),
                Loading::Lazy => format!("(\"{name}\", {ty})"),
            }
        }));
        let line = match loading {
            Loading::Eager => format!("linker.define({rows})"),
            Loading::Lazy => {
                format!("{}(linker, {rows}, _SOURCES.__getitem__)", self.script.runtime("_define_lazily"))
            }
        };
        self.script.line(line);
    }

    /// Lazy functions get their views and dispatchers when they are compiled.
    fn provide_to_functions(&mut self) {
        self.script.line(format!("linker.provide_all({})", self.set.imported.functions));
        for function in self.module.defined_functions().filter(|&function| (self.is_kept)(function)) {
            self.script.declare(self.names.function(function));
        }
    }

    fn tags(&mut self) {
        for (index, ty) in self.set.tags.iter().enumerate().skip(self.set.imported.tags as usize) {
            let define_tag = self.script.runtime("_define_tag");
            self.script.assign(format!("X{index}"), format!("{define_tag}(Y[{ty}])"));
        }
    }

    fn globals(&mut self) -> Result<()> {
        let exports = self.set.exports.iter().filter(|export| export.kind == ExternalKind::Global);
        let exported: FxHashSet<u32> = exports.map(|export| export.index).collect();
        for (index, global) in (0..).zip(&self.set.globals).skip(self.set.imported.globals as usize) {
            let mut value = self.evaluator().evaluate(&global.initializer, &mut self.script)?;
            if !self.names.is_shared(index) {
                self.script.assign(format!("g{index}"), value);
                value = format!("g{index}");
            }
            if exported.contains(&index) {
                let details = global_details(self.names, global.ty);
                self.script.assign(format!("G{index}"), format!("linker.shared_global({details}, {value})"));
            }
        }
        Ok(())
    }

    fn memories_and_tables(&mut self) -> Result<()> {
        for (index, ty) in self.set.memories.iter().enumerate().skip(self.set.imported.memories as usize) {
            let args = format!("{}, {}", limits(ty.initial, ty.maximum), memory_details(ty));
            self.script.assign(format!("M{index}"), format!("linker.memory({args})"));
        }
        for (index, table) in self.set.tables.iter().enumerate().skip(self.set.imported.tables as usize) {
            let first = self.evaluator().evaluate(&table.initializer, &mut self.script)?;
            let ty = &table.ty;
            let args =
                format!("{}, {first}, {}", limits(ty.initial, ty.maximum), table_details(self.names, ty));
            self.script.assign(format!("T{index}"), format!("linker.table({args})"));
        }
        Ok(())
    }

    fn cells(&mut self, used: &Needs) {
        for (cells, maker) in CELLS {
            if cells.iter().any(|cell| used.contains(cell)) {
                self.script.runtime(maker);
                self.script.line(format!("{} = {maker}()", cells.join(", ")));
                for &cell in cells {
                    self.script.declare(cell);
                }
            }
        }
    }

    /// What the runtime has to know to end a call, and to free the instance.
    fn facts(&mut self) -> Result<()> {
        self.script.line(format!("linker.core.need_frames({})", python_frames(self.module)));
        for global in stack_pointer::find(self.module)? {
            let letter = if self.names.is_shared(global) { 'G' } else { 'g' };
            self.script.line(format!("linker.stack_pointer(\"{letter}{global}\")"));
        }
        if leaks_functions(self.set) {
            self.script.line("linker.core.leaks_functions = True");
        }
        Ok(())
    }

    /// What a function that the host adds to the first table has to know of its callers.
    fn conventions(&mut self, conventions: &Conventions) {
        if let Some(types) = conventions.types_with_signed_results() {
            let keys = list(types.map(|ty| format!("Y[{ty}].key")));
            self.script.line(format!("linker.core.signed_results = {keys}"));
        }
    }
}

pub(crate) fn exports(set: &Wasm, script: &mut Script) {
    let rows = list(set.exports.iter().map(|export| {
        let index = export.index;
        let object = match export.kind {
            ExternalKind::Func | ExternalKind::FuncExact => format!("R[{index}]"),
            ExternalKind::Table => format!("T{index}"),
            ExternalKind::Memory => format!("M{index}"),
            ExternalKind::Global => format!("G{index}"),
            ExternalKind::Tag => format!("X{index}"),
        };
        format!("({}, {object})", string_literal(&export.name))
    }));
    script.line(format!("linker.core.export(dict({rows}))"));
}

pub(crate) fn start(guest: &Guest<'_>, script: &mut Script) {
    let initializer = host::entry_point(guest.set, "_initialize").filter(|_| !guest.is_in_component);
    for function in guest.set.start.into_iter().chain(initializer) {
        script.line(format!("R[{function}].for_host()()"));
    }
    if guest.is_in_component {
        return;
    }
    if emscripten::needs_constructing(guest) {
        let run = script.runtime("_run_constructors");
        script.line(format!("{run}(linker)"));
    }
    if let Some(main) = emscripten::main(guest) {
        let add = script.runtime("_add_start");
        script.line(format!("{add}(linker, \"{main}\")"));
    }
}

/// How many Python frames a call of the module is to have room for.
fn python_frames(module: &Module) -> u32 {
    let depth = duration::call_depth(&module.call_graph())
        .map_or(RECURSION_DEPTH, |depth| depth.min(RECURSION_DEPTH));
    let frames_of_a_level = if module.set.uses.tail_calls { FRAMES_WITH_TAIL_CALLS } else { 1 };
    let thunks = depth.min(module.defined_functions().len() as u32);
    depth * frames_of_a_level + thunks * FRAMES_OF_A_THUNK + HELPER_FRAMES
}

/// Whether the host can come to hold one of the module's functions inside something else.
pub(crate) fn leaks_functions(set: &Wasm) -> bool {
    let has_objects = (0..set.types.len() as u32).any(|index| set.func_type(index).is_none());
    let tag_params = set.tags.iter().filter_map(|&ty| set.func_type(ty)).flat_map(|ty| ty.params());
    let exported_globals = set.exports.iter().filter(|export| export.kind == ExternalKind::Global);
    let global_types = exported_globals.map(|export| &set.globals[export.index as usize].ty.content_type);
    has_objects || tag_params.chain(global_types).any(Type::is_reference_type)
}

pub(crate) fn python_bool(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

pub(crate) fn limits(initial: u64, maximum: Option<u64>) -> String {
    format!("{initial}, {}", maximum.map_or("None".into(), |maximum| maximum.to_string()))
}

pub(crate) fn memory_details(ty: &MemoryType) -> String {
    format!("shared={}, address_type=\"{}\"", python_bool(ty.shared), ty.index_type())
}

pub(crate) fn table_details(names: &Names, ty: &TableType) -> String {
    format!("type={}, address_type=\"{}\"", names.types.literal(Type::Ref(ty.element_type)), ty.index_type())
}

pub(crate) fn global_details(names: &Names, ty: GlobalType) -> String {
    format!("{}, {}", names.types.literal(ty.content_type), python_bool(ty.mutable))
}
