//! The opcodes that are not operations of the IR: control flow, variables, constants and prefixes.

pub(crate) const NOP: u8 = 0x00;
/// Each of these three starts a run of four, for the indices 0 to 3.
pub(crate) const LDARG_0: u8 = 0x02;
pub(crate) const LDLOC_0: u8 = 0x06;
pub(crate) const STLOC_0: u8 = 0x0A;
/// Each starts the run `ldarg`, `ldarga`, `starg`, `ldloc`, `ldloca`, `stloc`.
pub(crate) const LDARG_S: u8 = 0x0E;
pub(crate) const LONG_LDARG: u8 = 0x09;
pub(crate) const LDNULL: u8 = 0x14;
/// Starts the run of -1 to 8.
pub(crate) const LDC_I4_M1: u8 = 0x15;
pub(crate) const LDC_I4_S: u8 = 0x1F;
pub(crate) const LDC_I4: u8 = 0x20;
pub(crate) const LDC_I8: u8 = 0x21;
pub(crate) const LDC_R4: u8 = 0x22;
pub(crate) const LDC_R8: u8 = 0x23;
pub(crate) const DUP: u8 = 0x25;
pub(crate) const POP: u8 = 0x26;
pub(crate) const JMP: u8 = 0x27;
pub(crate) const RET: u8 = 0x2A;
pub(crate) const BR_S: u8 = 0x2B;
pub(crate) const BRFALSE_S: u8 = 0x2C;
pub(crate) const BRTRUE_S: u8 = 0x2D;
/// Starts the run of [`COMPARISONS`](crate::ir::COMPARISONS).
pub(crate) const BEQ_S: u8 = 0x2E;
/// The long forms of the run from `br.s`.
pub(crate) const BR: u8 = 0x38;
pub(crate) const SWITCH: u8 = 0x45;
pub(crate) const LDSTR: u8 = 0x72;
pub(crate) const LEAVE: u8 = 0xDD;
pub(crate) const LEAVE_S: u8 = 0xDE;

/// What follows this is the second byte of an opcode.
pub(crate) const LONG: u8 = 0xFE;
pub(crate) const LONG_CEQ: u8 = 0x01;
pub(crate) const LONG_CGT: u8 = 0x02;
pub(crate) const LONG_CGT_UN: u8 = 0x03;
pub(crate) const LONG_CLT: u8 = 0x04;
pub(crate) const LONG_CLT_UN: u8 = 0x05;
pub(crate) const LONG_UNALIGNED: u8 = 0x12;
pub(crate) const LONG_VOLATILE: u8 = 0x13;
pub(crate) const LONG_TAIL: u8 = 0x14;
pub(crate) const LONG_CONSTRAINED: u8 = 0x16;
pub(crate) const LONG_NO: u8 = 0x19;
pub(crate) const LONG_READONLY: u8 = 0x1E;
