//! What the passes may know of other methods, and what they may take from them.

mod accessors;
mod call_counts;
mod callee;
pub(crate) mod hazards;
mod rights;
mod splice;
mod study;

pub(crate) use accessors::{Accessors, open_accessors};
pub(crate) use callee::{Callee, cost};
pub(crate) use rights::{Loan, Rights, Trials};
pub(crate) use splice::splice;
pub(crate) use study::Callees;
