//! Merges functions that differ only in constants: each becomes a call of one body that takes those as well.

use rustc_hash::FxHashMap;
use wasmparser::{FuncType, Operator};

use super::groups;
use crate::analysis::recursive_functions;
use crate::encoded::Program;
use crate::encoded::code::{self, Encoded, constant_size, plain_writer};
use crate::ir::Constant;

const MAX_PARAMS: usize = 100;
/// What a function takes besides its instructions: its type, its size, its locals and its `end`.
const FUNCTION_OVERHEAD: usize = 5;
const CALL_BYTES: usize = 3;
const LOCAL_GET_BYTES: usize = 2;

fn number(operator: &Operator<'_>) -> Option<Constant> {
    Constant::from_operator(operator).filter(|constant| constant.bits().is_some())
}

pub(crate) fn merge(program: &mut Program) {
    // A call of the shared body would add a frame to each level of a recursion.
    let is_recursive = recursive_functions(program);
    let functions = program.unfenced_functions();
    let candidates =
        groups::by_key(functions.filter(|&function| !is_recursive[function as usize]), |function| {
            let code = program.code_of(function);
            (program.canonical_type_of(function), &code.names, code.work)
        });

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
    for members in groups::refined(&candidates, blanked) {
        let differences = Differences::of(program, &members);
        if pays(program, &members, &differences) {
            merge_group(program, &members, &differences);
        }
    }
}

/// The constants in which the members of a group differ. Those that differ alike share one new parameter.
struct Differences {
    /// For each new parameter, what each member passes.
    columns: Vec<Vec<Constant>>,
    /// For each constant in the code, the new parameter that takes its place, if any.
    params: Vec<Option<u32>>,
}

impl Differences {
    fn of(program: &Program, members: &[u32]) -> Self {
        let constants = |&function: &u32| {
            code::operators(&program.code_of(function).bytes)
                .filter_map(|operator| number(&operator))
                .collect()
        };
        let rows: Vec<Vec<Constant>> = members.iter().map(constants).collect();

        let mut found = Differences { columns: Vec::new(), params: Vec::new() };
        let mut params_by_column = FxHashMap::default();
        for place in 0..rows[0].len() {
            let column: Vec<Constant> = rows.iter().map(|row| row[place]).collect();
            if column.iter().all(|&constant| constant == column[0]) {
                found.params.push(None);
                continue;
            }
            let param = *params_by_column.entry(column).or_insert_with_key(|column| {
                found.columns.push(column.clone());
                found.columns.len() as u32 - 1
            });
            found.params.push(Some(param));
        }
        found
    }
}

fn pays(program: &Program, members: &[u32], differences: &Differences) -> bool {
    let bytes = &program.code_of(members[0]).bytes;
    let own_params = program.set.signature_of(members[0]).params().len();
    let all_params = own_params + differences.columns.len();

    let thunks = members.len() * (FUNCTION_OVERHEAD + CALL_BYTES + LOCAL_GET_BYTES * own_params);
    let constants: usize =
        differences.columns.iter().flatten().map(|&constant| constant_size(constant)).sum();
    let saved = bytes.len() * (members.len() - 1);

    // A tail call from the shared body would no longer give up the whole frame.
    let is_tail_call = |operator| {
        use Operator::*;
        matches!(operator, ReturnCall { .. } | ReturnCallIndirect { .. } | ReturnCallRef { .. })
    };
    all_params <= MAX_PARAMS
        && thunks + constants + all_params < saved
        && !code::operators(bytes).any(is_tail_call)
}

fn merge_group(program: &mut Program, members: &[u32], differences: &Differences) {
    let Differences { columns, params } = differences;
    let ty = program.set.signature_of(members[0]).clone();
    let own = ty.params().len() as u32;

    let shared_body = generalized(program.code_of(members[0]), params, own, columns.len() as u32);
    let all_params = ty.params().iter().copied().chain(columns.iter().map(|column| column[0].ty()));
    let shared = program.add_code(FuncType::new(all_params, ty.results().iter().copied()), shared_body);

    for (row, &member) in members.iter().enumerate() {
        let mut writer = plain_writer(&[]);
        for local_index in 0..own {
            writer.operator(Operator::LocalGet { local_index });
        }
        for column in columns {
            writer.constant(column[row]);
        }
        writer.operator(Operator::Call { function_index: shared });
        writer.operator(Operator::End);
        program.code[member as usize] = Some(writer.finish());
    }
}

/// `code`, reading `added` new parameters after its `own` in place of some constants.
fn generalized(code: &Encoded, params: &[Option<u32>], own: u32, added: u32) -> Encoded {
    let mut writer = plain_writer(&code::locals(&code.bytes));
    let mut params = params.iter();
    for (mut operator, origin) in code.traced_operators() {
        writer.origin = origin;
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
