//! Replaces `call.without.effects`, an import that only Binaryen knows, with a call of its last argument.

use ungoto_ir::{Error, Inst, Result, Values};
use wasmparser::ExternalKind;

use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::{Body, Code, Import, Op};
use crate::passes::prune;
use crate::to_wasm::function::{self, Encoding};

pub(crate) fn lower(program: &mut Program) -> Result<()> {
    let is_intrinsic = |import: &&Import| {
        import.kind == ExternalKind::Func
            && import.module == "binaryen-intrinsics"
            && import.name == "call.without.effects"
    };
    let intrinsics: Vec<u32> =
        program.set.imports.iter().filter(is_intrinsic).map(|import| import.index).collect();
    if intrinsics.is_empty() {
        return Ok(());
    }

    let is_intrinsic = |function: u32| intrinsics.binary_search(&function).is_ok();
    let callers = program.functions().filter(|(_, code)| code.named(Space::Function).any(is_intrinsic));
    for function in callers.map(|(function, _)| function).collect::<Vec<_>>() {
        let mut body = program.lifted(function)?;
        for inst in (0..body.inst_count() as u32).map(Inst::from_u32) {
            if body.op(inst).code == Code::Call && is_intrinsic(body.op(inst).index()) {
                call_last_argument(&mut body, inst).ok_or_else(|| untyped(program, function))?;
            }
        }

        let encoding = Encoding::of(program.code_of(function));
        program.code[function as usize] =
            Some(function::write_plainly(&program.set, function, body, encoding)?);
    }
    // No host has the import.
    prune::run(program);
    Ok(())
}

/// `None` if the type of that argument doesn't say how to call it.
fn call_last_argument(body: &mut Body, call: Inst) -> Option<()> {
    let args = Values::from_slice(body.args(call));
    let (&target, others) = args.split_last()?;
    match body.defining_inst(target).map(|inst| body.op(inst)) {
        Some(op) if op.code == Code::RefFunc => body.rewrite(call, op.with_code(Code::Call), others),
        _ => {
            let ty = body.value_type(target).as_reference_type()?.type_index()?.as_module_index()?;
            body.rewrite(call, Op::indexed(Code::CallRef, ty), &args);
        }
    }
    Some(())
}

fn untyped(program: &Program, function: u32) -> Error {
    let name = program.set.function_label(function);
    Error::invalid(format!("function {name} gives `call.without.effects` a target that has no function type"))
        .with_help("pass it a `ref.func`, or a typed reference, as its last argument")
}
