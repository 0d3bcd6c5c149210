//! Writes a program as one Python file: the kernel, the functions, their constants, and the start.

mod batches;
mod calls;
mod containers;
mod conventions;
mod dialect;
mod functions;
mod kernel;
mod lines;
mod names;
mod nops;
mod roots;
mod scalars;
mod unit;

use std::fmt::Write;

use ungoto_ir::{FuncId, Result};
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Pipeline};
use ungoto_python::{Expr, Needs, Operator, Precedence, string_literal};

use self::conventions::{Convention, Conventions};
use self::dialect::spell_constant;
use self::functions::FunctionWriter;
pub use self::kernel::kernel_fingerprint;
use self::kernel::{KERNEL, kernel_for};
use self::names::{function_name, slot_name, twin_name, value_name};
pub(crate) use self::unit::compiled_unit;
use crate::analysis::Reach;
use crate::graph::Graph;
use crate::ir::{Code, Modelverse, Module, Stage};
use crate::options::{Engine, Options};

/// An expression for the functions of `graph`, by name.
fn loaded_graph(graph: &Graph) -> Expr {
    let lines: String =
        graph.to_json().lines().map(|line| format!("\n            {}", string_literal(line))).collect();
    Expr::runtime("load_graph").call([Expr::name(lines + "\n        ")])
}

/// `name=value`, as an argument.
fn keyword(name: &str, value: Expr) -> Expr {
    value.surrounded(&format!("{name}="), "", Precedence::Conditional)
}

/// The `main` that runs the program, with these arguments for the kernel's `Program`.
fn start(settings: Vec<Expr>, options: &Options, needs: &mut Needs) -> String {
    needs.add("Program");
    needs.add("sys");
    let settings: String =
        settings.into_iter().map(|setting| format!("        {},\n", needs.note(setting))).collect();
    let arguments: String =
        options.arguments.iter().map(|argument| string_literal(argument) + ", ").collect();
    format!(
        "\n\ndef main(arguments):\n    return Program(\n{settings}    ).run([{arguments}*arguments])\n\n\n\
         if __name__ == \"__main__\":\n    sys.exit(main(sys.argv[1:]))\n"
    )
}

pub(crate) fn interpreted_program(graph: &Graph, options: &Options) -> String {
    let mut settings = vec![loaded_graph(graph), keyword("binds_functions", Expr::name("True"))];
    if options.trace {
        settings.push(keyword("trace", Expr::name("True")));
    }

    let mut needs = Needs::default();
    let start = start(settings, options, &mut needs);
    kernel_for(needs.iter()) + &start
}

pub(crate) fn compiled_program(module: Module, pipeline: &Pipeline, options: &Options) -> Result<String> {
    let reach = Reach::of(&module);
    let conventions = conventions::choose(&module, &reach);
    let Module { mut set, bodies } = module;

    // The functions that the kernel may call.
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
    let mut writer = FunctionWriter::new(&mut set, &conventions, pipeline);
    writer.is_baseline = options.engine == Engine::Baseline;
    for (body, function) in bodies.into_iter().zip((0..).map(FuncId::from_u32)) {
        if reach.functions.binary_search(&function).is_ok() {
            let cx = Context::new(&unlowered, function);
            let write = || writer.write(function, body, is_entry[function.index()]);
            pipeline.phase("write", &cx, write)?;
            if let Some(listing) = writer.listing.take() {
                pipeline.show(&cx, || Sight::Output(listing));
            }
        }
    }

    let FunctionWriter { mut code, literals, mut needs, .. } = writer;
    code.text += "\n\n";
    for index in literals {
        let node = Expr::runtime("literal").call([spell_constant(&set, &set.literals[index as usize])]);
        let _ = writeln!(code.text, "literal{index} = {}", needs.note(node));
    }
    for &index in &reach.values {
        let node = function_value(&set, &conventions, index);
        let _ = writeln!(code.text, "{} = {}", value_name(&set, index), needs.note(node));
    }

    let start = start(settings(&set, &conventions, &reach.values), options, &mut needs);
    // Code that is compiled at run time may use any part of the kernel.
    let mut out = if has_jit(&set) { kernel_for(KERNEL.names()) } else { kernel_for(needs.iter()) };
    lines::resolve(&set, &code, &mut out);
    Ok(out + &start)
}

fn has_jit(set: &Modelverse) -> bool {
    set.is_open && set.stage == Stage::Native
}

fn function_value(set: &Modelverse, conventions: &Conventions, index: usize) -> Expr {
    let declaration = &set.declarations[index];
    let mut args = vec![Expr::string(&declaration.name), Expr::integer(declaration.arity as i128)];
    match declaration.code {
        Code::Primitive(primitive) => {
            args.push(Expr::runtime("PRIMITIVES").index(Expr::string(primitive.name())));
            args.push(keyword("is_primitive", Expr::name("True")));
        }
        Code::Compiled(function) => {
            let name = Expr::name(function_name(set, function));
            match conventions[function] {
                Convention::Generator => args.push(name),
                Convention::Plain => args.extend([name.clone(), name]),
                _ => args.extend([Expr::name(twin_name(set, function)), name]),
            }
        }
    }
    Expr::runtime("Opaque").call(args)
}

/// What the kernel calls to run `function`.
fn entry(set: &Modelverse, conventions: &Conventions, function: FuncId) -> Expr {
    let name = Expr::name(function_name(set, function));
    match conventions[function] {
        Convention::Plain | Convention::Generator => name,
        _ => name.call([Expr::runtime("DEPTH_BUDGET")]).surrounded(
            "lambda task_root: ",
            "",
            Precedence::Conditional,
        ),
    }
}

/// The arguments of the kernel's `Program`.
fn settings(set: &Modelverse, conventions: &Conventions, values: &[usize]) -> Vec<Expr> {
    let values = Expr::tuple(values.iter().map(|&index| Expr::name(value_name(set, index))));
    let mut functions = Expr::runtime("by_name").call([values]);
    if let Some(graph) = &set.interpreted {
        functions = functions.binary(Operator::BitOr, loaded_graph(graph));
    }

    let mut settings = vec![functions, keyword("initializer", entry(set, conventions, set.initializer))];
    if let Some(main) = set.main {
        settings.push(keyword("main", entry(set, conventions, main)));
    }

    let slots = (0..set.globals.len() as u32).filter(|&global| set.globals[global as usize].is_slot);
    settings.push(keyword("slots", Expr::tuple(slots.map(|global| Expr::string(&slot_name(set, global))))));
    let namespace = Expr::name("globals").call([]);
    settings.push(keyword("namespace", namespace.clone()));

    if has_jit(set) {
        settings.push(keyword(
            "jit",
            Expr::runtime("Jit").call([Expr::string(&kernel_fingerprint()), namespace]),
        ));
    }
    if set.is_open {
        settings.push(keyword("binds_functions", Expr::name("True")));
    }
    if set.stage == Stage::Native {
        settings.push(keyword("roots_its_values", Expr::name("False")));
    }
    if set.is_traced {
        settings.push(keyword("trace", Expr::name("True")));
    }
    settings
}
