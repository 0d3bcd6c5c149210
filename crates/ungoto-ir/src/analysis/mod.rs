//! Facts about a function, computed once for every instruction set.
//!
//! [`Cfg`], [`Dominators`] and [`Loops`] depend on the graph's shape alone, and are cached by the
//! [`Function`](crate::Function). The others are snapshots: compute them again after an edit.

mod alias;
mod ancestors;
mod calls;
mod cfg;
mod components;
mod dominators;
mod groups;
mod induction;
mod irreducible;
mod liveness;
mod loops;
mod memory;
mod numbering;
mod ordering;
mod range;
mod ranges;
mod transfer;
mod union_find;
mod uses;

pub use alias::{Alias, alias};
pub(crate) use ancestors::Ancestors;
pub use calls::{CallGraph, Summary};
pub use cfg::Cfg;
pub use components::strong_components;
pub use dominators::Dominators;
pub use groups::Groups;
pub use liveness::{Liveness, Span};
pub use loops::Loops;
pub use memory::{MemorySsa, MemoryState};
pub use numbering::ValueNumbering;
pub use ordering::{Pending, are_apart, must_keep_order, must_precede};
pub use range::Range;
pub use ranges::Ranges;
pub use transfer::{as_offset, operation};
pub use union_find::UnionFind;
pub use uses::{UseCounts, User, Uses};
