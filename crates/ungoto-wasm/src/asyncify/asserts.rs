//! Traps where a call changes the state in a function that is not instrumented, which means that a list is wrong.

use wasmparser::{BlockType, Operator};

use crate::encoded::code::{self, Encoded, plain_writer};
use crate::ir::{Type, Wasm};

/// `code`, with a check after each call. `state` is the global.
pub(super) fn check_calls(set: &Wasm, function: u32, code: &Encoded, state: u32) -> Encoded {
    use Operator::*;
    let mut locals = code::locals(&code.bytes);
    let local_index = code::local_count(set, function, &code.bytes);
    locals.push((1, Type::I32));

    let mut writer = plain_writer(&locals);
    writer.operator(GlobalGet { global_index: state });
    writer.operator(LocalSet { local_index });
    for (operator, origin) in code.traced_operators() {
        let is_call = matches!(operator, Call { .. } | CallIndirect { .. } | CallRef { .. });
        writer.origin = origin;
        writer.operator(operator);
        if is_call {
            let differs = [GlobalGet { global_index: state }, LocalGet { local_index }, I32Ne];
            for operator in differs.into_iter().chain([If { blockty: BlockType::Empty }, Unreachable, End]) {
                writer.operator(operator);
            }
        }
    }
    writer.finish()
}
