//! Calls, requests and nops, as Python.

use ungoto_ir::FuncId;
use ungoto_python::{Expr, Precedence, Statements};

use super::conventions::Convention;
use super::dialect::{Speller, Style};
use super::names::{function_name, twin_name};
use super::scalars::call;
use crate::graph::parameter_name;
use crate::ir::{Op, Pace};

fn yielding(what: Expr) -> Expr {
    what.surrounded("(yield ", ")", Precedence::Postfix)
}

pub(super) fn delegating(generator: Expr) -> Expr {
    generator.surrounded("(yield from ", ")", Precedence::Postfix)
}

/// The budget that an ordinary function passes on.
fn deeper() -> Expr {
    Expr::raw("depth - 1", Precedence::Sum)
}

impl Speller<'_> {
    pub fn task_root(&self) -> Expr {
        if self.style.is_protocol() { Expr::name("task_root") } else { call("running_task_root", []) }
    }

    /// One member of a batch.
    pub fn request(&self, op: Op, args: Vec<Expr>, is_tail: bool) -> Expr {
        let request =
            |kind: &str, operands: Vec<Expr>| Expr::tuple([Expr::string(kind), Expr::list(operands)]);
        let callee = match op {
            Op::Call(callee) => Expr::name(function_name(self.set, callee)),
            Op::CallPrimitive(primitive) => Expr::runtime("PRIMITIVES").index(Expr::string(primitive.name())),
            Op::Request(kind, _) => return request(&format!("{kind:?}"), args),
            _ => unreachable!("{op:?} is no request"),
        };

        let tail = if is_tail { "TAIL_" } else { "" };
        let names = (0..args.len()).map(parameter_name).chain(["task_root".into()]);
        let args = args.into_iter().chain([self.task_root()]);
        if self.style == Style::Keywords {
            let keywords = Expr::dict(names.map(|name| Expr::string(&name)).zip(args));
            request(&format!("{tail}CALL_KWARGS"), vec![callee, keywords])
        } else {
            request(&format!("{tail}CALL_ARGS"), vec![callee, Expr::tuple(args)])
        }
    }

    pub fn batch(&self, members: &[(Op, usize)], args: Vec<Expr>) -> Expr {
        let mut args = args.into_iter();
        let requests =
            members.iter().map(|&(op, count)| self.request(op, args.by_ref().take(count).collect(), false));
        let replies = yielding(Expr::list(requests));
        if members.len() == 1 { replies.index(Expr::integer(0)) } else { replies }
    }

    /// A call in native code. A generator makes a tail call by returning its callee's generator.
    pub fn native_call(&self, callee: FuncId, mut args: Vec<Expr>, is_tail: bool) -> Expr {
        let name = Expr::name(function_name(self.set, callee));
        let generator = match self.conventions[callee] {
            Convention::Plain => return name.call(args),
            Convention::Generator => name.call(args),
            _ if self.style == Style::Generator => Expr::name(twin_name(self.set, callee)).call(args),
            _ => {
                args.push(deeper());
                return name.call(args);
            }
        };
        if is_tail { generator } else { yielding(generator) }
    }

    /// The callee is checked after the arguments have been evaluated.
    pub fn call_value(&self, mut args: Vec<Expr>, is_tail: bool) -> Expr {
        let callee = args.remove(0);
        if self.style == Style::Ordinary {
            let code = call("plain_callee", [callee, Expr::integer(args.len() as i128)]);
            return code.call(args.into_iter().chain([deeper()]));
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
    out.need("pace");
    out.line(format!("{counter} -= 1"));
    out.when(Expr::name(counter).negated(), |out| {
        out.line(format!("{counter} = pace.period"));
        out.line("yield");
    });
}
