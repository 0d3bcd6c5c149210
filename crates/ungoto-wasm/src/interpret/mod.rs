//! The interpreter of the IR: a store of instances, and what each operation does to it.

mod bounds;
mod heap;
mod instantiate;
mod machine;
mod memory;
mod objects;
mod stop;
mod store;
mod types;
mod value;
mod wasi;

pub use instantiate::Prepared;
pub use stop::Stop;
pub use store::{Extern, Instance, Store};
pub use value::{Reference, Val};
pub use wasi::Wasi;

use crate::ir::fold::Bits;
