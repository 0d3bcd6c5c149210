//! Moves variables from `alloca`s to SSA values. A struct that is used only field by field becomes its fields.
//!
//! A variable stays in memory if its address goes anywhere, if it is pinned, if a handler may read what it held
//! before, or if a `finally` or a filter shares it with other code. [`Variables::Shared`] narrows the last two.
//! Near-linear time: past a budget, it stays too.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Inst, Region, Value, Variable};

use crate::image::tables::{FIELD, Token};
use crate::ir::{
    Builder, Cil, Code, Constant, Function, Op, coerce, enclosing, is_handler_entry, unseen_region,
};
use crate::metadata::{Kind, Type};
use crate::outcome::{Kept, unsupported};

const STEPS_PER_INSTRUCTION: usize = 256;
const MAX_FIELDS: usize = 8;

/// Stands for a field where a variable is not split.
const WHOLE: Token = Token(0);

/// One field of a variable, or the whole of it.
#[derive(Clone, Copy)]
struct Part {
    field: Token,
    ty: Type,
    variable: Variable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variables {
    /// Only bytes. A debug build keeps each condition in one, and jumps are best threaded before others merge.
    Conditions,
    Whole,
    /// Also structs whose fields are read through their address.
    Split,
    /// Also those that a handler reads, if nothing that it protects or interrupts stores them.
    Shared,
}

/// `has_this` keeps the first argument where the runtime looks for it. After an error, `func` is broken.
pub(crate) fn run<'a>(
    set: &Cil<'a>,
    func: &mut Function<'a>,
    has_this: bool,
    which: Variables,
) -> Result<bool, Kept> {
    let cfg = func.cfg();
    let uses = Uses::compute(func);
    let this = if has_this { func.params(func.entry()).first().copied() } else { None };
    let is_candidate = |&inst: &Inst| {
        let op = func.op(inst);
        op.code.is_alloca()
            && op.flags == 0
            && (which != Variables::Conditions || op.ty.kind == Kind::U8)
            && this.is_none_or(|this| func.args(inst) != [this])
    };
    let allocas: Vec<Inst> = func.insts(func.entry()).iter().copied().filter(is_candidate).collect();
    let mut liveness = Liveness {
        marks: vec![None; func.block_count()],
        kills: vec![None; func.block_count()],
        shares: which == Variables::Shared,
        budget: STEPS_PER_INSTRUCTION * func.inst_count(),
    };

    let mut builder = Builder::new(set, func);
    let mut promoted = FxHashMap::<Value, Vec<Part>>::default();
    for alloca in allocas {
        if let Some(parts) = parts(&mut builder, &uses, &mut liveness, alloca, which) {
            let declare =
                |(field, ty): (Token, Type)| Part { field, ty, variable: builder.declare(ty.on_stack()) };
            let parts = parts.into_iter().map(declare).collect();
            promoted.insert(builder.func().result(alloca), parts);
        }
    }

    if !promoted.is_empty() {
        for &block in cfg.blocks() {
            rewrite_block(&mut builder, block, &promoted);
        }
    }
    if builder.finish_within_limits("").is_err() {
        return unsupported("over 10,000,000 values passed in SSA form");
    }
    Ok(!promoted.is_empty())
}

/// The fields, or the [`WHOLE`], that `alloca` can be kept as; `None` if it stays in memory.
fn parts(
    builder: &mut Builder<'_, '_>,
    uses: &Uses,
    liveness: &mut Liveness,
    alloca: Inst,
    which: Variables,
) -> Option<Vec<(Token, Type)>> {
    let func = builder.func();
    let op = func.op(alloca);
    let address = func.result(alloca);
    let user = |user: &User| match *user {
        User::Inst(inst) if !func.args(inst)[1..].contains(&address) => Some(inst),
        _ => None,
    };
    let users: Vec<Inst> = uses.of(address).iter().map(user).collect::<Option<_>>()?;

    let splits_structs = matches!(which, Variables::Split | Variables::Shared);
    let is_whole = |&inst: &Inst| match func.op(inst) {
        Op { code: Code::Load | Code::Store, .. } => true,
        Op { code: Code::LoadField, flags: 0, token, .. } => {
            splits_structs && is_field_of(builder.set(), token, op.ty)
        }
        _ => false,
    };
    if users.iter().all(is_whole) {
        let has_start = op.code == Code::Argument || Constant::zero(op.ty).is_some();
        liveness.allows(func, address, &users, has_start).then(|| vec![(WHOLE, op.ty)])
    } else if splits_structs && op.code == Code::Alloca {
        let fields = fields(builder, op.ty, &users)?;
        liveness.allows(builder.func(), address, &users, true).then_some(fields)
    } else {
        None
    }
}

fn is_field_of(set: &Cil<'_>, field: Token, ty: Type) -> bool {
    let owner = set.metadata.named.get(&set.metadata.fields[&field].owner);
    ty.kind == Kind::Value && owner.is_some_and(|owner| owner.ty == ty)
}

