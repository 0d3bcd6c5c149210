//! Merges functions that differ only in constants: each becomes a call of one body that takes those as well.

use rustc_hash::FxHashMap;
use wasmparser::{FuncType, Operator};

use super::code::{self, Encoded, constant_size, plain_writer};
use super::duplicates::{firsts, shared};
use super::frames;
use super::program::Program;
use crate::ops::Constant;

const MAX_PARAMS: usize = 100;
/// What a function takes besides its instructions: its type, its size, its locals and its `end`.
const FUNCTION_OVERHEAD: usize = 5;

fn number(operator: &Operator<'_>) -> Option<Constant> {
    Constant::from_operator(operator).filter(|constant| constant.bits().is_some())
}

pub(super) fn merge(program: &mut Program) {
    let type_of =
        |function: u32| program.set.canonical_types[program.set.functions[function as usize] as usize];
    // A call of the shared body would add a frame to each level of a recursion.
    let is_recursive = frames::recursive_functions(program);
    let candidates = program.functions().filter(|&(function, _)| !is_recursive[function as usize]);
    let outlines =
        firsts(candidates.map(|(function, code)| (function, (type_of(function), &code.names, code.work))));
    let blanked = |function| {
        let bytes = &program.code_of(function).bytes;
        let mut writer = plain_writer(&code::locals(bytes));
        for operator in code::operators(bytes) {
            match number(&operator).and_then(|constant| Constant::default_of(constant.ty())) {
                Some(zero) => writer.constant(zero),
                None => writer.operator(operator),
            }
        }
        writer.finish().bytes
    };
    let mut groups = firsts(
        shared(&outlines).into_iter().map(|function| (function, (type_of(function), blanked(function)))),
    );
    groups.sort_by_key(|&(function, first)| (first, function));
    for group in groups.chunk_by(|one, other| one.1 == other.1).filter(|group| group.len() > 1) {
        merge_group(program, &group.iter().map(|pair| pair.0).collect::<Vec<_>>());
    }
}

fn merge_group(program: &mut Program, members: &[u32]) {
    let constants = |&function: &u32| {
        code::operators(&program.code_of(function).bytes).filter_map(|operator| number(&operator)).collect()
    };
    let rows: Vec<Vec<Constant>> = members.iter().map(constants).collect();
    // Each constant that differs becomes a parameter; those that differ alike share one.
    let (mut columns, mut numbers) = (Vec::<Vec<Constant>>::new(), FxHashMap::default());
    let params: Vec<Option<u32>> = (0..rows[0].len())
        .map(|place| {
            let column: Vec<Constant> = rows.iter().map(|row| row[place]).collect();
            column.iter().any(|&constant| constant != column[0]).then(|| {
                *numbers.entry(column).or_insert_with_key(|column| {
                    columns.push(column.clone());
                    columns.len() as u32 - 1
                })
            })
        })
        .collect();
    let ty = program.set.signature_of(members[0]).clone();
    let (own, added) = (ty.params().len() as u32, columns.len() as u32);
    let size = program.code_of(members[0]).bytes.len();
    let thunks = members.len() * (FUNCTION_OVERHEAD + 3 + 2 * own as usize)
        + columns.iter().flatten().map(|&constant| constant_size(constant)).sum::<usize>();
    // A tail call from the shared body would no longer give up the whole frame.
    let bytes = &program.code_of(members[0]).bytes;
    let calls_in_tail = code::operators(bytes).any(|operator| {
        matches!(
            operator,
            Operator::ReturnCall { .. }
                | Operator::ReturnCallIndirect { .. }
                | Operator::ReturnCallRef { .. }
        )
    });
    if (own + added) as usize > MAX_PARAMS
        || thunks + ty.params().len() + columns.len() >= size * (members.len() - 1)
        || calls_in_tail
    {
        return;
    }
    let shared_body = generalized(bytes, &params, own, added);
    let all_params = ty.params().iter().copied().chain(columns.iter().map(|column| column[0].ty()));
    let (shared_type, shared) = (
        program.intern_type(FuncType::new(all_params, ty.results().iter().copied())),
        program.code.len() as u32,
    );
    program.set.functions.push(shared_type);
    program.code.push(Some(shared_body));
    program.is_absorbed.push(false);
    for (row, &member) in members.iter().enumerate() {
        let mut writer = plain_writer(&[]);
        (0..own).for_each(|local_index| writer.operator(Operator::LocalGet { local_index }));
        columns.iter().for_each(|column| writer.constant(column[row]));
        writer.operator(Operator::Call { function_index: shared });
        writer.operator(Operator::End);
        program.code[member as usize] = Some(writer.finish());
    }
}

/// `bytes`, reading `added` new parameters after its `own` in place of some constants.
fn generalized(bytes: &[u8], params: &[Option<u32>], own: u32, added: u32) -> Encoded {
    let (mut writer, mut params) = (plain_writer(&code::locals(bytes)), params.iter());
    for mut operator in code::operators(bytes) {
        if let Operator::LocalGet { local_index }
        | Operator::LocalSet { local_index }
        | Operator::LocalTee { local_index } = &mut operator
        {
            *local_index += if *local_index < own { 0 } else { added };
        } else if let Some(&Some(param)) = number(&operator).and_then(|_| params.next()) {
            operator = Operator::LocalGet { local_index: own + param };
        }
        writer.operator(operator);
    }
    writer.finish()
}
