//! Rewrites a WebAssembly function into Python's own operations.
//!
//! An integer is held as any Python `int` with the right residue, within known bounds. It is wrapped only for
//! a use that would see the difference, and not even then if its range shows that there is none.

mod addresses;
mod calls;
mod compare;
mod floats;
mod guards;
mod held;
mod integers;
mod memory;
mod objects;
mod skips;
mod swar;
mod vectors;

use held::Held;
use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::analysis::{Range, Ranges, UseCounts};
use ungoto_ir::{
    Block, Branch, Builder, Edge, Effects, Error, Flow, Inst, InstructionSet, Location, Result, SecondaryMap,
    SharedSort, Value, Values,
};
use ungoto_python::Operator;
use ungoto_wasm::Module;
use ungoto_wasm::analysis::duration::Durations;
use ungoto_wasm::analysis::{Signs, idioms};
use ungoto_wasm::ir::{Body, Kind, Type, Wasm};

use crate::forms::Forms;
use crate::low::{Action, Literal, Low, LowBody, LowOp, View};
use crate::names::Names;
use crate::options::PythonOptions;
use crate::passes::conventions::Conventions;
use crate::tallies;
use crate::templates::Template;

/// What has been decided for the whole module before any function is compiled.
pub(crate) struct Surroundings<'a> {
    pub module: &'a Module,
    pub names: Names,
    pub conventions: Conventions,
    pub durations: Durations,
    /// With `--cffi`: the statement that makes `ffi` and `lib`.
    pub cffi: Option<String>,
    pub options: PythonOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// No ranges are worked out, and every integer is masked as soon as it is made.
    Plain,
    Tuned,
}

pub(crate) struct Selected {
    pub func: LowBody,
    pub selector_bounds: FxHashMap<Block, (i128, i128)>,
    /// The target of each direct call.
    pub callees: Vec<u32>,
    held: Vec<Option<Held>>,
}

impl Selected {
    /// Each value that holds one of the source's, and which.
    pub fn origins(&self) -> Vec<(Value, Value)> {
        self.held
            .iter()
            .zip(0..)
            .filter_map(|(held, index)| Some(((*held)?.raw, Value::from_u32(index))))
            .collect()
    }
}

pub(crate) fn select(
    surroundings: &Surroundings<'_>,
    function: u32,
    source: &Body,
    effort: Effort,
) -> Result<Selected> {
    let Surroundings { module: Module { set, .. }, names, conventions, durations, options, .. } =
        surroundings;
    let is_tuned = effort == Effort::Tuned;
    let signs = conventions.of_function(function);
    let ranges = if is_tuned {
        Ranges::assuming(set, source, |inst| addresses::accessed_range(set, source, inst))
    } else {
        Ranges::unknown(set, source)
    };
    let uses = UseCounts::compute(source);
    let mut func =
        LowBody::new(&vec![(); source.params(source.entry()).len()], &vec![(); source.result_types().len()]);
    let mut selector = Selector {
        forms: Forms::compute(set, source, &ranges, &uses, conventions, signs),
        conventions,
        signs,
        out: Builder::new(&Low, &mut func),
        held: vec![None; source.value_count()],
        assumed: FxHashSet::default(),
        blocks: SecondaryMap::new(),
        views: FxHashSet::default(),
        tops: FxHashMap::default(),
        selector_bounds: FxHashMap::default(),
        weight: 1,
        tallies: if is_tuned { tallies::find(set, source) } else { FxHashMap::default() },
        ending: None,
        callees: Vec::new(),
        durations,
        counts_fuel: options.fuel,
        set,
        names,
        source,
        ranges: &ranges,
        uses,
        is_tuned,
    };
    selector.run()?;

    let Selector { selector_bounds, held, assumed, callees, .. } = selector;
    guards::pin(&mut func, assumed);
    Ok(Selected { func, selector_bounds, callees, held })
}

