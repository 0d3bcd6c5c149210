//! WebAssembly components.
//!
//! [`Component::decode`] validates one. [`Component::flatten`] runs its instantiation at compile time, which leaves
//! a [`Plan`]: core modules, the order in which to instantiate them, and the typed functions between them.

mod decode;
mod flatten;
mod optimize;
mod plan;
mod types;
mod wit;

pub use decode::{Component, is_component};
pub use plan::{
    Builtin, CoreInstance, CoreItem, Encoding, Entries, Entry, Function, Options, Plan, Resource, Source,
    Step,
};
pub use types::{Flat, Kind, MAX_FLAT_PARAMS, Primitive, Signature, Type, Types};
