//! Calls, requests and nops, as Python.

use ungoto_ir::FuncId;
use ungoto_python::{Expr, Precedence, Statements, string_literal};

use super::conventions::Convention;
use super::dialect::{Speller, Style};
use super::scalars::call;
use super::{function_name, twin_name};
use crate::graph::parameter_name;
use crate::ir::{Op, Pace};

pub(super) fn yielding(what: impl std::fmt::Display) -> Expr {
    Expr::raw(format!("(yield {what})"), Precedence::Postfix)
}

pub(super) fn delegating(generator: Expr) -> Expr {
    yielding(format_args!("from {generator}"))
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Speller<'_> {
    pub fn task_root(&self) -> Expr {
        if self.style.is_protocol() { Expr::name("task_root") } else { call("running_task_root", []) }
    }

    /// One member of a batch.
    pub fn request(&self, op: Op, args: Vec<Expr>, is_tail: bool) -> String {
        let callee = match op {
            Op::Call(callee) => function_name(self.set, callee),
            Op::CallPrimitive(primitive) => format!("PRIMITIVES[{}]", string_literal(primitive.name())),
            Op::Request(request, _) => {
                return format!("(\"{request:?}\", [{}])", joined(args.into_iter().map(Expr::into_text)));
            }
            _ => unreachable!("{op:?} is no request"),
        };
        let tail = if is_tail { "TAIL_" } else { "" };
        if self.style == Style::Keywords {
            let names = (0..args.len()).map(parameter_name).chain(["task_root".into()]);
            let pairs = names.zip(args.into_iter().chain([self.task_root()]));
            let keywords = joined(pairs.map(|(name, arg)| format!("\"{name}\": {arg}")));
            format!("(\"{tail}CALL_KWARGS\", [{callee}, {{{keywords}}}])")
        } else {
            format!(
                "(\"{tail}CALL_ARGS\", [{callee}, {}])",
                Expr::tuple(args.into_iter().chain([self.task_root()]))
            )
        }
    }

    pub fn batch(&self, members: &[(Op, usize)], args: Vec<Expr>) -> Expr {
        let mut args = args.into_iter();
        let requests =
            members.iter().map(|&(op, count)| self.request(op, args.by_ref().take(count).collect(), false));
        let replies = yielding(format_args!("[{}]", joined(requests)));
        if members.len() == 1 { replies.index(Expr::integer(0)) } else { replies }
    }

    /// A call in native code. A generator makes a tail call by returning its callee's generator.
    pub fn native_call(&self, callee: FuncId, mut args: Vec<Expr>, is_tail: bool) -> Expr {
        let name = match self.conventions[callee] {
            Convention::Plain => return call(&function_name(self.set, callee), args),
            Convention::Generator => function_name(self.set, callee),
            _ if self.style == Style::Generator => twin_name(self.set, callee),
            _ => {
                args.push(Expr::raw("depth - 1", Precedence::Sum));
                return call(&function_name(self.set, callee), args);
            }
        };
        if is_tail { call(&name, args) } else { yielding(call(&name, args)) }
    }

    /// The callee is checked after the arguments have been evaluated.
    pub fn call_value(&self, mut args: Vec<Expr>, is_tail: bool) -> Expr {
        let callee = args.remove(0);
        if self.style == Style::Ordinary {
            let code = call("plain_callee", [callee, Expr::integer(args.len() as i128)]);
            return code.call(args.into_iter().chain([Expr::raw("depth - 1", Precedence::Sum)]));
        }
        let tail = is_tail.then(|| Expr::name("True"));
        delegating(call("call_value", [callee, Expr::tuple(args), self.task_root()].into_iter().chain(tail)))
    }
}

/// The variable in which a function counts the turns of its loops.
pub(super) const TURNS: &str = "turns";

pub(super) fn nop(pace: Pace, out: &mut Statements<'_>) {
    let counter = match pace {
        Pace::Always => return out.line("yield"),
        Pace::Loop => TURNS,
        Pace::Call => "pace.left",
    };
    out.line(format!("{counter} -= 1"));
    out.when(Expr::name(counter).negated(), |out| {
        out.line(format!("{counter} = pace.period"));
        out.line("yield");
    });
}
