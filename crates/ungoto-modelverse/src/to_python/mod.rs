//! Writes a program as one Python file: the kernel, the functions, their constants, and the start.

mod batches;
mod calls;
mod containers;
mod conventions;
mod dialect;
mod functions;
mod lines;
mod nops;
mod roots;
mod scalars;
mod unit;

use std::fmt::Write;
use std::sync::LazyLock;

use ungoto_ir::stored::checksum;
use ungoto_ir::{FuncId, Result};
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Pipeline};
use ungoto_python::{Expr, Runtime, decorated_name, identifiers, string_literal};

use self::conventions::{Convention, Conventions};
use self::dialect::spell_constant;
use self::functions::FunctionWriter;
pub(crate) use self::unit::compiled_unit;
use crate::graph::Graph;
use crate::ir::{Code, Modelverse, Stage};
use crate::{Engine, Module, Options};

macro_rules! kernel_files {
    ($($name:literal)*) => { &[$(include_str!(concat!("../kernel/", $name, ".py"))),*] };
}

const KERNEL_FILES: &[&str] = kernel_files!(
    "stats" "elements" "heap" "store" "errors" "scalars" "signals" "console" "handler" "requested" "direct"
    "tasks" "calls" "state" "state_file" "primitives" "graph" "snapshot" "jit" "program"
);

static KERNEL: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(KERNEL_FILES));

/// Tells one kernel from another. [`compile_function`](crate::compile_function) writes code only for its own.
pub fn kernel_fingerprint() -> String {
    format!("{:08x}", u32::from_le_bytes(checksum(KERNEL_FILES.concat().as_bytes())))
}

const HEADER: &str = "\"\"\"A Modelverse program, compiled by ungoto. `--help` lists its options.\"\"\"\n\n";

/// The kernel tells compiled code from its own by this name, and by that of a twin.
fn function_name(set: &Modelverse, function: FuncId) -> String {
    decorated_name(&format!("f{}", function.index()), &set.signatures[function.index()].name)
}

/// The generator that does what a function does, at any depth.
fn twin_name(set: &Modelverse, function: FuncId) -> String {
    format!("deep_{}", function_name(set, function))
}

/// The node of a declaration.
fn value_name(set: &Modelverse, declaration: usize) -> String {
    decorated_name(&format!("function{declaration}"), &set.declarations[declaration].name)
}

/// The kernel reads the source's name back from this one.
fn slot_name(set: &Modelverse, global: u32) -> String {
    format!("g{global}_{}", set.globals[global as usize].name)
}

/// An expression for the functions of `graph`, by name.
fn loaded_graph(graph: &Graph) -> String {
    let lines: String =
        graph.to_json().lines().map(|line| format!("\n            {}", string_literal(line))).collect();
    format!("load_graph({lines}\n        )")
}

/// The `main` that runs the program, with these arguments for the kernel's `Program`.
fn start(settings: &[String], options: &Options) -> String {
    let settings: String = settings.iter().map(|setting| format!("        {setting},\n")).collect();
    let arguments: String =
        options.arguments.iter().map(|argument| string_literal(argument) + ", ").collect();
    format!(
        "\n\ndef main(arguments):\n    return Program(\n{settings}    ).run([{arguments}*arguments])\n\n\n\
         if __name__ == \"__main__\":\n    sys.exit(main(sys.argv[1:]))\n"
    )
}

/// The start of the file, for code that uses the names in `parts`.
fn kernel_for(parts: &[&str]) -> String {
    let preparation = "\n\nallow_long_integers()\n";
    let names = parts.iter().chain([&preparation]).flat_map(|part| identifiers(part));
    [HEADER, &KERNEL.bundle(names), preparation].concat()
}

pub(crate) fn interpreted_program(graph: &Graph, options: &Options) -> String {
    let mut settings = vec![loaded_graph(graph), "binds_functions=True".into()];
    settings.extend(options.trace.then(|| "trace=True".into()));
    let start = start(&settings, options);
    kernel_for(&[&start]) + &start
}

