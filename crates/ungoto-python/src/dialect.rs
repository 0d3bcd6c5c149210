//! How an instruction set spells its operations in Python.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard};

use ungoto_ir::{Block, Function, Inst, InstructionSet};
use ungoto_lower::Evaluation;

use crate::stmt::Stmt;
use crate::{Expr, Needs, Precedence};

/// The Python for one instruction set.
///
/// Generated functions name their variables `v0`, `v1`, ..., `j`, `k` and `caught`. A dialect may use `t` as
/// scratch within one operation. A method may be called more than once for the same instruction.
///
/// The writer notes the [needs](Expr::needs) of each expression that a method returns. For one that goes into a
/// statement instead, use [`Statements::statement`], or take its text from [`Statements::text_of`].
#[allow(unused_variables)]
pub trait Dialect<S: InstructionSet>: Evaluation<S> {
    /// A constant.
    fn constant(&mut self, constant: &S::Constant) -> Expr;

    /// An instruction, from its arguments in their own order. Several results are a tuple.
    ///
    /// An instruction that isn't nested in another may write statements to `out`; one for which
    /// [`Evaluation::is_expression`] is false never is. `None` says that the statements have done it all.
    fn operation(
        &mut self,
        func: &Function<S>,
        inst: Inst,
        args: Vec<Expr>,
        out: &mut Statements<'_>,
    ) -> Option<Expr>;

    /// A tail call, which must end in [`Statements::exit`].
    fn tail_call(&mut self, func: &Function<S>, inst: Inst, args: Vec<Expr>, out: &mut Statements<'_>) {
        let result = self.operation(func, inst, args, out);
        out.return_values(result);
    }

    /// A return, which must end in [`Statements::exit`].
    fn return_values(&mut self, values: Vec<Expr>, out: &mut Statements<'_>) {
        out.return_values(values);
    }

    /// The exception that reaching `unreachable` raises. It must be no [`Dialect::exception_class`].
    fn trap(&mut self) -> Expr {
        Expr::name("SystemExit").call([Expr::string("unreachable code was reached")])
    }

    /// The class of the exceptions that a `try` catches.
    fn exception_class(&mut self) -> Expr {
        Expr::name("Exception")
    }

    /// Whether a condition that is false can always stand for the integer 0.
    fn is_false_always_zero(&self) -> bool {
        false
    }

    /// The least and the greatest integer that the selector of the switch in `block` can be.
    ///
    /// A case's value is read as a signed number if the least is negative.
    fn selector_bounds(&self, func: &Function<S>, block: Block) -> (i128, i128) {
        (i128::MIN, i128::MAX)
    }
}

/// Where an operation writes its statements.
pub struct Statements<'a> {
    pub(crate) body: &'a mut Vec<Stmt>,
    pub(crate) target: Option<&'a Expr>,
    /// Not a `RefCell`, since users may rely on this type being `Send` and `Sync`.
    pub(crate) needs: &'a Mutex<Needs>,
}

impl Statements<'_> {
    /// The variable for the instruction's one result, if it has one of its own. An argument may be in it too.
    pub fn target(&self) -> Option<&str> {
        self.target.map(Expr::text)
    }

    /// The same as an expression, which knows the value that it stands for.
    #[doc(hidden)]
    pub fn target_variable(&self) -> Option<Expr> {
        self.target.cloned()
    }

    /// Notes that a statement uses the runtime's `name`.
    pub fn need(&self, name: impl Into<Cow<'static, str>>) {
        lock(self.needs).add(name);
    }

    /// The text of `expr`, for use in a statement. Its needs are noted.
    pub fn text_of(&self, expr: Expr) -> String {
        lock(self.needs).note(expr).into_text()
    }

    fn noted(&self, code: Expr) -> Expr {
        lock(self.needs).note(code).into_statement()
    }

    /// Writes `place = value`.
    pub fn assign(&mut self, place: Expr, value: Expr) {
        self.statement(place.followed_by(" = ", value, Precedence::Conditional));
    }

    /// Writes a simple statement that has been built as an expression is, with its needs and positions.
    pub fn statement(&mut self, code: Expr) {
        self.body.push(Stmt::Line(self.noted(code)));
    }

    /// The same for a `return`, a `raise`, or a call that never returns.
    pub fn last_statement(&mut self, code: Expr) {
        self.body.push(Stmt::Exit(self.noted(code)));
    }

    /// Writes a `return` of any number of values.
    pub fn return_values(&mut self, values: impl IntoIterator<Item = Expr>) {
        match values.into_iter().reduce(|all, value| all.followed_by(", ", value, Precedence::Conditional)) {
            Some(all) => self.last_statement(all.surrounded("return ", "", Precedence::Conditional)),
            None => self.body.push(Stmt::Return),
        }
    }

    /// Writes a simple statement.
    pub fn line(&mut self, text: impl Into<String>) {
        self.body.push(Stmt::line(text));
    }

    /// Writes a `return` or a `raise`.
    pub fn exit(&mut self, text: impl Into<String>) {
        self.body.push(Stmt::Exit(Expr::name(text)));
    }

    /// Writes an `if` around what `then` writes.
    pub fn when(&mut self, condition: Expr, then: impl FnOnce(&mut Statements<'_>)) {
        self.either(condition, then, |_| {});
    }

    /// Writes an `if` with an `else`.
    pub fn either(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Statements<'_>),
        otherwise: impl FnOnce(&mut Statements<'_>),
    ) {
        let condition = lock(self.needs).note(condition);
        let mut first = Vec::new();
        let mut second = Vec::new();
        then(&mut Statements { body: &mut first, target: self.target, needs: self.needs });
        otherwise(&mut Statements { body: &mut second, target: self.target, needs: self.needs });
        self.body.push(Stmt::If(condition, first, second));
    }
}

pub(crate) fn lock(needs: &Mutex<Needs>) -> MutexGuard<'_, Needs> {
    needs.lock().expect("a panic ends the writing")
}
