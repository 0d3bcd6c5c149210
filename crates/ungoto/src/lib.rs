//! An optimizing compiler for WebAssembly, Modelverse action code and .NET assemblies.
//!
//! What these pages show is the API. Whatever else can be reached serves ungoto's own crates, and may change.
//!
//! ```
//! use ungoto::{Level, Options, Target};
//!
//! let wat = r#"(module (func (export "answer") (result i32) (i32.const 42)))"#;
//! let python = ungoto::compile(wat.as_bytes(), &Options::new(Target::Python).level(Level::O2))?;
//! assert!(String::from_utf8(python).unwrap().contains("def instantiate("));
//! # Ok::<(), ungoto::Error>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod input;
#[cfg(feature = "cli")]
mod inspect;
#[doc(hidden)]
pub mod interpreter;
#[doc(hidden)]
pub mod on_demand;
mod options;
mod pass_lists;
mod workers;

pub use options::{Options, Target};
#[doc(hidden)]
pub use pass_lists::pass_lists;
pub use ungoto_cil::{PdbFile, StrongNameKey};
pub use ungoto_ir::{Error, ErrorKind, Location};
pub use ungoto_modelverse::{Engine as ActionEngine, Options as ActionOptions};
pub use ungoto_opt::Level;
pub use ungoto_wasm::SourceMap;

use std::sync::Arc;

use ungoto_component::Component;

use input::InputKind;
use ungoto_opt::Limit;

/// The IR, for a compiler with an instruction set of its own.
///
/// Implement [`InstructionSet`](ir::InstructionSet), make a [`Function`](ir::Function) with a
/// [`Builder`](ir::Builder), optimize it with [`opt`], and write it with [`python`] or [`lower`].
///
/// ```
/// use ungoto::ir::{self, Builder, Effects, Flow, FuncId, Function, Inst, InstructionSet, Types};
/// use ungoto::opt::{Context, Pipeline};
///
/// struct Sums;
///
/// impl InstructionSet for Sums {
///     type Op = char;
///     type Type = ();
///     type Constant = u64;
///
///     fn result_types(&self, _: char, _: &[()]) -> Result<Types<Self>, String> { Ok([()][..].into()) }
///     fn effects(&self, _: &Function<Self>, _: Inst) -> Effects { Effects::NONE }
///     fn constant_type(&self, _: &u64) {}
///     fn as_integer(&self, constant: &u64) -> Option<u64> { Some(*constant) }
///     fn selector(&self, index: u32) -> u64 { index.into() }
///     fn fold(&self, _: char, args: &[&u64]) -> Option<u64> { args[0].checked_add(*args[1]) }
/// }
///
/// let mut func = Function::new(&[], &[()]);
/// let mut builder = Builder::new(&Sums, &mut func);
/// let args = [builder.constant(40), builder.constant(2)];
/// let sum = builder.value('+', &args);
/// builder.end(Flow::Return([sum][..].into()));
/// builder.finish();
/// assert!(ir::verify(&Sums, &func).is_ok());
///
/// Pipeline::from_names(&["fold"])?.run(&mut func, &Context::new(&Sums, FuncId::from_u32(0)))?;
/// assert!(ir::print_function(&Sums, &func, "answer").contains("return 42"));
/// # Ok::<(), ungoto::Error>(())
/// ```
pub mod ir {
    pub use ungoto_ir::{
        Access, Arithmetic, Block, Branch, Builder, Case, Comparison, Definition, Edge, Effects, Flow,
        FuncId, Function, Heap, Inst, InstructionSet, Position, Region, RegionData, RegionKind, Results,
        Thrown, Types, Value, Values, Variable, Violation, interpret, print_function, verify,
    };

    /// Facts about a function or a module.
    ///
    /// [`Cfg`](analysis::Cfg), [`Dominators`](analysis::Dominators) and [`Loops`](analysis::Loops) are cached
    /// by the [`Function`]. The others are snapshots: compute them again after an edit.
    pub mod analysis {
        pub use ungoto_ir::analysis::{
            Alias, CallGraph, Cfg, Dominators, Liveness, Loops, MemorySsa, MemoryState, Range, Ranges, Span,
            Summary, UseCounts, User, Uses, ValueNumbering, alias, must_keep_order, must_precede,
        };
    }

