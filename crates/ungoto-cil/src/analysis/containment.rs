//! Whether an address or an object is only read and written where it is, so that nothing else can reach it.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Inst, Value};

use crate::image::tables::Token;
use crate::ir::{Cil, Code, Function, Op};
use crate::metadata::{Kind, Type};

/// How deep structs may nest in each other, counting casts too.
const MAX_DEPTH: u32 = 8;

pub(crate) struct Containment<'c, 'a> {
    pub set: &'c Cil<'a>,
    pub func: &'c Function<'a>,
    pub uses: &'c Uses,
}

impl Containment<'_, '_> {
    /// The instruction that `user` is, if it has `value` as its first argument and as no other.
    pub fn as_subject(&self, value: Value, user: User) -> Option<Inst> {
        let User::Inst(inst) = user else { return None };
        (self.func.op(inst).flags == 0 && !self.func.args(inst)[1..].contains(&value)).then_some(inst)
    }

    /// Whether `user` only touches a field of `object`, which has `layout`.
    pub fn is_field_use(&self, object: Value, layout: &[Token], user: User) -> bool {
        let Some(inst) = self.as_subject(object, user) else { return false };
        let op = self.func.op(inst);
        let metadata = self.set.metadata;
        match op.code {
            Code::CheckNull => true,
            code if !code.takes_instance() || metadata.place_in(layout, op.token).is_none() => false,
            Code::FieldAddress => self.stays_local(self.func.result(inst), metadata.fields[&op.token].ty),
            _ => true,
        }
    }

    /// Whether all that is done with `address` is to load and store a `ty` there, or its fields.
    pub fn stays_local(&self, address: Value, ty: Type) -> bool {
        self.is_local(address, ty, 0)
    }

    /// Recurses at most [`MAX_DEPTH`] deep.
    fn is_local(&self, address: Value, ty: Type, depth: u32) -> bool {
        let metadata = self.set.metadata;
        let is_local_use = |&user: &User| {
            let Some(inst) = self.as_subject(address, user) else { return false };
            let op = self.func.op(inst);
            match op.code {
                Code::As => self.is_local(self.func.result(inst), ty, depth + 1),
                code if code.takes_instance() => {
                    let field = metadata.fields[&op.token];
                    metadata.named.get(&field.owner).is_some_and(|owner| owner.ty == ty)
                        && (code != Code::FieldAddress
                            || self.is_local(self.func.result(inst), field.ty, depth + 1))
                }
                _ => touches_whole(self.set, op, ty),
            }
        };
        depth < MAX_DEPTH && self.uses.of(address).iter().all(is_local_use)
    }
}

/// Whether `op` loads or stores just a `ty` at its first argument.
pub(crate) fn touches_whole(set: &Cil<'_>, op: Op, ty: Type) -> bool {
    let fits = |kind: Kind| kind.signed() == ty.kind.signed() && (kind.is_number() || kind == Kind::Object);
    match op.code {
        Code::Load | Code::Store => op.ty == ty,
        Code::LoadObject | Code::StoreObject | Code::InitObject => {
            let named = set.metadata.named[&op.token].ty;
            named == ty || fits(named.kind)
        }
        code => code.pointee_kind().is_some_and(fits),
    }
}
