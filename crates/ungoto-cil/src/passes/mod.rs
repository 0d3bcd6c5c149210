//! The passes that are particular to CIL. [`pipeline`](crate::pipeline) has their names and order.
//!
//! Each says whether it changed the function. After an error, the function is broken.

pub(crate) mod accessors;
pub(crate) mod addresses;
pub(crate) mod aggregates;
pub(crate) mod boxes;
pub(crate) mod casts;
pub(crate) mod caught_throws;
pub(crate) mod dead_fields;
pub(crate) mod delegates;
pub(crate) mod devirtualize;
pub(crate) mod direct_tests;
mod edits;
pub(crate) mod empty_finally;
pub(crate) mod escapes;
pub(crate) mod inline;
pub(crate) mod library_calls;
pub(crate) mod linq;
pub(crate) mod narrowings;
pub(crate) mod null_checks;
pub(crate) mod objects;
pub(crate) mod registers;
pub(crate) mod remainders;
pub(crate) mod search_trees;
pub(crate) mod self_calls;
pub(crate) mod spill;
