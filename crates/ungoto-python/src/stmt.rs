//! Python statements: the tree, its simplification as it is built, and its printer.
//!
//! Trees are built from a structure of bounded depth, so recursing on them is safe.

use ungoto_ir::Listing;
use ungoto_lower::Slot;

use crate::{Expr, Operator};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stmt {
    /// A simple statement. It is no expression, but is built and keeps its positions as one.
    Line(Expr),
    /// Assigns the integer 0 to the variable of this slot, which has this name.
    Zero(Slot, Expr),
    /// A line after which the next one doesn't run: `return` or `raise`.
    Exit(Expr),
    /// A `return` of nothing, which the end of a function does without.
    Return,
    Break,
    Continue,
    /// Notes where control is headed, for the guards that follow.
    Flag(u32),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop(Vec<Stmt>),
    /// Clauses such as `try`, `except E as e` and `else`, each with its body.
    Clauses(Vec<(String, Vec<Stmt>)>),
}

impl Stmt {
    pub(crate) fn line(text: impl Into<String>) -> Self {
        Stmt::Line(Expr::name(text))
    }
}

/// The variable that [`Stmt::Flag`] sets.
pub(crate) const FLAG: &str = "j";

/// Whether the end of `body` is never reached.
pub(crate) fn always_exits(body: &[Stmt]) -> bool {
    match body.last() {
        Some(Stmt::Exit(_) | Stmt::Return | Stmt::Break | Stmt::Continue) => true,
        Some(Stmt::If(_, then, otherwise)) => always_exits(otherwise) && always_exits(then),
        _ => false,
    }
}

fn is_short(body: &[Stmt]) -> bool {
    body.len() <= 3
        && !body.iter().any(|stmt| matches!(stmt, Stmt::If(..) | Stmt::Loop(_) | Stmt::Clauses(_)))
}

/// Appends `if condition: then else: otherwise`, in its simplest form.
pub(crate) fn push_if(
    out: &mut Vec<Stmt>,
    mut condition: Expr,
    mut then: Vec<Stmt>,
    mut otherwise: Vec<Stmt>,
) {
    // First comes an arm that has something in it, and by preference one that exits and is short.
    let rank = |arm: &[Stmt]| (!arm.is_empty(), always_exits(arm), is_short(arm));
    if rank(&otherwise) > rank(&then) {
        (condition, then, otherwise) = (condition.negated(), otherwise, then);
    }

    // `if a: X elif b: X else: Y` is `if a or b: X else: Y`.
    const LONGEST_CONDITION: usize = 400;
    for _ in 0..2 {
        if let [Stmt::If(inner, inner_then, inner_otherwise)] = &mut otherwise[..]
            && is_short(&then)
            && inner.text().len() + condition.text().len() < LONGEST_CONDITION
            && (then == *inner_then || then == *inner_otherwise)
        {
            let (inner, rest) = if then == *inner_then {
                (inner.clone(), std::mem::take(inner_otherwise))
            } else {
                (inner.clone().negated(), std::mem::take(inner_then))
            };
            if then.is_empty() {
                return push_if(out, condition.negated().binary(Operator::And, inner.negated()), rest, then);
            }
            return push_if(out, condition.binary(Operator::Or, inner), then, rest);
        }
        (condition, then, otherwise) = (condition.negated(), otherwise, then);
    }

    let rest = if always_exits(&then) { std::mem::take(&mut otherwise) } else { Vec::new() };
    out.push(Stmt::If(condition, then, otherwise));
    out.extend(rest);
}

/// How deep a body nests.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Depth {
    /// Levels of indentation, with each `elif` as one more.
    pub indents: u32,
    /// What CPython counts as statically nested blocks.
    pub blocks: u32,
}

pub(crate) fn depth(body: &[Stmt]) -> Depth {
    let deepest = |one: Depth, other: Depth| Depth {
        indents: one.indents.max(other.indents),
        blocks: one.blocks.max(other.blocks),
    };
    let within = |body, blocks| {
        let inner = depth(body);
        Depth { indents: inner.indents + 1, blocks: inner.blocks + blocks }
    };
    let depths = body.iter().map(|stmt| match stmt {
        Stmt::If(_, then, otherwise) => deepest(within(then, 0), within(otherwise, 0)),
        Stmt::Loop(body) => within(body, 1),
        Stmt::Clauses(clauses) => {
            clauses.iter().map(|clause| within(&clause.1, 2)).fold(Depth::default(), deepest)
        }
        _ => Depth::default(),
    });
    depths.fold(Depth::default(), deepest)
}

pub(crate) struct Printer<'a> {
    pub out: Listing,
    pub unit: &'a str,
    pub loop_head: &'a str,
    pub loop_prologue: &'a [String],
}

impl Printer<'_> {
    pub(crate) fn line(&mut self, level: usize, parts: &[&str]) {
        self.out
            .text
            .extend(std::iter::repeat_n(self.unit, level).chain(parts.iter().copied()).chain(["\n"]));
    }

    pub(crate) fn code(&mut self, level: usize, before: &str, code: &Expr, after: &str) {
        let start = self.out.text.len() + level * self.unit.len() + before.len();
        self.out.positions.extend(code.marks().positions(start));
        self.out.values.extend(code.marks().values(start));
        self.line(level, &[before, code.text(), after]);
    }

    pub(crate) fn body(&mut self, level: usize, body: &[Stmt]) {
        if body.is_empty() {
            self.line(level, &["pass"]);
        }
        for stmt in body {
            match stmt {
                Stmt::Line(code) | Stmt::Exit(code) => self.code(level, "", code, ""),
                Stmt::Return => self.line(level, &["return"]),
                Stmt::Zero(_, name) => self.code(level, "", name, " = 0"),
                Stmt::Break => self.line(level, &["break"]),
                Stmt::Continue => self.line(level, &["continue"]),
                Stmt::Flag(target) => self.line(level, &[FLAG, " = ", &target.to_string()]),
                Stmt::If(condition, then, otherwise) => {
                    self.conditional(level, "if ", condition, then, otherwise)
                }
                Stmt::Loop(body) => {
                    self.line(level, &[self.loop_head, ":"]);
                    for line in self.loop_prologue {
                        self.line(level + 1, &[line]);
                    }
                    self.body(level + 1, body);
                }
                Stmt::Clauses(clauses) => {
                    for (head, body) in clauses {
                        self.clause(level, head, body);
                    }
                }
            }
        }
    }

    fn clause(&mut self, level: usize, head: &str, body: &[Stmt]) {
        self.line(level, &[head, ":"]);
        self.body(level + 1, body);
    }

    fn conditional(
        &mut self,
        level: usize,
        keyword: &str,
        condition: &Expr,
        then: &[Stmt],
        otherwise: &[Stmt],
    ) {
        self.code(level, keyword, condition, ":");
        self.body(level + 1, then);
        match otherwise {
            [] => {}
            [Stmt::If(condition, then, otherwise)] => {
                self.conditional(level, "elif ", condition, then, otherwise)
            }
            _ => self.clause(level, "else", otherwise),
        }
    }
}
