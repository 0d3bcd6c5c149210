//! Merges functions that are the same but for calling functions that are the same.
//!
//! Functions start out grouped by their code without its callees, and groups are split until the members of
//! each call the same groups. So recursive twins merge too.

use rustc_hash::FxHashMap;

use super::code::{Encoded, Space, unsigned_size};
use super::program::Program;

/// Past this many rounds of splitting, whatever is still unsettled is left alone.
const MAX_ROUNDS: usize = 12;

/// Gives each function the first one with an equal key.
pub(super) fn firsts<K: Eq + std::hash::Hash>(keyed: impl Iterator<Item = (u32, K)>) -> Vec<(u32, u32)> {
    let mut seen = FxHashMap::default();
    keyed.map(|(function, key)| (function, *seen.entry(key).or_insert(function))).collect()
}

/// The functions that share their first with another.
pub(super) fn shared(firsts: &[(u32, u32)]) -> Vec<u32> {
    let repeated: rustc_hash::FxHashSet<u32> =
        firsts.iter().filter(|pair| pair.0 != pair.1).map(|pair| pair.1).collect();
    firsts.iter().filter(|pair| repeated.contains(&pair.1)).map(|pair| pair.0).collect()
}

pub(super) fn merge(program: &mut Program) {
    let type_of =
        |function: u32| program.set.canonical_types[program.set.functions[function as usize] as usize];
    let outline = |code: &Encoded| {
        code.bytes.len()
            - code.named(Space::Function).map(|callee| unsigned_size(callee.into())).sum::<usize>()
    };
    let outlines =
        firsts(program.functions().map(|(function, code)| {
            (function, (type_of(function), outline(code), code.names.len(), code.work))
        }));
    let blanked = |function| {
        Encoded::renumbered(&program.code_of(function).bytes, |space, index| {
            if space == Space::Function { 0 } else { index }
        })
        .bytes
    };
    let mut groups = firsts(
        shared(&outlines).into_iter().map(|function| (function, (type_of(function), blanked(function)))),
    );
    let mut replacements: Vec<u32> = (0..program.code.len() as u32).collect();
    for round in 0.. {
        groups.iter().for_each(|&(function, first)| replacements[function as usize] = first);
        let members = shared(&groups);
        // With the callees themselves for a key, the groups are right whatever else merges.
        let callee_key =
            |callee: u32| if round < MAX_ROUNDS { replacements[callee as usize] } else { callee };
        let key = |function: u32| {
            (
                replacements[function as usize],
                program.code_of(function).named(Space::Function).map(callee_key).collect::<Vec<_>>(),
            )
        };
        groups = firsts(members.into_iter().map(|function| (function, key(function))));
        if groups.iter().all(|&(function, first)| replacements[function as usize] == first) {
            break;
        }
    }
    if groups.iter().any(|pair| pair.0 != pair.1) {
        program.redirect(&replacements);
    }
}