pub(crate) fn compiled_program(module: Module, pipeline: &Pipeline, options: &Options) -> Result<String> {
    let reach = module.reach();
    let conventions = conventions::choose(&module, &reach);
    let Module { mut set, bodies } = module;
    let mut is_entry = vec![false; bodies.len()];
    for function in set.main.into_iter().chain([set.initializer]) {
        is_entry[function.index()] = true;
    }
    for &index in &reach.values {
        if let Code::Compiled(function) = set.declarations[index].code {
            is_entry[function.index()] = true;
        }
    }

    let unlowered = set.clone();
    let mut writer = FunctionWriter {
        set: &mut set,
        conventions: &conventions,
        is_baseline: options.engine == Engine::Baseline,
        pipeline,
        literals: Default::default(),
        code: String::new(),
        marked: String::new(),
    };
    for (body, function) in bodies.into_iter().zip((0..).map(FuncId::from_u32)) {
        if reach.functions.binary_search(&function).is_ok() {
            let (cx, start) = (Context::new(&unlowered, function), writer.code.len());
            let write = || writer.write(function, body, is_entry[function.index()]);
            pipeline.phase("write", &cx, write)?;
            let marked = std::mem::take(&mut writer.marked);
            pipeline.show(&cx, || {
                let plain = lines::without_marks(writer.code[start..].trim_start());
                Sight::Output(ungoto_python::listing(&plain, &lines::without_marks(&marked)))
            });
        }
    }
    let FunctionWriter { mut code, literals, .. } = writer;
    code += "\n\n";
    for index in literals {
        let _ = writeln!(
            code,
            "literal{index} = literal({})",
            spell_constant(&set, &set.literals[index as usize])
        );
    }
    for &index in &reach.values {
        let _ = writeln!(code, "{} = {}", value_name(&set, index), function_value(&set, &conventions, index));
    }

    let start = start(&settings(&set, &conventions, &reach.values), options);
    // Code that is compiled at run time may use any part of the kernel.
    let rest = KERNEL.names().filter(|_| has_jit(&set)).collect::<Vec<_>>().join(" ");
    let mut out = kernel_for(&[&code, &start, &rest]);
    lines::resolve(&set, &code, &mut out);
    Ok(out + &start)
}

fn has_jit(set: &Modelverse) -> bool {
    set.is_open && set.stage == Stage::Native
}

fn function_value(set: &Modelverse, conventions: &Conventions, index: usize) -> String {
    let declaration = &set.declarations[index];
    let code = match declaration.code {
        Code::Primitive(primitive) => {
            format!("PRIMITIVES[{}], is_primitive=True", string_literal(primitive.name()))
        }
        Code::Compiled(function) => match conventions[function] {
            Convention::Generator => function_name(set, function),
            Convention::Plain => format!("{0}, {0}", function_name(set, function)),
            _ => format!("{}, {}", twin_name(set, function), function_name(set, function)),
        },
    };
    format!("Opaque({}, {}, {code})", string_literal(&declaration.name), declaration.arity)
}

fn settings(set: &Modelverse, conventions: &Conventions, values: &[usize]) -> Vec<String> {
    let entry = |function| match conventions[function] {
        Convention::Plain | Convention::Generator => function_name(set, function),
        _ => format!("lambda task_root: {}(DEPTH_BUDGET)", function_name(set, function)),
    };
    let values = Expr::tuple(values.iter().map(|&index| Expr::name(value_name(set, index))));
    let interpreted = set.interpreted.as_ref().map(|graph| format!(" | {}", loaded_graph(graph)));
    let mut settings = vec![format!("by_name({values}){}", interpreted.unwrap_or_default())];
    settings.push(format!("initializer={}", entry(set.initializer)));
    settings.extend(set.main.map(|main| format!("main={}", entry(main))));
    let slots = (0..set.globals.len() as u32).filter(|&global| set.globals[global as usize].is_slot);
    let slots = Expr::tuple(slots.map(|global| Expr::string(&slot_name(set, global))));
    settings.extend([format!("slots={slots}"), "namespace=globals()".into()]);
    settings.extend(has_jit(set).then(|| format!("jit=Jit(\"{}\", globals())", kernel_fingerprint())));
    let flags = [
        (set.is_open, "binds_functions=True"),
        (set.stage == Stage::Native, "roots_its_values=False"),
        (set.is_traced, "trace=True"),
    ];
    settings.extend(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()));
    settings
}
