//! Does without sign extension, saturating conversion, `memory.copy` and `memory.fill`, where they are forbidden.
//!
//! The replacements give the same results and the same traps for all operands.

use rustc_hash::FxHashMap;
use wasmparser::{Operator, WasmFeatures};

use crate::encoded::Program;
use crate::encoded::code::{self, Encoded, plain_writer};
use crate::ir::{Code, Op, Wasm, type_name};
use crate::to_wasm::FeatureLimit;

/// What takes the place of one operator.
type Replacement = Vec<Operator<'static>>;

pub(crate) fn run(program: &mut Program, limit: FeatureLimit) {
    const LOWERED: WasmFeatures = WasmFeatures::SIGN_EXTENSION
        .union(WasmFeatures::SATURATING_FLOAT_TO_INT)
        .union(WasmFeatures::BULK_MEMORY_OPT);
    if !limit.forbids(LOWERED) {
        return;
    }
    program.set.uses.sign_extension &= !limit.forbids(WasmFeatures::SIGN_EXTENSION);

    let mut replacements: FxHashMap<Op, Replacement> = FxHashMap::default();
    for function in program.functions().map(|(function, _)| function).collect::<Vec<_>>() {
        let is_forbidden = |op: &Op| limit.forbids(feature_of(op.code));
        let ops = code::operators(&program.code_of(function).bytes)
            .filter_map(|operator| Op::from_operator(&operator));
        let forbidden: Vec<Op> = ops.filter(is_forbidden).collect();
        for &op in &forbidden {
            replacements.entry(op).or_insert_with(|| replacement(program, op));
        }
        if !forbidden.is_empty() {
            program.code[function as usize] = Some(edited(program.code_of(function), &replacements));
        }
    }
}

fn feature_of(code: Code) -> WasmFeatures {
    use Code::*;
    match code {
        I32Extend8S | I32Extend16S | I64Extend8S | I64Extend16S | I64Extend32S => {
            WasmFeatures::SIGN_EXTENSION
        }
        I32TruncSatF32S | I32TruncSatF32U | I32TruncSatF64S | I32TruncSatF64U | I64TruncSatF32S
        | I64TruncSatF32U | I64TruncSatF64S | I64TruncSatF64U => WasmFeatures::SATURATING_FLOAT_TO_INT,
        MemoryCopy | MemoryFill => WasmFeatures::BULK_MEMORY_OPT,
        _ => WasmFeatures::empty(),
    }
}

fn edited(code: &Encoded, replacements: &FxHashMap<Op, Replacement>) -> Encoded {
    let mut writer = plain_writer(&code::locals(&code.bytes));
    for (operator, origin) in code.traced_operators() {
        writer.origin = origin;
        match Op::from_operator(&operator).and_then(|op| replacements.get(&op)) {
            Some(replacement) => replacement.iter().for_each(|operator| writer.operator(operator.clone())),
            None => writer.operator(operator),
        }
    }
    writer.finish()
}

fn replacement(program: &mut Program, op: Op) -> Replacement {
    use Operator::*;
    let narrow = |value| vec![I32Const { value }, I32Shl, I32Const { value }, I32ShrS];
    let wide = |value| vec![I64Const { value }, I64Shl, I64Const { value }, I64ShrS];
    let helper = match op.code {
        Code::I32Extend8S => return narrow(24),
        Code::I32Extend16S => return narrow(16),
        Code::I64Extend8S => return wide(56),
        Code::I64Extend16S => return wide(48),
        Code::I64Extend32S => return vec![I32WrapI64, I64ExtendI32S],
        Code::MemoryCopy => memory_copy(&program.set, op.index(), op.second_index()),
        Code::MemoryFill => memory_fill(&program.set, op.index()),
        code => saturation(code),
    };
    vec![Call { function_index: program.add_function(&op.code.info().name, &helper) }]
}

fn saturation(code: Code) -> String {
    let info = code.info();
    let (float, integer) =
        (type_name(info.params[0]), type_name(info.result.expect("a conversion has a result")));
    let bits = if integer == "i32" { 32 } else { 64 };
    let (min, max) = if info.name.ends_with("_s") {
        (-(1i128 << (bits - 1)), (1i128 << (bits - 1)) - 1)
    } else {
        (0, (1 << bits) - 1)
    };
    let truncation = info.name.replace("_sat", "");
    // Both bounds are 0 or a power of two, and so exact as floats. A NaN fails each comparison.
    format!(
        "(param {float}) (result {integer})
         (if ({float}.ge (local.get 0) ({float}.const {})) (then (return ({integer}.const {max}))))
         (if ({float}.ge (local.get 0) ({float}.const {min})) (then (return ({truncation} (local.get 0)))))
         (select ({integer}.const {min}) ({integer}.const 0) ({float}.eq (local.get 0) (local.get 0)))",
        max + 1
    )
}

