//! Lifts and cleans each method that a call names, once.
//!
//! A callee has none of its own calls inlined. Its caller goes on with those, and knows more of their arguments.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Flow, FuncId, Value, edit};
use ungoto_opt::{Context, Pipeline};

use super::call_counts::CallCounts;
use super::hazards::{calls_stack_walker, knows_its_caller, movable_body, needs_own_frame, walks_stack};
use super::{Accessors, Callee, open_accessors, splice};
use crate::image::tables::Token;
use crate::ir::{Builder, Cil, Code, Function, Names, Op, all_insts, build, uncast};
use crate::lift::decode::decode_renamed;
use crate::lift::lift_decoded;
use crate::metadata::attributes::CONSTRUCTOR;
use crate::metadata::{Kind, Member, Memo, Translation};
use crate::method::Method;
use crate::passes::registers::{self, Variables};
use crate::passes::{addresses, casts, direct_tests, narrowings, null_checks, self_calls};

/// No longer code is worth a copy anywhere.
const MAX_CODE_SIZE: usize = 600;
/// How many constructors may call each other.
const MAX_CONSTRUCTORS: u32 = 8;
const CLEANING: &[&str] =
    &["tail-recursion", "fuse", "params", "simplify", "branches", "dce", "thread", "fuse", "params", "dce"];

pub(crate) struct Callees<'a> {
    pub accessors: Accessors,
    studied: Memo<Token, Option<Callee<'a>>>,
    stack_walkers: Memo<Token, bool>,
    pub call_counts: CallCounts,
    cleaning: Pipeline,
}

impl<'a> Callees<'a> {
    pub fn new() -> ungoto_ir::Result<Self> {
        Ok(Callees {
            accessors: Accessors::default(),
            studied: Memo::default(),
            stack_walkers: Memo::default(),
            call_counts: CallCounts::default(),
            cleaning: Pipeline::from_names(CLEANING)?,
        })
    }

