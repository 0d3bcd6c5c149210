//! Keeps the lanes of vectors in values of their own, where that is faster in Python than one large integer.
//!
//! Products, floats and changes of width need lanes. Bit operations and comparisons of bytes are faster on the whole,
//! and stay vector operations. A vector is converted where it is used in another form; the generic passes then share
//! and hoist that, and drop the lanes that nothing needs. One walk in reverse postorder.

mod accesses;
mod arithmetic;
mod costs;
mod plan;
mod roles;
mod scalars;
mod shape;

pub(crate) use accesses::drop_unused_loads;
use arithmetic::Outcome;
use plan::{Node, Plan};
use roles::Role;
use rustc_hash::FxHashMap;
use scalars::Scalars;
use shape::{Form, Shape};
use smallvec::SmallVec;
use ungoto_ir::{Block, Builder, Edge, Inst, SharedSort, Value, Values};
use ungoto_wasm::ir::{Body, Type, Wasm};

/// An operation becomes up to a few hundred, so a function with more would pass the limits.
const MAX_INSTS: usize = 10_000;

pub(crate) fn split(set: &Wasm, func: &mut Body) -> bool {
    if (0..func.value_count() as u32).all(|value| func.value_type(Value::from_u32(value)) != Type::V128) {
        return false;
    }
    let plan = Plan::compute(func);
    if plan.inst_count() > MAX_INSTS {
        return false;
    }

    let cfg = func.cfg();
    let mut walk = Walk {
        scalars: Scalars { builder: Builder::new(set, func), conditions: FxHashMap::default() },
        plan: &plan,
        split: FxHashMap::default(),
        converted: FxHashMap::default(),
        param_forms: FxHashMap::default(),
    };
    for &block in cfg.blocks() {
        walk.split_params(block);
    }
    for &block in cfg.blocks() {
        walk.block(block);
    }
    func.resolve_aliases();
    true
}

/// The lanes of a vector, where it is defined.
struct Split {
    /// A load may have been made in several shapes.
    shapes: SmallVec<[(Shape, Values); 1]>,
    /// Whether the vector itself is still there too.
    is_also_whole: bool,
}

struct Walk<'a> {
    scalars: Scalars<'a>,
    plan: &'a Plan,
    split: FxHashMap<Value, Split>,
    /// The conversions that this block has made.
    converted: FxHashMap<(Value, Form), Values>,
    /// The form of each parameter that a block had.
    param_forms: FxHashMap<Block, Vec<Form>>,
}

