//! A program in the IR, and the way from its graph to Python.

use ungoto_ir::{Error, ErrorKind, FuncId, Result};
use ungoto_opt::{Context, Level, Pipeline};

use crate::graph::Graph;
use crate::ir::{Code, Constant, Function, Modelverse, Op, Stage, instructions, used_values};
use crate::{lift, passes, to_python};

/// What runs a program's functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Code that is compiled at the pipeline's level.
    #[default]
    Compiled,
    /// Code that is compiled as the Modelverse's own JIT does, to measure against.
    Baseline,
    /// The kernel's interpreter of the instruction graph.
    Graph,
}

/// How to compile, besides the passes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What runs the functions.
    pub engine: Engine,
    /// Whether the program reports each statement on standard error.
    pub trace: bool,
    /// What the program takes to be on its command line, ahead of what is: `--stats`, for one.
    #[doc(hidden)]
    pub arguments: Vec<String>,
}

/// A self-contained Python program that does what `graph` does.
pub fn compile(graph: &Graph, pipeline: &Pipeline, options: &Options) -> Result<String> {
    if options.engine == Engine::Graph {
        return Ok(to_python::interpreted_program(graph, options));
    }
    let mut module = Module::lift(graph, pipeline, options)?;
    module.optimize(pipeline, options)?;
    module.into_python(pipeline, options)
}

/// Python for one function of a running program, from the graph that its kernel wrote.
///
/// A graph that is best left to the interpreter is [unsupported](ErrorKind::Unsupported).
pub fn compile_function(graph: &Graph, pipeline: &Pipeline, is_traced: bool) -> Result<String> {
    let mut unit = lift::lift_unit(graph, is_traced)?;
    passes::optimize(&mut unit.module, pipeline, Engine::Compiled)?;
    to_python::compiled_unit(graph, unit, pipeline)
}

/// The functions of a program.
#[derive(Clone)]
pub struct Module {
    pub(crate) set: Modelverse,
    pub(crate) bodies: Vec<Function>,
}

/// What a program can reach.
pub(crate) struct Reach {
    /// In increasing order.
    pub functions: Vec<FuncId>,
    /// The declarations that exist as values, in increasing order.
    pub values: Vec<usize>,
}

impl Module {
    /// Lifts `graph` as far as `pipeline` will need: at `-O0`, locals stay cells and primitives stay calls.
    pub fn lift(graph: &Graph, pipeline: &Pipeline, options: &Options) -> Result<Self> {
        let is_literal = pipeline.level() == Level::O0 && options.engine != Engine::Baseline
            || pipeline.module_step("expand", || ())?.is_none();
        lift::lift(graph, if is_literal { Stage::Literal } else { Stage::Expanded }, options.trace)
    }

    /// Runs the generic passes of `pipeline` and, unless those were chosen by name, the Modelverse's own.
    pub fn optimize(&mut self, pipeline: &Pipeline, options: &Options) -> Result<()> {
        if options.engine == Engine::Graph {
            return Err(Error::new(ErrorKind::Usage, "the graph interpreter runs source, and has no IR"));
        }
        if options.trace && !self.set.is_traced {
            let error = Error::new(ErrorKind::Usage, "this IR was written without tracing");
            return Err(error.with_help("give `--trace` when compiling the source"));
        }
        passes::optimize(self, pipeline, options.engine)
    }

    /// A self-contained Python program.
    pub fn into_python(self, pipeline: &Pipeline, options: &Options) -> Result<String> {
        to_python::compiled_program(self, pipeline, options)
    }

    /// Checks every function's invariants.
    pub fn verify(&self) -> Result<()> {
        self.inspect("lift", &Pipeline::for_level(Level::O0).verify_each(true))
    }

    /// Lets `pipeline` see what the step `after` has made of each function.
    pub(crate) fn inspect(&self, after: &'static str, pipeline: &Pipeline) -> Result<()> {
        self.bodies.iter().zip(0..).try_for_each(|(body, index)| {
            pipeline.inspect(Some(after), body, &Context::new(&self.set, FuncId::from_u32(index)))
        })
    }

    pub(crate) fn reach(&self) -> Reach {
        let set = &self.set;
        let mut is_reached = vec![false; self.bodies.len()];
        let mut is_value = vec![false; set.declarations.len()];
        let mut functions: Vec<FuncId> = set.main.into_iter().chain([set.initializer]).collect();
        let mut values: Vec<usize> = (0..is_value.len()).filter(|_| set.is_open).collect();
        loop {
            for index in values.drain(..) {
                is_value[index] = true;
                if let Code::Compiled(function) = set.declarations[index].code {
                    functions.push(function);
                }
            }
            let Some(function) = functions.pop() else { break };
            if !std::mem::replace(&mut is_reached[function.index()], true) {
                let body = &self.bodies[function.index()];
                functions.extend(callees(body));
                values.extend(used_values(body).into_iter().filter_map(|value| match body.constant(value) {
                    Some(&Constant::Function(index)) => Some(index as usize),
                    _ => None,
                }));
            }
        }
        let chosen = |flags: Vec<bool>| (0..flags.len()).filter(move |&index| flags[index]);
        let functions = chosen(is_reached).map(|index| FuncId::from_u32(index as u32)).collect();
        Reach { functions, values: chosen(is_value).collect() }
    }
}

/// The target of each direct call in `body`.
pub(crate) fn callees(body: &Function) -> impl Iterator<Item = FuncId> {
    instructions(body)
        .into_iter()
        .filter_map(|inst| if let Op::Call(callee) = body.op(inst) { Some(callee) } else { None })
}
