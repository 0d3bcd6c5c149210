//! What a pass may know beside the function.

use std::cell::Cell;

use ungoto_opt::Level;

use crate::inlining::{Callees, Rights};
use crate::ir::Cil;
use crate::method::Method;

pub(crate) struct Scope<'s, 'a> {
    pub set: &'s Cil<'a>,
    pub method: &'s Method<'a>,
    pub level: Level,
    pub callees: &'s Callees<'a>,
    pub rights: Rights<'s, 'a>,
    /// How much the function has [grown](crate::inlining::cost) by inlining.
    pub growth: Cell<u32>,
}
