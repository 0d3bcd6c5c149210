//! The loop of each operator that consumes a query.

use ungoto_ir::{Block, Branch, Flow, Value};

use super::cursor::{Cursor, advance, array_length, check_arguments, empty_array, new_array};
use super::query::{Goal, Reduction};
use crate::ir::build::{
    NO_TOKEN, add_variable, add_variable_with, clear, compute, continue_if, convert, cut_out, element_ops,
    int, load, store, unless,
};
use crate::ir::{Builder, Code, Constant, Op};
use crate::metadata::{Kind, Type};
use crate::outcome::Kept;

/// The most elements for which `ToArray` has room at first, if it can't know how many get through.
const FIRST_CAPACITY: i32 = 32;
/// That room grows by two to the power of this.
const GROWTH_BITS: i32 = 2;

struct Loop<'l, 'b, 'a> {
    builder: &'l mut Builder<'b, 'a>,
    reduction: &'l Reduction,
    op: Op,
    cursor: Cursor<'l>,
    /// The variable for the operator's result.
    result: Value,
    result_type: Type,
    /// Where to go once that is stored.
    end: Block,
}

pub(super) fn expand(builder: &mut Builder<'_, '_>, reduction: &Reduction) -> Result<(), Kept> {
    let query = &reduction.query;
    let op = builder.func().op(reduction.call);
    let result_type = builder.set().metadata.callables[&op.token].result;
    let rest = cut_out(builder, reduction.call);
    let result = add_variable(builder, result_type);
    let end = builder.add_block(&[]);

    if query.stages.last().is_some_and(|last| !last.is_lazy) {
        check_arguments(builder, query, query.stages.len() - 1)?;
    }
    if !query.is_exact && !query.stages[0].is_lazy {
        leave_derived_lists(builder, reduction, result, end)?;
    }

    let cursor = Cursor::counted(builder, query)?;
    let mut code = Loop { builder, reduction, op, cursor, result, result_type, end };
    match reduction.goal {
        Goal::Sum => code.sum()?,
        Goal::Count => code.count()?,
        Goal::Any => code.find(1, 0)?,
        Goal::All => code.find(0, 1)?,
        Goal::First | Goal::FirstOrDefault => code.first()?,
        Goal::ToArray => code.collect_array()?,
        Goal::ToList => code.collect_list()?,
    }

    builder.switch_to(end);
    let value = load(builder, result);
    let old = builder.func().result(reduction.call);
    builder.func_mut().replace(old, value);
    builder.jump(rest, &[]);
    Ok(())
}

/// The arguments for the real operator: `sequence`, and its function if it takes one.
fn arguments(builder: &mut Builder<'_, '_>, reduction: &Reduction, sequence: Value) -> Vec<Value> {
    let own = reduction.query.stages.last().filter(|last| !last.is_lazy);
    // A new delegate is made only here, and leaves the old one unused.
    let function = own.map(|stage| stage.target.map_or(stage.function, |target| target.make(builder)));
    [sequence].into_iter().chain(function).collect()
}

/// A class that derives from `List` may have an enumerator of its own, which the real operator would use.
fn leave_derived_lists(
    builder: &mut Builder<'_, '_>,
    reduction: &Reduction,
    result: Value,
    end: Block,
) -> Result<(), Kept> {
    let metadata = builder.set().metadata;
    let query = &reduction.query;
    let [get_type, from_handle] = metadata.type_methods().ok_or(NO_TOKEN)?;
    let list = metadata.type_token(query.source_type).ok_or(NO_TOKEN)?;
    let actual = builder.value(Op::naming(Code::CallVirtual, get_type), &[query.source]);
    let handle = builder.value(Op::naming(Code::Handle, list), &[]);
    let expected = builder.value(Op::naming(Code::Call, from_handle), &[handle]);
    let is_exact = compute(builder, Code::Eq, &[actual, expected]);

    unless(builder, is_exact, |builder, _| {
        // Through a variable, so that no later run takes it for a list.
        let op = builder.func().op(reduction.call);
        let sequence =
            builder.value(Op::typed(Code::Through, metadata.callables[&op.token].params[0]), &[query.source]);
        let args = arguments(builder, reduction, sequence);
        let value = builder.value(op, &args);
        store(builder, result, value)?;
        builder.jump(end, &[]);
        Ok(())
    })
}

