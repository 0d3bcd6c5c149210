//! Checks that each load of an argument or a local finds the value that it is for, on every path.
//!
//! It knows nothing of liveness or of the order of copies. It is not linear, so only `--verify-each` runs it.

use rustc_hash::FxHashSet;
use ungoto_ir::{Block, Branch, SecondaryMap, Value};

use super::homes::{Home, Homes};
use crate::ir::Function;

/// Blocks times values, past which nothing is checked.
const MAX_WORK: usize = 1 << 24;

#[derive(Clone, Copy)]
pub(super) enum Access {
    Load(Home, Value),
    /// Stores a value that has just been computed, so that older copies of it are stale.
    Define(Home, Value),
    Copy(Home, Value),
}

/// What each block does with variables, in order.
pub(super) type Accesses = SecondaryMap<Block, Vec<Access>>;
/// The values that each variable is known to hold.
type Known = FxHashSet<(Home, Value)>;

pub(super) fn are_sound(func: &Function<'_>, homes: &Homes, accesses: &Accesses) -> bool {
    let cfg = func.cfg();
    let mut at_start = SecondaryMap::<Block, Option<Known>>::new();
    at_start[func.entry()] = func.params(func.entry()).iter().map(|&it| Some((homes.of(it)?, it))).collect();

    let mut is_settled = cfg.blocks().len() * func.value_count() > MAX_WORK;
    while !std::mem::replace(&mut is_settled, true) {
        for &block in cfg.blocks() {
            let mut known = at_start[block].clone().unwrap_or_default();
            for &access in &accesses[block] {
                match access {
                    Access::Load(home, value) if !known.contains(&(home, value)) => return false,
                    Access::Load(..) => {}
                    Access::Define(home, value) | Access::Copy(home, value) => {
                        let is_new = matches!(access, Access::Define(..));
                        known.retain(|fact| fact.0 != home && !(is_new && fact.1 == value));
                        known.insert((home, value));
                    }
                }
            }

            for branch in func.flow(block).branches() {
                let passed = passed_along(func, branch, &known);
                let before = at_start[branch.target].get_or_insert_with(|| passed.clone());
                let count = before.len();
                before.retain(|fact| passed.contains(fact));
                is_settled &= before.len() == count;
            }
        }
    }
    true
}

/// What is known when the target of `branch` starts.
fn passed_along(func: &Function<'_>, branch: &Branch, known: &Known) -> Known {
    let params = func.params(branch.target);
    let mut passed: Known = known.iter().copied().filter(|fact| !params.contains(&fact.1)).collect();
    for (&param, &arg) in params.iter().zip(&branch.args) {
        passed.extend(known.iter().filter(|fact| fact.1 == arg).map(|fact| (fact.0, param)));
    }
    passed
}
