//! Which method a delegate calls: it is made here, or comes from the field in which a compiler keeps one lambda.
//!
//! No source can name such a field. The code that reads it first fills it if it is null, and always alike.

use rustc_hash::FxHashMap;
use ungoto_ir::{Inst, Value};

use crate::image::tables::Token;
use crate::ir::{Builder, Cil, Code, Function, Op, all_insts, is_zero, source, uncast};
use crate::metadata::Storage;

/// How many merges a delegate is followed through.
const MAX_MERGES: u32 = 2;
const MAX_MERGED: usize = 4;

const KNOWN_DELEGATES: [&str; 6] = ["Func", "Action", "Predicate", "Comparison", "Converter", "EventHandler"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Receiver {
    Null,
    Value(Value),
    /// What this `ldsfld` gives, which never changes.
    Shared(Op),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Target {
    pub constructor: Op,
    /// An `ldftn` or an `ldvirtftn`.
    pub pointer: Op,
    pub receiver: Receiver,
}

impl Target {
    pub fn load_receiver(&self, builder: &mut Builder<'_, '_>) -> Value {
        match self.receiver {
            Receiver::Null => crate::ir::build::null(builder),
            Receiver::Value(value) => value,
            Receiver::Shared(op) => builder.value(op, &[]),
        }
    }

    /// A new delegate that does the same.
    pub fn make(&self, builder: &mut Builder<'_, '_>) -> Value {
        let receiver = self.load_receiver(builder);
        let args = if self.pointer.code == Code::VirtualPointer { &[receiver][..] } else { &[] };
        let pointer = builder.value(self.pointer, args);
        builder.value(self.constructor, &[receiver, pointer])
    }
}

pub(crate) struct Delegates {
    /// What each cache that the function fills is filled with.
    caches: FxHashMap<Token, Target>,
}

impl Delegates {
    pub fn find(set: &Cil<'_>, func: &Function<'_>) -> Self {
        let mut caches = FxHashMap::default();
        for inst in all_insts(func) {
            if let Some(target) = filled_with(set, func, inst) {
                caches.insert(func.op(inst).token, target);
            }
        }
        Delegates { caches }
    }

    /// Whether `op` loads a cache that this function fills.
    pub fn loads_cache(&self, op: Op) -> bool {
        matches!(op.code, Code::LoadStatic | Code::LoadField) && self.caches.contains_key(&op.token)
    }

    /// What `delegate` calls. If that is known, it is not null where it is called or passed on.
    pub fn target(&self, set: &Cil<'_>, func: &Function<'_>, delegate: Value) -> Option<Target> {
        self.merged_target(set, func, delegate, MAX_MERGES)
    }

    /// Recurses at most `merges` deep.
    fn merged_target(
        &self,
        set: &Cil<'_>,
        func: &Function<'_>,
        delegate: Value,
        merges: u32,
    ) -> Option<Target> {
        let delegate = uncast(func, delegate);
        match source(func, delegate) {
            Some((op, &[])) if self.loads_cache(op) => return Some(self.caches[&op.token]),
            Some((op, &[closure])) if self.loads_cache(op) => {
                return Some(Target { receiver: Receiver::Value(closure), ..self.caches[&op.token] });
            }
            Some(_) => return made_with(set, func, delegate),
            None => {}
        }

        let block = func.defining_block(delegate)?;
        if merges == 0 {
            return None;
        }
        let index = func.params(block).iter().position(|&param| param == delegate)?;
        let cfg = func.cfg();
        let edges = Some(cfg.predecessors(block)).filter(|edges| edges.len() <= MAX_MERGED)?;
        let mut targets = edges
            .iter()
            .map(|&edge| self.merged_target(set, func, func.branch(edge).args[index], merges - 1));
        let first = targets.next()??;
        targets.all(|other| other == Some(first)).then_some(first)
    }
}

/// What `value` calls, if it is a new delegate.
pub(crate) fn made_with(set: &Cil<'_>, func: &Function<'_>, value: Value) -> Option<Target> {
    let (constructor, &[object, pointer]) = source(func, value)? else { return None };
    let (pointer, pointer_args) = source(func, pointer)?;
    let is_pointer = match pointer.code {
        Code::FunctionPointer => pointer.constraint.0 == 0,
        Code::VirtualPointer => pointer_args == [object],
        _ => false,
    };
    if constructor.code != Code::NewObject || !is_pointer || !is_delegate(set, constructor.token) {
        return None;
    }

    let receiver = match source(func, uncast(func, object)) {
        _ if is_zero(func, object) => Receiver::Null,
        Some((op, _))
            if op.code == Code::LoadStatic
                && set.metadata.fields[&op.token].storage == Storage::LambdaTarget =>
        {
            Receiver::Shared(op)
        }
        _ => Receiver::Value(object),
    };
    Some(Target { constructor, pointer, receiver })
}

fn is_delegate(set: &Cil<'_>, constructor: Token) -> bool {
    let metadata = set.metadata;
    let Some(class) = metadata.class_of(metadata.callables[&constructor].owner) else { return false };
    let is_known = metadata.class_name(class.token).is_some_and(|it| {
        it.namespace == "System" && KNOWN_DELEGATES.contains(&it.name.split('`').next().unwrap_or_default())
    });
    is_known && metadata.is_framework(class.token)
        || metadata.bases(&class).any(|base| metadata.is_system(base.token, "MulticastDelegate"))
}

/// What `store` puts in a cache, if it does that.
fn filled_with(set: &Cil<'_>, func: &Function<'_>, store: Inst) -> Option<Target> {
    let op = func.op(store);
    let args = func.args(store);
    if !matches!(op.code, Code::StoreStatic | Code::StoreField) || op.flags != 0 {
        return None;
    }
    let target = made_with(set, func, uncast(func, *args.last()?))?;
    let is_fixed = match (op.code, target.receiver) {
        (Code::StoreField, Receiver::Value(closure)) => uncast(func, closure) == uncast(func, args[0]),
        (Code::StoreStatic, Receiver::Null | Receiver::Shared(_)) => true,
        _ => false,
    };

    // Roslyn's names for lambdas and for method groups, then Mono's, then those of the older csc.
    let field = set.metadata.member_name(op.token)?;
    let is_cache = field.name.starts_with("<>9__")
        || field.name.starts_with('<') && set.metadata.name(field.owner).starts_with("<>O")
        || field.name.starts_with("<>f__") && field.name.contains("$cache")
        || field.name.starts_with("CS$<>9__Cached");
    (is_fixed && is_cache).then_some(target)
}
