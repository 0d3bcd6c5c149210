//! The Python back end: one module, with the parts of the runtime that it uses.

mod anchors;
mod conventions;
mod demangle;
mod duration;
mod emscripten;
mod forms;
mod idioms;
mod link;
mod low;
mod names;
mod on_demand;
mod runtime;
mod segments;
mod select;
mod spell;
mod stack_pointer;
mod stubs;
mod tallies;
mod types;
mod wasi;

use std::collections::BTreeSet;

use conventions::Conventions;
use duration::Durations;
use link::Link;
use low::Low;
use names::Names;
pub use on_demand::OnDemand;
use runtime::{PUBLIC_NAMES, RUNTIME};
use spell::Speller;
use ungoto_ir::{Flow, Result};
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Level, Pipeline};
use ungoto_python::{FunctionStyle, identifiers, write_function};

use crate::optimize::Optimizer;
use crate::{Module, Progress, work};

/// From this many bytes of code, byte-compiling all of it would be felt at each start.
const LAZY_FROM: usize = 24 << 10;

/// How to write Python.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PythonOptions {
    /// Indents large modules as widely as small ones. Functions always carry their names.
    pub keep_names: bool,
    /// Whether each function is byte-compiled at its first call. By default, those of large modules are.
    pub lazy: Option<bool>,
    /// Counts fuel, which also makes timeouts possible.
    pub fuel: bool,
    /// Adds a generator for each function that may run for long, so that calls can pause and await.
    pub resumable: bool,
}

/// Compiles one function at a time.
struct Compiler<'a> {
    module: &'a Module,
    names: Names,
    conventions: Conventions,
    optimizer: Optimizer<'a>,
    /// What runs on Python's own operations.
    cleanup: Pipeline,
    /// What removes the sums that anchors made needless.
    sweep: Pipeline,
    is_tuned: bool,
    style: FunctionStyle,
    options: PythonOptions,
    durations: Durations,
}

impl<'a> Compiler<'a> {
    fn new(
        module: &'a Module,
        pipeline: &'a Pipeline,
        options: &PythonOptions,
        is_lazy: bool,
    ) -> Result<Self> {
        let is_tuned = pipeline.level() != Level::O0;
        let mut style = FunctionStyle::default();
        (style.indent, style.compact) = (usize::from(!is_lazy), is_lazy && !options.keep_names);
        let cleanup = pipeline.with_passes(if is_tuned { &["dce", "cse", "licm"] } else { &[] })?;
        let mut conventions = None;
        if is_tuned {
            conventions = pipeline.module_step("conventions", || Conventions::choose(module))?;
        }
        Ok(Compiler {
            module,
            names: Names::new(&module.set),
            conventions: conventions.unwrap_or_else(Conventions::unsigned),
            sweep: pipeline.with_passes(&["dce"])?,
            optimizer: Optimizer::new(module, pipeline, false),
            cleanup,
            is_tuned,
            style,
            options: options.clone(),
            durations: if options.fuel || options.resumable {
                Durations::new(module)
            } else {
                Durations::default()
            },
        })
    }

    fn function(&self, function: u32) -> Result<String> {
        let (set, pipeline) = (&self.module.set, &self.cleanup);
        let cx = set.context(function);
        pipeline.show(&cx, || Sight::Input(self.module.listing(function)));
        let mut body = self.optimizer.optimized(function)?;
        if self.is_tuned {
            pipeline.step("anchors", &mut body, &cx, |body| anchors::run(set, body))?;
            self.sweep.run(&mut body, &cx)?;
        }
        let is_tuned = self.is_tuned && pipeline.admits("select", &cx);
        let mut selected =
            pipeline.phase("select", &cx, || select::select(self, function, &body, is_tuned))?;
        drop(body);
        pipeline.show(&cx, || Sight::Origins(selected.origins()));
        let mut cx = Context::new(&Low, cx.id);
        cx.name = set.name_of(function);
        pipeline.inspect(Some("select"), &selected.func, &cx)?;
        pipeline.run(&mut selected.func, &cx)?;
        let source =
            pipeline.phase("write", &cx, || Ok(self.write(function, &mut selected, self.style.clone())))?;
        if pipeline.is_watched(&cx) {
            pipeline.inspect(Some("write"), &selected.func, &cx)?;
            let mut style = self.style.clone();
            style.marks_values = true;
            let marked = self.write(function, &mut selected, style);
            pipeline.show(&cx, || Sight::Output(ungoto_python::listing(&source, &marked)));
        }
        Ok(source)
    }

