//! Last changes to the graph, for shorter encodings.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use ungoto_ir::{
    Arithmetic, Block, Branch, Builder, Case, Comparison, Edge, Flow, Inst, InstructionSet, Value, Values,
    edit,
};
use ungoto_opt::Level;

use crate::encoded::code::{constant_size, unsigned_size};
use crate::ir::{Body, Code, Constant, Kind, Op, Type, Wasm};
use crate::to_wasm::layout::SHORT_INDICES;

pub(super) fn run(set: &Wasm, func: &mut Body, level: Level) {
    if level != Level::O0 && make_selects(set, func) {
        edit::remove_trivial_params(func);
        edit::fuse_blocks(func);
    }
    share_edges(func);
    repeat_references(set, func);
    spell_out_tables(func);
    let mut builder = Builder::new(set, func);
    for &block in builder.func().cfg().blocks() {
        for index in 0..builder.func().insts(block).len() {
            let inst = builder.func().insts(block)[index];
            shorten(&mut builder, inst);
        }
    }
}

/// For each value, whether it is a parameter that some branch gives a constant.
pub(super) fn constant_receivers(func: &Body) -> Vec<bool> {
    let mut receives = vec![false; func.value_count()];
    for branch in func.cfg().blocks().iter().flat_map(|&block| func.flow(block).branches()) {
        for (param, &arg) in func.params(branch.target).iter().zip(&branch.args) {
            receives[param.index()] |= func.constant(arg).is_some();
        }
    }
    receives
}

/// An `if` that only chooses one value becomes a `select`.
fn make_selects(set: &Wasm, func: &mut Body) -> bool {
    let mut changed = false;
    for &block in func.cfg().blocks() {
        let Some((condition, then, otherwise)) = func.flow(block).as_branch_if() else { continue };
        if then.target != otherwise.target {
            continue;
        }
        let mut differing = (0..then.args.len()).filter(|&index| then.args[index] != otherwise.args[index]);
        let (Some(index), None) = (differing.next(), differing.next()) else { continue };

        if !func.value_type(func.params(then.target)[index]).is_reference_type() {
            let args = [then.args[index], otherwise.args[index], condition];
            let mut merged = then.clone();
            let mut builder = Builder::new(set, func);
            builder.switch_to(block);
            merged.args[index] = builder.value(Code::Select.into(), &args);
            builder.end(Flow::Jump(merged));
            changed = true;
        }
    }
    changed
}

/// Many branches that pass the same constants go through one block that does so.
fn share_edges(func: &mut Body) {
    const MIN_SHARERS: usize = 3;
    let cfg = func.cfg();
    for &block in cfg.blocks().iter().filter(|&&block| cfg.predecessors(block).len() > MIN_SHARERS) {
        let mut sharers: Vec<Vec<Edge>> = Vec::new();
        let mut numbers = FxHashMap::<&Values, usize>::default();
        for &edge in cfg.predecessors(block).iter().filter(|edge| !cfg.is_retreating(edge.from, block)) {
            let args = &func.branch(edge).args;
            let constants = args.iter().filter(|&&arg| func.constant(arg).is_some()).count();
            if constants > 1 && !matches!(func.flow(edge.from), Flow::Try { .. }) {
                let number = *numbers.entry(args).or_insert(sharers.len());
                sharers.resize(sharers.len().max(number + 1), Vec::new());
                sharers[number].push(edge);
            }
        }

        for edges in sharers.into_iter().filter(|edges| edges.len() >= MIN_SHARERS) {
            let shared = edit::split_edge(func, edges[0]);
            for edge in edges {
                func.branches_mut(edge.from)[edge.index as usize] = Branch::from(shared);
            }
        }
    }
}

/// The type of `ref.func` takes a feature to write down, so its result must never need a local of that type.
///
/// Nor is a global that never changes worth a local: to read it again is about as short, and compresses better.
///
/// Each use gets a copy right before it, which then stays on the stack. A branch's copy has the parameter's type.
fn repeat_references(set: &Wasm, func: &mut Body) {
    let is_repeated = |op: Op| match op.code {
        Code::GlobalGet => {
            let global = &set.globals[op.index() as usize];
            global.is_fixed
                && (global.ty.content_type.is_reference_type() || set.globals.len() <= SHORT_INDICES)
        }
        code => code == Code::RefFunc,
    };
    let repeated = |func: &mut Body, block: Block, value: Value, ty: Type| {
        let Some(inst) = func.defining_inst(value).filter(|&inst| is_repeated(func.op(inst))) else {
            return value;
        };
        let copy = func.add_inst(func.op(inst), &[], &[ty], func.position(inst));
        func.append(block, copy);
        func.result(copy)
    };

    let cfg = func.cfg();
    let has_reference = |&block: &Block| func.insts(block).iter().any(|&inst| is_repeated(func.op(inst)));
    if !cfg.blocks().iter().any(has_reference) {
        return;
    }

    for &block in cfg.blocks() {
        let last = func.flow(block).inst();
        for inst in func.take_insts(block).into_iter().chain(last) {
            for index in 0..func.args(inst).len() {
                let arg = func.args(inst)[index];
                func.args_mut(inst)[index] = repeated(func, block, arg, func.value_type(arg));
            }
            if Some(inst) != last && !is_repeated(func.op(inst)) {
                func.append(block, inst);
            }
        }

        let flow = func.flow(block);
        let params = flow.branches().iter().flat_map(|branch| func.params(branch.target));
        let types: Vec<Type> =
            flow.operands().iter().chain(params).map(|&value| func.value_type(value)).collect();
        let mut types = types.into_iter();
        func.map_flow_values(block, |func, value| {
            repeated(func, block, value, types.next().expect("each value has one"))
        });
    }
}

