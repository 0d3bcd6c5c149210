//! Removes parameters that are constant or unread, results that are always dropped, and writes to globals
//! that nothing reads.
//!
//! This works on encoded code, before it is optimized, so that it also serves functions that keep theirs.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use wasmparser::{BlockType, ExternalKind, FuncType, Operator};

use crate::encoded::Program;
use crate::encoded::code::{self, Encoded, Space, plain_writer};
use crate::ir::{Code, Constant, Kind, Op, Term, Wasm};

/// An argument that one instruction pushes, and that can be taken out by deleting it.
#[derive(Clone, Copy)]
struct Pushed {
    place: usize,
    constant: Option<Constant>,
}

struct Call {
    callee: u32,
    args: Vec<Option<Pushed>>,
    /// The place of the `drop` of its result.
    dropped_at: Option<usize>,
}

#[derive(Default)]
struct Survey {
    calls: Vec<Call>,
    /// Tail calls tie two functions' results together.
    tied: Vec<u32>,
    read_params: u64,
    read_globals: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Unseen,
    Constant(Constant),
    /// The arguments differ, but each can be deleted.
    Deletable,
    Kept,
}

#[derive(Clone)]
struct Change {
    params: Vec<Fate>,
    drops_result: bool,
}

impl Change {
    fn is_real(&self) -> bool {
        self.drops_result || self.params.iter().any(|&fate| fate != Fate::Kept)
    }
}

fn survey(set: &Wasm, function: u32, bytes: &[u8], is_private: &[bool]) -> Survey {
    let (mut survey, mut stack) = (Survey::default(), Vec::<Option<Pushed>>::new());
    let mut just_called = false;
    for (place, operator) in code::operators(bytes).enumerate() {
        let after_call = std::mem::take(&mut just_called);
        let (pops, pushes) = match operator {
            Operator::LocalGet { local_index } => {
                survey.read_params |= 1u64.checked_shl(local_index).unwrap_or(0);
                stack.push(Some(Pushed { place, constant: None }));
                continue;
            }
            _ if let Some(constant) = Constant::from_operator(&operator) => {
                stack.push(Some(Pushed { place, constant: Some(constant) }));
                continue;
            }
            Operator::LocalTee { .. } => (1, 1),
            Operator::LocalSet { .. } => (1, 0),
            Operator::Drop => {
                survey
                    .calls
                    .last_mut()
                    .filter(|_| after_call)
                    .into_iter()
                    .for_each(|call| call.dropped_at = Some(place));
                (1, 0)
            }
            Operator::Call { function_index: callee } | Operator::ReturnCall { function_index: callee } => {
                let ty = set.signature_of(callee);
                if is_private[callee as usize] {
                    let known = stack.iter().rev().copied().chain(std::iter::repeat(None));
                    let mut args: Vec<_> = known.take(ty.params().len()).collect();
                    args.reverse();
                    survey.calls.push(Call { callee, args, dropped_at: None });
                    just_called = true;
                }
                if matches!(operator, Operator::ReturnCall { .. }) {
                    survey.tied.extend([function, callee]);
                    stack.clear();
                }
                (ty.params().len(), ty.results().len())
            }
            Operator::ReturnCallIndirect { .. } | Operator::ReturnCallRef { .. } => {
                survey.tied.push(function);
                (usize::MAX, 0)
            }
            Operator::GlobalGet { global_index } => {
                survey
                    .read_globals
                    .extend((survey.read_globals.last() != Some(&global_index)).then_some(global_index));
                (0, 1)
            }
            _ => Op::from_operator(&operator).and_then(|op| arity(set, op)).unwrap_or((usize::MAX, 0)),
        };
        stack.truncate(stack.len().saturating_sub(pops));
        stack.extend(std::iter::repeat_n(None, pushes));
    }
    survey
}

/// `None` for control, across which the stack is not followed.
fn arity(set: &Wasm, op: Op) -> Option<(usize, usize)> {
    let info = op.code.info();
    match info.kind {
        Kind::Other if matches!(op.code, Code::Throw | Code::ThrowRef) => None,
        Kind::Other => set.signature(op, None).map(|(params, results)| (params.len(), results.len())),
        kind => Some((info.params.len() + usize::from(kind != Kind::Numeric), info.result.iter().len())),
    }
}

