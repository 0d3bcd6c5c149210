//! What a program can reach from its start, by calls and through values. Linear time.

use ungoto_ir::FuncId;

use crate::ir::{Code, Constant, Module, Op, instructions, used_values};

pub(crate) struct Reach {
    /// In increasing order.
    pub functions: Vec<FuncId>,
    /// The declarations that exist as values, in increasing order.
    pub values: Vec<usize>,
}

impl Reach {
    pub fn of(module: &Module) -> Self {
        let set = &module.set;
        let mut is_reached = vec![false; module.bodies.len()];
        let mut is_value = vec![false; set.declarations.len()];
        let mut functions: Vec<FuncId> = set.main.into_iter().chain([set.initializer]).collect();
        let mut values: Vec<usize> = if set.is_open { (0..is_value.len()).collect() } else { Vec::new() };

        loop {
            for index in values.drain(..) {
                is_value[index] = true;
                if let Code::Compiled(function) = set.declarations[index].code {
                    functions.push(function);
                }
            }
            let Some(function) = functions.pop() else { break };
            if std::mem::replace(&mut is_reached[function.index()], true) {
                continue;
            }

            let body = &module.bodies[function.index()];
            for inst in instructions(body) {
                if let Op::Call(callee) = body.op(inst) {
                    functions.push(callee);
                }
            }
            for value in used_values(body) {
                if let Some(&Constant::Function(index)) = body.constant(value) {
                    values.push(index as usize);
                }
            }
        }

        let chosen = |flags: Vec<bool>| (0..flags.len()).filter(move |&index| flags[index]);
        let functions = chosen(is_reached).map(|index| FuncId::from_u32(index as u32)).collect();
        Reach { functions, values: chosen(is_value).collect() }
    }
}
