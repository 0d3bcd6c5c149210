//! Holds every value as [inference](crate::analysis::inference) allows: in plain form unless its identity can be seen.
//!
//! Parameters, results, globals and containers get their new types. A value keeps the form of the place that
//! it comes from, and is converted where a use wants the other; value numbering then shares the conversions.
//! An element that nobody can see may be boxed anew as often as it takes. Linear time.

use smallvec::SmallVec;
use ungoto_ir::{Block, Edge, Flow, FuncId, Inst, SecondaryMap, Value};

use super::entries;
use crate::analysis::Reach;
use crate::analysis::flows::{Flows, Spot, WORLD};
use crate::analysis::inference::Facts;
use crate::ir::{Constant, Function, Layout, Modelverse, Module, Op, Stage, Type};
use crate::primitives::Primitive;

pub(crate) fn run(module: &mut Module, stage: Stage) {
    let is_open = module.set.interpreted.is_some() || module.set.main.is_none();
    let mut study = Study::new(module, is_open);
    if !is_open && study.may_call_unknown_code() {
        study = Study::new(module, true);
    }

    module.set = study.declarations(stage);
    module.bodies = module.set.signatures.iter().map(|it| Function::new(&it.params, &[it.result])).collect();
    for &function in &study.reach.functions {
        let func = study.module.bodies[function.index()].clone();
        let rewriter = Rewriter {
            before: &study.module,
            after: module,
            flows: &study.flows,
            facts: &mut study.facts,
            function,
            block: func.entry(),
            func,
            plain: SecondaryMap::new(),
            refined: SecondaryMap::new(),
        };
        module.bodies[function.index()] = rewriter.run();
    }
}

/// What inference finds of a program.
struct Study {
    /// With the copies of its [`entries`].
    module: Module,
    reach: Reach,
    flows: Flows,
    facts: Facts,
}

impl Study {
    fn new(original: &Module, is_open: bool) -> Self {
        let mut module = original.clone();
        module.set.is_open = is_open;
        if !module.set.is_unit {
            entries::run(&mut module);
        }

        let reach = Reach::of(&module);
        let flows = Flows::collect(&module, &reach);
        let facts = Facts::infer(&flows);
        Study { module, reach, flows, facts }
    }

    /// A container that is called is a function that the program has built, which can name anything.
    fn may_call_unknown_code(&mut self) -> bool {
        self.flows.callees.iter().any(|&callee| self.facts.kinds(Spot::Cell(callee)).may_be_container())
            || self.flows.hides_task_starts
    }

    /// The module's tables, with the new types of globals, parameters and results.
    fn declarations(&mut self, stage: Stage) -> Modelverse {
        let Study { module, flows, facts, .. } = self;
        let mut set = module.set.clone();
        set.stage = stage;
        set.may_start_tasks = set.is_open || flows.starts_tasks;

        for (global, index) in set.globals.iter_mut().zip(0..) {
            let cell = flows.global(index);
            let ty = facts.best_type(Spot::Cell(cell));
            // Below `Native` the collector must find every element, so those stay in cells.
            global.is_slot = if stage == Stage::Native { cell != WORLD } else { ty.is_scalar() };
            global.ty = if global.is_slot { ty } else { Type::Element };
        }

        for ((signature, body), index) in set.signatures.iter_mut().zip(&module.bodies).zip(0..) {
            let function = FuncId::from_u32(index);
            let params = body.params(body.entry()).iter().map(|&param| flows.value(function, param));
            signature.params = params.map(|cell| facts.best_type(Spot::Cell(cell))).collect();
            signature.result = facts.best_type(Spot::Cell(flows.result(function)));
        }
        set
    }
}

struct Rewriter<'a> {
    before: &'a Module,
    after: &'a Module,
    flows: &'a Flows,
    facts: &'a mut Facts,
    function: FuncId,
    func: Function,
    block: Block,
    /// The plain form of an old value, where that is at hand.
    plain: SecondaryMap<Value, Option<Value>>,
    /// The element of which an old value is a refinement.
    refined: SecondaryMap<Value, Option<Value>>,
}

