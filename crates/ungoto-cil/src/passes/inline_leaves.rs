//! Inlines the methods that are no longer than a call: accessors, constants and small arithmetic.
//!
//! A callee calls nothing, so no code sees that its frame is gone. The caller must have access to each field that
//! it names. The null check of a `callvirt` is delayed to the callee's first effect, which must fail alike.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Flow, FuncId, Inst, InstructionSet, edit};
use ungoto_opt::{Context, Level, Pipeline};

use super::narrowings;
use super::registers::{self, Variables};
use crate::image::tables::{CUSTOM_ATTRIBUTE, FIELD, METHOD, Token};
use crate::ir::{Builder, Cil, Code, Function, Names, coerce, is_alloca, uncast};
use crate::lift::lift;
use crate::metadata::{Kind, Metadata, Type};
use crate::method::{Method, attributes, implementation};
use crate::to_cil::{constant_size, operation_size};

const CALL_SIZE: usize = 5;
/// Longer code is not looked at. A debug build needs this much for an accessor.
const MAX_CODE_SIZE: usize = 24;
const INIT_ONLY: u32 = 0x20;

struct Callee<'a> {
    method: Method<'a>,
    func: Function<'a>,
    fields: Vec<Token>,
    /// Whether its first effect fails on a null `this`, as a `callvirt` of it would.
    checks_this: bool,
}

pub(crate) struct Inliner<'a> {
    /// By row.
    callees: Vec<OnceLock<Option<Box<Callee<'a>>>>>,
    /// What an attribute tells the runtime to replace or to guard.
    special: FxHashSet<Token>,
}

impl<'a> Inliner<'a> {
    pub fn new(metadata: &Metadata<'a>) -> Self {
        let tables = &metadata.image.tables;
        let rows = tables.tokens(CUSTOM_ATTRIBUTE).map(|token| tables.row(token));
        let is_special = |row: &&[u32]| {
            let name = metadata.name(Token(row[1]));
            name.contains("Intrinsic") || name.contains("Security")
        };
        Inliner {
            callees: (0..=tables.count(METHOD)).map(|_| OnceLock::new()).collect(),
            special: rows.filter(is_special).map(|row| Token(row[0])).collect(),
        }
    }

    pub fn run(&self, set: &Cil<'a>, func: &mut Function<'a>, caller: &Method<'a>) -> bool {
        let cfg = func.cfg();
        let mut calls = Vec::new();
        let mut builder = Builder::new(set, func);
        for &block in cfg.blocks() {
            builder.switch_to(block);
            for inst in builder.func_mut().take_insts(block) {
                if let Some(callee) = self.callee(set, builder.func(), inst, caller) {
                    builder.set_position(builder.func().position(inst));
                    if pass_arguments(&mut builder, inst, callee).is_some() {
                        calls.push((inst, callee));
                    }
                }
                builder.func_mut().append(block, inst);
            }
        }

        // The last first, so that each split moves little.
        for &(inst, callee) in calls.iter().rev() {
            let first_copy = func.inst_count() as u32;
            edit::replace_with_graph(set, func, inst, &callee.func);
            // A stack trace shows the caller, so the copy has the line of the call.
            for copy in first_copy..func.inst_count() as u32 {
                func.set_position(Inst::from_u32(copy), func.position(inst));
            }
        }
        if !calls.is_empty() {
            edit::remove_trivial_params(func);
        }
        !calls.is_empty()
    }

    fn callee(
        &self,
        set: &Cil<'a>,
        func: &Function<'a>,
        call: Inst,
        caller: &Method<'a>,
    ) -> Option<&Callee<'a>> {
        let op = func.op(call);
        let metadata = set.metadata;
        if !matches!(op.code, Code::Call | Code::CallVirtual)
            || op.token.table() != METHOD
            || op.constraint.0 != 0
        {
            return None;
        }

