//! What a method may take from others, without breaking a rule of access or starting a static constructor.
//!
//! Code that names what the caller may not is taken on loan, in the hope that optimizing removes it: the private
//! field of a struct that becomes values, say. In the end the loans are settled. An access that is left becomes a
//! call of its accessor. If it has none, the method is optimized again, without a loan at that call.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::{Inst, Position, Value};

use super::callee::Naming;
use super::{Accessors, Callee};
use crate::image::tables::Token;
use crate::ir::{Builder, Cil, Code, Function, Op, all_insts};
use crate::metadata::attributes::{CONSTRUCTOR, INIT_ONLY, STATIC};
use crate::metadata::{Kind, Right, Storage, Type};
use crate::method::Method;
use crate::passes::spill::spill;

/// Where a loan may be taken that no accessor can settle.
pub(crate) enum Trials {
    AnywhereBut(FxHashSet<Position>),
    Nowhere,
}

/// The operations that a caller would have without the right to them.
#[derive(Default)]
pub(crate) struct Loan {
    ops: Vec<Op>,
    /// Whether some of them must be gone in the end.
    pub is_trial: bool,
}

impl Loan {
    pub fn len(&self) -> usize {
        self.ops.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }
}

pub(crate) struct Rights<'r, 'a> {
    set: &'r Cil<'a>,
    caller: &'r Method<'a>,
    accessors: &'r Accessors,
    trials: &'r Trials,
    borrowed: RefCell<FxHashSet<(Token, bool)>>,
}

/// An operation keeps this while it is optimized: a `callvirt` may become a `call`, but names the same.
fn key(op: Op) -> (Token, bool) {
    (op.token, may_write(op))
}

fn may_write(op: Op) -> bool {
    matches!(op.code, Code::StoreField | Code::StoreStatic | Code::FieldAddress | Code::StaticAddress)
}

impl<'r, 'a> Rights<'r, 'a> {
    pub fn new(
        set: &'r Cil<'a>,
        caller: &'r Method<'a>,
        accessors: &'r Accessors,
        trials: &'r Trials,
    ) -> Self {
        Rights { set, caller, accessors, trials, borrowed: RefCell::default() }
    }

    /// Whether the caller may have `op`, which names a field or a method, wherever it likes.
    pub fn has(&self, op: Op) -> bool {
        let types = self.set.metadata.types_named_by(op.token);
        self.right_to(op) == Right::Granted && types.into_iter().all(|ty| self.may_hold(ty))
    }

    /// Whether the caller may have a variable of type `ty`, which it has some value of.
    pub fn may_hold(&self, ty: Type) -> bool {
        self.set.metadata.right_to_type(self.caller.owner, ty) >= Right::Unknown
    }

    fn right_to(&self, op: Op) -> Right {
        let metadata = self.set.metadata;
        let is_read_only = match metadata.member(op.token) {
            Some(field) => metadata.attributes(field.defined) & INIT_ONLY != 0,
            None => matches!(op.code, Code::FieldAddress | Code::StaticAddress),
        };
        if may_write(op) && is_read_only {
            Right::Denied
        } else {
            metadata.right_to_member(self.caller.owner, op.token)
        }
    }

    fn accessor(&self, access: Op) -> Option<Token> {
        self.accessors.method_for(self.set, access).filter(|&method| self.has(Op::naming(Code::Call, method)))
    }

    /// What it takes to have these `ops`.
    pub fn loan_of(&self, ops: impl IntoIterator<Item = Op>) -> Loan {
        let ops: Vec<Op> = ops.into_iter().filter(|&op| !self.has(op)).collect();
        Loan { is_trial: ops.iter().any(|&op| self.accessor(op).is_none()), ops }
    }

    pub fn allows(&self, loan: &Loan, position: Position) -> bool {
        !loan.is_trial || matches!(self.trials, Trials::AnywhereBut(failed) if !failed.contains(&position))
    }

    pub fn take(&self, loan: &Loan) {
        self.borrowed.borrow_mut().extend(loan.ops.iter().copied().map(key));
    }