/// The fields that `users` touch, if they touch a struct of type `ty` in no other way.
fn fields(builder: &mut Builder<'_, '_>, ty: Type, users: &[Inst]) -> Option<Vec<(Token, Type)>> {
    let set = builder.set();
    let mut fields = Vec::new();
    // Conversions are only tried here.
    let aside = builder.add_block(&[]);
    builder.switch_to(aside);
    for &inst in users {
        let op = builder.func().op(inst);
        match op.code {
            Code::InitObject if op.flags == 0 && set.metadata.named[&op.token].ty == ty => {}
            Code::LoadField | Code::StoreField
                if op.token.table() == FIELD
                    && set.has_separate_field(op)
                    && is_field_of(set, op.token, ty) =>
            {
                let field = (op.token, set.metadata.fields[&op.token].ty);
                Constant::zero(field.1)?;
                if let Some(&stored) = builder.func().args(inst).get(1) {
                    coerce(builder, stored, field.1)?;
                }
                if !fields.contains(&field) {
                    fields.push(field);
                }
            }
            _ => return None,
        }
        if fields.len() > MAX_FIELDS {
            return None;
        }
    }
    Some(fields)
}

fn rewrite_block(builder: &mut Builder<'_, '_>, block: Block, promoted: &FxHashMap<Value, Vec<Part>>) {
    builder.switch_to(block);
    for inst in builder.func_mut().take_insts(block) {
        let func = builder.func();
        let address = if func.op(inst).code.is_alloca() {
            Some(func.result(inst))
        } else {
            func.args(inst).first().copied()
        };
        match address.and_then(|address| promoted.get(&address)) {
            Some(parts) => rewrite(builder, inst, parts),
            None => builder.func_mut().append(block, inst),
        }
    }
}

fn rewrite(builder: &mut Builder<'_, '_>, inst: Inst, parts: &[Part]) {
    let op = builder.func().op(inst);
    let last = builder.func().args(inst).last().copied();
    builder.set_position(builder.func().position(inst));
    let part = parts.iter().find(|part| part.field == op.token).copied();
    match (op.code, part, last) {
        (Code::Argument | Code::Store, Some(Part { variable, .. }), Some(value)) => {
            builder.assign(variable, value)
        }
        (Code::StoreField, Some(Part { ty, variable, .. }), Some(value)) => {
            let value = coerce(builder, value, ty).expect("the conversion was tried");
            builder.assign(variable, value);
        }
        (Code::Load | Code::LoadField, Some(Part { variable, .. }), _) => {
            let old = builder.func().result(inst);
            let new = builder.read(variable);
            builder.func_mut().replace(old, new);
        }
        (Code::LoadField, None, _) => {
            let whole = builder.read(parts[0].variable);
            let block = builder.block();
            builder.func_mut().rewrite(inst, op, &[whole]);
            builder.func_mut().append(block, inst);
        }
        _ => {
            for (zero, variable) in
                parts.iter().filter_map(|part| Some((Constant::zero(part.ty)?, part.variable)))
            {
                let zero = builder.constant(zero);
                builder.assign(variable, zero);
            }
        }
    }
}

/// For each block: the last variable found live at its start, and the last found to be overwritten in it.
struct Liveness {
    marks: Vec<Option<Value>>,
    kills: Vec<Option<Value>>,
    /// Whether a value may be live into a handler.
    shares: bool,
    budget: usize,
}

impl Liveness {
    /// Whether the variable can leave memory. Without `has_start`, no value can stand for what it first holds.
    fn allows(&mut self, func: &Function<'_>, variable: Value, users: &[Inst], has_start: bool) -> bool {
        if has_start && func.regions().len() == 0 {
            return true;
        }
        let cfg = func.cfg();
        let shares = self.shares;
        let mut work = Vec::<Block>::new();
        let is_store = |inst: &&Inst| !matches!(func.op(**inst).code, Code::Load | Code::LoadField);
        let stores = || users.iter().filter(is_store).map(|&inst| func.block_of(inst));
        let mut handlers = users.iter().map(|&inst| unseen_region(func, func.block_of(inst)));
        let is_shared = handlers.next().is_some_and(|first| handlers.any(|other| other != first));
        if is_shared && (!shares || stores().any(|block| unseen_region(func, block).is_some())) {
            return false;
        }
        let storing: FxHashSet<Region> = stores().flat_map(|block| enclosing(func, block)).collect();
        let may_miss_store = |handler: Block| {
            let protected = func.region(cfg.predecessors(handler)[0].from);
            !shares || protected.is_none_or(|region| storing.contains(&region))
        };

        for &inst in users {
            let block = func.block_of(inst);
            match func.op(inst).code {
                Code::Store | Code::InitObject => self.kills[block.index()] = Some(variable),
                Code::Load | Code::LoadField if self.kills[block.index()] != Some(variable) => {
                    work.push(block)
                }
                _ => {}
            }
        }

        while let Some(block) = work.pop() {
            if self.marks[block.index()].replace(variable) != Some(variable) {
                self.budget = self.budget.saturating_sub(1 + cfg.predecessors(block).len());
                if self.budget == 0
                    || is_handler_entry(func, block) && may_miss_store(block)
                    || block == func.entry() && !has_start
                {
                    return false;
                }
                let sources = cfg.predecessors(block).iter().map(|edge| edge.from);
                work.extend(sources.filter(|from| self.kills[from.index()] != Some(variable)));
            }
        }
        true
    }
}
