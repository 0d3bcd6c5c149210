//! Reads a chain of calls of `Enumerable`'s operators.

use std::borrow::Cow;

use ungoto_ir::{Inst, Value};

use super::harmless::leaves_lists_alone;
use crate::analysis::delegates::{Delegates, Target};
use crate::ir::{Cil, Code, Function, Op, casts_of, source, uncast};
use crate::metadata::{Kind, Type};
use crate::scope::Scope;

const MAX_STAGES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// Goes on with the elements for which the function is true.
    Keep,
    /// With those for which it is false.
    Skip,
    /// With what it gives.
    Map,
}

/// One function that each element goes through.
pub(super) struct Stage {
    pub action: Action,
    /// The operator that takes the function.
    pub call: Inst,
    pub op: Op,
    /// Whether that is a `Where` or a `Select`, and not the one that consumes the query.
    pub is_lazy: bool,
    pub function: Value,
    /// A `Func`, which may take the element's index too.
    pub function_type: Type,
    pub is_indexed: bool,
    pub target: Option<Target>,
    /// The type of the elements that it gets.
    pub input: Type,
}

pub(super) struct Query {
    /// An array or a `List`.
    pub source: Value,
    pub source_type: Type,
    /// Whether it is a list, and then whether it is certainly of no derived class.
    pub is_list: bool,
    pub is_exact: bool,
    pub stages: Vec<Stage>,
    /// The type of the elements after the last stage.
    pub output: Type,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Sum,
    Count,
    Any,
    /// No element gets through.
    All,
    First,
    FirstOrDefault,
    ToArray,
    ToList,
}

/// An operator that consumes a query. A function that it takes is the last stage.
pub(super) struct Reduction {
    pub goal: Goal,
    pub call: Inst,
    pub query: Query,
}

/// The name of the method of `Enumerable` that `op` calls.
pub(super) fn operator<'a>(set: &Cil<'a>, op: Op) -> Option<Cow<'a, str>> {
    let member = set.metadata.member_name(op.token)?;
    if op.code != Code::Call {
        return None;
    }
    set.metadata.is_known(member.owner, "System.Linq", "Enumerable").then_some(member.name)
}

impl Query {
    /// The query that `sequence` is, which may have no stage.
    pub fn parse(
        set: &Cil<'_>,
        func: &Function<'_>,
        delegates: &Delegates,
        sequence: Value,
    ) -> Option<Query> {
        let metadata = set.metadata;
        let mut calls = Vec::new();
        let mut sequence = sequence;
        while let Some(call) = func.defining_inst(uncast(func, sequence)) {
            match operator(set, func.op(call)).as_deref() {
                Some("Where") => calls.push((call, Action::Keep)),
                Some("Select") => calls.push((call, Action::Map)),
                _ => break,
            }
            sequence = *func.args(call).first()?;
            if calls.len() > MAX_STAGES {
                return None;
            }
        }

        let mut query = casts_of(func, sequence).find_map(|value| {
            let ty = func.value_type(value);
            let list_element = metadata.list_element_type(ty).filter(|_| ty.kind == Kind::Object);
            let output = list_element.or(metadata.element_type(ty))?;
            let is_made_here = |(op, _): (Op, _)| op.code == Code::NewObject || operator(set, op).is_some();
            let is_exact = list_element.is_none() || source(func, value).is_some_and(is_made_here);
            Some(Query {
                source: value,
                source_type: ty,
                is_list: list_element.is_some(),
                is_exact,
                stages: Vec::new(),
                output,
            })
        })?;
        for &(call, action) in calls.iter().rev() {
            query.add_stage(set, func, delegates, call, action)?;
        }
        // An operator with an index asks the list's own class for the enumerator.
        (query.is_exact || query.stages.first().is_none_or(|first| !first.is_indexed)).then_some(query)
    }

    fn add_stage(
        &mut self,
        set: &Cil<'_>,
        func: &Function<'_>,
        delegates: &Delegates,
        call: Inst,
        action: Action,
    ) -> Option<()> {
        let metadata = set.metadata;
        let op = func.op(call);
        let &[_, function_type] = &metadata.callables[&op.token].params[..] else { return None };
        let class = metadata.class(function_type)?;
        let is_func = |name| metadata.is_system(class.token, name);
        let (input, result, is_indexed) = match class.arguments[..] {
            [input, result] if is_func("Func`2") => (input, result, false),
            [input, _, result] if is_func("Func`3") => (input, result, true),
            _ => return None,
        };
        if input != self.output || action != Action::Map && result.kind != Kind::U8 {
            return None;
        }

        let function = func.args(call)[1];
        let target = delegates.target(set, func, function);
        self.stages.push(Stage {
            action,
            call,
            op,
            is_lazy: true,
            function,
            function_type,
            is_indexed,
            target,
            input,
        });
        if action == Action::Map {
            self.output = result;
        }
        Some(())
    }

    /// The type of the source's elements.
    pub fn element(&self) -> Type {
        self.stages.first().map_or(self.output, |first| first.input)
    }

    /// Whether some elements may not get through.
    pub fn filters(&self) -> bool {
        self.stages.iter().any(|stage| stage.action != Action::Map)
    }
}

impl Reduction {
    pub fn parse(set: &Cil<'_>, func: &Function<'_>, delegates: &Delegates, call: Inst) -> Option<Reduction> {
        let op = func.op(call);
        let (goal, action) = match &*operator(set, op)? {
            "Sum" => (Goal::Sum, Action::Map),
            "Count" | "LongCount" => (Goal::Count, Action::Keep),
            "Any" => (Goal::Any, Action::Keep),
            "All" => (Goal::All, Action::Skip),
            "First" => (Goal::First, Action::Keep),
            "FirstOrDefault" => (Goal::FirstOrDefault, Action::Keep),
            "ToArray" => (Goal::ToArray, Action::Keep),
            "ToList" => (Goal::ToList, Action::Keep),
            _ => return None,
        };

        let callable = &set.metadata.callables[&op.token];
        let mut query = Query::parse(set, func, delegates, *func.args(call).first()?)?;
        if set.metadata.type_arguments(callable.params[0]) != [query.output] {
            return None;
        } else if callable.params.len() > 1 {
            query.add_stage(set, func, delegates, call, action)?;
            query.stages.last_mut()?.is_lazy = false;
        }

        // Without a function, the library has its own fast ways. And only some versions map anything for `Any`.
        let is_plain = match goal {
            _ if query.stages.is_empty() => false,
            Goal::Sum => matches!(callable.result.kind, Kind::I32 | Kind::I64 | Kind::F32 | Kind::F64),
            Goal::Any => query.filters(),
            _ => true,
        };
        is_plain.then_some(Reduction { goal, call, query })
    }

    /// Versions differ in whether they notice that a function changes the list, so none may.
    pub fn is_safe(&self, scope: &Scope<'_, '_>) -> bool {
        let is_harmless =
            |stage: &Stage| stage.target.is_some_and(|it| leaves_lists_alone(scope, it.pointer));
        !self.query.is_list || self.query.stages.iter().all(is_harmless)
    }
}
