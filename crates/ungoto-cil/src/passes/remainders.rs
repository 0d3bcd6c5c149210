//! Makes `x % c` in a loop `x - x / c * c`. Linear time.
//!
//! Mono's JIT turns a division by a constant into a multiplication, but runs the processor's division for a
//! remainder. That takes several times as long, and costs an interpreter more than the four steps added here.

use super::edits::{Fate, sweep};
use crate::ir::build::compute;
use crate::ir::{Cil, Code, Function};
use crate::metadata::Type;
use crate::outcome::Kept;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let loops = func.loops();
    if loops.is_empty() {
        return Ok(false);
    }
    sweep(set, func, |builder, inst| {
        let func = builder.func();
        let division = match func.op(inst).code {
            Code::Rem => Code::Div,
            Code::RemUn => Code::DivUn,
            _ => return Ok(Fate::Same),
        };
        let &[dividend, divisor] = func.args(inst) else { return Ok(Fate::Same) };
        let is_slow = func.constant(divisor).is_some_and(|it| it.signed() > 2 && !it.bits.is_power_of_two());
        let is_int = [dividend, divisor].iter().all(|&value| func.value_type(value) == Type::I32);
        if !is_slow || !is_int || loops.depth(builder.block()) == 0 {
            return Ok(Fate::Same);
        }

        let quotient = compute(builder, division, &[dividend, divisor]);
        let multiple = compute(builder, Code::Mul, &[quotient, divisor]);
        Ok(Fate::ReplacedBy(compute(builder, Code::Sub, &[dividend, multiple])))
    })
}
