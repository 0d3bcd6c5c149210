//! Replaces the legacy `try` with `try_table`.

use ungoto_ir::Result;
use ungoto_opt::Level;

use crate::encoded::Program;
use crate::to_wasm::add_handler_types;
use crate::to_wasm::function::{self, Encoding, Settings};

pub(crate) fn translate(program: &mut Program) -> Result<()> {
    let legacy = program.functions().filter(|(_, code)| code.has_legacy_try);
    for function in legacy.map(|(function, _)| function).collect::<Vec<_>>() {
        let mut body = program.lifted(function)?;
        add_handler_types(program, &body);
        let settings = Settings { level: Level::O0, encoding: Encoding::Tables, frame: None };
        let code = function::write(&program.set, &mut body, settings, &mut Vec::new());
        program.code[function as usize] =
            Some(code.ok_or_else(|| function::unwritable(&program.set, function))?);
    }
    Ok(())
}
