//! What work on vectors costs in each form, in tens of nanoseconds on CPython.
//!
//! An operation on a whole vector costs half as much again as one on a small number.

use super::roles::{Lanewise, Role};
use super::shape::{Form, Shape};

const LANE_OPERATION: u64 = 2;
const WHOLE_OPERATION: u64 = 3;
/// A call of a helper that makes several operations on the whole.
const HELPER: u64 = 45;
const ACCESS: u64 = 3;
/// Between a float and its bits.
const REINTERPRETING: u64 = 20;

/// Of an operation that takes its vectors in `form`.
pub(super) fn of_operation(role: Role, form: Form) -> u64 {
    match (role, form) {
        (Role::Lanewise(operation), Form::Whole) => of_whole(operation),
        (Role::Lanewise(operation), Form::Lanes(shape)) => shape.count() as u64 * of_lane(operation),
        (Role::Bitwise, Form::Whole) => WHOLE_OPERATION,
        (Role::Blend(_), Form::Whole) => 3 * WHOLE_OPERATION,
        (Role::Shuffle(_), Form::Whole) => HELPER,
        (Role::Bitwise | Role::Blend(_), Form::Lanes(shape)) => shape.count() as u64 * LANE_OPERATION,
        (Role::Carry, Form::Lanes(shape)) => shape.count() as u64 / 2,
        _ => 0,
    }
}

fn of_whole(operation: Lanewise) -> u64 {
    let count = match operation.name {
        "shl" | "shr_u" => 2,
        "add" | "sub" | "eq" | "ne" | "bitmask" | "all_true" => 6,
        _ if operation.stem() == "extract" && !operation.shape.is_float() => 2,
        _ => return HELPER,
    };
    count * WHOLE_OPERATION
}

/// With the wrapping that its arguments are likely to need.
fn of_lane(operation: Lanewise) -> u64 {
    let count = match operation.stem() {
        "extract" | "replace" => 0,
        _ if operation.has("sat") => 4,
        "add" | "sub" | "neg" | "shl" => 1,
        "shr" | "all" => 2,
        _ => 3,
    };
    count * LANE_OPERATION
}

pub(super) fn of_conversion(from: Form, to: Form) -> u64 {
    let floats = |shape: Shape| if shape.is_float() { shape.count() as u64 * REINTERPRETING } else { 0 };
    match (from, to) {
        _ if from == to => 0,
        (Form::Lanes(one), Form::Lanes(other)) => {
            let regrouped = if one.count() == other.count() { 0 } else { one.count().max(other.count()) };
            regrouped as u64 * 2 * LANE_OPERATION + floats(one) + floats(other)
        }
        (Form::Lanes(shape), _) | (_, Form::Lanes(shape)) => {
            shape.count() as u64 * 2 * WHOLE_OPERATION + floats(shape)
        }
        (Form::Whole, Form::Whole) => 0,
    }
}

/// Of loading or storing so many `bytes` of a vector.
pub(super) fn of_access(bytes: usize, form: Form) -> u64 {
    match form {
        Form::Whole => 2 * ACCESS + 2 * WHOLE_OPERATION,
        Form::Lanes(shape) => bytes.div_ceil(shape.bytes()) as u64 * ACCESS,
    }
}
