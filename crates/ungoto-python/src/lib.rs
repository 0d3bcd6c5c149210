//! Writes the IR as Python.
//!
//! An instruction set spells its own operations by implementing [`Dialect`]. [`write_function`] does the
//! rest: variables, nested expressions, and loops and `if`s within CPython's limits. A [`Runtime`] pastes the
//! parts of real Python files that the result needs.
//!
//! What it needs is data: a dialect names the runtime with [`Expr::runtime`] or [`Statements::need`], and
//! [`write_definition`] gives those [`Needs`] with the text.

mod control;
mod dialect;
mod expr;
mod function;
mod guards;
mod label_loop;
mod marks;
mod needs;
mod runtime;
mod stmt;
mod straight;
mod switch;

pub use dialect::{Dialect, Statements};
pub use expr::{Expr, Operator, Precedence, bytes_literal, decorated_name, string_literal};
pub use function::{Definition, FunctionStyle, write_definition, write_function};
pub use needs::Needs;
pub use runtime::{Runtime, identifiers};
pub use ungoto_lower::{Evaluation, Operand, Operands};
