//! Code for a module whose bodies came as IR.

use rayon::prelude::*;
use ungoto_ir::{Error, Flow, Result};
use ungoto_opt::Level;
use wasmparser::FuncType;

use super::function;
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
        let code =
            function::write(&program.set, &mut module.lifted(index)?, Level::O0, None, &mut Vec::new())
                .ok_or_else(|| {
                    Error::unsupported(format!("function {index} needs more locals than engines allow"))
                })?;
        Ok(Encoded::renumbered(
            &code.bytes,
            |space, index| if is_added(space, index) { index } else { map(space, index) },
        ))
    };
    let code: Vec<Result<_>> = (0..count as u32)
        .into_par_iter()
        .map(|index| module.defined_functions().contains(&index).then(|| encode(index)).transpose())
        .collect();
    program.code = code.into_iter().collect::<Result<_>>()?;
    Ok(program)
}

/// Declares the block types with which try flow, `exn.is` and `exn.payload` are written.
fn add_handler_types(program: &mut Program, body: &Body) {
    for &block in body.cfg().blocks() {
        for inst in body.all_insts(block) {
            let is_tried = matches!(*body.flow(block), Flow::Try { inst: tried, .. } if tried == inst);
            let op = body.op(inst);
            if is_tried {
                let first = body.args(inst).first().map(|&arg| body.value_type(arg));
                let (params, results) = program.set.signature(op, first).expect("it is verified");
                if !params.is_empty() || results.len() > 1 {
                    program.intern_type(FuncType::new(params, results));
                }
            }
            if matches!(op.code, Code::ExnIs | Code::ExnPayload) {
                let (_, payload) =
                    program.set.signature(op.with_code(Code::ExnPayload), None).expect("it is verified");
                for results in [&[Type::I32][..], &[], &payload] {
                    program.intern_type(FuncType::new([Type::EXNREF], results.iter().copied()));
                }
            }
        }
    }
}
