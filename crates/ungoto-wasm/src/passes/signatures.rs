//! Removes parameters that are constant or unread, results that are always dropped, and writes to globals
//! that nothing reads.
//!
//! This works on encoded code, and not on SSA: so it also serves functions that keep their code, and no
//! function has to be lifted twice.

use rustc_hash::FxHashSet;
use ungoto_ir::SharedSort;
use ungoto_opt::parallel_map;
use wasmparser::{BlockType, ExternalKind, FuncType, Operator};

use crate::encoded::Program;
use crate::encoded::code::{self, Encoded, Space, plain_writer};
use crate::ir::{Code, Constant, Op, Term, Wasm};

/// A survey keeps one bit for each parameter.
const MAX_PARAMS: usize = 64;
/// How many values an instruction pops if the stack is not followed across it.
const EVERYTHING: usize = usize::MAX;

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
    /// A bit for each.
    read_params: u64,
    read_globals: Vec<u32>,
}

/// What becomes of a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// No call has been seen yet.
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

    fn applied_to(&self, ty: &FuncType) -> FuncType {
        let kept = ty.params().iter().zip(&self.params).filter(|&(_, &fate)| fate == Fate::Kept);
        let results = if self.drops_result { &[] } else { ty.results() };
        FuncType::new(kept.map(|(&ty, _)| ty), results.iter().copied())
    }
}

fn survey(set: &Wasm, function: u32, bytes: &[u8], is_private: &[bool]) -> Survey {
    let mut survey = Survey::default();
    let mut stack: Vec<Option<Pushed>> = Vec::new();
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
                if after_call && let Some(call) = survey.calls.last_mut() {
                    call.dropped_at = Some(place);
                }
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
                (EVERYTHING, 0)
            }
            Operator::GlobalGet { global_index } => {
                if survey.read_globals.last() != Some(&global_index) {
                    survey.read_globals.push(global_index);
                }
                (0, 1)
            }
            _ => Op::from_operator(&operator).and_then(|op| set.arity(op)).unwrap_or((EVERYTHING, 0)),
        };

        stack.truncate(stack.len().saturating_sub(pops));
        stack.extend(std::iter::repeat_n(None, pushes));
    }
    survey
}

pub(crate) fn narrow(program: &mut Program) {
    let set = &program.set;
    let escapes = program.escaping_functions();
    let mut is_private = vec![false; program.code.len()];
    for (function, _) in program.functions() {
        let has_few_params = set.signature_of(function).params().len() <= MAX_PARAMS;
        is_private[function as usize] = has_few_params && !escapes[function as usize];
    }

    let surveyed = |(function, code): (usize, &Option<Encoded>)| match code {
        Some(code) => survey(set, function as u32, &code.bytes, &is_private),
        None => Survey::default(),
    };
    let surveys = parallel_map(program.code.iter().enumerate(), surveyed);
    let changes = decide(set, &surveys);
    let is_read = read_globals(set, &surveys);

    parallel_map(program.code.iter_mut().zip(&surveys).enumerate(), |(function, (code, survey))| {
        let Some(code) = code else { return };
        let deleted = deleted_places(survey, &changes);
        let change = changes[function].as_ref();
        let writes_unread = code.named(Space::Global).any(|global| !is_read[global as usize]);
        if change.is_some() || writes_unread || !deleted.is_empty() {
            *code = edited(code, set.signature_of(function as u32), change, &deleted, &is_read);
        }
    });

    for (function, change) in changes.iter().enumerate() {
        if let Some(change) = change {
            let ty = change.applied_to(program.set.signature_of(function as u32));
            program.set.functions[function] = program.intern_type(ty);
        }
    }
}

/// For each global, whether the code, a constant expression or another module may read it.
fn read_globals(set: &Wasm, surveys: &[Survey]) -> Vec<bool> {
    let exports = set.exports.iter().filter(|export| export.kind == ExternalKind::Global);
    let in_initializers = set.initializers().flatten().filter_map(|term| match term {
        Term::Op(op) if op.code == Code::GlobalGet => Some(op.index()),
        _ => None,
    });
    let in_code = surveys.iter().flat_map(|survey| survey.read_globals.iter().copied());

    let mut is_read = vec![false; set.globals.len()];
    for global in (0..set.imported.globals)
        .chain(exports.map(|export| export.index))
        .chain(in_initializers)
        .chain(in_code)
    {
        is_read[global as usize] = true;
    }
    is_read
}

/// The instructions of one function that push a removed argument, or drop a removed result.
fn deleted_places(survey: &Survey, changes: &[Option<Change>]) -> FxHashSet<usize> {
    let mut deleted = FxHashSet::default();
    for call in &survey.calls {
        let Some(change) = &changes[call.callee as usize] else { continue };
        for (arg, &fate) in call.args.iter().zip(&change.params) {
            if fate != Fate::Kept {
                deleted.extend(arg.map(|arg| arg.place));
            }
        }
        if change.drops_result {
            deleted.extend(call.dropped_at);
        }
    }
    deleted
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
        if let Some(change) = &mut changes[function as usize] {
            change.drops_result = false;
        }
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
    code: &Encoded,
    ty: &FuncType,
    change: Option<&Change>,
    deleted: &FxHashSet<usize>,
    is_read: &[bool],
) -> Encoded {
    let fates = change.map_or(&[][..], |change| &change.params);
    let mut order: Vec<usize> = (0..fates.len()).collect();
    order.shared_sort_by_key(|&param| fates[param] != Fate::Kept);
    let mut indices = vec![0; fates.len()];
    for (index, &param) in (0..).zip(&order) {
        indices[param] = index;
    }

    let demoted =
        order.iter().filter(|&&param| fates[param] != Fate::Kept).map(|&param| (1, ty.params()[param]));
    let mut writer = plain_writer(&demoted.chain(code::locals(&code.bytes)).collect::<Vec<_>>());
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
    for (_, (mut operator, origin)) in
        code.traced_operators().enumerate().filter(|(place, _)| !deleted.contains(place))
    {
        writer.origin = origin;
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
