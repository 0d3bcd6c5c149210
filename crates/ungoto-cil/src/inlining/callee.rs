//! A method that is ready to be copied, in this assembly's tokens and with its generic arguments put in.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Flow, Inst, InstructionSet, SecondaryMap, SharedSort, Value};

use crate::analysis::paths::doomed_blocks;
use crate::ir::{Cil, Code, Constant, Function, Names, Op, all_insts, uncast};
use crate::metadata::{Defined, Type};
use crate::method::Method;

/// What only runs on the way to an exception counts for this much less.
const DOOMED_DISCOUNT: u32 = 2;

/// An instruction that names a field or a method.
pub(super) struct Naming {
    pub op: Op,
    pub is_on_this: bool,
}

pub(crate) struct Callee<'a> {
    pub method: Method<'a>,
    pub defined: Defined,
    /// It returns its declared type, and its variables start as they would in a new frame.
    pub func: Function<'a>,
    /// Its operations and tests.
    pub cost: u32,
    /// Whether some of its code comes from another assembly.
    pub(super) is_foreign: bool,
    pub(super) members: Vec<Naming>,
    pub(super) types: Vec<Type>,
}

impl<'a> Callee<'a> {
    pub(super) fn new(set: &Cil<'a>, method: Method<'a>, defined: Defined, func: Function<'a>) -> Self {
        let metadata = set.metadata;
        let this = method.has_this.then(|| func.params(func.entry())[0]);
        let mut members = Vec::new();
        let mut types = method.arguments.clone();
        for inst in all_insts(&func) {
            let op = func.op(inst);
            types.push(op.ty);
            types.extend(func.results(inst).map(|result| func.value_type(result)));
            types.extend(
                [op.token, op.constraint].into_iter().flat_map(|token| metadata.types_named_by(token)),
            );
            if op.code.row().names != Names::Nothing && metadata.member_name(op.token).is_some() {
                let is_on_this = func.args(inst).first().is_some_and(|&arg| Some(uncast(&func, arg)) == this);
                members.push(Naming { op, is_on_this });
            }
        }
        types.shared_sort();
        types.dedup();
        Callee { cost: cost(&func), is_foreign: defined.assembly != 0, method, defined, func, members, types }
    }

    /// The cost of what is left when its branches on constant arguments are decided.
    pub fn cost_with(&self, set: &Cil<'a>, constants: impl Iterator<Item = Option<Constant>>) -> u32 {
        let func = &self.func;
        let params = func.params(func.entry()).iter().copied();
        let mut known: FxHashMap<Value, Constant> =
            params.zip(constants).filter_map(|(param, it)| Some((param, it?))).collect();
        if known.is_empty() {
            return self.cost;
        }

        let mut is_reached = SecondaryMap::<Block, bool>::new();
        is_reached[func.entry()] = true;
        for &block in func.cfg().blocks() {
            if !is_reached[block] {
                continue;
            }
            let constant =
                |known: &FxHashMap<_, _>, value| known.get(&value).or(func.constant(value)).copied();
            for &inst in func.insts(block) {
                let args: Option<Vec<Constant>> =
                    func.args(inst).iter().map(|&arg| constant(&known, arg)).collect();
                let folded = args.and_then(|args| set.fold(func.op(inst), &Vec::from_iter(&args)));
                known.extend(func.results(inst).zip(folded));
            }
            let flow = func.flow(block);
            let decided = match *flow {
                Flow::Switch { selector, .. } => constant(&known, selector).map(|it| flow.selected(it.bits)),
                _ => None,
            };
            for (index, branch) in flow.branches().iter().enumerate() {
                is_reached[branch.target] |= decided.is_none_or(|decided| decided == index);
            }
        }
        let reached = Vec::from_iter(func.cfg().blocks().iter().copied().filter(|&block| is_reached[block]));
        cost_of(func, &reached, &known)
    }

    /// Its instructions, if it has no branch.
    pub fn straight_line(&self) -> Option<&[Inst]> {
        let entry = self.func.entry();
        matches!(self.func.flow(entry), Flow::Return(_)).then(|| self.func.insts(entry))
    }

    pub fn may_return(&self) -> bool {
        !doomed_blocks(&self.func)[self.func.entry()]
    }

    /// Whether its first effect fails on a null `this`, as a `callvirt` of it would.
    pub fn checks_this(&self, set: &Cil<'a>) -> bool {
        let func = &self.func;
        let first_effect = func.insts(func.entry()).iter().find(|&&inst| !set.effects(func, inst).is_none());
        first_effect.is_some_and(|&inst| {
            set.checks_first_argument(func.op(inst)) && func.args(inst)[0] == func.params(func.entry())[0]
        })
    }

    /// For a struct's constructor that only gives each field one parameter: which one, for each field.
    pub fn parameter_of_each_field(&self, set: &Cil<'a>) -> Option<Vec<usize>> {
        let metadata = set.metadata;
        let func = &self.func;
        let ty = metadata.named[&self.method.owner].ty;
        let layout = metadata.layout(ty)?;
        let (&this, params) = func.params(func.entry()).split_first()?;
        if params.len() != layout.len()
            || metadata.definition(metadata.owner(self.defined)).initializes_on_call
        {
            return None;
        }

        let mut sources = vec![None; layout.len()];
        for (index, &inst) in self.straight_line()?.iter().enumerate() {
            let op = func.op(inst);
            match (op.code, func.args(inst)) {
                (Code::InitObject, &[target]) if target == this && index == 0 => {}
                (Code::StoreField, &[target, value]) if target == this && op.flags == 0 => {
                    let param = params.iter().position(|&param| param == value)?;
                    if self.method.arguments[param + 1] != metadata.fields[&op.token].ty
                        || sources.contains(&Some(param))
                    {
                        return None;
                    }
                    sources[metadata.place_in(layout, op.token)?] = Some(param);
                }
                _ => return None,
            }
        }
        sources.into_iter().collect()
    }

    /// Whether a constructor does nothing but fill the fields of its object from its arguments.
    pub fn only_fills_fields(&self, set: &Cil<'a>) -> bool {
        let func = &self.func;
        let fills = |inst| {
            func.op(inst).code == Code::StoreField && func.args(inst)[0] == func.params(func.entry())[0]
        };
        self.straight_line()
            .is_some_and(|insts| insts.iter().all(|&inst| fills(inst) || set.effects(func, inst).is_none()))
    }
}

/// The operations and tests of `func`.
pub(crate) fn cost(func: &Function<'_>) -> u32 {
    cost_of(func, func.cfg().blocks(), &FxHashMap::default())
}

/// The same for `blocks`, without what makes a value that is `known`, or tests one.
fn cost_of(func: &Function<'_>, blocks: &[Block], known: &FxHashMap<Value, Constant>) -> u32 {
    let is_doomed = doomed_blocks(func);
    let is_written = |&inst: &Inst| {
        !matches!(func.op(inst).code, Code::As | Code::Alloca | Code::Load | Code::Store)
            && !func.results(inst).any(|result| known.contains_key(&result))
    };
    let mut shares = 0;
    for &block in blocks {
        let flow = func.flow(block);
        let is_decided = flow.operands().iter().any(|selector| known.contains_key(selector));
        let tests = if is_decided { 0 } else { flow.branches().len().saturating_sub(1) };
        let count = (func.all_insts(block).filter(is_written).count() + tests) as u32;
        shares += if is_doomed[block] { count } else { count * DOOMED_DISCOUNT };
    }
    shares.div_ceil(DOOMED_DISCOUNT)
}
