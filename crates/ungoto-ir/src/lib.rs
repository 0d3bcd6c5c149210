//! Typed SSA with block parameters, generic over an instruction set.
//!
//! An [`InstructionSet`] says what its operations mean. A [`Function`] is a graph of blocks over those
//! operations, made with a [`Builder`], checked by [`verify`], and questioned through [`analysis`].

pub mod analysis;
mod arithmetic;
mod builder;
pub mod edit;
mod effects;
mod entities;
mod error;
mod flow;
mod function;
pub mod interpret;
mod ledger;
pub mod limits;
mod listing;
mod set;
mod sort;
pub mod stored;
mod variables;
mod verify;

pub use arithmetic::{Arithmetic, Comparison};
pub use effects::{Access, Effects, Heap};
pub use entities::{Block, FuncId, Inst, Position, Region, SecondaryMap, Value, Variable};
pub use error::{Error, ErrorKind, Location, Result};
pub use flow::{Branch, Case, Edge, Flow, Values};
pub use function::{Definition, Function, RegionData, RegionKind, Results};
pub use listing::Listing;
pub use set::{Builder, InstructionSet, Thrown, Types};
pub use sort::SharedSort;
pub use stored::print_function;
pub use variables::Variables;
pub use verify::{Violation, verify};

/// Text without the byte order mark that Windows editors put before it.
pub fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
