//! Writes the IR as Python.
//!
//! An instruction set spells its own operations by implementing [`Dialect`]. [`write_function`] does the
//! rest: variables, nested expressions, and loops and `if`s within CPython's limits. A [`Runtime`] pastes the
//! parts of real Python files that the result needs.

mod control;
mod dialect;
mod expr;
mod function;
mod guards;
mod label_loop;
mod marks;
mod runtime;
mod stmt;
mod straight;
mod switch;

pub use dialect::{Dialect, Statements};
pub use expr::{Expr, Operator, Precedence, bytes_literal, decorated_name, string_literal};
pub use function::{FunctionStyle, write_function};
pub use marks::listing;
pub use runtime::{Runtime, identifiers};
pub use ungoto_lower::{Evaluation, Operand, Operands};
