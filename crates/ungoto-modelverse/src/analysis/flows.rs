//! Where a whole program's values go, as flows between numbered cells.
//!
//! There is a cell for each SSA value, result and global. Calls through values share one cell for each
//! argument and for the result, by arity. [`WORLD`] stands for all that the store or the interpreter holds.

use rustc_hash::FxHashMap;
use ungoto_ir::{Flow, FuncId, Inst, InstructionSet, Value};

use super::Reach;
use super::kinds::Kinds;
use crate::graph::can_be_slot;
use crate::ir::{Code, Constant, Function, Module, Op, Type, instructions, used_values};
use crate::primitives::Primitive;

pub(crate) type Cell = u32;

pub(crate) const WORLD: Cell = 0;

/// A cell, or a part of the containers in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spot {
    Cell(Cell),
    Keys(Cell),
    Values(Cell),
}

/// What containers are used for. It decides their layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// Keys are chosen freely, or removed.
    Keyed,
    Shifted,
    Popped,
    /// The container is itself a key.
    Hashed,
}

/// What a cell's type and definition alone say of it.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    /// Whether it holds elements, whose identity may matter.
    pub has_identity: bool,
    pub may_hold_container: bool,
}

impl Traits {
    fn of(body: &Function, value: Value) -> Self {
        let ty = body.value_type(value);
        let is_boxed =
            body.defining_inst(value).is_some_and(|inst| matches!(body.op(inst), Op::Box | Op::Refine));
        let is_known = body.constant(value).is_some_and(|constant| !matches!(constant, Constant::Held(_)));
        Traits {
            has_identity: ty == Type::Element,
            may_hold_container: !(is_boxed || ty.is_scalar() || is_known),
        }
    }
}

#[derive(Default)]
pub(crate) struct Flows {
    /// The cell of each function's result. Those of its values follow.
    bases: Vec<Cell>,
    globals: Vec<Cell>,
    /// For each arity, the cells of the result and then of the arguments.
    arities: FxHashMap<usize, Vec<Cell>>,
    /// For each cell.
    pub traits: Vec<Traits>,
    pub flows: Vec<(Spot, Spot)>,
    /// If the identity of what the second holds can be seen, so can that of the first.
    pub ties: Vec<(Cell, Cell)>,
    /// Cells that hold the same containers, though not the same kinds.
    pub aliases: Vec<(Cell, Cell)>,
    pub sources: Vec<(Spot, Kinds)>,
    pub usages: Vec<(Spot, Usage)>,
    /// Cells whose containers are in the store.
    pub stored: Vec<Cell>,
    /// Each `dict_keys`, by the cells of its argument and its result.
    pub key_sets: Vec<(Cell, Cell)>,
    /// Containers that come with values of their own.
    pub splits: Vec<Cell>,
    /// What is called through a value.
    pub callees: Vec<Cell>,
    pub starts_tasks: bool,
    /// Whether `task_start` itself is a value, so that its calls can't be found.
    pub hides_task_starts: bool,
}

impl Flows {
    pub fn collect(module: &Module, reach: &Reach) -> Self {
        let set = &module.set;
        let mut flows = Flows::default();
        flows.add_cell();
        flows.sources.push((Spot::Cell(WORLD), Kinds::of(Type::Any)));

        for body in &module.bodies {
            let base = flows.add_cell();
            flows.bases.push(base);
            let values = (0..body.value_count() as u32).map(Value::from_u32);
            flows.traits.extend(values.map(|value| Traits::of(body, value)));
        }
        for global in &set.globals {
            let cell = if set.is_open || !can_be_slot(&global.name) { WORLD } else { flows.add_cell() };
            flows.globals.push(cell);
        }
        flows.add_arities(module, reach);

        for &index in &reach.values {
            if let Code::Compiled(function) = set.declarations[index].code {
                flows.add_entry(module, function);
            }
        }
        for &function in &reach.functions {
            flows.add_function(module, function);
        }
        flows
    }

