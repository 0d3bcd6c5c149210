//! What ties code to a method of its own.

use ungoto_ir::{Flow, Inst};

use crate::analysis::containment::touches_whole;
use crate::image::body::Body;
use crate::image::tables::{METHOD, Token};
use crate::ir::build::variable_type;
use crate::ir::{Cil, Code, Function, Gives, Names, all_insts, flags, is_alloca, uncast};
use crate::lift::decode::{Instruction, decode_renamed};
use crate::metadata::attributes::{SECURED, VIRTUAL};
use crate::metadata::{Kind, Member, Metadata, Translation};
use crate::method::{Method, implementation};

/// The code of `method`, if the output will run with just that.
pub(super) fn known_body<'a>(metadata: &'a Metadata<'a>, method: &Member) -> Option<Body<'a>> {
    let assembly = metadata.assembly(method.defined.assembly);
    let token = method.defined.token;
    let is_edited = assembly.number == 0 && metadata.is_edited(token);
    if token.table() != METHOD || !assembly.is_shipped || is_edited {
        return None;
    }
    let &[address, implementation, ..] = assembly.tables.row(token) else { return None };
    if address == 0 || implementation & (implementation::NOT_CIL | implementation::INTERNAL_CALL) != 0 {
        return None;
    }
    Body::read(assembly.image.body_at(address, 0).ok()?).ok()
}

/// The same, if nothing in its declaration asks for a call.
pub(super) fn movable_body<'a>(metadata: &'a Metadata<'a>, method: &Member) -> Option<Body<'a>> {
    use implementation::{ASYNC, NO_INLINING, NO_OPTIMIZATION, SYNCHRONIZED};
    let body = known_body(metadata, method)?;
    let assembly = metadata.assembly(method.defined.assembly);
    let definitions = assembly.definitions;
    let token = method.defined.token;
    let is_marked = |token: Token| {
        definitions.special.contains(&token) || definitions.allowing_ref_structs.contains(&token)
    };

    // A runtime replaces some methods of its core library by name.
    let is_movable = !definitions.is_core_library
        && body.frame.clauses.is_empty()
        && assembly.tables.row(token)[1] & (ASYNC | NO_INLINING | NO_OPTIMIZATION | SYNCHRONIZED) == 0
        && metadata.attributes(method.defined) & SECURED == 0
        && !is_marked(token)
        && !is_marked(definitions.owner(token));
    is_movable.then_some(body)
}

/// Whether `func` would mean something else in another method, or could make one unverifiable.
pub(super) fn needs_own_frame(set: &Cil<'_>, method: &Method<'_>, func: &Function<'_>) -> bool {
    let metadata = set.metadata;
    let leaves_oddly = |&block: &_| match func.flow(block) {
        Flow::TailCall(_) => true,
        // Only unverifiable code gives back any object as a narrower type.
        Flow::Return(values) => values.iter().any(|&value| {
            func.value_type(uncast(func, value)) == metadata.object
                && method.result != metadata.object
                && func.constant(value).is_none()
        }),
        _ => false,
    };
    method.arguments.iter().chain([&method.result]).any(|&ty| metadata.is_pointer(ty))
        || func.cfg().blocks().iter().any(leaves_oddly)
        || all_insts(func)
            .into_iter()
            .any(|inst| is_unsafe(set, func, inst) || calls_base(set, method, func, inst))
}