    /// The method `token`, if a copy of it can stand for a call. A class's constructor has its base's in it.
    pub fn get(&self, set: &Cil<'a>, token: Token) -> Option<&Callee<'a>> {
        self.studied.get(token, || self.study(set, token, MAX_CONSTRUCTORS)).as_ref()
    }

    /// The same, without a look at code that is longer than `code_size`.
    pub fn get_within(&self, set: &Cil<'a>, token: Token, code_size: usize) -> Option<&Callee<'a>> {
        let body = movable_body(set.metadata, set.metadata.member(token)?)?;
        if body.code.rest().len() <= code_size { self.get(set, token) } else { None }
    }

    /// Recurses through at most `constructors` others.
    fn study(&self, set: &Cil<'a>, token: Token, constructors: u32) -> Option<Callee<'a>> {
        let member = set.metadata.member(token)?;
        let (method, mut func) = lift(set, token, member)?;
        own_variables(set, &mut func).ok()?;
        self.clean(set, &method, member, &mut func)?;

        let mut is_foreign = member.defined.assembly != 0;
        if method.attributes & CONSTRUCTOR != 0 && method.arguments.first()?.kind == Kind::Object {
            is_foreign |= self.include_base(set, &mut func, constructors.checked_sub(1)?)?;
            self.clean(set, &method, member, &mut func)?;
        }
        if self_calls::run(set, &mut func, &method).ok()? {
            self.clean(set, &method, member, &mut func)?;
        }
        if needs_own_frame(set, &method, &func) || self.has_tied_call(set, member, &func, is_foreign) {
            return None;
        }

        convert_results(set, &method, &mut func)?;
        let mut func = edit::compacted(set, &func);
        start_variables(set, &mut func)?;
        Some(Callee { is_foreign, ..Callee::new(set, method, member.defined, func) })
    }

    fn clean(
        &self,
        set: &Cil<'a>,
        method: &Method<'a>,
        member: &Member,
        func: &mut Function<'a>,
    ) -> Option<()> {
        edit::remove_trivial_params(func);
        addresses::run(set, func).ok()?;
        open_accessors(set, &self.accessors, func, |_, _, _| true);
        narrowings::run(set, func, &method.arguments);
        registers::run(set, func, false, Variables::Split).ok()?;
        casts::run(set, func).ok()?;

        let mut cx = Context::new(set, FuncId::from_u32(member.defined.token.row()));
        cx.favors_size = true;
        cx.is_copy = true;
        self.cleaning.run(func, &cx).ok()?;
        direct_tests::run(func);
        null_checks::run(set, func);
        narrowings::run(set, func, &method.arguments);
        Some(())
    }

    /// Replaces a constructor's call of another on `this` by that one's code. Says whether that is foreign.
    fn include_base(&self, set: &Cil<'a>, func: &mut Function<'a>, constructors: u32) -> Option<bool> {
        let metadata = set.metadata;
        let this = func.params(func.entry())[0];
        let is_chained = |&inst: &_| {
            let op = func.op(inst);
            op.code == Code::Call
                && func.args(inst).first().is_some_and(|&arg| uncast(func, arg) == this)
                && metadata.member_name(op.token).is_some_and(|member| member.name == ".ctor")
        };
        let &[call] = &all_insts(func).into_iter().filter(is_chained).collect::<Vec<_>>()[..] else {
            return None;
        };
        let op = func.op(call);
        if func.flow(func.block_of(call)).inst() == Some(call) {
            return None;
        } else if metadata.is_system(metadata.callables[&op.token].owner, "Object") {
            func.retain_insts(func.block_of(call), |_, inst| inst != call);
            return Some(false);
        }

        let base = self.study(set, op.token, constructors)?;
        if metadata.definition(metadata.owner(base.defined)).initializes_on_call {
            return None;
        }
        let args = func.args(call).to_vec();
        let mut builder = Builder::new(set, func);
        let rest = build::cut_out(&mut builder, call);
        let args = base.pass(&mut builder, &args).ok()?;
        let call = builder.inst(op, &args);
        builder.jump(rest, &[]);
        splice(set, func, call, &base);
        Some(base.is_foreign)
    }

    /// Whether `func` calls itself, or something that could tell that its frame is gone.
    fn has_tied_call(&self, set: &Cil<'a>, own: &Member, func: &Function<'a>, is_foreign: bool) -> bool {
        let metadata = set.metadata;
        let ops = all_insts(func).into_iter().map(|inst| func.op(inst));
        ops.filter(|op| op.code.row().names == Names::Method).any(|Op { token, .. }| {
            metadata.member(token).is_some_and(|called| called.defined == own.defined)
                || walks_stack(metadata, token)
                || is_foreign && knows_its_caller(metadata, token)
                || *self.stack_walkers.get(token, || calls_stack_walker(set, token))
        })
    }
}

fn lift<'a>(set: &Cil<'a>, token: Token, member: &Member) -> Option<(Method<'a>, Function<'a>)> {
    let metadata = set.metadata;
    let body = movable_body(metadata, member).filter(|body| body.code.rest().len() <= MAX_CODE_SIZE)?;
    let callable = metadata.callables.get(&token)?;
    if !callable.is_plain && member.arguments.is_empty() {
        return None;
    }

    let translation = Translation::within(metadata, member);
    let code = decode_renamed(set, body.code, &|_, token| translation.token(token)).ok()?;
    let method = Method {
        token,
        owner: callable.owner,
        implementation: metadata.assembly(member.defined.assembly).tables.row(member.defined.token)[1],
        attributes: metadata.attributes(member.defined),
        has_this: callable.has_this,
        arguments: metadata.arguments(callable),
        result: callable.result,
        locals: translation.locals(body.frame.locals)?.into(),
        lines: None,
        body,
    };
    if method.arguments.iter().any(|ty| ty.kind == Kind::Void) || method.arguments.len() > Function::MAX_ARITY
    {
        return None;
    }
    let func = lift_decoded(set, &method, code).ok()?.func;
    Some((method, func))
}

/// Makes a local of each argument that is stored, or has its address taken.
fn own_variables<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<(), crate::outcome::Kept> {
    let entry = func.entry();
    let mut builder = Builder::new(set, func);
    for inst in builder.func_mut().take_insts(entry) {
        let op = builder.func().op(inst);
        builder.func_mut().append(entry, inst);
        if op.code == Code::Argument {
            let [variable, value] = [builder.func().result(inst), builder.func().args(inst)[0]];
            builder.func_mut().rewrite(inst, Op { code: Code::Alloca, ..op }, &[]);
            build::store(&mut builder, variable, value)?;
        }
    }
    Ok(())
}

fn convert_results<'a>(set: &Cil<'a>, method: &Method<'a>, func: &mut Function<'a>) -> Option<()> {
    let cfg = func.cfg();
    let mut builder = Builder::new(set, func);
    for &block in cfg.blocks() {
        if let Flow::Return(values) = builder.func().flow(block)
            && let &[value] = &values[..]
        {
            builder.switch_to(block);
            let value = build::convert(&mut builder, value, method.result).ok()?;
            builder.end(Flow::Return([value].into_iter().collect()));
        }
    }
    narrowings::run(set, func, &method.arguments);
    Some(())
}

/// Clears each variable that may be read before it is stored: in a caller's loop, it would hold its last value.
fn start_variables<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Option<()> {
    let uses = Uses::compute(func);
    let dominators = func.dominators();
    let is_stored_first = |func: &Function<'a>, variable: Value| match uses.of(variable) {
        [] => true,
        &[User::Inst(first), ref others @ ..] => {
            matches!(func.op(first).code, Code::Store | Code::InitObject)
                && func.args(first)[0] == variable
                && others.iter().all(|other| dominators.dominates(func.block_of(first), other.block(func)))
        }
        _ => false,
    };

    let entry = func.entry();
    let mut builder = Builder::new(set, func);
    for inst in builder.func_mut().take_insts(entry) {
        builder.func_mut().append(entry, inst);
        let func = builder.func();
        if func.op(inst).code == Code::Alloca && !is_stored_first(func, func.result(inst)) {
            let variable = func.result(inst);
            build::clear(&mut builder, variable).ok()?;
        }
    }
    Some(())
}
