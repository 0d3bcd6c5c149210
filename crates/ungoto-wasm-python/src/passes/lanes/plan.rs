//! Chooses the form of each operation and parameter.
//!
//! Neighbours that can work in either form make a class, and a class takes the form that costs least, with the
//! conversions at its borders.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use ungoto_ir::analysis::UnionFind;
use ungoto_ir::{Inst, Value};
use ungoto_wasm::ir::{Body, Type};

use super::costs;
use super::roles::Role;
use super::shape::Form;

/// What is decided about an instruction, or a block's parameter.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub role: Role,
    pub class: Form,
    /// How often it is thought to run.
    weight: u64,
}

/// A use of a vector that is no constant, between two nodes.
struct Link {
    maker: usize,
    user: usize,
    /// Among the user's arguments.
    index: usize,
    weight: u64,
}

#[derive(Default)]
pub(super) struct Plan {
    nodes: Vec<Node>,
    by_inst: FxHashMap<Inst, usize>,
    by_value: FxHashMap<Value, usize>,
    /// The forms in which the users of each load take it.
    demands: FxHashMap<usize, SmallVec<[Form; 2]>>,
}

/// The node for flows, which take their vectors whole.
const FLOWS: usize = 0;

impl Plan {
    pub fn compute(func: &Body) -> Self {
        let mut plan = Plan::default();
        plan.add(Role::Opaque, 1);
        plan.add_nodes(func);
        let links = plan.links(func);
        plan.choose(&links);

        for link in links.iter().filter(|link| matches!(plan.nodes[link.maker].role, Role::Load { .. })) {
            let user = plan.nodes[link.user];
            let form = user.role.takes_at(user.class, link.index).unwrap_or(Form::Whole);
            let forms = plan.demands.entry(link.maker).or_default();
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
        plan
    }

    pub fn inst_count(&self) -> usize {
        self.by_inst.len()
    }

    pub fn of_inst(&self, inst: Inst) -> Option<Node> {
        self.by_inst.get(&inst).map(|&node| self.nodes[node])
    }

    pub fn of_param(&self, param: Value) -> Form {
        self.by_value.get(&param).map_or(Form::Whole, |&node| self.nodes[node].class)
    }

    pub fn demands(&self, load: Inst) -> &[Form] {
        self.demands.get(&self.by_inst[&load]).map_or(&[Form::Whole], |forms| forms)
    }

    fn add(&mut self, role: Role, weight: u64) -> usize {
        self.nodes.push(Node { role, class: Form::Whole, weight });
        self.nodes.len() - 1
    }

    fn add_nodes(&mut self, func: &Body) {
        let cfg = func.cfg();
        let loops = func.loops();
        for &block in cfg.blocks() {
            let weight = loops.weight(block);
            for (index, &param) in func.params(block).iter().enumerate() {
                if func.value_type(param) == Type::V128 {
                    // Nothing can run between a `try` and its branches, to split its result.
                    let mut edges = cfg.predecessors(block).iter();
                    let is_fixed = block == func.entry()
                        || edges.any(|&edge| func.is_made_by_flow(edge.from, func.branch(edge).args[index]));
                    let node = self.add(if is_fixed { Role::Opaque } else { Role::Carry }, weight);
                    self.by_value.insert(param, node);
                }
            }

            for inst in func.all_insts(block) {
                let Some(role) = Role::of(func, inst) else { continue };
                let is_of_flow = func.flow(block).inst() == Some(inst);
                let node = self.add(if is_of_flow { Role::Opaque } else { role }, weight);
                self.by_inst.insert(inst, node);
                let vectors = func.results(inst).filter(|&result| func.value_type(result) == Type::V128);
                self.by_value.extend(vectors.map(|result| (result, node)));
            }
        }
    }

    fn links(&self, func: &Body) -> Vec<Link> {
        let loops = func.loops();
        let mut links = Vec::new();
        let mut link = |value: &Value, user, index, weight| {
            if let Some(&maker) = self.by_value.get(value) {
                links.push(Link { maker, user, index, weight });
            }
        };
        for &block in func.cfg().blocks() {
            let weight = loops.weight(block);
            for inst in func.all_insts(block) {
                let Some(&user) = self.by_inst.get(&inst) else { continue };
                for (index, arg) in func.args(inst).iter().enumerate() {
                    link(arg, user, index, weight);
                }
            }
            for operand in func.flow(block).operands() {
                link(operand, FLOWS, 0, weight);
            }
            for branch in func.flow(block).branches() {
                for (arg, param) in branch.args.iter().zip(func.params(branch.target)) {
                    if let Some(&user) = self.by_value.get(param) {
                        link(arg, user, 0, weight);
                    }
                }
            }
        }
        links
    }

    fn choose(&mut self, links: &[Link]) {
        let nodes = &self.nodes;
        let mut classes = UnionFind::new(nodes.len());
        for link in links {
            if nodes[link.maker].role.is_flexible() && nodes[link.user].role.is_flexible() {
                classes.merge(link.maker, link.user);
            }
        }

        let mut totals = vec![[0u64; Form::ALL.len()]; nodes.len()];
        let mut charge = |node: usize, weight: u64, cost: &dyn Fn(Form) -> u64| {
            for (total, form) in totals[classes.find(node)].iter_mut().zip(Form::ALL) {
                *total = total.saturating_add(weight.saturating_mul(cost(form)));
            }
        };
        for (index, &Node { role, weight, .. }) in nodes.iter().enumerate() {
            charge(index, weight, &|class| {
                role.takes(class).map_or(0, |form| costs::of_operation(role, form))
            });
        }
        for link in links {
            let (maker, user) = (nodes[link.maker], nodes[link.user]);
            let payer = if maker.role.is_flexible() { link.maker } else { link.user };
            // A conversion leaves the loops that its vector comes from outside of.
            charge(payer, link.weight.min(maker.weight), &|class| {
                link_cost(maker.role, user.role, link.index, class)
            });
        }

        for (index, node) in self.nodes.iter_mut().enumerate().filter(|(_, node)| node.role.is_flexible()) {
            let choices = totals[classes.find(index)].into_iter().zip(Form::ALL);
            node.class = choices.min_by_key(|&(total, _)| total).map_or(Form::Whole, |(_, form)| form);
        }
    }
}

/// `class` is the form of those of the two that are flexible.
fn link_cost(maker: Role, user: Role, index: usize, class: Form) -> u64 {
    match (maker, maker.gives(class), user, user.takes_at(class, index)) {
        (_, Some(given), _, Some(taken)) => costs::of_conversion(given, taken),
        (Role::Load { bytes, .. }, _, _, Some(form)) | (_, Some(form), Role::Store(bytes), _) => {
            costs::of_access(bytes, form)
        }
        _ => 0,
    }
}
