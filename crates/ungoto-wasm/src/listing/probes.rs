//! Finds the values that each operator of an input stands for.
//!
//! Lifting leaves no trace of `local.get` and `local.set`. So a copy is lifted in which each of them is followed by
//! a *probe*: an operation on that local, whose argument is the answer. A probe makes one value and no block, so the
//! other values come in the same order as in the real function.

use rustc_hash::FxHashMap;
use ungoto_ir::{Definition, Inst, Value};
use wasm_encoder::{Encode, Instruction};
use wasmparser::Operator;

use super::Tie;
use crate::encoded::code::{self, Origin};
use crate::ir::{Type, Wasm};
use crate::lift::lift;

/// Code with probes.
#[derive(Default)]
struct Probed {
    bytes: Vec<u8>,
    /// They give offsets in `bytes`, so that positions are those whether or not the set is traced.
    origins: Vec<Origin>,
    /// For the offset of each operator of the input, its number there.
    operators: FxHashMap<u32, usize>,
    /// For the offset of each probe, the number of the operator before it, and whether that leaves its value.
    probes: FxHashMap<u32, (usize, bool)>,
}

impl Probed {
    fn new(set: &Wasm, function: u32, bytes: &[u8], origins: &[Origin]) -> Self {
        let mut types = set.signature_of(function).params().to_vec();
        for (count, ty) in code::locals(bytes) {
            types.extend(std::iter::repeat_n(ty, count as usize));
        }
        let starts: Vec<usize> = code::offsets(bytes).chain([bytes.len()]).collect();

        let mut probed = Probed { bytes: bytes[..starts[0]].to_vec(), ..Probed::default() };
        for (number, operator) in code::operators(bytes).enumerate() {
            let offset = probed.start_operator(origins.get(number).and_then(|origin| origin.is_likely));
            probed.operators.insert(offset, number);
            probed.bytes.extend(&bytes[starts[number]..starts[number + 1]]);

            if let Operator::LocalGet { local_index }
            | Operator::LocalSet { local_index }
            | Operator::LocalTee { local_index } = operator
            {
                probed.push(Instruction::LocalGet(local_index));
                let offset = probed.push(probe(types[local_index as usize]));
                probed.probes.insert(offset, (number, !matches!(operator, Operator::LocalSet { .. })));
                probed.push(Instruction::Drop);
            }
        }
        probed
    }

    fn start_operator(&mut self, is_likely: Option<bool>) -> u32 {
        let offset = self.bytes.len() as u32;
        self.origins.push(Origin { offset, is_likely });
        offset
    }

    fn push(&mut self, instruction: Instruction<'_>) -> u32 {
        let offset = self.start_operator(None);
        instruction.encode(&mut self.bytes);
        offset
    }
}

fn probe(ty: Type) -> Instruction<'static> {
    match ty {
        Type::I32 => Instruction::I32Eqz,
        Type::I64 => Instruction::I64Eqz,
        Type::F32 => Instruction::F32Neg,
        Type::F64 => Instruction::F64Neg,
        Type::V128 => Instruction::V128Not,
        Type::Ref(_) => Instruction::RefIsNull,
    }
}

/// The parameters of the function in `bytes`, and a tie for each operator. `None` if it is too large.
pub(super) fn ties(
    set: &Wasm,
    function: u32,
    bytes: &[u8],
    origins: &[Origin],
) -> Option<(Vec<Value>, Vec<Tie>)> {
    let probed = Probed::new(set, function, bytes, origins);
    let body = lift(set, function, &probed.bytes, 0..probed.bytes.len(), &probed.origins).ok()?;
    let insts = (0..body.inst_count() as u32).map(Inst::from_u32);

    let is_probe = |inst: &Inst| probed.probes.contains_key(&body.position(*inst).0);
    let added: Vec<usize> = insts.clone().filter(is_probe).map(|inst| body.result(inst).index()).collect();
    let real = |value: Value| {
        let is_named = body.constant(value).is_none() && body.definition(value) != Definition::Undefined;
        let added_before = added.partition_point(|&index| index < value.index());
        is_named.then(|| Value::from_u32((value.index() - added_before) as u32))
    };

    let mut ties = vec![Tie::default(); probed.operators.len()];
    for inst in insts {
        let offset = body.position(inst).0;
        if let Some(&(number, is_left)) = probed.probes.get(&offset) {
            ties[number] = Tie::of_local(real(body.args(inst)[0]), is_left);
        } else if let Some(&number) = probed.operators.get(&offset) {
            ties[number] = Tie::of_inst(&body, inst, real);
        }
    }
    Some((body.params(body.entry()).iter().copied().filter_map(real).collect(), ties))
}