        let callee =
            self.callees[op.token.row() as usize].get_or_init(|| self.study(set, op.token)).as_deref()?;
        let method = &callee.method;
        let definitions = &metadata.definitions;
        let is_overridable =
            method.attributes & (attributes::VIRTUAL | attributes::FINAL) == attributes::VIRTUAL;
        let is_on_this =
            || caller.has_this && uncast(func, func.args(call)[0]) == func.params(func.entry())[0];
        // An instance method can run although the static constructor has failed, or is running on another thread.
        let has_initialized = method.owner == caller.owner && (method.has_this || !caller.has_this);
        let is_allowed = (op.code == Code::Call || callee.checks_this && !is_overridable)
            && (has_initialized || !definitions.of(method.owner).initializes_on_call)
            && (!method.has_this
                || is_on_this()
                || definitions.is_never_proxy(&metadata.image.tables, method.owner))
            && callee
                .fields
                .iter()
                .all(|&field| definitions.can_access(&metadata.image.tables, caller.owner, field));
        is_allowed.then_some(callee)
    }

    /// What doesn't depend on the caller.
    fn study(&self, set: &Cil<'a>, token: Token) -> Option<Box<Callee<'a>>> {
        let method = Method::read(set.metadata, token).ok()??;
        if !self.is_candidate(set.metadata, &method) {
            return None;
        }
        let func = straight_line(set, &method)?;
        let fields = self.fields(set.metadata, &func)?;
        if !is_small(&func) {
            return None;
        }

        let entry = func.entry();
        let first_effect = func.insts(entry).iter().find(|&&inst| !set.effects(&func, inst).is_none());
        let checks_this = method.has_this
            && first_effect.is_some_and(|&inst| {
                set.checks_first_argument(func.op(inst)) && func.args(inst)[0] == func.params(entry)[0]
            });
        Some(Box::new(Callee { method, func, fields, checks_this }))
    }

    /// What can be told without lifting.
    fn is_candidate(&self, metadata: &Metadata<'_>, method: &Method<'_>) -> bool {
        use implementation::{ASYNC, NO_INLINING, NO_OPTIMIZATION, SYNCHRONIZED};
        let mut declared = method.arguments[usize::from(method.has_this)..].iter().chain([&method.result]);
        // A runtime replaces some methods of its core library by name.
        !metadata.definitions.is_core_library
            && method.body.code.rest().len() <= MAX_CODE_SIZE
            && method.body.frame.clauses.is_empty()
            && method.implementation & (ASYNC | NO_INLINING | NO_OPTIMIZATION | SYNCHRONIZED) == 0
            && method.attributes & (attributes::CONSTRUCTOR | attributes::SECURED) == 0
            && metadata.callables[&method.token].is_plain
            && metadata.definitions.of(method.owner).generic_parameters == 0
            && !self.special.contains(&method.token)
            && !self.special.contains(&method.owner)
            && !declared.any(|&ty| is_pointer(ty))
    }

    /// The fields that `func` names; `None` if it does anything that only its own method may do.
    fn fields(&self, metadata: &Metadata<'_>, func: &Function<'_>) -> Option<Vec<Token>> {
        let mut fields = Vec::new();
        for &inst in func.insts(func.entry()) {
            let op = func.op(inst);
            let is_plain = match op.code.row().names {
                Names::Nothing => {
                    !op.code.is_alloca() && !matches!(op.code, Code::Break | Code::ArgumentList)
                }
                Names::Field if op.token.table() == FIELD && !self.special.contains(&op.token) => {
                    fields.push(op.token);
                    matches!(op.code, Code::LoadField | Code::LoadStatic)
                        || metadata.image.tables.row(op.token)[0] & INIT_ONLY == 0
                }
                _ => false,
            };
            if !is_plain || func.results(inst).any(|result| is_pointer(func.value_type(result))) {
                return None;
            }
        }
        Some(fields)
    }
}

/// Pointers could make a verifiable caller unverifiable.
fn is_pointer(ty: Type) -> bool {
    matches!(ty.kind, Kind::Native | Kind::Address)
}

/// Whether the one block of `func` takes no more bytes than a call, and no variable.
fn is_small(func: &Function<'_>) -> bool {
    let insts = func.insts(func.entry());
    let mut operands =
        insts.iter().flat_map(|&inst| func.args(inst)).chain(func.flow(func.entry()).operands());
    let constants = operands.clone().filter_map(|&value| func.constant(value));
    let size = insts.iter().map(|&inst| operation_size(func.op(inst))).sum::<usize>()
        + constants.map(|&constant| constant_size(constant)).sum::<usize>();

    let uses = UseCounts::compute(func);
    size <= CALL_SIZE && operands.all(|&value| uses.of(value) == 1)
}

/// The method as one block that returns its declared type.
fn straight_line<'a>(set: &Cil<'a>, method: &Method<'a>) -> Option<Function<'a>> {
    let mut func = lift(set, method).ok()?.func;
    narrowings::run(set, &mut func, &method.arguments);
    registers::run(set, &mut func, method.has_this, Variables::Whole).ok()?;
    Pipeline::for_level(Level::O1).run(&mut func, &Context::new(set, FuncId::from_u32(0))).ok()?;
    let Flow::Return(values) = func.flow(func.entry()).clone() else { return None };
    let mut builder = Builder::new(set, &mut func);
    let values =
        values.into_iter().map(|value| coerce(&mut builder, value, method.result)).collect::<Option<_>>()?;
    builder.end(Flow::Return(values));
    narrowings::run(set, &mut func, &method.arguments);
    Some(func)
}

/// Converts the arguments as the call would.
fn pass_arguments(builder: &mut Builder<'_, '_>, call: Inst, callee: &Callee<'_>) -> Option<()> {
    let op = builder.func().op(call);
    let mut args = builder.func().args(call).to_vec();
    for (arg, &ty) in args.iter_mut().zip(&callee.method.arguments) {
        let actual = builder.func().value_type(*arg);
        if ty.kind != Kind::Address {
            *arg = coerce(builder, *arg, ty)?;
        } else if actual != ty && !is_alloca(builder.func(), *arg) {
            return None;
        }
    }
    builder.func_mut().rewrite(call, op, &args);
    Some(())
}