    /// Changes to a function's graph.
    pub mod edit {
        pub use ungoto_ir::edit::{remove_params, replace_with_graph, split_block, split_edge};
    }

    /// The stored forms of a module: text (`.uir`) and binary (`.uirb`).
    ///
    /// [`Document::read`](stored::Document::read) needs no instruction set. Once you have made yours from
    /// the document's declarations, [`Document::build`](stored::Document::build) gives each function.
    pub mod stored {
        #[doc(hidden)]
        pub use ungoto_ir::stored::checksum;
        pub use ungoto_ir::stored::{
            Document, Draft, Names, Notation, Style, VERSION, function_name, parse_function_name,
            print_function_with, words, write_binary, write_text,
        };
    }
}

/// The passes, which work on any instruction set.
///
/// ```
/// use ungoto::{Level, opt};
///
/// let pipeline = opt::Pipeline::for_level(Level::O2).verify_each(true);
/// assert!(pipeline.names().all(|name| opt::passes().any(|pass| pass.0 == name)));
/// assert!(opt::Pipeline::from_names(&["no-such-pass"]).is_err());
/// ```
pub mod opt {
    pub use ungoto_opt::{
        Callees, Context, Levels, NamedPass, PassList, Pipeline, Site, optimize_module, passes,
    };
}

/// The way down from the IR, for a back end of your own.
///
/// Each step gives plain data, and knows no target's syntax:
///
/// 1. [`lower_switches`](lower::lower_switches) and [`make_reducible`](lower::make_reducible) change the
///    graph into one that the target can spell.
/// 2. [`Schedule`](lower::Schedule) orders each block's work for a stack, or for nested expressions.
/// 3. [`Slots`](lower::Slots) gives values their variables, and [`edge_copies`](lower::edge_copies) says what
///    a branch assigns.
/// 4. [`Structure`](lower::Structure) nests the blocks into loops and sequences.
///
/// Run your own work through [`Pipeline::step`](opt::Pipeline::step) and
/// [`Pipeline::phase`](opt::Pipeline::phase) to have it timed, verified and blamed as passes are.
/// The example `hop` has a whole back end, for JavaScript.
pub mod lower {
    pub use ungoto_lower::{
        Copies, Evaluation, Nesting, Operand, Operands, Part, Schedule, Sequence, Slot, Slots, Step,
        Structure, SwitchCosts, edge_copies, lower_switches, make_reducible,
    };
}

/// Structured Python from the IR. A [`Dialect`](python::Dialect) spells the operations, and
/// [`write_function`](python::write_function) does the rest.
///
/// ```
/// use ungoto::python::{Expr, Operator};
///
/// let sum = Expr::name("a").binary(Operator::Add, Expr::integer(1));
/// assert_eq!(sum.binary(Operator::Multiply, Expr::name("b")).text(), "(a + 1) * b");
/// ```
pub mod python {
    pub use ungoto_python::{
        Definition, Dialect, Evaluation, Expr, FunctionStyle, Needs, Operand, Operands, Operator, Precedence,
        Statements, decorated_name, write_definition, write_function,
    };
}

/// Lifts `input`, optimizes it, and writes it as the target of `options`.
///
/// The input's kind is told from its content. The output is the same for any number of jobs.
pub fn compile(input: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    with_pipeline(input, options, |kind, pipeline| kind.compile(input, options, pipeline))
}

/// One offline HTML page that shows what [`compile`] does to each function, or to the one of this name or index.
pub fn explain(input: &[u8], options: &Options, function: Option<&str>) -> Result<String, Error> {
    let recorder = Arc::new(ungoto_explain::Recorder::new(function));
    with_pipeline(input, options, |kind, pipeline| {
        if kind == InputKind::Component {
            return Err(Error::new(ErrorKind::Usage, "`explain` takes a core module, not a component")
                .with_help("give it the module that the component was made of"));
        }
        kind.compile(input, options, &pipeline.clone().watched(Some(recorder.clone())))?;
        let name = options.file_name.as_deref().and_then(std::path::Path::file_name);
        recorder.page(&name.map_or("<input>".into(), |name| name.to_string_lossy()))
    })
}

