//! Moves the checks with which a loop's header starts onto the branches that lead there. Linear time.
//!
//! They run at the same moment as before. But on a back edge the type is mostly known, so they fold away.

use ungoto_ir::{Block, Definition, Edge, Flow, Inst, InstructionSet, edit};

use crate::ir::{Function, Modelverse, Op, Type};

pub(crate) fn run(set: &Modelverse, func: &mut Function) {
    let cfg = func.cfg();
    let loops = func.loops();
    for &header in cfg.blocks().iter().filter(|&&block| loops.is_header(block)) {
        let mut edges = cfg.predecessors(header).to_vec();
        let entries: Vec<usize> =
            (0..edges.len()).filter(|&at| !loops.contains(header, edges[at].from)).collect();

        let mut is_at_start = true;
        for inst in func.take_insts(header) {
            func.resolve_args(inst);
            if is_at_start && let (Op::Check(ty), &[arg]) = (func.op(inst), func.args(inst)) {
                let is_param = func.definition(arg) == Definition::Param(header);
                if is_param && ty.is_subtype_of(func.value_type(arg)) {
                    check_on_edges(func, inst, ty, &mut edges);
                    continue;
                }
                if let [entry] = entries[..]
                    && func.defining_block(arg) != Some(header)
                {
                    let block = landing(func, &mut edges[entry]);
                    func.append(block, inst);
                    continue;
                }
            }
            is_at_start &= set.effects(func, inst).is_none();
            func.append(header, inst);
        }
    }
    func.resolve_aliases();
}

/// Moves `inst`, the check for `ty` of a block's parameter, onto all the `edges` into that block.
fn check_on_edges(func: &mut Function, inst: Inst, ty: Type, edges: &mut [Edge]) {
    let arg = func.args(inst)[0];
    let header = func.defining_block(arg).expect("it is a parameter");
    let index = func.params(header).iter().position(|&param| param == arg).expect("it is one");
    for edge in edges {
        let block = landing(func, edge);
        let passed = func.branch(*edge).args[index];
        let check = func.add_inst(Op::Check(ty), &[passed], &[ty], func.position(inst));
        func.append(block, check);
        func.branch_args_mut(*edge)[index] = func.result(check);
    }

    func.set_value_type(arg, ty);
    func.replace(func.result(inst), arg);
}

/// A block that runs just when `edge` is taken, and from which it then leads.
fn landing(func: &mut Function, edge: &mut Edge) -> Block {
    let is_own = matches!(func.flow(edge.from), Flow::Jump(branch) if branch.target != edge.from);
    if !is_own {
        *edge = Edge { from: edit::split_edge(func, *edge), index: 0 };
    }
    edge.from
}