    fn write(&self, function: u32, selected: &mut select::Selected, mut style: FunctionStyle) -> String {
        let select::Selected { func, selector_bounds, .. } = selected;
        let globals = Vec::from_iter(spell::assigned_globals(&self.names, func));
        style.prologue.extend((!globals.is_empty()).then(|| format!("global {}", globals.join(", "))));
        let is_charged = self.options.fuel && self.durations.pays_on_entry(function);
        style.prologue.extend(is_charged.then(|| "next(TICKS)".into()));
        let mut speller = Speller { names: &self.names, selector_bounds, is_resumable: false };
        let name = self.names.function(function);

        let mut plain = style.clone();
        plain.loop_head = self.options.fuel.then(|| "for t in TICKS".into());
        let has_tail_call =
            func.cfg().blocks().iter().any(|&block| matches!(func.flow(block), Flow::TailCall(_)));
        plain.extra_params.extend(has_tail_call.then(|| "tail=None".into()));
        let mut source = write_function(&Low, func, &mut speller, name, &plain);
        if self.options.resumable && self.durations.may_pause(function) {
            // It must be a generator even if optimization has left nothing that pauses.
            style.prologue.push("False and (yield)".into());
            style.loop_head = Some("for t in PAUSES".into());
            style.loop_prologue.push("if t: yield".into());
            speller.is_resumable = true;
            let twin = format!("r{name}");
            source += &write_function(&Low, func, &mut speller, &twin, &style);
            source += &format!("{}{name}.resumable = {twin}\n", "    ".repeat(style.indent));
        }
        source
    }
}

impl Module {
    /// The source of a Python module that needs only the standard library.
    pub fn to_python(
        &self,
        pipeline: &Pipeline,
        options: &PythonOptions,
        progress: Progress<'_>,
    ) -> Result<String> {
        let is_large = self.sources.iter().map(|source| source.range.len()).sum::<usize>() >= LAZY_FROM;
        let is_lazy = options.lazy.unwrap_or(is_large);
        let compiler = Compiler::new(self, pipeline, options, is_lazy)?;
        let compile = |function| {
            let source = compiler.function(function)?;
            let used: BTreeSet<String> = identifiers(&source)
                .filter(|name| is_provided(name))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(String::from)
                .collect();
            Ok((source, used))
        };
        let (sources, used): (Vec<String>, Vec<_>) =
            work::for_each_function(self, self.defined_functions().collect(), progress, compile)?
                .into_iter()
                .unzip();
        self.assemble_python(&compiler, sources, &used.into_iter().flatten().collect(), is_lazy)
    }

    fn assemble_python(
        &self,
        compiler: &Compiler<'_>,
        sources: Vec<String>,
        used: &BTreeSet<String>,
        is_lazy: bool,
    ) -> Result<String> {
        let Compiler { names, options, .. } = compiler;
        let mut imports = Link::new(self, names);
        imports.imports();
        let mut link = Link::new(self, names);
        let quote = if is_lazy { "\"" } else { "" };
        let listed = self.defined_functions().map(|function| {
            format!("({quote}{}{quote}, {})", names.function(function), self.set.functions[function as usize])
        });
        let listed = link::list(listed);
        link.lines.push(if is_lazy {
            format!("_define_lazily(linker, {listed}, _SOURCES.__getitem__)")
        } else {
            format!("linker.define({listed})")
        });
        link.lines.extend(options.fuel.then(|| "_install_meter(linker)".into()));
        link.lines.extend(options.resumable.then(|| "_install_tasks(linker)".into()));
        link.definitions()?;
        for (cells, maker) in
            [(&["AS_F32"][..], "_rounding_cell"), (&["AS_F64", "AS_U64", "AS_S64"], "_punning_cells")]
        {
            if used.contains(cells[0]) {
                link.lines.push(format!("{} = {maker}()", cells.join(", ")));
                link.globals.extend(cells.iter().map(|&cell| cell.to_owned()));
            }
        }
        if !is_lazy {
            link.lines.push(format!("linker.provide_all({})", self.set.imported.functions));
            link.globals.extend(self.defined_functions().map(|function| names.function(function).to_owned()));
        }
        link.facts()?;
        link.start();

        let is_command = wasi::entry_point(&self.set, "_start").is_some();
        let lines = imports.lines.iter().chain(&link.lines);
        let roots = lines.flat_map(|line| identifiers(line)).chain(used.iter().map(String::as_str));
        let runtime = RUNTIME.bundle(roots.chain(PUBLIC_NAMES).chain(is_command.then_some("_main")));
        let mut out = format!(
            "\"\"\"A WebAssembly module, compiled by ungoto {}. Call `instantiate`.\"\"\"\n\n{runtime}\n\n",
            env!("CARGO_PKG_VERSION")
        );
        out.reserve(
            sources
                .iter()
                .map(|source| source.len() + 16)
                .chain(link.lines.iter().map(|line| line.len() + 8))
                .sum(),
        );
        if is_lazy {
            out.push_str("_SOURCES = (\n");
            sources.iter().for_each(|source| out.extend(["r'''", source, "''',\n"]));
            out.push_str(")\n\n\n");
        }
        imports.write("_import", &[], &mut out);
        out.push_str("\n\n");
        link.write("_link", if is_lazy { &[] } else { &sources }, &mut out);
        out.push_str(if is_command { "\n\nif __name__ == \"__main__\":\n    _main()\n" } else { "" });
        Ok(out)
    }
}

/// Whether a name in generated code is one that the module has to define around its functions.
fn is_provided(name: &str) -> bool {
    !name.starts_with(['v', 'U', 'S']) && (name.starts_with("AS_") || RUNTIME.defines(name))
}
