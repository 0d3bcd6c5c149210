//! The section of branch hints.

use rustc_hash::FxHashMap;
use wasm_encoder::{BranchHint, BranchHints};
use wasmparser::{BinaryReader, BranchHintSectionReader};

use crate::Module;
use crate::encoded::code::{self, Encoded};

pub(crate) const SECTION: &str = "metadata.code.branch_hint";

/// Whether each hinted branch is likely to be taken, by its offset in the module.
///
/// Engines ignore a hint that they can't read, and so does this.
pub(crate) fn read(module: &Module) -> FxHashMap<u32, bool> {
    let section = BinaryReader::new(module.custom_section(SECTION).unwrap_or_default(), 0);
    let functions = BranchHintSectionReader::new(section).into_iter().flatten().map_while(Result::ok);

    let mut hints = FxHashMap::default();
    for function in functions.filter(|function| module.defined_functions().contains(&function.func)) {
        let body = &module.source(function.func).range;
        for hint in function.hints.into_iter().map_while(Result::ok) {
            if (hint.func_offset as usize) < body.len() {
                hints.insert(body.start as u32 + hint.func_offset, hint.taken);
            }
        }
    }
    hints
}

/// Adds the hints of `code`, which is the output's function of this index.
pub(crate) fn add(section: &mut BranchHints, function: u32, code: &Encoded) {
    if code.origins.iter().all(|origin| origin.is_likely.is_none()) {
        return;
    }
    let hint = |(offset, origin): (usize, &code::Origin)| {
        Some(BranchHint { branch_func_offset: offset as u32, branch_hint_value: origin.is_likely?.into() })
    };
    section.function_hints(
        function,
        code::offsets(&code.bytes).zip(&code.origins).filter_map(hint).collect::<Vec<_>>(),
    );
}