impl Rewriter<'_> {
    fn spot(&self, value: Value) -> Spot {
        Spot::Cell(self.flows.value(self.function, value))
    }

    fn run(mut self) -> Function {
        let cfg = self.func.cfg();
        let result = self.after.set.signatures[self.function.index()].result;
        self.func.set_result_types(&[result]);
        for &block in cfg.blocks() {
            for param in self.func.params(block).to_vec() {
                let ty = self.facts.best_type(self.spot(param));
                self.func.set_value_type(param, ty);
            }
        }

        let mut dropped = Vec::new();
        for &block in cfg.blocks() {
            self.block = block;
            for inst in self.func.take_insts(block) {
                if self.rewrite(inst) {
                    self.func.append(block, inst);
                } else {
                    dropped.extend(self.func.results(inst));
                }
            }
            self.rewrite_flow(result);
        }

        // Nothing uses these any more. This only lets `explain` follow them.
        for old in dropped {
            self.func.replace(old, self.plain[old].expect("a read or a refinement has a plain form"));
        }
        self.func.resolve_aliases();
        self.func
    }

    fn rewrite_flow(&mut self, result: Type) {
        let block = self.block;
        let flow = self.func.flow(block).clone();
        if let Some(inst) = flow.inst() {
            self.rewrite(inst);
        }
        if let &[operand] = flow.operands() {
            let converted = self.convert(operand, matches!(flow, Flow::Return(_)) && result == Type::Element);
            self.func.map_flow_values(block, |_, value| if value == operand { converted } else { value });
        }
        for (branch, index) in flow.branches().iter().zip(0..) {
            for (at, &arg) in branch.args.iter().enumerate() {
                let wanted = self.func.value_type(self.func.params(branch.target)[at]);
                let converted = self.convert(arg, wanted == Type::Element);
                self.func.branch_args_mut(Edge { from: block, index })[at] = converted;
            }
        }
    }

    /// The old `value` as an element, or in plain form.
    fn convert(&mut self, mut value: Value, as_element: bool) -> Value {
        if as_element {
            while let Some(element) = self.refined[value] {
                value = element;
            }
        } else if let Some(plain) = self.plain[value] {
            return plain;
        } else if let Some(&Constant::Literal(index)) = self.func.constant(value) {
            return self.func.add_constant(&self.after.set, self.after.set.literals[index as usize].clone());
        }

        let (op, ty) = match self.func.value_type(value) {
            Type::Element if !as_element => {
                let ty = self.facts.kinds(self.spot(value)).to_type();
                (Op::Read(ty), ty)
            }
            ty if as_element && !ty.is_subtype_of(Type::Element) => (Op::Box, Type::Element),
            _ => return value,
        };
        let conversion = self.func.add_inst(op, &[value], &[ty], Default::default());
        self.func.append(self.block, conversion);
        self.func.result(conversion)
    }

    /// How values are held in `spot`. Below `Native`, containers are all in the store.
    fn type_in(&mut self, spot: Spot) -> Type {
        let is_in_store = self.after.set.stage != Stage::Native && matches!(spot, Spot::Values(_));
        if is_in_store { Type::Element } else { self.facts.best_type(spot) }
    }

    /// Says whether `inst` stays.
    fn rewrite(&mut self, inst: Inst) -> bool {
        let old_op = self.func.op(inst);
        let old_args = SmallVec::<[Value; 4]>::from_slice(self.func.args(inst));
        let result = self.func.results(inst).next();
        if let (Op::Read(_) | Op::Refine, Some(result)) = (old_op, result) {
            self.plain[result] = Some(self.convert(old_args[old_args.len() - 1], false));
            self.refined[result] = (old_op == Op::Refine).then_some(old_args[0]);
            return false;
        }

        let set = &self.after.set;
        let mut args = old_args.clone();
        for (index, arg) in args.iter_mut().enumerate() {
            let wanted = match (old_op, self.flows.destination(self.before, self.function, inst, index)) {
                (Op::StoreGlobal(global), _) => set.globals[global as usize].ty,
                (_, None | Some(Spot::Keys(_))) => Type::Any,
                (_, Some(spot)) => self.type_in(spot),
            };
            *arg = self.convert(*arg, wanted == Type::Element);
        }

        let origin = self.flows.origin(&self.before.bodies[self.function.index()], self.function, inst);
        let mut ty = match (old_op, origin) {
            (Op::LoadGlobal(global), _) => set.globals[global as usize].ty,
            (_, Some(origin)) => self.type_in(origin),
            _ => result.map_or(Type::Never, |result| self.func.value_type(result)),
        };
        let op = match old_op {
            Op::CallValue(_) => Op::CallValue(ty),
            Op::Collect(primitive, ..) => {
                let makes =
                    matches!(primitive, Primitive::CreateNode | Primitive::StringSplit | Primitive::DictKeys);
                let container = if makes { self.func.result(inst) } else { old_args[0] };
                let layout = match set.stage {
                    Stage::Native => self.facts.best_layout(self.flows.value(self.function, container)),
                    _ => Layout::Store,
                };
                if makes && layout != Layout::Store {
                    ty = Type::Container;
                }
                Op::Collect(primitive, layout, ty)
            }
            other => other,
        };

        self.func.rewrite(inst, op, &args);
        if let Some(result) = result {
            self.func.set_value_type(result, ty);
            self.plain[result] = (op == Op::Box).then(|| args[0]);
        }
        true
    }
}
