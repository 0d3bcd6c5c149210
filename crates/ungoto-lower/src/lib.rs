//! From SSA graphs down to variables, expression trees and structured control flow.
//!
//! Each step gives plain data and knows no target's syntax. In order: [`lower_switches`] and
//! [`make_reducible`] change the graph; [`Schedule`] orders each block's work for a stack or for nested
//! expressions; [`Slots`] gives values their variables; [`edge_copies`] says what a branch assigns; and
//! [`Structure`] nests the blocks for a target without `goto`.

mod copies;
mod reducible;
mod schedule;
mod slots;
mod structure;
mod switch;
mod tries;

pub use copies::{Copies, edge_copies};
pub use reducible::make_reducible;
pub use schedule::{Evaluation, Operand, Operands, Schedule, Step};
pub use slots::{Slot, Slots};
pub use structure::{Nesting, Part, Sequence, Structure};
pub use switch::{SwitchCosts, lower_switches};