/// Compiles WebAssembly to Python, whatever the target of `options`. Gives the `.py`, and a `.pyi` for it.
pub fn compile_with_stubs(input: &[u8], options: &Options) -> Result<(String, String), Error> {
    with_pipeline(input, options, |kind, pipeline| {
        if !kind.is_wasm() {
            return Err(Error::new(ErrorKind::Usage, "only WebAssembly has type stubs"));
        }
        if kind == InputKind::Component {
            let component = Component::decode(input)?;
            let stubs = ungoto_wasm_python::component::stubs(&component)?;
            return Ok((input::component::to_python(&component, options, pipeline)?, stubs));
        }
        let mut module = input::wasm::read(input, kind == InputKind::WasmIr)?;
        let stubs = ungoto_wasm_python::stubs(&module, &input::wasm::python_options(options))?;
        Ok((input::wasm::to_python(&mut module, options, pipeline)?, stubs))
    })
}

/// Optimizes an assembly whose portable PDB is a file of its own. Gives the assembly, and the PDB that goes with it.
///
/// A `pdb` that is damaged, or of another build, gives a [warning](Options::on_warning) and no new one.
/// [`compile`] keeps only a PDB that is embedded.
pub fn compile_with_pdb(
    input: &[u8],
    pdb: PdbFile<'_>,
    options: &Options,
) -> Result<(Vec<u8>, Option<Vec<u8>>), Error> {
    with_pipeline(input, options, |kind, pipeline| {
        if !kind.is_cil() || options.target != Target::Assembly {
            return Err(Error::new(ErrorKind::Usage, "a PDB applies only when an assembly is written"));
        }
        kind.check_limits(options)?;
        input::assembly::compile(input, kind == InputKind::CilIr, Some(pdb), options, pipeline)
    })
}

/// Optimizes a WebAssembly module that has a source map, whatever the target of `options`. Gives both anew.
///
/// The output says that its map is at `url`.
pub fn compile_with_source_map(
    input: &[u8],
    map: &SourceMap,
    url: &str,
    options: &Options,
) -> Result<(Vec<u8>, SourceMap), Error> {
    let mut options = options.clone().target(Target::Wasm);
    options.wasm.source_map = Some(map.clone());
    options.wasm.source_map_url = Some(url.into());
    let output = to_wasm(input, &options)?;
    Ok((output.bytes, output.source_map.expect("a source map is carried through")))
}

fn to_wasm(input: &[u8], options: &Options) -> Result<ungoto_wasm::WasmOutput, Error> {
    with_pipeline(input, options, |kind, pipeline| {
        if options.wasm.source_map.is_some() && !input::wasm::is_binary(input) {
            return Err(Error::new(
                ErrorKind::Usage,
                "a source map applies only to WebAssembly in the binary format",
            ));
        }
        kind.check_limits(options)?;
        if kind == InputKind::Component {
            return input::component::to_wasm(&Component::decode(input)?, options, pipeline);
        }
        input::wasm::to_wasm(&input::wasm::read(input, kind == InputKind::WasmIr)?, options, pipeline)
    })
}

fn with_pipeline<T: Send>(
    input: &[u8],
    options: &Options,
    work: impl FnOnce(InputKind, &opt::Pipeline) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let limit = options.limit.as_ref().map(|(steps, _)| Arc::new(Limit::new(*steps)));
    let pipeline = options.pipeline()?.limited(limit.clone());
    let output = with_input(input, options, |kind| {
        kind.check_passes(&pipeline)?;
        work(kind, &pipeline)
    });
    if let Some((limit, (_, report))) = limit.zip(options.limit.as_ref())
        && output.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Internal)
    {
        report(&limit.outcome());
    }
    let output = output?;
    if let Some(report) = &options.on_timings {
        report(&pipeline.timings());
    }
    Ok(output)
}

/// Decodes, lifts and verifies `input`. Of `options`, only the file name and the jobs count.
pub fn check(input: &[u8], options: &Options) -> Result<(), Error> {
    with_input(input, options, |kind| kind.check(input, options))
}

fn with_input<T: Send>(
    input: &[u8],
    options: &Options,
    work: impl FnOnce(InputKind) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    on_workers(options, || work(InputKind::detect(input, options.file_name.as_deref())?))
}

/// Runs `work` on the threads that `options` asks for, and names the input file in its error.
fn on_workers<T: Send>(
    options: &Options,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    workers::run(options.threads(), work).map_err(|error| match &options.file_name {
        Some(file) => error.in_file(file),
        None => error,
    })
}

/// The manual's example is compiled as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/command.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/own-language.md")]
struct OwnLanguage;
