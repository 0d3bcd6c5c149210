//! Operations and constants as text.

use std::fmt::Write;

use super::{Constant, Op};

pub(super) fn write_op(op: Op, out: &mut String) {
    let info = op.code.info();
    out.push_str(&info.name);
    for (&immediate, index) in info.immediates.iter().zip([op.index(), op.second_index()]) {
        let _ = match immediate {
            "memarg" => {
                write!(out, " memory={} offset={} align={}", op.memory(), op.offset(), 1 << op.alignment())
            }
            "lane" => write!(out, " lane={}", op.lane()),
            "lanes" => write!(out, " lanes={:?}", op.lanes()),
            "hty" => write!(out, " {:?}", op.heap_type()),
            "ty" => write!(out, " {}", op.value_type()),
            _ => write!(out, " {immediate}={index}"),
        };
    }
}

pub(super) fn write_constant(constant: Constant, out: &mut String) {
    let _ = match constant {
        Constant::I32(bits) => write!(out, "{}", bits as i32),
        Constant::I64(bits) => write!(out, "{}i64", bits as i64),
        other => write!(out, "{other:?}"),
    };
}
