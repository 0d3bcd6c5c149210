//! Lets a module unwind its stack into memory at a call, and rewind it later, by the protocol of Binaryen's Asyncify.
//!
//! `reach.rs` finds the functions that can be on the stack then, `runtime.rs` adds the state and the exports, and
//! `to_wasm/function/resumable/` rewrites each function.

mod asserts;
mod reach;
mod runtime;

use reach::Reach;
pub(crate) use runtime::Runtime;
use rustc_hash::FxHashSet;
use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_opt::{Level, parallel_map};
use wasmparser::{ExternalKind, Operator};

use crate::WasmOutput;
use crate::encoded::code::{self, Encoded};
use crate::encoded::{Fence, Program};
use crate::ir::{Op, Wasm};
use crate::passes::prune;
use crate::patterns::Patterns;
use crate::to_wasm::function::{self, Encoding, Settings};

/// The settings of `--asyncify`. In each list, `*` stands for any text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asyncify {
    /// The imports that may unwind, as `module.name`. `None` is all of them.
    pub imports: Option<Vec<String>>,
    /// Promises that nothing unwinds through an indirect call, except in the added functions.
    pub ignores_indirect: bool,
    /// Functions that are promised never to unwind.
    pub removed: Vec<String>,
    /// Functions that are instrumented whatever they call.
    pub added: Vec<String>,
    /// Whether the callers of those are instrumented too.
    pub propagates_added: bool,
    /// If there are any, the only functions that are instrumented.
    pub only: Vec<String>,
    /// Traps where a function that is not instrumented is unwound or rewound.
    pub asserts: bool,
    /// Goes on, rather than trap, if a call in a legacy `catch` unwinds.
    pub ignores_unwind_from_catch: bool,
    /// Reports why each function is instrumented.
    pub is_verbose: bool,
    pub imports_globals: bool,
    pub exports_globals: bool,
    /// The export that is the memory for stacks, if there are several.
    pub memory: Option<String>,
    /// Keeps stacks in a new memory, of so many pages or of one.
    pub uses_secondary_memory: bool,
    pub secondary_pages: Option<u32>,
}

/// The part that a function has in the module's own switching of stacks, through imports from `asyncify`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    #[default]
    Plain,
    /// It starts to unwind and stops rewinding: it is called again, and is not instrumented.
    Innermost,
    /// It stops unwinding and starts to rewind: its callers never notice.
    Outermost,
}

/// What the user's lists say of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Listed {
    #[default]
    No,
    Removed,
    /// Or in the list of the only ones.
    Added,
}

/// What has to be known of the functions before optimizing takes their names and calls away.
pub(crate) struct Plan<'a> {
    options: &'a Asyncify,
    roles: Vec<Role>,
    listed: Vec<Listed>,
}

/// What rewriting one function needs to know.
pub(crate) struct Instrumentation<'a> {
    pub runtime: &'a Runtime,
    /// For a call that may unwind, how many of its last operands must be the same when it is made again.
    pub repeated_operands: &'a dyn Fn(Op) -> Option<usize>,
    pub ignores_unwind_from_catch: bool,
}

/// The imports from `asyncify`: each one's function, and its name.
fn control_imports(set: &Wasm) -> impl Iterator<Item = (u32, &str)> {
    let imports =
        set.imports.iter().filter(|import| import.kind == ExternalKind::Func && import.module == "asyncify");
    imports.map(|import| (import.index, import.name.as_str()))
}

impl<'a> Plan<'a> {
    /// Also keeps the optimizer from moving code into or out of the functions that are special.
    pub fn new(program: &mut Program, options: &'a Asyncify, notes: &mut WasmOutput) -> Result<Self> {
        let plan =
            Plan { options, roles: roles(program), listed: listed(program, options, &mut notes.warnings)? };
        for (function, (&role, &listed)) in (0..).zip(plan.roles.iter().zip(&plan.listed)) {
            if role != Role::Plain {
                program.raise_fence(function, Fence::Frozen);
            } else if listed != Listed::No {
                program.raise_fence(function, Fence::Distinct);
            }
        }
        Ok(plan)
    }