pub(crate) fn narrow(program: &mut Program) {
    let set = &program.set;
    let escapes = program.escaping_functions();
    let is_private: Vec<bool> = (0..)
        .zip(&program.code)
        .map(|(index, code)| {
            code.is_some() && !escapes[index as usize] && set.signature_of(index).params().len() <= 64
        })
        .collect();
    let surveyed = |(function, code): (usize, &Option<Encoded>)| {
        code.as_ref()
            .map_or_else(Survey::default, |code| survey(set, function as u32, &code.bytes, &is_private))
    };
    let surveys: Vec<Survey> = program.code.par_iter().enumerate().map(surveyed).collect();
    let changes = decide(set, &surveys);

    let mut is_read: Vec<bool> =
        (0..set.globals.len() as u32).map(|global| global < set.imported.globals).collect();
    let exported =
        set.exports.iter().filter(|export| export.kind == ExternalKind::Global).map(|export| export.index);
    let initial = set.initializers().flatten().filter_map(|term| match term {
        Term::Op(op) if op.code == Code::GlobalGet => Some(op.index()),
        _ => None,
    });
    exported
        .chain(initial)
        .chain(surveys.iter().flat_map(|survey| survey.read_globals.iter().copied()))
        .for_each(|global| is_read[global as usize] = true);

    program.code.par_iter_mut().zip(&surveys).enumerate().for_each(|(function, (code, survey))| {
        let Some(code) = code else { return };
        let mut deleted = FxHashSet::default();
        for (call, change) in
            survey.calls.iter().filter_map(|call| Some((call, changes[call.callee as usize].as_ref()?)))
        {
            let args = call.args.iter().zip(&change.params).filter(|pair| *pair.1 != Fate::Kept);
            deleted.extend(
                args.filter_map(|(arg, _)| arg.map(|arg| arg.place))
                    .chain(call.dropped_at.filter(|_| change.drops_result)),
            );
        }
        if !deleted.is_empty()
            || changes[function].is_some()
            || code.named(Space::Global).any(|global| !is_read[global as usize])
        {
            *code = edited(
                &code.bytes,
                set.signature_of(function as u32),
                changes[function].as_ref(),
                &deleted,
                &is_read,
            );
        }
    });
    for (function, change) in
        (0..).zip(&changes).filter_map(|(function, change)| Some((function, change.as_ref()?)))
    {
        let ty = program.set.signature_of(function);
        let params =
            ty.params().iter().zip(&change.params).filter(|pair| *pair.1 == Fate::Kept).map(|pair| *pair.0);
        let ty = FuncType::new(params, ty.results().iter().copied().filter(|_| !change.drops_result));
        program.set.functions[function as usize] = program.intern_type(ty);
    }
}

fn decide(set: &Wasm, surveys: &[Survey]) -> Vec<Option<Change>> {
    let mut changes: Vec<Option<Change>> = vec![None; surveys.len()];
    for call in surveys.iter().flat_map(|survey| &survey.calls) {
        let fresh = || Change {
            params: vec![Fate::Unseen; call.args.len()],
            drops_result: set.signature_of(call.callee).results().len() == 1,
        };
        let change = changes[call.callee as usize].get_or_insert_with(fresh);
        change.drops_result &= call.dropped_at.is_some();
        for (fate, arg) in change.params.iter_mut().zip(&call.args) {
            *fate = match (*fate, arg.map(|arg| arg.constant)) {
                (Fate::Kept, _) | (_, None) => Fate::Kept,
                (Fate::Unseen, Some(Some(constant))) => Fate::Constant(constant),
                (Fate::Constant(known), Some(Some(constant))) if known == constant => *fate,
                _ => Fate::Deletable,
            };
        }
    }
    for &function in surveys.iter().flat_map(|survey| &survey.tied) {
        changes[function as usize].iter_mut().for_each(|change| change.drops_result = false);
    }
    for (change, survey) in changes.iter_mut().zip(surveys) {
        for (index, fate) in change.iter_mut().flat_map(|change| change.params.iter_mut().enumerate()) {
            *fate = match (*fate, survey.read_params >> index & 1 == 1) {
                (Fate::Deletable, true) => Fate::Kept,
                (Fate::Constant(_), false) => Fate::Deletable,
                (fate, _) => fate,
            };
        }
        change.take_if(|change| !change.is_real());
    }
    changes
}

/// A removed parameter becomes the first of the locals.
fn edited(
    bytes: &[u8],
    ty: &FuncType,
    change: Option<&Change>,
    deleted: &FxHashSet<usize>,
    is_read: &[bool],
) -> Encoded {
    let fates = change.map_or(&[][..], |change| &change.params);
    let mut order: Vec<usize> = (0..fates.len()).collect();
    order.sort_by_key(|&param| fates[param] != Fate::Kept);
    let mut indices = vec![0; fates.len()];
    order.iter().zip(0..).for_each(|(&param, index)| indices[param] = index);
    let demoted =
        order.iter().filter(|&&param| fates[param] != Fate::Kept).map(|&param| (1, ty.params()[param]));
    let mut writer = plain_writer(&demoted.chain(code::locals(bytes)).collect::<Vec<_>>());
    for (fate, &local_index) in fates.iter().zip(&indices) {
        if let Fate::Constant(constant) = *fate {
            writer.constant(constant);
            writer.operator(Operator::LocalSet { local_index });
        }
    }
    let drops_result = change.is_some_and(|change| change.drops_result);
    if drops_result {
        writer.operator(Operator::Block { blockty: BlockType::Type(ty.results()[0]) });
    }
    for (_, mut operator) in code::operators(bytes).enumerate().filter(|(place, _)| !deleted.contains(place))
    {
        match &mut operator {
            Operator::LocalGet { local_index }
            | Operator::LocalSet { local_index }
            | Operator::LocalTee { local_index } => {
                *local_index = indices.get(*local_index as usize).copied().unwrap_or(*local_index);
            }
            Operator::GlobalSet { global_index } if !is_read[*global_index as usize] => {
                operator = Operator::Drop
            }
            _ => {}
        }
        writer.operator(operator);
    }
    if drops_result {
        writer.operator(Operator::Drop);
        writer.operator(Operator::End);
    }
    writer.finish()
}
