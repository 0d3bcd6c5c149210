//! Finds the calls that may unwind, and the constructs around them.

use super::Obstacle;
use crate::asyncify::Instrumentation;
use crate::to_wasm::function::ins::Ins;

/// What an instruction is to the rewriter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain,
    /// It opens a construct that has a site.
    Around,
    /// So many of its last operands must be the same when it is made again.
    Site {
        repeated: usize,
    },
    /// It may unwind, but stands in a legacy `catch`.
    InCatch,
}

pub(super) struct Sites {
    /// For each instruction.
    pub kinds: Vec<Kind>,
    pub count: u32,
}

/// Whether a place can be reached, and whether by rewinding too.
#[derive(Clone, Copy, Default)]
struct Place {
    is_dead: bool,
    is_in_catch: bool,
}

impl Sites {
    pub fn find(code: &[Ins], instrumentation: &Instrumentation<'_>) -> Result<Self, Obstacle> {
        let mut sites = Sites { kinds: vec![Kind::Plain; code.len()], count: 0 };
        // Where each open construct starts, with the place and the count there.
        let mut open: Vec<(usize, Place, u32)> = Vec::new();
        let mut place = Place::default();
        for (at, ins) in code.iter().enumerate() {
            match *ins {
                Ins::Op(op, _)
                    if !place.is_dead
                        && let Some(repeated) = (instrumentation.repeated_operands)(op) =>
                {
                    if ins.leaves() {
                        return Err(Obstacle::TailCall);
                    } else if !place.is_in_catch {
                        sites.kinds[at] = Kind::Site { repeated };
                        sites.count += 1;
                    } else if !instrumentation.ignores_unwind_from_catch {
                        sites.kinds[at] = Kind::InCatch;
                    }
                }
                Ins::Else | Ins::Catch(_) => {
                    place = open.last().expect("a construct is open").1;
                    place.is_in_catch |= matches!(ins, Ins::Catch(_));
                }
                Ins::End | Ins::Delegate(_) => {
                    let (start, outside, count) = open.pop().expect("a construct is open");
                    if sites.count > count {
                        sites.kinds[start] = Kind::Around;
                    }
                    place = outside;
                }
                _ if ins.opens().is_some() => open.push((at, place, sites.count)),
                _ => place.is_dead |= ins.leaves(),
            }
        }
        Ok(sites)
    }
}