/// A value at one of its uses.
#[derive(Clone, Copy)]
struct Use {
    value: Value,
    range: Range,
}

struct Selector<'a> {
    set: &'a Wasm,
    names: &'a Names,
    source: &'a Body,
    ranges: &'a Ranges,
    uses: UseCounts,
    forms: Forms,
    /// The counters that need no wrapping inside their loops, with their steps.
    tallies: FxHashMap<Value, i128>,
    conventions: &'a Conventions,
    /// Of this function.
    signs: Signs,
    is_tuned: bool,
    out: Builder<'a, Low>,
    /// How each of the source's values is held.
    held: Vec<Option<Held>>,
    /// The output's values whose bounds or types may hold only below some test or access.
    assumed: FxHashSet<Value>,
    /// The output's block for each of the source's.
    blocks: SecondaryMap<Block, Option<Block>>,
    views: FxHashSet<View>,
    /// For each of the source's vectors that is a mask, a cheaper one that says the same.
    tops: FxHashMap<Value, swar::Tops>,
    /// The least and most that a switch's selector can be, by the output's block that ends in it.
    selector_bounds: FxHashMap<Block, (i128, i128)>,
    /// How often the current block is thought to run.
    weight: u64,
    /// Set while the instruction of a flow is selected.
    ending: Option<Ending>,
    durations: &'a Durations,
    counts_fuel: bool,
    callees: Vec<u32>,
}

/// How the last of the operations for a flow's instruction is run.
#[derive(Clone, Copy)]
enum Ending {
    TailCall,
    Throw,
    Try { handler: Block },
}

/// Making instructions.
impl Selector<'_> {
    fn emit(&mut self, action: Action, effects: Effects, args: &[Value], result_count: usize) -> Inst {
        self.out.inst(LowOp { action, effects, result_count: result_count as u16 }, args)
    }

    /// Emits what `inst` comes to, after its arguments are ready, and gives the results that can be used.
    fn perform(&mut self, inst: Inst, action: Action, effects: Effects, args: &[Value]) -> Values {
        let op = LowOp { action, effects, result_count: self.source.results(inst).len() as u16 };
        let made = self.out.detached(op, args);
        match self.ending.take() {
            Some(Ending::Try { handler }) => return self.out.try_inst(made, handler),
            Some(Ending::TailCall) => self.out.end(Flow::TailCall(made)),
            Some(Ending::Throw) => self.out.end(Flow::Throw(made)),
            None => {
                let block = self.out.block();
                self.out.func_mut().append(block, made);
                return self.out.func().results(made).collect();
            }
        }
        Values::new()
    }

    /// Records the result of `inst`, if it has one.
    fn define_unsigned(&mut self, inst: Inst, raw: Value) {
        if let Some(result) = self.source.results(inst).next() {
            self.define(result, Held::within(raw, self.ranges.of(result), false));
        }
    }

    fn effectful(&mut self, action: Action, effects: Effects, args: &[Value]) -> Value {
        self.out.value(LowOp { action, effects, result_count: 1 }, args)
    }

    fn pure(&mut self, action: Action, args: &[Value]) -> Value {
        self.effectful(action, Effects::NONE, args)
    }

    fn binary(&mut self, left: Value, operator: Operator, right: Value) -> Value {
        self.pure(Action::Binary(operator), &[left, right])
    }

    fn with_number(&mut self, left: Value, operator: Operator, right: i128) -> Value {
        let right = self.number(right);
        self.binary(left, operator, right)
    }

    fn template(&mut self, template: &'static Template, effects: Effects, args: &[Value]) -> Value {
        self.effectful(Action::Template(template), effects, args)
    }

    fn formula(&mut self, template: &'static Template, args: &[Value]) -> Value {
        self.pure(Action::Formula(template), args)
    }

    /// A call of a function of the runtime, or of a built-in one.
    fn helper(&mut self, name: &str, effects: Effects, args: &[Value]) -> Value {
        let args: Values = [self.runtime(name)].into_iter().chain(args.iter().copied()).collect();
        self.effectful(Action::Call, effects, &args)
    }

    fn runtime(&mut self, name: &str) -> Value {
        self.out.constant(Literal::Runtime(name.into()))
    }

    fn number(&mut self, value: i128) -> Value {
        self.out.constant(Literal::Integer(value))
    }

    fn name(&mut self, name: impl Into<String>) -> Value {
        self.out.constant(Literal::Name(name.into()))
    }
}

