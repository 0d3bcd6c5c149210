//! A guess, from a glance at the instructions, at which of a function's parameters are signed numbers.

use wasmparser::Operator;

use crate::ir::{Code, Kind};

/// Bits for the first 63 parameters, and the last for the result.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    signed: u64,
    /// Used as an address, which outweighs any signed use.
    unsigned: u64,
}

const RESULT: u32 = 63;

impl Signs {
    pub const NEVER: Signs = Signs { signed: 0, unsigned: u64::MAX };

    pub fn is_param_signed(self, index: usize) -> bool {
        index < RESULT as usize && (self.signed & !self.unsigned) >> index & 1 == 1
    }

    pub fn is_result_signed(self) -> bool {
        (self.signed & !self.unsigned) >> RESULT == 1
    }

    pub fn has_signed(self) -> bool {
        self.signed & !self.unsigned != 0
    }

    /// What suits two functions that must agree.
    pub fn with(self, other: Signs) -> Signs {
        Signs { signed: self.signed | other.signed, unsigned: self.unsigned | other.unsigned }
    }
}

/// Follows which locals the last two instructions pushed.
#[derive(Clone, Debug, Default)]
pub struct SignWatcher {
    recent: [u64; 2],
    /// Locals that no longer hold what was passed.
    overwritten: u64,
    returned: u64,
}

impl SignWatcher {
    pub fn note(&mut self, operator: &Operator<'_>, signs: &mut Signs) {
        let bit = |index: u32| if index < RESULT { 1 << index } else { 0 };
        let mut pushed = 0;
        match *operator {
            Operator::LocalGet { local_index } => pushed = bit(local_index),
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                self.overwritten |= bit(local_index)
            }
            Operator::Return | Operator::End => self.returned |= self.recent[1],
            _ if self.recent == [0; 2] => {}
            _ => match Code::of(operator).map(Code::info) {
                Some(info) if info.kind == Kind::Load => signs.unsigned |= self.recent[1] & !self.overwritten,
                Some(info) if info.kind == Kind::Store => {
                    signs.unsigned |= self.recent[0] & !self.overwritten
                }
                Some(info) if info.kind == Kind::Numeric && info.is_signed => {
                    signs.signed |= (self.recent[1] | if info.params.len() > 1 { self.recent[0] } else { 0 })
                        & !self.overwritten;
                }
                _ => {}
            },
        }
        self.recent = [self.recent[1], pushed];
        // A function that hands back one of several numbers that it compares.
        let is_chooser = self.returned != 0 && signs.unsigned == 0 && signs.signed.count_ones() > 1;
        signs.signed |= u64::from(is_chooser) << RESULT;
    }
}