    /// Makes the cells that calls through values share.
    fn add_arities(&mut self, module: &Module, reach: &Reach) {
        let set = &module.set;
        let mut arities = Vec::new();
        for declaration in reach.values.iter().map(|&index| &set.declarations[index]) {
            arities.push(declaration.arity);
            // The kernel's primitives and the interpreter take and give elements.
            if set.is_open || matches!(declaration.code, Code::Primitive(_)) {
                self.arities.insert(declaration.arity, vec![WORLD; declaration.arity + 1]);
                self.hides_task_starts |= declaration.code == Code::Primitive(Primitive::TaskStart);
            }
        }

        for body in reach.functions.iter().map(|function| &module.bodies[function.index()]) {
            for inst in instructions(body) {
                match body.op(inst) {
                    Op::CallValue(_) => arities.push(body.args(inst).len() - 1),
                    Op::Apply(Primitive::TaskStart) => self.starts_tasks = true,
                    _ => {}
                }
            }
        }
        if self.starts_tasks {
            self.arities.insert(1, vec![WORLD; 2]);
        }

        for arity in arities {
            if !self.arities.contains_key(&arity) {
                let cells = (0..=arity).map(|_| if set.is_open { WORLD } else { self.add_cell() }).collect();
                self.arities.insert(arity, cells);
            }
        }
    }

    fn add_cell(&mut self) -> Cell {
        self.traits.push(Traits { has_identity: true, may_hold_container: true });
        self.traits.len() as Cell - 1
    }

    pub fn result(&self, function: FuncId) -> Cell {
        self.bases[function.index()]
    }

    pub fn value(&self, function: FuncId, value: Value) -> Cell {
        self.result(function) + 1 + value.as_u32()
    }

    pub fn global(&self, global: u32) -> Cell {
        self.globals[global as usize]
    }

    /// Both ends must hold their values alike, since nothing runs in between.
    fn add_exact_flow(&mut self, from: Cell, to: Cell) {
        self.flows.push((Spot::Cell(from), Spot::Cell(to)));
        self.ties.push((to, from));
    }

    fn add_entry(&mut self, module: &Module, function: FuncId) {
        let body = &module.bodies[function.index()];
        let params = body.params(body.entry());
        let shared = self.arities[&params.len()].clone();
        self.add_exact_flow(self.result(function), shared[0]);
        for (&param, &cell) in params.iter().zip(&shared[1..]) {
            self.add_exact_flow(cell, self.value(function, param));
        }
    }

    fn add_function(&mut self, module: &Module, function: FuncId) {
        let set = &module.set;
        let body = &module.bodies[function.index()];
        let base = self.result(function);
        let cell = |value: Value| Spot::Cell(base + 1 + value.as_u32());
        for value in used_values(body) {
            let plain = match body.constant(value) {
                Some(Constant::Held(_)) => {
                    self.flows.push((Spot::Cell(WORLD), cell(value)));
                    continue;
                }
                Some(&Constant::Literal(index)) => Some(&set.literals[index as usize]),
                other => other,
            };
            self.sources.extend(plain.map(|plain| (cell(value), Kinds::of(set.constant_type(plain)))));
        }

        for &block in body.cfg().blocks() {
            for inst in body.all_insts(block) {
                self.add_inst(module, function, inst);
            }
            for branch in body.flow(block).branches() {
                let pairs = branch.args.iter().zip(body.params(branch.target));
                self.flows.extend(pairs.map(|(&arg, &param)| (cell(arg), cell(param))));
            }
            match *body.flow(block) {
                Flow::Return(ref values) => self.flows.push((cell(values[0]), Spot::Cell(base))),
                Flow::TailCall(call) => {
                    if let Some(Spot::Cell(result)) = self.origin(body, function, call) {
                        self.add_exact_flow(result, base);
                    }
                }
                _ => {}
            }
        }
    }