    pub fn run(&self, program: &mut Program, level: Level, report: &mut String) -> Result<()> {
        let reach = Reach::compute(program, self);
        if self.options.is_verbose {
            reach.explain(program, report);
        }
        let own: Vec<u32> = program.functions().map(|(function, _)| function).collect();
        let runtime = Runtime::add(program, self.options)?;

        let rewritten =
            parallel_map(&own, |&function| self.rewrite(program, function, &reach, &runtime, level));
        for (function, code) in own.into_iter().zip(rewritten) {
            if let Some(code) = code? {
                program.code[function as usize] = Some(code);
            }
        }

        if control_imports(&program.set).next().is_some() {
            runtime::provide_imports(program)?;
            prune::run(program);
        }
        Ok(())
    }

    /// `None` if the function stays as it is.
    fn rewrite(
        &self,
        program: &Program,
        function: u32,
        reach: &Reach,
        runtime: &Runtime,
        level: Level,
    ) -> Result<Option<Encoded>> {
        let set = &program.set;
        let code = program.code_of(function);
        if !reach.is_instrumented(function) {
            let is_checked = self.options.asserts && self.roles[function as usize] == Role::Plain;
            return Ok(is_checked.then(|| asserts::check_calls(set, function, code, runtime.state)));
        }

        let instrumentation = Instrumentation {
            runtime,
            repeated_operands: &|op| reach.repeated_operands(set, function, op),
            ignores_unwind_from_catch: self.options.ignores_unwind_from_catch,
        };
        let settings = Settings { level, encoding: Encoding::of(code), frame: None };
        function::write_resumable(set, function, program.lifted(function)?, settings, &instrumentation)
            .map(Some)
    }
}

fn roles(program: &Program) -> Vec<Role> {
    let mut of_callers = vec![Role::Plain; program.code.len()];
    for (import, name) in control_imports(&program.set) {
        of_callers[import as usize] = match name {
            "start_unwind" | "stop_rewind" => Role::Innermost,
            "stop_unwind" | "start_rewind" => Role::Outermost,
            _ => Role::Plain,
        };
    }

    let role = |code: &Option<Encoded>| {
        let callees = code::operators(&code.as_ref()?.bytes).filter_map(|operator| match operator {
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                Some(function_index)
            }
            _ => None,
        });
        callees.map(|callee| of_callers[callee as usize]).max()
    };
    parallel_map(&program.code, |code| role(code).unwrap_or_default())
}

fn listed(program: &Program, options: &Asyncify, warnings: &mut Vec<String>) -> Result<Vec<Listed>> {
    let usage = |message: String| Error::new(ErrorKind::Usage, message);
    let has_other_list = !options.added.is_empty() || !options.removed.is_empty();
    if has_other_list && !options.only.is_empty() {
        return Err(usage(
            "`asyncify-onlylist` can't go with `asyncify-addlist` or `asyncify-removelist`".into(),
        ));
    }

    let named =
        || program.functions().filter_map(|(function, _)| Some((function, program.set.name_of(function)?)));
    let names: FxHashSet<&str> = named().map(|(_, name)| name).collect();
    let mut listed = vec![Listed::No; program.code.len()];
    let lists = [
        ("remove", &options.removed, Listed::Removed),
        ("add", &options.added, Listed::Added),
        ("only", &options.only, Listed::Added),
    ];
    for (kind, list, verdict) in lists {
        let patterns = Patterns::new(list);
        for entry in patterns.unmatched(&names) {
            warnings.push(format!(
                "`asyncify-{kind}list` has {entry:?}, which matches no function that the module defines"
            ));
        }
        for (function, name) in named().filter(|(_, name)| patterns.matches(name)) {
            if std::mem::replace(&mut listed[function as usize], verdict) != Listed::No {
                return Err(usage(format!(
                    "function {name:?} is in both `asyncify-addlist` and `asyncify-removelist`"
                )));
            }
        }
    }
    Ok(listed)
}