fn is_unsafe(set: &Cil<'_>, func: &Function<'_>, inst: Inst) -> bool {
    use Code::*;
    let op = func.op(inst);
    let kinds = || func.args(inst).iter().map(|&arg| func.value_type(arg).kind);
    let follows_pointer = op.code.pointee_kind().is_some()
        || op.code.takes_instance()
        || matches!(op.code, LoadObject | StoreObject | InitObject | CopyObject);
    let has_pointer = match op.code.row().names {
        Names::Field => set.metadata.is_pointer(set.metadata.fields[&op.token].ty),
        Names::Method => {
            let callable = &set.metadata.callables[&op.token];
            callable.params.iter().chain([&callable.result]).any(|&ty| set.metadata.is_pointer(ty))
        }
        _ => set.metadata.is_pointer(op.ty),
    };

    match op.code {
        Break | CallIndirect | AllocaArray | ArgumentList | CopyBlock | InitBlock => true,
        MakeTypedReference | TypedAddress | TypedType => true,
        _ if has_pointer || op.has(flags::PINNED) => true,
        Through => op.ty.kind == Kind::Address,
        _ if follows_pointer => kinds().next() == Some(Kind::Native) || reinterprets(set, func, inst),
        code if code.is_conversion() || code.row().gives == Gives::Number => {
            kinds().any(|kind| matches!(kind, Kind::Address | Kind::Object))
        }
        _ => false,
    }
}

/// Whether `inst` takes what its address points to for another type.
fn reinterprets(set: &Cil<'_>, func: &Function<'_>, inst: Inst) -> bool {
    let metadata = set.metadata;
    let op = func.op(inst);
    let address = uncast(func, func.args(inst)[0]);
    let pointee = match func.value_type(address) {
        _ if is_alloca(func, address) => variable_type(func, address),
        ty if ty.kind == Kind::Address && !ty.is_nameless() => metadata.types.inner(ty),
        _ => return false,
    };
    if op.code.takes_instance() {
        metadata.named[&metadata.fields[&op.token].owner].ty != pointee
    } else {
        op.code != Code::CopyObject && !touches_whole(set, op, pointee)
    }
}

/// A virtual method may be called without dispatch only on the `this` of the method that does so.
pub(crate) fn calls_base(set: &Cil<'_>, method: &Method<'_>, func: &Function<'_>, inst: Inst) -> bool {
    let metadata = set.metadata;
    let op = func.op(inst);
    if !matches!(op.code, Code::Call | Code::FunctionPointer) || !metadata.callables[&op.token].has_this {
        return false;
    }
    match metadata.member(op.token) {
        Some(member) => metadata.attributes(member.defined) & VIRTUAL != 0 && !metadata.is_final(op.token),
        None if !method.has_this || method.arguments[0].kind != Kind::Object => false,
        None => {
            let is_on_this =
                func.args(inst).first().is_none_or(|&arg| uncast(func, arg) == func.params(func.entry())[0]);
            is_on_this && metadata.member_name(op.token).is_none_or(|it| it.name != "GetType")
        }
    }
}

/// Whether the framework's `method` looks at the frames above it.
pub(super) fn walks_stack(metadata: &Metadata<'_>, method: Token) -> bool {
    let Some(member) = metadata.member_name(method) else { return false };
    let Some(class) = metadata.class_name(member.owner) else { return false };
    matches!(&*class.name, "StackTrace" | "StackFrame")
        || matches!(&*member.name, "GetCurrentMethod" | "GetCallingAssembly")
        || class.name == "Environment" && member.name == "get_StackTrace"
}

/// Whether what it does depends on the assembly that calls it.
pub(super) fn knows_its_caller(metadata: &Metadata<'_>, method: Token) -> bool {
    let Some(member) = metadata.member_name(method) else { return false };
    let Some(class) = metadata.class_name(member.owner) else { return false };
    match &*class.name {
        "Assembly" | "AssemblyBuilder" | "AppDomain" | "NativeLibrary" => true,
        "Type" => member.name == "GetType",
        "Activator" => metadata.instance(method).is_none(),
        _ => false,
    }
}

/// Whether the code of `method` itself calls something that [walks the stack](walks_stack).
pub(super) fn calls_stack_walker(set: &Cil<'_>, method: Token) -> bool {
    let metadata = set.metadata;
    let Some(member) = metadata.member(method) else { return false };
    let Some(body) = known_body(metadata, member) else { return false };
    let translation = Translation::within(metadata, member);
    let code = decode_renamed(set, body.code, &|_, token| translation.token(token)).unwrap_or_default();
    code.iter().any(|(_, instruction)| {
        matches!(instruction, Instruction::Operation(op) if op.code.row().names == Names::Method && walks_stack(metadata, op.token))
    })
}