    /// Where the argument at `index` of `inst`, which is an element or a key, ends up.
    pub fn destination(&self, module: &Module, function: FuncId, inst: Inst, index: usize) -> Option<Spot> {
        let body = &module.bodies[function.index()];
        let args = body.args(inst);
        Some(match body.op(inst) {
            Op::Call(callee) => {
                let called = &module.bodies[callee.index()];
                Spot::Cell(self.value(callee, called.params(called.entry())[index]))
            }
            Op::CallValue(_) if index > 0 => Spot::Cell(self.arities[&(args.len() - 1)][index]),
            Op::StoreGlobal(global) => Spot::Cell(self.global(global)),
            Op::Apply(primitive) if primitive.operands().as_bytes()[index] == b'E' => Spot::Cell(WORLD),
            Op::Collect(primitive, ..) if index > 0 => match primitive.operands().as_bytes().get(index) {
                Some(b'A' | b'M') => Spot::Keys(self.value(function, args[0])),
                Some(b'E') | None => Spot::Values(self.value(function, args[0])),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Where the result of `inst` was before, unless it is new.
    pub fn origin(&self, body: &Function, function: FuncId, inst: Inst) -> Option<Spot> {
        let args = body.args(inst);
        Some(match body.op(inst) {
            Op::Call(callee) => Spot::Cell(self.result(callee)),
            Op::CallValue(_) => Spot::Cell(self.arities[&(args.len() - 1)][0]),
            Op::LoadGlobal(global) => Spot::Cell(self.global(global)),
            Op::Read(_) => Spot::Cell(self.value(function, args[0])),
            Op::PeekGlobal(_) | Op::Apply(Primitive::ReadEdgeSrc | Primitive::ReadEdgeDst) => {
                Spot::Cell(WORLD)
            }
            Op::Collect(Primitive::DictRead | Primitive::SetPop, ..) => {
                Spot::Values(self.value(function, args[0]))
            }
            _ => return None,
        })
    }

    fn add_inst(&mut self, module: &Module, function: FuncId, inst: Inst) {
        let body = &module.bodies[function.index()];
        let args: Vec<Cell> = body.args(inst).iter().map(|&arg| self.value(function, arg)).collect();
        for (index, &arg) in args.iter().enumerate() {
            if let Some(destination) = self.destination(module, function, inst, index) {
                self.flows.push((Spot::Cell(arg), destination));
            }
        }

        let result =
            body.results(inst).next().map(|result| (self.value(function, result), body.value_type(result)));
        match (body.op(inst), result) {
            (Op::CallValue(_) | Op::Apply(Primitive::TaskStart), _) => self.callees.push(args[0]),
            (Op::Collect(primitive, ..), _) => {
                self.add_collective(primitive, &args, result.map(|result| result.0))
            }
            (Op::Refine, Some((result, _))) => self.ties.push((args[0], result)),
            _ => {}
        }

        let Some((result, ty)) = result else { return };
        if let Some(origin) = self.origin(body, function, inst) {
            return self.flows.push((origin, Spot::Cell(result)));
        }
        let ty = match body.op(inst) {
            Op::Box | Op::Refine => body.value_type(body.args(inst)[args.len() - 1]),
            Op::Check(Type::Container) => {
                self.aliases.push((args[0], result));
                ty
            }
            Op::Apply(_) if ty == Type::Element => {
                self.stored.push(result);
                Type::Container
            }
            _ if ty == Type::Element => Type::Container,
            _ => ty,
        };
        self.sources.push((Spot::Cell(result), Kinds::of(ty)));
    }

    fn add_collective(&mut self, primitive: Primitive, args: &[Cell], result: Option<Cell>) {
        use Primitive::*;
        let container = match (primitive, result) {
            (CreateNode | StringSplit | DictKeys, Some(made)) => made,
            _ => args[0],
        };

        let usages: &[Usage] = match primitive {
            DictAdd | DictOverwrite | DictDelete | DictKeys | SetAdd => &[Usage::Keyed],
            SetPop => &[Usage::Keyed, Usage::Popped],
            ListInsert | ListDelete => &[Usage::Shifted],
            _ => &[],
        };
        self.usages.extend(usages.iter().map(|&usage| (Spot::Cell(container), usage)));
        self.usages.push((Spot::Keys(container), Usage::Hashed));

        if matches!(primitive, ListAppend | ListInsert | StringSplit) {
            self.sources.push((Spot::Keys(container), Kinds::of(Type::Integer)));
        }
        if primitive == StringSplit {
            self.sources.push((Spot::Values(container), Kinds::of(Type::String)));
            self.splits.push(container);
        } else if primitive == DictKeys {
            let keys = Spot::Keys(args[0]);
            self.flows.extend([(keys, Spot::Keys(container)), (keys, Spot::Values(container))]);
            self.key_sets.push((args[0], container));
        }
    }
}
