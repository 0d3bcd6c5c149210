//! The rewrites of references and objects: what types decide, and what constant objects hold.

use ungoto_ir::{Builder, Inst, Value};
use wasmparser::{HeapType, RefType, StorageType};

use super::{Body, Code, Constant, Op, Term, Type, Wasm};

/// How many fields and globals are followed to find a constant.
const MAX_HOPS: u32 = 4;
/// The longest initializer whose nested expressions are counted off to find a field.
const MAX_TERMS: usize = 256;

/// What the type of a value says of a test, where the value is not null.
enum Verdict {
    Passes,
    Fails,
    Unknown,
}

impl Code {
    /// Whether it makes a struct or an array from its operands alone.
    pub(crate) fn makes_an_object(self) -> bool {
        use Code::*;
        matches!(self, StructNew | StructNewDefault | ArrayNew | ArrayNewDefault | ArrayNewFixed)
    }
}

impl Wasm {
    pub(super) fn apply_reference_rules(&self, builder: &mut Builder<'_, Wasm>, inst: Inst) -> Option<Value> {
        let func = builder.func();
        let args = func.args(inst);
        match func.op(inst).code {
            Code::RefIsNull if !func.value_type(args[0]).is_defaultable() => {
                Some(builder.constant(Constant::I32(0)))
            }
            Code::RefAsNonNull | Code::RefCastNonNull | Code::RefCastNullable => {
                let fits = self.is_subtype_of(func.value_type(args[0]), func.value_type(func.result(inst)));
                fits.then_some(args[0])
            }
            Code::RefTestNonNull | Code::RefTestNullable => self.decide_test(builder, inst),
            Code::RefEq if args[0] == args[1] => Some(builder.constant(Constant::I32(1))),
            Code::RefEq => {
                let null = args.iter().position(|&arg| func.constant(arg).is_some())?;
                let other = args[1 - null];
                builder.func_mut().rewrite(inst, Code::RefIsNull.into(), &[other]);
                None
            }
            Code::ArrayLen => {
                let length = self.made_length(func, func.defining_inst(args[0])?)?;
                Some(builder.constant(Constant::I32(length as u32)))
            }
            Code::StructGet => self.read_fixed_field(builder, inst),
            _ => None,
        }
    }

    fn decide_test(&self, builder: &mut Builder<'_, Wasm>, inst: Inst) -> Option<Value> {
        let func = builder.func();
        let value = func.args(inst)[0];
        let takes_null = func.op(inst).code == Code::RefTestNullable;
        let passes = match self.verdict(func, value, func.op(inst).heap_type()) {
            _ if func.constant(value).is_some() => takes_null,
            Verdict::Passes => true,
            Verdict::Fails => false,
            Verdict::Unknown => return None,
        };
        if passes == takes_null || !func.value_type(value).is_defaultable() {
            return Some(builder.constant(Constant::I32(passes.into())));
        }

        let is_null = builder.value(Code::RefIsNull.into(), &[value]);
        Some(if takes_null { is_null } else { builder.value(Code::I32Eqz.into(), &[is_null]) })
    }

    fn verdict(&self, func: &Body, value: Value, wanted: HeapType) -> Verdict {
        let (Type::Ref(actual), Some(wanted)) = (func.value_type(value), RefType::new(false, wanted)) else {
            return Verdict::Unknown;
        };
        let (actual, wanted) = (Type::Ref(actual.as_non_null()), Type::Ref(wanted));
        // What has just been made has no other type than the one that its instruction names.
        let is_exact = func.defining_inst(value).is_some_and(|inst| func.op(inst).code.makes_an_object());

        if self.is_subtype_of(actual, wanted) {
            Verdict::Passes
        } else if is_exact || !self.is_subtype_of(wanted, actual) {
            // Types form a tree, so two that are not above each other have no value in common.
            Verdict::Fails
        } else {
            Verdict::Unknown
        }
    }

    /// What a `struct.get` gives, if the field never changes and the object is fresh or a constant.
    fn read_fixed_field(&self, builder: &mut Builder<'_, Wasm>, inst: Inst) -> Option<Value> {
        let func = builder.func();
        let field = self.fixed_field(func.op(inst))?;
        if let Some(maker) = func.defining_inst(func.args(inst)[0])
            && func.op(maker).code == Code::StructNew
        {
            return Some(func.args(maker)[field]);
        }
        match *self.constant_terms(func, func.result(inst), MAX_HOPS)? {
            [Term::Constant(constant)] => Some(builder.constant(constant)),
            [Term::Op(op)] if matches!(op.code, Code::RefFunc | Code::GlobalGet) => {
                Some(builder.value(op, &[]))
            }
            _ => None,
        }
    }

    /// The index of the field that a `struct.get` reads, if it is immutable.
    fn fixed_field(&self, op: Op) -> Option<usize> {
        let index = op.second_index() as usize;
        let field = self.struct_fields(op.index())?[index];
        (!field.mutable && matches!(field.element_type, StorageType::Val(_))).then_some(index)
    }

    /// The part of some global's initializer that has made `value`.
    fn constant_terms(&self, func: &Body, value: Value, hops: u32) -> Option<&[Term]> {
        let inst = func.defining_inst(value)?;
        let op = func.op(inst);
        match op.code {
            Code::GlobalGet => self.fixed_initializer(op),
            Code::StructGet => {
                let field = self.fixed_field(op)?;
                let mut object = self.constant_terms(func, func.args(inst)[0], hops.checked_sub(1)?)?;
                if let [Term::Op(global)] = *object
                    && global.code == Code::GlobalGet
                {
                    object = self.fixed_initializer(global)?;
                }
                self.operand_of_struct(object, field)
            }
            _ => None,
        }
    }

    fn fixed_initializer(&self, read: Op) -> Option<&[Term]> {
        let global = &self.globals[read.index() as usize];
        global.is_fixed.then_some(&global.initializer)
    }

    /// The terms that give `field` its value, if `terms` end in a `struct.new`.
    fn operand_of_struct<'a>(&self, terms: &'a [Term], field: usize) -> Option<&'a [Term]> {
        let (&Term::Op(maker), operands) = terms.split_last()? else { return None };
        let count = self.struct_fields(maker.index()).filter(|_| maker.code == Code::StructNew)?.len();
        if operands.len() == count {
            return operands.get(field..=field);
        } else if operands.len() > MAX_TERMS {
            return None;
        }

        let mut starts = Vec::new();
        for (at, &term) in operands.iter().enumerate() {
            let first = starts.len() - self.operand_count(term);
            let start = starts.get(first).copied().unwrap_or(at);
            starts.truncate(first);
            starts.push(start);
        }
        Some(&operands[starts[field]..starts.get(field + 1).copied().unwrap_or(operands.len())])
    }

    /// How many values a term of a constant expression takes.
    pub(crate) fn operand_count(&self, term: Term) -> usize {
        match term {
            Term::Constant(_) => 0,
            Term::Op(op) if op.code == Code::ArrayNewFixed => op.second_index() as usize,
            Term::Op(op) => self.arity(op).map_or(0, |(pops, _)| pops),
        }
    }

    /// The function that the reference `value` always is.
    pub(super) fn known_function(&self, func: &Body, value: Value) -> Option<u32> {
        let op = func.op(func.defining_inst(value)?);
        match op.code {
            Code::RefFunc => Some(op.index()),
            _ => match self.constant_terms(func, value, MAX_HOPS)? {
                [term] => term.function(),
                _ => None,
            },
        }
    }
}
