//! Getters and setters that do nothing but load or store one field.
//!
//! A call of one and the access mean the same. So the passes can work on the access, even where the field is
//! private, and what is left of it can become a call again.

use rustc_hash::FxHashMap;
use ungoto_ir::Inst;

use super::hazards::movable_body;
use crate::analysis::receivers::{Direct, direct_target};
use crate::image::tables::{METHOD, Token};
use crate::ir::{Cil, Code, Function, Op, all_insts, is_alloca};
use crate::metadata::{Class, Defined, Kind, Memo, Storage, Translation, Type};
use crate::opcodes::{LDARG_0, RET};

const LDARG_1: u8 = LDARG_0 + 1;
const LDFLD: u8 = Code::LoadField.row().opcode as u8;
const STFLD: u8 = Code::StoreField.row().opcode as u8;

#[derive(Default)]
pub(crate) struct Accessors {
    accesses: Memo<Token, Option<Op>>,
    /// The accessors of each class, by their field and what they do with it.
    by_class: Memo<Class, FxHashMap<(Defined, Code), Token>>,
}

impl Accessors {
    /// The `ldfld` or `stfld` that is all that `method` does.
    fn access(&self, set: &Cil<'_>, method: Token) -> Option<Op> {
        *self.accesses.get(method, || find_access(set, method))
    }

    /// A method that does just `access`, and that no class overrides.
    pub(super) fn method_for(&self, set: &Cil<'_>, access: Op) -> Option<Token> {
        let metadata = set.metadata;
        if !matches!(access.code, Code::LoadField | Code::StoreField) || access.flags != 0 {
            return None;
        }
        let field = metadata.member(access.token)?;
        let methods = self.by_class.get(field.class.clone(), || {
            let owner = metadata.owner(field.defined);
            let assembly = metadata.assembly(owner.assembly);
            let entry = |method| {
                let token = metadata.member_token(assembly.defined(method), &field.class)?;
                let access = self.access(set, token)?;
                if !metadata.is_final(token) {
                    return None;
                }
                Some(((metadata.member(access.token)?.defined, access.code), token))
            };
            assembly.definitions.members(owner.token, METHOD).filter_map(entry).collect()
        });
        methods.get(&(field.defined, access.code)).copied()
    }
}

fn find_access(set: &Cil<'_>, method: Token) -> Option<Op> {
    let metadata = set.metadata;
    let member = metadata.member(method)?;
    let callable = metadata.callables.get(&method).filter(|it| it.has_this && it.is_plain)?;
    let (code, token, ty) = match (movable_body(metadata, member)?.code.rest(), &callable.params[..]) {
        (&[LDARG_0, LDFLD, a, b, c, d, RET], []) => (Code::LoadField, [a, b, c, d], callable.result),
        (&[LDARG_0, LDARG_1, STFLD, a, b, c, d, RET], &[ty]) if callable.result.kind == Kind::Void => {
            (Code::StoreField, [a, b, c, d], ty)
        }
        _ => return None,
    };

    let token = Translation::within(metadata, member).token(Token(u32::from_le_bytes(token)))?;
    let field = metadata.fields.get(&token)?;
    let owner = metadata.definition(metadata.owner(member.defined));
    let is_plain = field.ty == ty
        && matches!(field.storage, Storage::Separate(_))
        && metadata.member(token)?.class == member.class
        && metadata.member_name(method)?.name != ".ctor"
        && !(owner.is_value_type && owner.initializes_on_call)
        && metadata.is_never_proxy(&member.class);
    is_plain.then_some(Op::naming(code, token))
}

/// Turns calls of accessors into their accesses, where `is_wanted` agrees. Says whether there was one.
pub(crate) fn open_accessors<'a>(
    set: &Cil<'a>,
    accessors: &Accessors,
    func: &mut Function<'a>,
    mut is_wanted: impl FnMut(&Function<'a>, Inst, Op) -> bool,
) -> bool {
    let mut changed = false;
    for inst in all_insts(func) {
        let op = func.op(inst);
        let Direct { method, receiver } = match op.code {
            _ if func.args(inst).is_empty() || func.flow(func.block_of(inst)).inst() == Some(inst) => {
                continue;
            }
            Code::Call if op.constraint.0 == 0 => Direct { method: op.token, receiver: func.args(inst)[0] },
            Code::CallVirtual if let Some(direct) = direct_target(set, func, inst) => direct,
            _ => continue,
        };
        let Some(access) = accessors.access(set, method) else { continue };

        let ty = func.value_type(receiver);
        let is_typed = matches!(ty.kind, Kind::Object | Kind::Address)
            && (ty != Type::ADDRESS || is_alloca(func, receiver));
        if is_typed
            && set.stored_result(access) == set.stored_result(op).map(void_or)
            && is_wanted(func, inst, access)
        {
            let mut args = func.args(inst).to_vec();
            args[0] = receiver;
            func.rewrite(inst, access, &args);
            changed = true;
        }
    }
    changed
}

/// A signature's `void` has a name, and that of an operation has none.
fn void_or(ty: Type) -> Type {
    if ty.kind == Kind::Void { Type::VOID } else { ty }
}