    /// What it takes to copy `callee`, if anything will do. `is_on_this` says that it gets the caller's own `this`.
    pub fn loan_for(&self, callee: &Callee<'a>, is_on_this: bool) -> Option<Loan> {
        let metadata = self.set.metadata;
        let class = &metadata.member(callee.method.token)?.class;
        let may_be_proxy = callee.method.has_this && !is_on_this && !metadata.is_never_proxy(class);
        if may_be_proxy || self.may_move_initialization(callee) {
            return None;
        }

        // What no reference tells us of is public, if the callee can't have it by inheritance or by friendship.
        let owner = metadata.owner(callee.defined);
        let is_sibling = owner.assembly == 0 && owner.token == self.caller.owner && !callee.is_foreign;
        let is_trusted = is_sibling || !metadata.inherits_unknown(owner);
        let trusts = |token| is_trusted && !(callee.is_foreign && metadata.is_added(token));
        let may_name = |&ty: &Type| match metadata.right_to_type(self.caller.owner, ty) {
            Right::Unknown => metadata
                .tokens_in(ty)
                .into_iter()
                .all(|it| trusts(it) || metadata.class_definition(it).is_some()),
            right => right == Right::Granted,
        };
        if !callee.types.iter().all(may_name) {
            return None;
        }

        let mut missing = Vec::new();
        for naming in &callee.members {
            match self.right_to(naming.op) {
                Right::Granted => {}
                Right::Unknown if trusts(naming.op.token) => {}
                Right::Protected if is_on_this && self.is_inherited(naming) => {}
                // A sibling that has no right to a field either may have called its accessor.
                Right::Protected if is_sibling && self.accessor(naming.op).is_none() => {}
                Right::Unknown => return None,
                Right::Protected | Right::Denied => missing.push(naming.op),
            }
        }
        Some(self.loan_of(missing))
    }

    /// Whether a protected member is static or on `this`, so that a derived class may name it too.
    fn is_inherited(&self, naming: &Naming) -> bool {
        let metadata = self.set.metadata;
        let is_static = || {
            metadata.member(naming.op.token).is_some_and(|it| metadata.attributes(it.defined) & STATIC != 0)
        };
        naming.op.code != Code::NewObject && (naming.is_on_this || is_static())
    }

    /// Whether a static constructor might run at another time, or not at all.
    fn may_move_initialization(&self, callee: &Callee<'a>) -> bool {
        let metadata = self.set.metadata;
        let method = &callee.method;
        let own_type = metadata.named[&self.caller.owner].ty;
        let is_own = |owner: Token| metadata.named.get(&owner).is_some_and(|it| it.ty == own_type);
        let is_static =
            |op: &Op| matches!(op.code, Code::LoadStatic | Code::StoreStatic | Code::StaticAddress);
        let mut statics = callee.members.iter().map(|naming| naming.op).filter(is_static).peekable();

        // An instance method can run although the constructor has failed, or is running on another thread.
        let owner = metadata.definition(metadata.owner(callee.defined));
        let is_on_object = method.has_this && method.attributes & CONSTRUCTOR == 0 && !owner.is_value_type;
        let has_initialized = is_own(method.owner) && (is_on_object || !self.caller.has_this)
            || is_on_object && statics.peek().is_none();
        if owner.initializes_on_call && !has_initialized {
            return true;
        }

        // Where its time is left open, Mono runs a constructor when it compiles a method that names a field.
        statics.any(|op| {
            let field = metadata.fields[&op.token];
            let Some(class) = metadata.class_of(field.owner) else { return true };
            let is_timed = metadata.class_definition(class.token).is_some_and(|defined| {
                let definition = metadata.definition(defined);
                metadata.is_shipped(&class)
                    && (!definition.has_static_constructor
                        || definition.initializes_on_call && class.arguments.is_empty())
            });
            let is_harmless =
                metadata.is_framework(class.token) || metadata.name(class.token).starts_with('<');
            field.storage == Storage::MayInitialize && !is_timed && !is_harmless && !is_own(field.owner)
        })
    }

    /// Turns what is left of the loans into calls of accessors. Gives the positions where that can't be done.
    pub fn settle(&self, func: &mut Function<'a>) -> Vec<Position> {
        let borrowed = self.borrowed.borrow();
        let mut failed = Vec::new();
        let mut copies = FxHashMap::default();
        for inst in all_insts(func) {
            let op = func.op(inst);
            if borrowed.contains(&key(op)) {
                match self.accessor(op) {
                    Some(accessor) => self.call_accessor(func, inst, accessor, &mut copies),
                    None => failed.push(func.position(inst)),
                }
            }
        }
        failed
    }

    /// `copies` has the variable that holds each struct whose address a getter needs.
    fn call_accessor(
        &self,
        func: &mut Function<'a>,
        access: Inst,
        accessor: Token,
        copies: &mut FxHashMap<Value, Value>,
    ) {
        let mut args = func.args(access).to_vec();
        let kind = func.value_type(args[0]).kind;
        if kind == Kind::Value {
            args[0] =
                *copies.entry(args[0]).or_insert_with(|| spill(&mut Builder::new(self.set, func), args[0]));
        }
        let code = if matches!(kind, Kind::Object | Kind::Unknown) { Code::CallVirtual } else { Code::Call };
        func.rewrite(access, Op::naming(code, accessor), &args);
    }
}
