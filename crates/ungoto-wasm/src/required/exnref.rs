//! Replaces the legacy `try` with `try_table`.

use ungoto_ir::Result;

use crate::encoded::Program;
use crate::to_wasm::add_handler_types;
use crate::to_wasm::function::{self, Encoding};

pub(crate) fn translate(program: &mut Program) -> Result<()> {
    let legacy = program.functions().filter(|(_, code)| code.has_legacy_try);
    for function in legacy.map(|(function, _)| function).collect::<Vec<_>>() {
        let body = program.lifted(function)?;
        add_handler_types(program, &body);
        program.code[function as usize] =
            Some(function::write_plainly(&program.set, function, body, Encoding::Tables)?);
    }
    Ok(())
}
