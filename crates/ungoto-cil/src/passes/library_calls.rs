//! Puts the common case of a few small methods of .NET's libraries in the place of their calls. Linear time.
//!
//! Their code may not be copied, since it changes with the runtime, but what they give is specified. A JIT
//! inlines them by itself. Mono's interpreter does not. `Math.Min` is not among them,
//! since Mono's JIT would lose its conditional move.

use ungoto_ir::{Block, Branch, Flow, Inst, Value};

use crate::analysis::paths::cold_blocks;
use crate::ir::build::{NO_TOKEN, compute, continue_if, cut_out, int};
use crate::ir::{Builder, Cil, Code, Constant, Function, Op, all_insts};
use crate::metadata::{Kind, Type};
use crate::outcome::Kept;

#[derive(Clone, Copy)]
enum Known {
    IsNullOrEmpty,
    IsNaN,
    IsInfinity,
    /// A test of a character, with its answer for some ranges. The call stays for all others.
    Character(&'static [(char, char, bool)]),
}

const DOUBLE: Type = Type::nameless(Kind::F64);
const WHITE_SPACE: Known = Known::Character(&[('!', '\x7f', false), (' ', ' ', true)]);
const DIGITS: Known = Known::Character(&[('0', '9', true), ('\0', '\x7f', false)]);

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let is_cold = cold_blocks(func);
    let is_wanted = |&inst: &Inst| {
        let block = func.block_of(inst);
        !is_cold[block] && func.flow(block).inst() != Some(inst)
    };
    let calls = all_insts(func).into_iter().filter(is_wanted);
    let calls: Vec<_> = calls.filter_map(|call| Some((call, recognize(set, func, call)?))).collect();

    let mut builder = Builder::new(set, func);
    // The last first, so that each split moves little.
    for &(call, known) in calls.iter().rev() {
        let rest = cut_out(&mut builder, call);
        expand(&mut builder, call, known, rest)?;
        let func = builder.func_mut();
        let old = func.result(call);
        let new = func.add_param(rest, func.value_type(old));
        func.replace(old, new);
    }
    func.resolve_aliases();
    Ok(!calls.is_empty())
}

fn recognize(set: &Cil<'_>, func: &Function<'_>, call: Inst) -> Option<Known> {
    let metadata = set.metadata;
    let op = func.op(call);
    let member = metadata.member_name(op.token)?;
    if op.code != Code::Call {
        return None;
    }
    let is_in = |class| metadata.is_system(member.owner, class);
    let takes = |ty: Type| matches!(*func.args(call), [arg] if func.value_type(arg) == ty);
    match &*member.name {
        "IsNullOrEmpty" if is_in("String") && takes(metadata.string) => Some(Known::IsNullOrEmpty),
        "IsNaN" if is_in("Double") && takes(DOUBLE) => Some(Known::IsNaN),
        "IsInfinity" if is_in("Double") && takes(DOUBLE) => Some(Known::IsInfinity),
        "IsWhiteSpace" if is_in("Char") && takes(Type::I32) => Some(WHITE_SPACE),
        "IsDigit" if is_in("Char") && takes(Type::I32) => Some(DIGITS),
        _ => None,
    }
}

/// Passes the result of `call` to `rest`.
fn expand(builder: &mut Builder<'_, '_>, call: Inst, known: Known, rest: Block) -> Result<(), Kept> {
    let op = builder.func().op(call);
    let args = builder.func().args(call).to_vec();
    let give = |value: Value| Branch::new(rest, &[value]);
    match known {
        Known::IsNullOrEmpty => {
            let get_length = builder.set().metadata.string_length_method().ok_or(NO_TOKEN)?;
            let [no, yes] = [int(builder, 0), int(builder, 1)];
            continue_if(builder, args[0], give(yes));
            let length = builder.value(Op::naming(Code::Call, get_length), &args);
            builder.end(Flow::branch_if(length, give(no), give(yes)));
        }
        Known::IsNaN => {
            let differs = compute(builder, Code::Ne, &[args[0], args[0]]);
            builder.end(Flow::Jump(give(differs)));
        }
        Known::IsInfinity => {
            let tests = [f64::INFINITY, f64::NEG_INFINITY].map(|infinity| {
                let infinity = builder.constant(Constant { ty: DOUBLE, bits: infinity.to_bits() });
                compute(builder, Code::Eq, &[args[0], infinity])
            });
            let either = compute(builder, Code::Or, &tests);
            builder.end(Flow::Jump(give(either)));
        }
        Known::Character(ranges) => {
            for &(first, last, answer) in ranges {
                let [first, width] = [first as i32, last as i32 - first as i32].map(|it| int(builder, it));
                let place = compute(builder, Code::Sub, &[args[0], first]);
                let is_outside = compute(builder, Code::GtUn, &[place, width]);
                let answer = int(builder, answer.into());
                continue_if(builder, is_outside, give(answer));
            }
            let answer = builder.value(op, &args);
            builder.end(Flow::Jump(give(answer)));
        }
    }
    Ok(())
}
