//! The interpreter of the IR: a store of instances, and what each operation does to it.

mod heap;
mod instantiate;
mod machine;
mod memory;
mod objects;
mod store;
mod types;
mod value;
mod wasi;

pub use instantiate::Prepared;
pub use store::{Extern, Instance, Stop, Store};
pub use value::{Reference, Val};
pub use wasi::Wasi;

use crate::ir::fold::Bits;
