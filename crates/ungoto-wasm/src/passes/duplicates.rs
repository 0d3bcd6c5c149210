//! Merges functions that are the same but for calling functions that are the same.
//!
//! Functions start out grouped by their code without its callees, and groups are split until the members of
//! each call the same groups. So recursive twins merge too.

use super::groups;
use crate::Module;
use crate::encoded::Program;
use crate::encoded::code::{Encoded, Space, unsigned_size};

/// Past this many rounds of splitting, whatever is still unsettled is left alone.
const MAX_ROUNDS: usize = 12;

pub(crate) fn merge(program: &mut Program) {
    if let Some(replacements) = find(program) {
        program.redirect(&replacements);
    }
}

/// The same for a back end that lifts the module's own bodies. Only direct calls change.
pub(crate) fn redirect_calls(module: &mut Module) {
    if module.has_ir() {
        return;
    }
    let outline = |function: u32| {
        let source = module.source(function);
        (source.range.len(), source.usage.callees.len(), source.usage.effects)
    };
    let mut code = vec![None; module.set.functions.len()];
    for function in groups::by_key(module.defined_functions(), outline).into_iter().flatten() {
        let bytes = &module.bytes[module.source(function).range.clone()];
        code[function as usize] = Some(Encoded::renumbered(bytes, |_, index| index));
    }

    let Some(twins) = find(&Program::new(module.set.clone(), code)) else { return };
    for callee in module.sources.iter_mut().flat_map(|source| &mut source.usage.callees) {
        *callee = twins[*callee as usize];
    }
    module.twins = twins;
}

/// For each function, the first that is the same; `None` if that is always itself.
fn find(program: &Program) -> Option<Vec<u32>> {
    // Cheap sums come first, so that few functions have to be encoded again.
    let outline = |function| {
        let code = program.code_of(function);
        let callee_bytes: usize =
            code.named(Space::Function).map(|callee| unsigned_size(callee.into())).sum();
        (program.canonical_type_of(function), code.bytes.len() - callee_bytes, code.names.len(), code.work)
    };
    let without_callees = |function| {
        let blank = |space, index| if space == Space::Function { 0 } else { index };
        program.code_of(function).mapped(blank).bytes
    };
    let candidates = groups::by_key(program.unfenced_functions(), outline);
    let mut twins = groups::refined(&candidates, without_callees);

    let mut replacements: Vec<u32> = (0..program.code.len() as u32).collect();
    for round in 0.. {
        for group in &twins {
            for &member in group {
                replacements[member as usize] = group[0];
            }
        }
        // With the callees themselves for a key, the groups are right whatever else merges.
        let callee_key =
            |callee: u32| if round < MAX_ROUNDS { replacements[callee as usize] } else { callee };
        let split = groups::refined(&twins, |function| {
            program.code_of(function).named(Space::Function).map(callee_key).collect::<Vec<_>>()
        });
        if split == twins {
            break;
        }
        for member in std::mem::replace(&mut twins, split).into_iter().flatten() {
            replacements[member as usize] = member;
        }
    }
    (!twins.is_empty()).then_some(replacements)
}
