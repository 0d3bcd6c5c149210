//! Makes the node of a loop's result once, after the loop, even though its identity can be seen there.
//!
//! A *web* is a set of block parameters that pass elements to each other, and of the new nodes that go in.
//! If the only use of their identities is at one point, which no node of the web passes twice, then the
//! node may as well be made there. Elements that were there before the web keep their identity: a number
//! that goes with each parameter says which of them it holds, or 0 for a new node. The parameters are then
//! only read, and [`reads`](super::reads) unboxes them. Linear time, but for climbing the dominator tree.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Definition, Flow, SecondaryMap, SharedSort, Value};

use super::merges::{is_read, receiver};
use crate::ir::{Constant, Function, Modelverse, Op, Type};

const MAX_SOURCES: usize = 16;

#[derive(Default)]
struct Web {
    params: Vec<Value>,
    /// New nodes that go nowhere else.
    boxes: Vec<Value>,
    /// The other elements that go in.
    sources: Vec<Value>,
    /// The uses of a parameter's identity.
    escapes: Vec<(Value, User)>,
}

pub(crate) fn run(set: &Modelverse, func: &mut Function) {
    let cfg = func.cfg();
    let loops = func.loops();
    let uses = Uses::compute(func);
    let mut is_visited = SecondaryMap::new();
    let mut plans = Vec::new();
    for &header in cfg.blocks().iter().filter(|&&block| loops.is_header(block) && loops.is_reducible()) {
        for &param in func.params(header).iter().filter(|&&param| func.value_type(param) == Type::Element) {
            let web = Web::around(func, &uses, param, &mut is_visited);
            if let Some(landings) = web.landings(func) {
                plans.push((web, landings));
            }
        }
    }
    for (web, landings) in plans {
        web.sink(set, func, &landings);
    }
}

fn arguments_of(func: &Function, param: Value) -> Vec<Value> {
    let block = func.defining_block(param).expect("it is a parameter");
    let index = func.params(block).iter().position(|&other| other == param).expect("it is the block's");
    func.cfg().predecessors(block).iter().map(|&edge| func.branch(edge).args[index]).collect()
}

impl Web {
    fn around(
        func: &Function,
        uses: &Uses,
        start: Value,
        is_visited: &mut SecondaryMap<Value, bool>,
    ) -> Self {
        let mut web = Web::default();
        let mut work = vec![start];
        let stays_inside = |&user: &User| is_read(func, user) || receiver(func, user).is_some();
        while let Some(value) = work.pop() {
            let is_param =
                matches!(func.definition(value), Definition::Param(block) if block != func.entry());
            let is_box = func.defining_inst(value).is_some_and(|inst| func.op(inst) == Op::Box)
                && uses.of(value).iter().all(stays_inside);
            if !is_param && !is_box || func.value_type(value) != Type::Element {
                if !web.sources.contains(&value) && web.sources.len() <= MAX_SOURCES {
                    web.sources.push(value);
                }
            } else if !std::mem::replace(&mut is_visited[value], true) {
                work.extend(uses.of(value).iter().filter_map(|&user| receiver(func, user)));
                web.escapes.extend(
                    uses.of(value).iter().filter(|user| !stays_inside(user)).map(|&user| (value, user)),
                );
                if is_param {
                    work.extend(arguments_of(func, value));
                    web.params.push(value);
                } else {
                    web.boxes.push(value);
                }
            }
        }
        web
    }

    /// The blocks at whose start to make the node, each with the parameter that it stands for.
    fn landings(&self, func: &Function) -> Option<Vec<(Block, Value)>> {
        let dominators = func.dominators();
        let &(first, _) = self.escapes.first()?;
        let mut landings: Vec<_> =
            self.escapes.iter().map(|&(value, user)| (user.block(func), value)).collect();
        landings.shared_sort();
        landings.dedup();

        let leaves = |block| matches!(func.flow(block), Flow::Return(_) | Flow::TailCall(_));
        let are_exclusive = landings.iter().all(|landing| leaves(landing.0))
            && landings.windows(2).all(|pair| pair[0].0 != pair[1].0);
        if !are_exclusive {
            let mut common = landings[0].0;
            for &(block, value) in &landings {
                if value != first {
                    return None;
                }
                while !dominators.dominates(common, block) {
                    common = dominators.parent(common)?;
                }
            }
            landings = vec![(common, first)];
        }

        let pays = !self.boxes.is_empty() && self.sources.len() <= MAX_SOURCES;
        (pays && landings.iter().all(|&(landing, _)| self.can_be_made_at(func, landing))).then_some(landings)
    }

    fn can_be_made_at(&self, func: &Function, landing: Block) -> bool {
        let dominators = func.dominators();
        let loops = func.loops();
        // Each turn of a loop around the landing must start a web of its own.
        let is_fresh_each_turn = |&member: &Value| {
            let home = func.defining_block(member).expect("a member is no constant");
            let carries = |header| home == header && func.defining_inst(member).is_none();
            loops.innermost(landing).is_none_or(|header| loops.contains(header, home) && !carries(header))
        };
        // A source must still be the element that went in.
        let is_unchanged = |&source: &Value| {
            func.defining_block(source).is_none_or(|home| {
                dominators.strictly_dominates(home, landing)
                    && loops.innermost(home).is_none_or(|header| loops.contains(header, landing))
            })
        };
        self.params.iter().chain(&self.boxes).all(is_fresh_each_turn) && self.sources.iter().all(is_unchanged)
    }

    fn sink(&self, set: &Modelverse, func: &mut Function, landings: &[(Block, Value)]) {
        let cfg = func.cfg();
        let mut numbers = FxHashMap::default();
        for (&source, number) in self.sources.iter().zip(1..).chain(self.boxes.iter().map(|made| (made, 0))) {
            numbers.insert(source, func.add_constant(set, Constant::Integer(number)));
        }

        let home = |func: &Function, param| func.defining_block(param).expect("it is a parameter");
        for &param in &self.params {
            numbers.insert(param, func.add_param(home(func, param), Type::Integer));
        }
        for &param in &self.params {
            for (&edge, arg) in cfg.predecessors(home(func, param)).iter().zip(arguments_of(func, param)) {
                func.branch_args_mut(edge).push(numbers[&arg]);
            }
        }

        let mut nodes = FxHashMap::default();
        for &(block, param) in landings {
            let read = func.add_inst(Op::Read(Type::Any), &[param], &[Type::Any], Default::default());
            let args = [&[numbers[&param], func.result(read)], &self.sources[..]].concat();
            let rebox = func.add_inst(Op::Rebox, &args, &[Type::Element], Default::default());
            func.insert(block, 0, rebox);
            func.insert(block, 0, read);
            nodes.insert(block, func.result(rebox));
        }

        for &(param, user) in &self.escapes {
            let node = nodes.get(&user.block(func)).copied().unwrap_or_else(|| nodes[&landings[0].0]);
            let replace = |value| if value == param { node } else { value };
            match user {
                User::Inst(inst) => {
                    for arg in func.args_mut(inst) {
                        *arg = replace(*arg);
                    }
                }
                _ => func.map_flow_values(user.block(func), |_, value| replace(value)),
            }
        }
    }
}
