//! How Python spells Hop's operations.

use ungoto::ir::{Function, Inst};
use ungoto::python::{Dialect, Evaluation, Expr, Statements, decorated_name};

use crate::set::{Hop, Op};

impl Hop {
    /// Safe whatever the source called the function.
    pub fn python_name(&self, function: usize) -> String {
        decorated_name(&format!("f{function}"), &self.functions[function].0)
    }
}

impl Evaluation<Hop> for &Hop {}

impl Dialect<Hop> for &Hop {
    fn constant(&mut self, constant: &i64) -> Expr {
        Expr::integer((*constant).into())
    }

    fn operation(
        &mut self,
        func: &Function<Hop>,
        inst: Inst,
        mut args: Vec<Expr>,
        out: &mut Statements<'_>,
    ) -> Option<Expr> {
        Some(match func.op(inst) {
            Op::Binary(operator) => args.remove(0).binary(operator, args.remove(0)),
            Op::Call(callee) => Expr::name(self.python_name(callee.index())).call(args),
            Op::Print => Expr::name("print").call(args),
            Op::Capture => Expr::name("ArithmeticError").call([Expr::string("thrown"), args.remove(0)]),
            // Python's own error for a division by zero has only a message, and so the number 0.
            Op::Code => Expr::name("sum").call([args.remove(0).attribute("args").index(Expr::name("1:"))]),
            Op::Throw => {
                out.exit(format!("raise ArithmeticError('thrown', {})", args[0]));
                return None;
            }
        })
    }

    fn exception_class(&mut self) -> Expr {
        Expr::name("ArithmeticError")
    }
}
