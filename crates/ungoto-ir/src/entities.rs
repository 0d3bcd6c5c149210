//! Typed indices into a function's arenas.

/// A dense side table, keyed by an entity, that gives a default for keys never written.
pub use cranelift_entity::SecondaryMap;

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);

        impl $name {
            /// The entity's place in its arena.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

entity!(
    /// A constant, a block's parameter, an instruction's result or a caught exception.
    Value, "%"
);
entity!(
    /// An operation applied to arguments.
    Inst, "inst"
);
entity!(
    /// Parameters, instructions, and one [`Flow`](crate::Flow).
    Block, "b"
);
entity!(
    /// A lexical part of a function that an exception handler covers or consists of.
    Region, "r"
);
entity!(
    /// A function of a module.
    FuncId, "@"
);
entity!(
    /// A mutable name that [`Variables`](crate::Variables) turns into values.
    Variable, "var"
);

/// Where an instruction came from. Its meaning, such as a byte offset or a line, is the front end's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub u32);
