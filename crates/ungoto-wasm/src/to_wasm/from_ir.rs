//! Code for a module whose bodies came as IR.

use ungoto_ir::Result;
use ungoto_opt::parallel_map;
use wasmparser::FuncType;

use super::function::{self, Encoding};
use crate::Module;
use crate::encoded::Program;
use crate::encoded::code::{Encoded, Space};
use crate::ir::{Body, Code, Type};

/// `map` renumbers what the code names, apart from the types that it adds.
pub(super) fn program(module: &Module, map: impl Fn(Space, u32) -> u32 + Sync) -> Result<Program> {
    let count = module.set.functions.len();
    let mut program = Program::new(module.set.clone(), Vec::new());
    for ir in module.sources.iter().filter_map(|source| source.ir.as_ref()) {
        add_handler_types(&mut program, &ir.0);
    }
    let is_added = |space, index: u32| space == Space::Type && index as usize >= module.set.types.len();
    let encode = |index: u32| {
        let code = function::write_plainly(&program.set, index, module.lifted(index)?, Encoding::Tables)?;
        Ok(Encoded::renumbered(
            &code.bytes,
            |space, index| if is_added(space, index) { index } else { map(space, index) },
        ))
    };
    let code = parallel_map(0..count as u32, |index| {
        module.defined_functions().contains(&index).then(|| encode(index)).transpose()
    });
    program.code = code.into_iter().collect::<Result<_>>()?;
    Ok(program)
}

/// Declares the types of the `block`s with which `exn.is` and `exn.payload` may be written.
pub(crate) fn add_handler_types(program: &mut Program, body: &Body) {
    let cfg = body.cfg();
    let ops = cfg.blocks().iter().flat_map(|&block| body.insts(block)).map(|&inst| body.op(inst));
    for op in ops.filter(|op| matches!(op.code, Code::ExnIs | Code::ExnPayload)) {
        let payload = program.set.payload_of(op.index()).to_vec();
        // Those of a clause, and then those of a test that is part of none.
        for results in [payload.clone(), [&payload[..], &[Type::EXNREF]].concat()] {
            if results.len() > 1 {
                program.intern_type(FuncType::new([], results));
            }
        }
        for results in [&[Type::I32][..], &[], &payload] {
            program.intern_type(FuncType::new([Type::EXNREF], results.iter().copied()));
        }
    }
}