/// Gives each table a case for each entry, and a last one for the default. Its branches are put in that order.
///
/// The blocks then follow it too, so the depths count up as in most other tables.
fn spell_out_tables(func: &mut Body) {
    for &block in func.cfg().blocks() {
        let flow = func.flow(block);
        let (Flow::Switch { selector, cases, branches: old }, None) = (flow, flow.as_branch_if()) else {
            continue;
        };
        let size = cases.last().map_or(0, |case| case.value + 1);

        let mut places = vec![None; old.len()];
        let mut branches = SmallVec::new();
        let order = (0..size).map(|value| flow.selected(value)).filter(|&index| index != 0).chain([0]);
        for index in order {
            places[index].get_or_insert_with(|| {
                branches.push(old[index].clone());
                branches.len() as u32 - 1
            });
        }
        let case = |value| Case { value, branch: places[flow.selected(value)].expect("it has been placed") };
        let spelled = Flow::Switch { selector: *selector, cases: (0..=size).map(case).collect(), branches };
        func.set_flow(block, spelled);
    }
}

/// Picks the form of an operation whose constant is shortest.
fn shorten(builder: &mut Builder<'_, Wasm>, inst: Inst) {
    let func = builder.func();
    let info = func.op(inst).code.info();
    let args = Values::from_slice(func.args(inst));
    let Some(ty) = args.first().map(|&arg| func.value_type(arg)) else { return };

    if matches!(info.kind, Kind::Load | Kind::Store) && ty == Type::I32 {
        shorten_address(builder, inst, &args);
    } else if let (Some(arithmetic), &[left, right]) = (info.arithmetic, &args[..])
        && let Some(constant) = func.integer(builder.set(), right)
    {
        shorten_arithmetic(builder, inst, arithmetic, left, constant);
    }
}

fn size_as(ty: Type, bits: u64) -> usize {
    Constant::from_bits(ty, bits).map_or(0, constant_size)
}

/// A constant address goes either all in the argument, or all in the offset.
fn shorten_address(builder: &mut Builder<'_, Wasm>, inst: Inst, args: &[Value]) {
    let op = builder.func().op(inst);
    let Some(address) = builder.func().integer(builder.set(), args[0]) else { return };
    let total = address + op.offset();
    if total > u32::MAX.into() {
        return;
    }

    let as_offset = size_as(Type::I32, 0) + unsigned_size(total);
    let (address, offset) = if size_as(Type::I32, total) < as_offset { (total, 0) } else { (0, total) };
    let address = builder.constant(Constant::I32(address as u32));
    builder.func_mut().rewrite(inst, op.with_offset(offset), &[&[address], &args[1..]].concat());
}

fn shorten_arithmetic(
    builder: &mut Builder<'_, Wasm>,
    inst: Inst,
    arithmetic: Arithmetic,
    left: Value,
    constant: u64,
) {
    let set = builder.set();
    let ty = builder.func().value_type(left);
    let (other, bits) = match arithmetic {
        Arithmetic::Compare(Comparison::Equal) if constant == 0 => {
            if let Some(op) = set.arithmetic_op(Arithmetic::IsZero, ty) {
                builder.func_mut().rewrite(inst, op, &[left]);
            }
            return;
        }
        Arithmetic::Add => (Arithmetic::Sub, constant.wrapping_neg()),
        Arithmetic::Compare(relation)
            if let Some((relation, bound)) = nearer_bound(set, ty, relation, constant) =>
        {
            (Arithmetic::Compare(relation), bound)
        }
        _ => return,
    };

    // Small positive constants are so much more common that they compress better.
    let is_negative = constant >> (set.integer_bits(ty).unwrap_or(64) - 1) == 1;
    let is_preferred = other == Arithmetic::Sub && is_negative;
    if size_as(ty, bits) < size_as(ty, constant) + usize::from(is_preferred)
        && let Some(op) = set.arithmetic_op(other, ty)
    {
        let right = builder.integer(ty, bits).expect("the type is an integer");
        builder.func_mut().rewrite(inst, op, &[left, right]);
    }
}

/// The same comparison with a bound that is one nearer to zero, where it can't overflow.
fn nearer_bound(set: &Wasm, ty: Type, relation: Comparison, bound: u64) -> Option<(Comparison, u64)> {
    use Comparison::*;
    const SHORTEST: usize = 2;
    let is_negative = bound >> (set.integer_bits(ty).unwrap_or(64) - 1) == 1;
    let is_positive = !is_negative && bound != 0;
    let is_far_below = is_negative && size_as(ty, bound) > SHORTEST;
    match relation {
        Less { signed } if is_positive => Some((LessOrEqual { signed }, bound - 1)),
        GreaterOrEqual { signed } if is_positive => Some((Greater { signed }, bound - 1)),
        LessOrEqual { signed } if is_far_below => Some((Less { signed }, bound + 1)),
        Greater { signed } if is_far_below => Some((GreaterOrEqual { signed }, bound + 1)),
        _ => None,
    }
}
