//! A whole function, within CPython's limits on nesting.

use ungoto_ir::{Function, InstructionSet, Listing, Position};
use ungoto_lower::{Nesting, Schedule, Slots, Structure, make_reducible};

use crate::control::Control;
use crate::dialect::lock;
use crate::stmt::{self, Printer, Stmt};
use crate::straight::{Straight, assignment};
use crate::{Dialect, Expr, Needs, label_loop};

/// CPython takes 100 levels of indentation and 20 nested blocks. Some releases take a little less.
const MAX_INDENTS: u32 = 90;
const MAX_BLOCKS: u32 = 17;

/// Limits on open arms and loops, tried in turn. Guards add a logarithm of the size to each open sequence,
/// so the last always fits.
const ATTEMPTS: [Nesting; 4] = [nesting(60, 14), nesting(24, 14), nesting(6, 6), nesting(0, 1)];

const fn nesting(max_arms: u32, max_loops: u32) -> Nesting {
    Nesting { max_arms, max_loops, lone_arms: true, cases: true, exits_in_loops: true }
}

/// What surrounds a function's body.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FunctionStyle {
    /// The level of indentation of the `def`: at most 4.
    pub indent: usize,
    /// Indents by one space instead of four, which makes large modules much smaller.
    pub compact: bool,
    /// Names for the function's own parameters, by which callers may pass them. None, or one for each.
    pub param_names: Vec<String>,
    /// Parameters to put after the function's own, as source text.
    pub extra_params: Vec<String>,
    /// Simple statements that come first, such as `global`.
    pub prologue: Vec<String>,
    /// What stands for `while True`, such as a `for` over an iterator that never ends.
    pub loop_head: Option<String>,
    /// Lines that come first in each loop.
    pub loop_prologue: Vec<String>,
    /// Rebuilds no loops and `if`s, but dispatches on a label.
    #[doc(hidden)]
    pub label_loop: bool,
    /// Also gives a [`Definition::listing`].
    #[doc(hidden)]
    pub is_listed: bool,
}

/// A function as Python.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// The `def`.
    pub text: String,
    /// The names of the runtime that its dialect has used. Those in a [`FunctionStyle`] are not among them.
    pub needs: Needs,
    /// Each position that its dialect [gave](Expr::at), with the offset in the text at which that code starts.
    pub positions: Vec<(usize, Position)>,
    /// If its style asks for it: the `def` without a margin, and which stretches of it stand for which values.
    #[doc(hidden)]
    pub listing: Option<Listing>,
}

/// The `def` of `func`, which is first made reducible. `name` must be an identifier.
pub fn write_function<S: InstructionSet, D: Dialect<S>>(
    set: &S,
    func: &mut Function<S>,
    dialect: &mut D,
    name: &str,
    style: &FunctionStyle,
) -> String {
    write_definition(set, func, dialect, name, style).text
}

/// The same as [`write_function`], with what the `def` needs of its runtime.
pub fn write_definition<S: InstructionSet, D: Dialect<S>>(
    set: &S,
    func: &mut Function<S>,
    dialect: &mut D,
    name: &str,
    style: &FunctionStyle,
) -> Definition {
    if !style.label_loop {
        make_reducible(set, func);
    }
    let schedule = Schedule::compute(set, func, dialect);
    let slots = Slots::compute(func, &schedule, |_| ());
    let mut straight =
        Straight { func, dialect, schedule, slots, is_listed: style.is_listed, needs: Default::default() };

    let mut body =
        if style.label_loop { label_loop::write(&mut straight) } else { structured(set, &mut straight) };
    body.pop_if(|last| *last == Stmt::Return);
    body.splice(..0, style.prologue.iter().map(Stmt::line));

    let mut params: Vec<Expr> =
        func.params(func.entry()).iter().filter_map(|&param| straight.variable(param)).collect();
    if !style.param_names.is_empty() {
        let names = style.param_names.iter().map(Expr::name);
        body.insert(0, assignment(params, names.clone()));
        params = names.collect();
    }
    params.extend(style.extra_params.iter().map(Expr::name));
    let head = Expr::name(name).call(params);

    let Listing { text, positions, .. } = print(&head, &body, style, style.indent);
    let listing = style.is_listed.then(|| {
        let mut listing = print(&head, &body, style, 0);
        // Its values tie it to the IR more exactly.
        listing.positions.clear();
        listing
    });
    let needs = std::mem::take(&mut *lock(&straight.needs));
    Definition { text, needs, positions, listing }
}

fn print(head: &Expr, body: &[Stmt], style: &FunctionStyle, indent: usize) -> Listing {
    let mut printer = Printer {
        out: Listing::new("Python"),
        // `while True` even with a leading test: CPython 3.11 warms up only on unconditional back edges.
        loop_head: style.loop_head.as_deref().unwrap_or("while True"),
        loop_prologue: &style.loop_prologue,
        unit: if style.compact { " " } else { "    " },
    };
    printer.code(indent, "def ", head, ":");
    printer.body(indent + 1, body);
    printer.out
}

fn structured<S: InstructionSet, D: Dialect<S>>(set: &S, straight: &mut Straight<'_, S, D>) -> Vec<Stmt> {
    let mut body = Vec::new();
    for nesting in ATTEMPTS {
        let mut structure = Structure::compute(straight.func, nesting);
        structure.share_handlers(set, straight.func, &straight.slots, |_| true);
        body = Control::write(straight, &structure);
        let depth = stmt::depth(&body);
        if depth.indents <= MAX_INDENTS && depth.blocks <= MAX_BLOCKS {
            break;
        }
    }
    body
}