impl Loop<'_, '_, '_> {
    /// Runs `consume` for each element that gets through. It gets the way to the next one, and must end its block.
    fn for_each(
        &mut self,
        consume: impl FnOnce(&mut Self, Value, Branch) -> Result<(), Kept>,
    ) -> Result<(), Kept> {
        let [head, done] = [self.builder.add_block(&[]), self.builder.add_block(&[])];
        self.builder.jump(head, &[]);
        self.builder.switch_to(head);
        let element = self.cursor.next(self.builder, &head.into(), &done.into())?;
        consume(self, element, head.into())?;
        self.builder.switch_to(done);
        Ok(())
    }

    fn finish(&mut self, value: Value) -> Result<(), Kept> {
        store(self.builder, self.result, value)?;
        self.builder.jump(self.end, &[]);
        Ok(())
    }

    /// Adds up what `term` makes of each element, as a number of type `ty`.
    fn add_up(
        &mut self,
        ty: Type,
        code: Code,
        term: impl FnOnce(&mut Self, Value) -> Result<Value, Kept>,
    ) -> Result<(), Kept> {
        let total = add_variable(self.builder, ty);
        clear(self.builder, total)?;
        self.for_each(|this, element, again| {
            let term = term(this, element)?;
            let args = [load(this.builder, total), term];
            let sum = compute(this.builder, code, &args);
            store(this.builder, total, sum)?;
            this.builder.end(Flow::Jump(again));
            Ok(())
        })?;
        let total = load(self.builder, total);
        self.finish(total)
    }

    /// Integers are checked, and `float`s are added as `double`s.
    fn sum(&mut self) -> Result<(), Kept> {
        let (ty, code) = if self.result_type.kind.is_float() {
            (Type::nameless(Kind::F64), Code::Add)
        } else {
            (self.result_type, Code::AddOvf)
        };
        self.add_up(ty, code, |this, element| convert(this.builder, element, ty))
    }

    fn count(&mut self) -> Result<(), Kept> {
        let one = Constant { ty: self.result_type.on_stack(), bits: 1 };
        self.add_up(self.result_type, Code::Add, |this, _| Ok(this.builder.constant(one)))
    }

    fn find(&mut self, if_found: i32, if_none: i32) -> Result<(), Kept> {
        let [if_found, if_none] = [if_found, if_none].map(|answer| int(self.builder, answer));
        self.for_each(|this, _, _| this.finish(if_found))?;
        self.finish(if_none)
    }

    fn first(&mut self) -> Result<(), Kept> {
        self.for_each(|this, element, _| this.finish(element))?;
        if self.reduction.goal == Goal::First {
            self.ask_library()?;
            self.builder.end(Flow::Unreachable);
        } else {
            clear(self.builder, self.result)?;
            self.builder.jump(self.end, &[]);
        }
        Ok(())
    }

    /// What the real operator makes of no elements.
    fn ask_library(&mut self) -> Result<Value, Kept> {
        let empty = empty_array(self.builder, self.reduction.query.output)?;
        let args = arguments(self.builder, self.reduction, empty);
        Ok(self.builder.value(self.op, &args))
    }

    fn collect_list(&mut self) -> Result<(), Kept> {
        let methods = self.builder.set().metadata.list_methods(self.result_type).ok_or(NO_TOKEN)?;
        let list = match self.cursor.length() {
            Some(length) if !self.reduction.query.filters() => {
                self.builder.value(Op::naming(Code::NewObject, methods.with_capacity), &[length])
            }
            _ => self.builder.value(Op::naming(Code::NewObject, methods.new), &[]),
        };
        self.for_each(|this, element, again| {
            this.builder.inst(Op::naming(Code::CallVirtual, methods.add), &[list, element]);
            this.builder.end(Flow::Jump(again));
            Ok(())
        })?;
        self.finish(list)
    }

    fn collect_array(&mut self) -> Result<(), Kept> {
        let query = &self.reduction.query;
        let [_, set_element] = element_ops(self.builder.set().metadata, query.output).ok_or(NO_TOKEN)?;
        let length = self.cursor.length().ok_or(NO_TOKEN)?;
        let mut capacity = length;
        if query.filters() {
            let first = int(self.builder, FIRST_CAPACITY);
            let is_long = compute(self.builder, Code::Gt, &[length, first]);
            capacity = self.choose(is_long, first, length)?;
        }
        let array = new_array(self.builder, query.output, capacity)?;
        store(self.builder, self.result, array)?;
        let zero = int(self.builder, 0);
        let count = add_variable_with(self.builder, zero);

        self.for_each(|this, element, again| {
            if query.filters() {
                this.make_room(count, length)?;
            }
            let args = [load(this.builder, this.result), load(this.builder, count), element];
            this.builder.inst(set_element, &args);
            advance(this.builder, count)?;
            this.builder.end(Flow::Jump(again));
            Ok(())
        })?;

        // Some versions have one empty array for all.
        let count = load(self.builder, count);
        let empty = self.builder.add_block(&[]);
        continue_if(self.builder, count, empty);
        if query.filters() {
            let has_room = self.has_room(count);
            continue_if(self.builder, has_room, self.end);
            self.resize(count, count)?;
        }
        self.builder.jump(self.end, &[]);

        self.builder.switch_to(empty);
        let array = self.ask_library()?;
        self.finish(array)
    }

    fn has_room(&mut self, count: Value) -> Value {
        let array = load(self.builder, self.result);
        let capacity = array_length(self.builder, array);
        compute(self.builder, Code::Lt, &[count, capacity])
    }

    /// Grows the array if it is full, but never past `length`.
    fn make_room(&mut self, count: Value, length: Value) -> Result<(), Kept> {
        let count = load(self.builder, count);
        let has_room = self.has_room(count);
        let [grow, next] = [self.builder.add_block(&[]), self.builder.add_block(&[])];
        self.builder.end(Flow::branch_if(has_room, next, grow));

        self.builder.switch_to(grow);
        let bits = int(self.builder, GROWTH_BITS);
        let grown = compute(self.builder, Code::Shl, &[count, bits]);
        let limit = compute(self.builder, Code::Shr, &[length, bits]);
        let is_below_limit = compute(self.builder, Code::Lt, &[count, limit]);
        let capacity = self.choose(is_below_limit, grown, length)?;
        self.resize(capacity, count)?;
        self.builder.jump(next, &[]);
        self.builder.switch_to(next);
        Ok(())
    }

    /// Replaces the array by one of `capacity` that has its first `count` elements.
    fn resize(&mut self, capacity: Value, count: Value) -> Result<(), Kept> {
        let copy = self.builder.set().metadata.array_copy_method().ok_or(NO_TOKEN)?;
        let new = new_array(self.builder, self.reduction.query.output, capacity)?;
        let old = load(self.builder, self.result);
        self.builder.inst(Op::naming(Code::Call, copy), &[old, new, count]);
        store(self.builder, self.result, new)
    }

    fn choose(&mut self, condition: Value, then: Value, otherwise: Value) -> Result<Value, Kept> {
        let chosen = add_variable_with(self.builder, then);
        unless(self.builder, condition, |builder, next| {
            store(builder, chosen, otherwise)?;
            builder.jump(next, &[]);
            Ok(())
        })?;
        Ok(load(self.builder, chosen))
    }
}
