//! The passes that each instruction set has of its own.

use ungoto_opt::PassList;

/// One list for each set.
pub fn pass_lists() -> Vec<PassList> {
    vec![ungoto_wasm_python::passes(), ungoto_modelverse::passes(), ungoto_cil::passes()]
}
