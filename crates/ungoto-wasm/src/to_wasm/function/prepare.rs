//! Last changes to the graph, for shorter encodings.

use rustc_hash::FxHashMap;
use ungoto_ir::{
    Arithmetic, Block, Branch, Builder, Comparison, Edge, Flow, Inst, InstructionSet, Value, Values, edit,
};
use ungoto_opt::Level;

use crate::encoded::code::{constant_size, unsigned_size};
use crate::ir::{Body, Code, Constant, Kind, Type, Wasm};

pub(super) fn run(set: &Wasm, func: &mut Body, level: Level) {
    if level != Level::O0 && make_selects(set, func) {
        edit::remove_trivial_params(func);
        edit::fuse_blocks(func);
    }
    share_edges(func);
    repeat_references(func);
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
        func.params(branch.target)
            .iter()
            .zip(&branch.args)
            .for_each(|(param, &arg)| receives[param.index()] |= func.constant(arg).is_some());
    }
    receives
}

/// An `if` that only chooses one value becomes a `select`.
fn make_selects(set: &Wasm, func: &mut Body) -> bool {
    let mut changed = false;
    for &block in func.cfg().blocks() {
        let Some((condition, then, otherwise)) =
            func.flow(block).as_branch_if().filter(|(_, then, otherwise)| then.target == otherwise.target)
        else {
            continue;
        };
        let mut differing = (0..then.args.len()).filter(|&index| then.args[index] != otherwise.args[index]);
        let (Some(index), None) = (differing.next(), differing.next()) else { continue };
        let (mut merged, args) = (then.clone(), [then.args[index], otherwise.args[index], condition]);
        if !func.value_type(func.params(then.target)[index]).is_reference_type() {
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
            edges
                .iter()
                .for_each(|edge| func.branches_mut(edge.from)[edge.index as usize] = Branch::from(shared));
        }
    }
}

/// The type of `ref.func` takes a feature to write down, so its result must never need a local of that type.
///
/// Each use gets a copy right before it, which then stays on the stack. A branch's copy has the parameter's type.
fn repeat_references(func: &mut Body) {
    let repeated = |func: &mut Body, block: Block, value: Value, ty: Type| {
        let Some(inst) = func.defining_inst(value).filter(|&inst| func.op(inst).code == Code::RefFunc) else {
            return value;
        };
        let copy = func.add_inst(func.op(inst), &[], &[ty], func.position(inst));
        func.append(block, copy);
        func.result(copy)
    };
    let cfg = func.cfg();
    if !cfg
        .blocks()
        .iter()
        .flat_map(|&block| func.insts(block))
        .any(|&inst| func.op(inst).code == Code::RefFunc)
    {
        return;
    }
    for &block in cfg.blocks() {
        let last = func.flow(block).inst();
        for inst in func.take_insts(block).into_iter().chain(last) {
            for index in 0..func.args(inst).len() {
                let arg = func.args(inst)[index];
                func.args_mut(inst)[index] = repeated(func, block, arg, func.value_type(arg));
            }
            if Some(inst) != last && func.op(inst).code != Code::RefFunc {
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

/// Picks the form of an operation whose constant is shortest.
fn shorten(builder: &mut Builder<'_, Wasm>, inst: Inst) {
    let (set, func) = (builder.set(), builder.func());
    let (op, args) = (func.op(inst), Values::from_slice(func.args(inst)));
    let (info, Some(ty)) = (op.code.info(), args.first().map(|&arg| func.value_type(arg))) else { return };
    let size = |bits: u64| Constant::from_bits(ty, bits).map_or(0, constant_size);
    if matches!(info.kind, Kind::Load | Kind::Store) && ty == Type::I32 {
        let Some(total) = func
            .integer(set, args[0])
            .map(|address| address + op.offset())
            .filter(|&total| total <= u32::MAX.into())
        else {
            return;
        };
        let (address, offset) =
            if size(total) < size(0) + unsigned_size(total) { (total, 0) } else { (0, total) };
        let address = builder.constant(Constant::I32(address as u32));
        builder.func_mut().rewrite(inst, op.with_offset(offset), &[&[address], &args[1..]].concat());
        return;
    }
    let (Some(arithmetic), &[left, right]) = (info.arithmetic, &args[..]) else { return };
    let Some(constant) = func.integer(set, right) else { return };
    // A bound moves towards zero, where it can't overflow.
    let is_negative = constant >> (set.integer_bits(ty).unwrap_or(64) - 1) == 1;
    let (other, bits) = match arithmetic {
        Arithmetic::Compare(Comparison::Equal) if constant == 0 => {
            return set
                .arithmetic_op(Arithmetic::IsZero, ty)
                .into_iter()
                .for_each(|op| builder.func_mut().rewrite(inst, op, &[left]));
        }
        Arithmetic::Add => (Arithmetic::Sub, constant.wrapping_neg()),
        Arithmetic::Compare(relation) if constant != 0 => match (relation, is_negative) {
            (Comparison::Less { signed }, false) => {
                (Arithmetic::Compare(Comparison::LessOrEqual { signed }), constant - 1)
            }
            (Comparison::GreaterOrEqual { signed }, false) => {
                (Arithmetic::Compare(Comparison::Greater { signed }), constant - 1)
            }
            (Comparison::LessOrEqual { signed }, true) if size(constant) > 2 => {
                (Arithmetic::Compare(Comparison::Less { signed }), constant + 1)
            }
            (Comparison::Greater { signed }, true) if size(constant) > 2 => {
                (Arithmetic::Compare(Comparison::GreaterOrEqual { signed }), constant + 1)
            }
            _ => return,
        },
        _ => return,
    };
    if let (Some(op), true) = (set.arithmetic_op(other, ty), size(bits) < size(constant)) {
        let right = builder.integer(ty, bits).expect("the type is an integer");
        builder.func_mut().rewrite(inst, op, &[left, right]);
    }
}