fn index_type(set: &Wasm, memory: u32) -> String {
    type_name(set.memories[memory as usize].index_type())
}

/// Widens the parameter `name`, whose type is `ty`, to 64 bits.
fn widened(name: &str, ty: &str) -> String {
    if ty == "i64" { format!("(local.get {name})") } else { format!("(i64.extend_i32_u (local.get {name}))") }
}

/// Traps unless `memory` has `$count` bytes at the parameter `address`.
fn bounds_check(set: &Wasm, memory: u32, address: &str, count_type: &str) -> String {
    let ty = index_type(set, memory);
    let (address, count) = (widened(address, &ty), widened("$count", count_type));
    let pages = if ty == "i64" {
        format!("(memory.size {memory})")
    } else {
        format!("(i64.extend_i32_u (memory.size {memory}))")
    };
    format!(
        "(local.set $size (i64.shl {pages} (i64.const 16)))
         (if (i32.or (i64.gt_u {count} (local.get $size)) (i64.gt_u {address} (i64.sub (local.get $size) {count})))
           (then (drop (i32.load {memory} ({ty}.const -1)))))"
    )
}

/// Adds `step` to the local `name`.
fn advance(name: &str, ty: &str, step: i32) -> String {
    format!("(local.set {name} ({ty}.add (local.get {name}) ({ty}.const {step})))")
}

/// Runs `turn(width, load, store)` for eight bytes at a time, and then for each byte that is left of `$count`.
fn by_words_then_bytes(count_type: &str, turn: impl Fn(i32, &str, &str) -> String) -> String {
    let each = |width: i32, load, store| {
        format!(
            "(loop (if ({count_type}.ge_u (local.get $count) ({count_type}.const {width})) (then {} {} (br 1))))",
            advance("$count", count_type, -width),
            turn(width, load, store)
        )
    };
    each(8, "i64.load", "i64.store") + &each(1, "i64.load8_u", "i64.store8")
}

fn memory_fill(set: &Wasm, memory: u32) -> String {
    let ty = index_type(set, memory);
    let check = bounds_check(set, memory, "$to", &ty);
    let loops = by_words_then_bytes(&ty, |width, _, store| {
        format!("({store} {memory} align=1 (local.get $to) (local.get $word)) {}", advance("$to", &ty, width))
    });
    format!(
        "(param $to {ty}) (param $byte i32) (param $count {ty}) (local $size i64) (local $word i64) {check}
         (local.set $word (i64.mul (i64.extend_i32_u (i32.and (local.get $byte) (i32.const 255))) (i64.const 0x0101010101010101)))
         {loops}"
    )
}

fn memory_copy(set: &Wasm, to: u32, from: u32) -> String {
    let (to_type, from_type) = (index_type(set, to), index_type(set, from));
    let count_type = if to_type == from_type { to_type.as_str() } else { "i32" };
    let checks = bounds_check(set, to, "$to", count_type) + &bounds_check(set, from, "$from", count_type);
    let transfer = |load: &str, store: &str, to_address: &str, from_address: &str| {
        format!("({store} {to} align=1 {to_address} ({load} {from} align=1 {from_address}))")
    };

    let forwards = by_words_then_bytes(count_type, |width, load, store| {
        let copy = transfer(load, store, "(local.get $to)", "(local.get $from)");
        format!("{copy} {} {}", advance("$to", &to_type, width), advance("$from", &from_type, width))
    });
    // Two indices of one type may be one imported memory, and so overlap.
    let backwards = if to_type == from_type {
        let at = |name| format!("({to_type}.add (local.get {name}) (local.get $count))");
        let loops =
            by_words_then_bytes(count_type, |_, load, store| transfer(load, store, &at("$to"), &at("$from")));
        format!("(if ({to_type}.gt_u (local.get $to) (local.get $from)) (then {loops} (return)))")
    } else {
        String::new()
    };
    format!(
        "(param $to {to_type}) (param $from {from_type}) (param $count {count_type}) (local $size i64)
         {checks} {backwards} {forwards}"
    )
}