/// The walk.
impl Selector<'_> {
    fn run(&mut self) -> Result<()> {
        let source = self.source;
        let loops = source.loops();
        for &block in source.cfg().blocks() {
            let params = source.params(block);
            let copy = if block == source.entry() {
                self.out.block()
            } else {
                self.out.add_block(&vec![(); params.len()])
            };
            self.blocks[block] = Some(copy);
        }

        for &block in source.dominators().preorder() {
            let copy = self.blocks[block].expect("the block is reachable");
            self.out.switch_to(copy);
            self.weight = loops.weight(block);

            for (index, &param) in source.params(block).iter().enumerate() {
                let raw = self.out.func().params(copy)[index];
                let is_signed = if block == source.entry() {
                    self.signs.is_param_signed(index)
                } else {
                    self.is_held_signed(param)
                };
                let held = Held::within(raw, self.ranges.of(param), is_signed);
                self.define(param, self.tally(param, held));
            }

            for &inst in source.insts(block) {
                self.out.set_position(source.position(inst));
                self.inst(inst).ok_or_else(|| self.unsupported(inst))?;
            }
            let flow = self.flow(block)?;
            self.out.end(flow);
        }
        Ok(())
    }

    fn unsupported(&self, inst: Inst) -> Error {
        let info = self.source.op(inst).code.info();
        let message = format!(
            "`{}` needs the feature `{}`, which the Python target does not support",
            info.name,
            info.proposal.replace('_', "-")
        );
        Error::unsupported(message)
            .at(Location::Offset(self.source.position(inst).0.into()))
            .with_help("build the module without that feature")
    }

    fn bits(&self, value: Value) -> Option<u32> {
        self.set.integer_bits(self.source.value_type(value))
    }

    fn is_held_signed(&self, value: Value) -> bool {
        self.is_tuned && self.bits(value).is_some() && self.forms.prefers_signed(value, self.ranges.of(value))
    }

    fn arguments(&self, inst: Inst) -> smallvec::SmallVec<[Use; 3]> {
        let ranges = self.ranges.arguments(self.source, inst);
        self.source.args(inst).iter().zip(ranges).map(|(&value, &range)| Use { value, range }).collect()
    }

    fn inst(&mut self, inst: Inst) -> Option<()> {
        let op = self.source.op(inst);
        let args = self.arguments(inst);
        let info = op.code.info();
        let effects = self.set.effects(self.source, inst);
        let is_integer = |ty: &Type| matches!(ty, Type::I32 | Type::I64);
        let has_vector = info.params.iter().chain(&info.result).any(|&ty| ty == Type::V128);
        let held = match info.kind {
            _ if has_vector || info.kind == Kind::Atomic => {
                let raw = match info.kind {
                    Kind::Numeric => self.vector(inst, &args),
                    _ => self.special_access(inst, effects, &args),
                };
                self.define_unsigned(inst, raw);
                return Some(());
            }
            Kind::Numeric if info.params.iter().chain(&info.result).all(is_integer) => {
                self.integer(inst, effects, &args)?
            }
            Kind::Numeric => self.float(inst, effects, &args)?,
            Kind::Load => self.load(inst, effects, args[0])?,
            Kind::Store => return self.store(op, effects, args[0], args[1]),
            _ => return self.other(inst, effects, &args),
        };
        self.define(self.source.result(inst), held);
        Some(())
    }

    fn flow(&mut self, block: Block) -> Result<Flow> {
        let flow = self.source.flow(block);
        let operand =
            |index: usize| Use { value: flow.operands()[index], range: self.ranges.operand(block, index) };

        Ok(match flow {
            Flow::Jump(_) => Flow::Jump(self.branch(Edge { from: block, index: 0 })),
            Flow::Return(values) => {
                let operands: Vec<Use> = (0..values.len()).map(operand).collect();
                let signed = self.signs.is_result_signed();
                Flow::Return(operands.into_iter().map(|value| self.in_form(value, signed).raw).collect())
            }
            Flow::Unreachable => Flow::Unreachable,
            Flow::Switch { cases, branches, .. } => {
                let operand = operand(0);
                let mut cases = cases.clone();
                let selector = if flow.as_branch_if().is_some() {
                    self.truth(operand)
                } else {
                    let (held, shift) = self.distinct_base(operand);
                    for case in cases.iter_mut() {
                        case.value = held.congruent(i128::from(case.value) - shift, 32) as u64;
                    }
                    cases.shared_sort_by_key(|case| case.value);
                    self.selector_bounds.insert(self.out.block(), (held.low, held.high));
                    held.raw
                };

                let branches = (0..branches.len() as u32)
                    .map(|index| self.branch_aside(Edge { from: block, index }))
                    .collect();
                Flow::Switch { selector, cases, branches }
            }
            Flow::TailCall(inst) => self.ending_with(*inst, Ending::TailCall)?,
            Flow::Throw(inst) => self.ending_with(*inst, Ending::Throw)?,
            // Each way on has a block of its own for its conversions.
            Flow::Try { inst, exception, .. } => {
                let handler = self.out.add_block(&[()]);
                self.ending_with(*inst, Ending::Try { handler })?;
                let success = self.out.block();

                self.out.switch_to(handler);
                self.define(*exception, Held::opaque(self.out.func().params(handler)[0]));
                let failure = self.branch(Edge { from: block, index: 1 });
                self.out.end(Flow::Jump(failure));

                self.out.switch_to(success);
                Flow::Jump(self.branch(Edge { from: block, index: 0 }))
            }
        })
    }

    /// Selects the instruction of a flow, and gives the flow of the block that is then the current one.
    fn ending_with(&mut self, inst: Inst, ending: Ending) -> Result<Flow> {
        self.ending = Some(ending);
        self.out.set_position(self.source.position(inst));
        self.inst(inst).ok_or_else(|| self.unsupported(inst))?;
        self.ending = None;
        Ok(self.out.func().flow(self.out.block()).clone())
    }

    fn branch(&mut self, edge: Edge) -> Branch {
        let Branch { target, args } = self.source.branch(edge);
        let is_backward = self.source.cfg().is_retreating(edge.from, *target);
        let mut direct = Branch::from(self.blocks[*target].expect("the block is reachable"));
        for (index, (&value, &param)) in args.iter().zip(self.source.params(*target)).enumerate() {
            let held = if is_backward && self.tallies.contains_key(&param) {
                self.get(Use { value, range: self.ranges.of(value) })
            } else {
                let range = self.ranges.branch_argument(edge, index);
                self.in_form(Use { value, range }, self.is_held_signed(param))
            };
            direct.args.push(held.raw);
        }

        if self.is_tuned
            && !is_backward
            && let Some(idiom) = idioms::recognize(self.set, self.source, *target)
        {
            return self.skipping(edge, &idiom, direct);
        }
        direct
    }

    /// The same, with any conversions in a block of their own, so that other branches don't pay for them.
    fn branch_aside(&mut self, edge: Edge) -> Branch {
        let here = self.out.block();
        let count = self.out.func().insts(here).len();
        let branch = self.branch(edge);
        if self.out.func().insts(here).len() == count {
            return branch;
        }
        let aside = self.out.add_block(&[]);
        self.out.func_mut().move_insts(here, count, aside);
        self.out.func_mut().set_flow(aside, Flow::Jump(branch));
        aside.into()
    }
}
