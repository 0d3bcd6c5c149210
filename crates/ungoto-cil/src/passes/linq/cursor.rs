//! The code that takes the next element of a query's source, and sends it through the stages.

use ungoto_ir::{Branch, Flow, Value};

use super::query::{Action, Query, Stage};
use crate::ir::build::{
    NO_TOKEN, add_variable, add_variable_with, compute, continue_if, element_ops, int, load, null, store,
    unless,
};
use crate::ir::{Builder, Code, Op};
use crate::metadata::{ListMethods, Type};
use crate::outcome::Kept;

enum Place {
    /// A variable with the index of the last element, and how many there are.
    Counted { index: Value, length: Value },
    /// A variable with a list's enumerator, which fails if the list has changed.
    Enumerated(Value),
}

pub(super) struct Cursor<'q> {
    query: &'q Query,
    list: Option<ListMethods>,
    place: Place,
    /// For each stage that takes an index, a variable with the last one.
    counters: Vec<Option<Value>>,
}

impl<'q> Cursor<'q> {
    /// For a source whose length stays the same.
    pub fn counted(builder: &mut Builder<'_, '_>, query: &'q Query) -> Result<Self, Kept> {
        let list = list_methods(builder, query)?;
        let length = match &list {
            Some(list) => builder.value(Op::naming(Code::CallVirtual, list.count), &[query.source]),
            None => array_length(builder, query.source),
        };
        let place = Place::Counted { index: counter(builder), length };
        Ok(Cursor { query, list, place, counters: counters(builder, query) })
    }

    /// For any source.
    pub fn checked(builder: &mut Builder<'_, '_>, query: &'q Query) -> Result<Self, Kept> {
        let Some(list) = list_methods(builder, query)? else { return Self::counted(builder, query) };
        let enumerator = builder.value(Op::naming(Code::CallVirtual, list.get_enumerator), &[query.source]);
        let variable = add_variable(builder, builder.func().value_type(enumerator));
        store(builder, variable, enumerator)?;
        Ok(Cursor {
            query,
            list: Some(list),
            place: Place::Enumerated(variable),
            counters: counters(builder, query),
        })
    }

    /// How many elements the source has, if it is counted.
    pub fn length(&self) -> Option<Value> {
        match self.place {
            Place::Counted { length, .. } => Some(length),
            Place::Enumerated(_) => None,
        }
    }

    /// Gives an element that has got through. Goes to `again` if one has not, and to `done` if there is none left.
    pub fn next(&self, builder: &mut Builder<'_, '_>, again: &Branch, done: &Branch) -> Result<Value, Kept> {
        let metadata = builder.set().metadata;
        let mut element = self.fetch(builder, done)?;
        for (stage, &counter) in self.query.stages.iter().zip(&self.counters) {
            let mut args = vec![stage.function, element];
            if let Some(counter) = counter {
                args.push(advance(builder, counter)?);
            }
            let invoke = metadata.invoke_method(stage.function_type).ok_or(NO_TOKEN)?;
            let result = builder.value(Op::naming(Code::CallVirtual, invoke), &args);
            match stage.action {
                Action::Map => element = result,
                Action::Keep => continue_if(builder, result, again.clone()),
                Action::Skip => {
                    let is_false = compute(builder, Code::IsZero, &[result]);
                    continue_if(builder, is_false, again.clone());
                }
            }
        }
        Ok(element)
    }

    fn fetch(&self, builder: &mut Builder<'_, '_>, done: &Branch) -> Result<Value, Kept> {
        let source = self.query.source;
        match (&self.place, &self.list) {
            (&Place::Counted { index, length }, list) => {
                // An unsigned test also tells a runtime that the index is in bounds.
                let index = advance(builder, index)?;
                let is_inside = compute(builder, Code::LtUn, &[index, length]);
                continue_if(builder, is_inside, done.clone());
                let op = match list {
                    Some(list) => Op::naming(Code::CallVirtual, list.item),
                    None => element_ops(builder.set().metadata, self.query.element()).ok_or(NO_TOKEN)?[0],
                };
                Ok(builder.value(op, &[source, index]))
            }
            (&Place::Enumerated(enumerator), list) => {
                let list = list.as_ref().ok_or(NO_TOKEN)?;
                let has_more = builder.value(Op::naming(Code::Call, list.move_next), &[enumerator]);
                continue_if(builder, has_more, done.clone());
                Ok(builder.value(Op::naming(Code::Call, list.current), &[enumerator]))
            }
        }
    }
}

fn list_methods(builder: &Builder<'_, '_>, query: &Query) -> Result<Option<ListMethods>, Kept> {
    if !query.is_list {
        return Ok(None);
    }
    builder.set().metadata.list_methods(query.source_type).map(Some).ok_or(NO_TOKEN)
}

fn counter(builder: &mut Builder<'_, '_>) -> Value {
    let before_first = int(builder, -1);
    add_variable_with(builder, before_first)
}

fn counters(builder: &mut Builder<'_, '_>, query: &Query) -> Vec<Option<Value>> {
    query.stages.iter().map(|stage| stage.is_indexed.then(|| counter(builder))).collect()
}

/// Adds 1 to `variable`, and gives the sum.
pub(super) fn advance(builder: &mut Builder<'_, '_>, variable: Value) -> Result<Value, Kept> {
    let args = [load(builder, variable), int(builder, 1)];
    let next = compute(builder, Code::Add, &args);
    store(builder, variable, next)?;
    Ok(next)
}

pub(super) fn array_length(builder: &mut Builder<'_, '_>, array: Value) -> Value {
    let length = compute(builder, Code::Length, &[array]);
    compute(builder, Code::ConvI4, &[length])
}

pub(super) fn new_array(builder: &mut Builder<'_, '_>, element: Type, length: Value) -> Result<Value, Kept> {
    let token = builder.set().metadata.type_token(element).ok_or(NO_TOKEN)?;
    Ok(builder.value(Op::naming(Code::NewArray, token), &[length]))
}

pub(super) fn empty_array(builder: &mut Builder<'_, '_>, element: Type) -> Result<Value, Kept> {
    let zero = int(builder, 0);
    new_array(builder, element, zero)
}

/// Fails as the operator of stage `index` would, if its sequence or its function is null.
pub(super) fn check_arguments(
    builder: &mut Builder<'_, '_>,
    query: &Query,
    index: usize,
) -> Result<(), Kept> {
    let Stage { op, function, target, input, action, is_lazy, .. } = query.stages[index];
    let fail = |builder: &mut Builder<'_, '_>, sequence, function| {
        builder.inst(op, &[sequence, function]);
        builder.end(Flow::Unreachable);
        Ok(())
    };

    if index == 0 {
        unless(builder, query.source, |builder, _| {
            let sequence = null(builder);
            // Some versions of `Sum` check the function first.
            let is_sum = action == Action::Map && !is_lazy;
            let function = if is_sum { target.map_or(function, |it| it.make(builder)) } else { sequence };
            fail(builder, sequence, function)
        })?;
    }
    if target.is_none() {
        unless(builder, function, |builder, _| {
            let sequence = empty_array(builder, input)?;
            let function = null(builder);
            fail(builder, sequence, function)
        })?;
    }
    Ok(())
}
