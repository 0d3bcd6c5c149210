//! How many calls in the input name each of its methods.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use ungoto_ir::SharedSort;

use crate::image::body::Body;
use crate::image::tables::METHOD;
use crate::ir::{Cil, Names};
use crate::lift::decode::{Instruction, decode};
use crate::metadata::Defined;

#[derive(Default)]
pub(crate) struct CallCounts(OnceLock<FxHashMap<Defined, u32>>);

impl CallCounts {
    /// `None` if no call names `method` itself, as when it is reached by dispatch.
    pub fn of(&self, set: &Cil<'_>, method: Defined) -> Option<u32> {
        self.0.get_or_init(|| count(set)).get(&method).copied()
    }
}

fn count(set: &Cil<'_>) -> FxHashMap<Defined, u32> {
    let metadata = set.metadata;
    let image = &metadata.image;
    let mut addresses: Vec<u32> =
        image.tables.tokens(METHOD).map(|method| image.tables.row(method)[0]).collect();
    addresses.shared_sort();
    addresses.dedup();

    let mut counts = FxHashMap::default();
    // Damage is reported when the method itself is lifted.
    let bodies = addresses.into_iter().filter_map(|address| Body::read(image.body_at(address, 0).ok()?).ok());
    let mut budget = image.bytes.len();
    for body in bodies {
        // Bodies that overlap could take quadratic time.
        let Some(left) = budget.checked_sub(body.span.len()) else { break };
        budget = left;
        for (_, instruction) in decode(set, body.code).unwrap_or_default() {
            if let Instruction::Operation(op) = instruction
                && op.code.row().names == Names::Method
                && let Some(member) = metadata.member(op.token)
            {
                *counts.entry(member.defined).or_default() += 1;
            }
        }
    }
    counts
}