impl Walk<'_> {
    fn func(&self) -> &Body {
        self.scalars.builder.func()
    }

    fn func_mut(&mut self) -> &mut Body {
        self.scalars.builder.func_mut()
    }

    fn define(&mut self, vector: Value, shape: Shape, lanes: Values) {
        let split =
            self.split.entry(vector).or_insert(Split { shapes: SmallVec::new(), is_also_whole: false });
        split.shapes.push((shape, lanes));
    }

    /// The lanes of `value`, or for the whole form one value. What is no vector is always whole.
    fn get(&mut self, value: Value, form: Form) -> Values {
        let split = self.split.get(&value);
        let made = split.and_then(|split| split.shapes.iter().find(|pair| Form::Lanes(pair.0) == form));
        if let Some(lanes) = made.map(|pair| &pair.1).or(self.converted.get(&(value, form))) {
            return lanes.clone();
        }

        let is_whole = split.is_none_or(|split| split.is_also_whole);
        let converted = match (split.map(|split| &split.shapes[0]), form) {
            (Some((from, lanes)), Form::Lanes(to)) => self.scalars.regrouped(lanes, *from, to),
            (Some((from, lanes)), Form::Whole) if !is_whole => {
                Values::from_slice(&[self.scalars.whole(lanes, *from)])
            }
            (None, Form::Lanes(shape)) => self.scalars.split(value, shape),
            (_, Form::Whole) => return Values::from_slice(&[value]),
        };
        self.converted.insert((value, form), converted.clone());
        converted
    }

    fn split_params(&mut self, block: Block) {
        let old = Values::from_slice(self.func().params(block));
        let forms: Vec<Form> = old.iter().map(|&param| self.plan.of_param(param)).collect();
        let mut params = Values::new();
        for (&param, &form) in old.iter().zip(&forms) {
            let Form::Lanes(shape) = form else {
                params.push(param);
                continue;
            };
            let lanes: Values =
                (0..shape.count()).map(|_| self.func_mut().add_param(block, shape.ty())).collect();
            params.extend_from_slice(&lanes);
            self.define(param, shape, lanes);
        }
        self.func_mut().set_params(block, params);
        self.param_forms.insert(block, forms);
    }

    fn block(&mut self, block: Block) {
        self.converted = FxHashMap::default();
        self.scalars.builder.switch_to(block);
        for inst in self.func_mut().take_insts(block) {
            let position = self.func().position(inst);
            self.scalars.builder.set_position(position);
            if !self.plan.of_inst(inst).is_some_and(|node| self.replaces(inst, node)) {
                self.make_arguments_whole(inst);
                self.func_mut().append(block, inst);
            }
        }

        if let Some(inst) = self.func().flow(block).inst() {
            self.make_arguments_whole(inst);
        }
        for index in 0..self.func().flow(block).branches().len() as u32 {
            let edge = Edge { from: block, index };
            let branch = self.func().branch(edge).clone();
            let forms = self.param_forms[&branch.target].clone();
            let args = branch.args.iter().zip(forms).flat_map(|(&arg, form)| self.get(arg, form)).collect();
            *self.func_mut().branch_args_mut(edge) = args;
        }
        for operand in Values::from_slice(self.func().flow(block).operands()) {
            let whole = self.get(operand, Form::Whole)[0];
            if whole != operand {
                self.func_mut()
                    .map_flow_values(block, |_, value| if value == operand { whole } else { value });
            }
        }
    }

    fn make_arguments_whole(&mut self, inst: Inst) {
        for index in 0..self.func().args(inst).len() {
            let arg = self.func().args(inst)[index];
            if self.split.contains_key(&arg) {
                self.func_mut().args_mut(inst)[index] = self.get(arg, Form::Whole)[0];
            }
        }
    }

    /// Whether operations on lanes now do the work of `inst`.
    fn replaces(&mut self, inst: Inst, node: Node) -> bool {
        let op = self.func().op(inst);
        let args = Values::from_slice(self.func().args(inst));
        match (node.role, node.role.takes(node.class)) {
            (Role::Splat(shape), _) => {
                let shapes = [(shape, Values::from_elem(args[0], shape.count()))].into();
                self.split.insert(self.func().result(inst), Split { shapes, is_also_whole: true });
                return false;
            }
            (Role::Load { bytes, repeats }, _) => self.load(inst, bytes, repeats),
            (Role::WideningLoad(shape), _) => {
                let code = accesses::widening_load_of(shape, op.code.info().is_signed);
                let lanes = self.scalars.load(op, args[0], code, shape.count());
                self.define(self.func().result(inst), shape, lanes);
            }
            (Role::Store(bytes), _) => self.store(inst, bytes),
            (_, Some(Form::Lanes(shape))) => match self.on_lanes(inst, node, shape) {
                Outcome::Lanes(lanes) => {
                    let Some(Form::Lanes(shape)) = node.role.gives(node.class) else {
                        unreachable!("lanes give lanes")
                    };
                    self.define(self.func().result(inst), shape, lanes);
                }
                Outcome::Scalar(value) => {
                    let result = self.func().result(inst);
                    self.func_mut().replace(result, value);
                }
            },
            _ => return false,
        }
        true
    }

    /// `shape` is that in which it takes its vectors.
    fn on_lanes(&mut self, inst: Inst, node: Node, shape: Shape) -> Outcome {
        let op = self.func().op(inst);
        let mut vectors = Vec::new();
        let mut scalar = None;
        for (index, arg) in Values::from_slice(self.func().args(inst)).into_iter().enumerate() {
            match node.role.takes_at(node.class, index) {
                Some(form) if self.func().value_type(arg) == Type::V128 => vectors.push(self.get(arg, form)),
                _ => scalar = Some(arg),
            }
        }

        match (node.role, scalar) {
            (Role::Lanewise(operation), _) => self.scalars.lanewise(op, operation, &vectors, scalar),
            (Role::Blend(bytes), _) if bytes == shape.bytes() => {
                Outcome::Lanes(self.scalars.blended(shape, &vectors))
            }
            (Role::Shuffle(_), _) => {
                let lanes = vectors.concat();
                let firsts = op.lanes().into_iter().step_by(shape.bytes());
                Outcome::Lanes(firsts.map(|byte| lanes[usize::from(byte) / shape.bytes()]).collect())
            }
            (Role::LoadLane(_), Some(address)) => {
                vectors[0][usize::from(op.lane())] =
                    self.scalars.load(op, address, accesses::load_of(shape), 1)[0];
                Outcome::Lanes(vectors.remove(0))
            }
            (Role::Carry, Some(condition)) => {
                let pairs = vectors[0].iter().zip(&vectors[1]);
                Outcome::Lanes(
                    pairs
                        .map(|(&then, &otherwise)| self.scalars.select(then, otherwise, condition))
                        .collect(),
                )
            }
            _ => self.scalars.bitwise(op.code, shape, &vectors),
        }
    }

    /// Memory may change before the vector is used, so it is read here in each shape that will be needed.
    fn load(&mut self, inst: Inst, bytes: usize, repeats: bool) {
        let op = self.func().op(inst);
        let address = self.func().args(inst)[0];
        for &form in self.plan.demands(inst) {
            let shape = shape_to_access(form, bytes);
            let mut lanes = self.scalars.load(op, address, accesses::load_of(shape), bytes / shape.bytes());
            let zero = self.scalars.number(shape.ty(), 0);
            for index in 0..shape.count() - lanes.len() {
                lanes.push(if repeats { lanes[index] } else { zero });
            }
            self.define(self.func().result(inst), shape, lanes);
        }
        // What is wanted whole is made of the first shape.
        if let Some(split) = self.split.get_mut(&self.func().result(inst)) {
            split.shapes.shared_sort_by_key(|(shape, _)| (shape.is_float(), shape.count()));
        }
    }

    fn store(&mut self, inst: Inst, bytes: usize) {
        let op = self.func().op(inst);
        let &[address, vector] = self.func().args(inst) else { unreachable!("a store has two arguments") };
        let held = self.split.get(&vector).map_or(Form::Whole, |split| Form::Lanes(split.shapes[0].0));
        let shape = shape_to_access(held, bytes);
        let count = bytes / shape.bytes();
        let lanes = self.get(vector, Form::Lanes(shape));
        self.scalars.store(op, address, shape, &lanes[usize::from(op.lane()) * count..][..count]);
    }
}

/// The shape in which to access so many `bytes` of a vector that is held in `form`.
fn shape_to_access(form: Form, bytes: usize) -> Shape {
    match form {
        Form::Lanes(shape) if shape.bytes() <= bytes => shape,
        _ => Shape::of_integers(bytes),
    }
}
