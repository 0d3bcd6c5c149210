//! The bytes of a signature of local variables (ECMA-335, II.23.2.6).

use crate::image::write_compressed;
use crate::metadata::{Kind, Local, Metadata, Type};

const LOCALS_MARK: u8 = 0x07;
const PINNED: u8 = 0x45;

/// Whether a local variable can have this type.
pub(super) fn can_name(metadata: &Metadata<'_>, ty: Type) -> bool {
    if ty.is_nameless() {
        return number_code(ty.kind).is_some();
    }

    let inner = metadata.types.inner(ty);
    if ty.kind == Kind::Address && (inner.kind == Kind::Address || inner == metadata.typed_reference) {
        return false;
    }
    let mut core = ty;
    while metadata.types.inner(core) != Type::VOID {
        core = metadata.types.inner(core);
    }
    // A signature that starts with a zero does not say whether its token is a class or a value type.
    core.kind != Kind::Void && !metadata.types.signature(core).starts_with(&[0])
}

/// Each of `locals` has a type that a signature [can name](can_name).
pub(super) fn encode(locals: &[Local], mut signature: impl FnMut(Type) -> Vec<u8>) -> Vec<u8> {
    let mut out = vec![LOCALS_MARK];
    write_compressed(locals.len() as u32, &mut out);
    for local in locals {
        if local.is_pinned {
            out.push(PINNED);
        }
        if local.ty.is_nameless() {
            out.push(number_code(local.ty.kind).expect("only a number needs no name"));
        } else {
            out.extend(signature(local.ty));
        }
    }
    out
}

fn number_code(kind: Kind) -> Option<u8> {
    Some(match kind {
        Kind::I8 => 0x04,
        Kind::U8 => 0x05,
        Kind::I16 => 0x06,
        Kind::U16 => 0x07,
        Kind::I32 => 0x08,
        Kind::I64 => 0x0A,
        Kind::F32 => 0x0C,
        Kind::F64 => 0x0D,
        Kind::Native => 0x18,
        _ => return None,
    })
}
