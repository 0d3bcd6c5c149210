//! Bytes to instructions, with prefixes joined to what they modify.

use ungoto_ir::Result;

use crate::image::tables::{Token, USER_STRING};
use crate::image::{Reader, damaged};
use crate::ir::{COMPARISONS, Cil, Code, Constant, Gives, Names, Op, flags};
use crate::metadata::{Kind, Type};
use crate::opcodes::*;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Variable {
    Argument(usize),
    Local(usize),
}

/// A target is an offset into the code.
#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    Nop,
    Dup,
    Pop,
    Load(Variable),
    Address(Variable),
    Store(Variable),
    Constant(Constant),
    Operation(Op),
    TailCall(Op),
    Return,
    Jump(u32),
    Leave(u32),
    /// Branches if being other than zero is as given.
    Test(bool, u32),
    Compare(Code, u32),
    Switch(Box<[u32]>),
    Unsupported(&'static str),
}

impl Instruction {
    /// The argument that it stores, or takes the address of. Any other is lifted as its parameter.
    pub fn changed_argument(&self) -> Option<usize> {
        match *self {
            Instruction::Store(Variable::Argument(index))
            | Instruction::Address(Variable::Argument(index)) => Some(index),
            _ => None,
        }
    }

    pub fn targets(&self) -> &[u32] {
        use Instruction::*;
        match self {
            Jump(target) | Leave(target) | Test(_, target) | Compare(_, target) => {
                std::slice::from_ref(target)
            }
            Switch(targets) => targets,
            _ => &[],
        }
    }

    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        match self {
            Operation(op) => op.code.row().gives != Gives::Never,
            TailCall(_) | Return | Jump(_) | Leave(_) | Unsupported(_) => false,
            _ => true,
        }
    }
}

/// What the token at an offset in the file stands for in this assembly, if anything.
pub(crate) type Rename<'r> = &'r dyn Fn(usize, Token) -> Option<Token>;

/// Each instruction of the input's `code`, with its offset.
pub(crate) fn decode(set: &Cil<'_>, code: Reader<'_>) -> Result<Vec<(u32, Instruction)>> {
    decode_renamed(set, code, &|_, token| (!set.metadata.is_added(token)).then_some(token))
}

/// The same for code from elsewhere.
pub(crate) fn decode_renamed(
    set: &Cil<'_>,
    mut code: Reader<'_>,
    rename: Rename<'_>,
) -> Result<Vec<(u32, Instruction)>> {
    let start = code.offset();
    let mut all = Vec::with_capacity(code.rest().len() / 2);
    while !code.rest().is_empty() {
        all.push(((code.offset() - start) as u32, instruction(set, &mut code, start, rename)?));
    }
    Ok(all)
}

/// One that names nothing comes out as a token that no table has.
fn read_token(code: &mut Reader<'_>, rename: Rename<'_>) -> Result<Token> {
    Ok(rename(code.offset(), Token(code.u32()?)).unwrap_or(Token(u32::MAX)))
}

fn instruction(
    set: &Cil<'_>,
    code: &mut Reader<'_>,
    start: usize,
    rename: Rename<'_>,
) -> Result<Instruction> {
    let offset = code.offset();
    let constant = |kind, bits| Instruction::Constant(Constant { ty: Type::nameless(kind), bits });
    let target = |code: &mut Reader<'_>, is_short: bool| -> Result<u32> {
        let distance = if is_short { (code.u8()? as i8).into() } else { code.u32()? as i32 };
        Ok(((code.offset() - start) as u32).wrapping_add_signed(distance))
    };
    let before = *code;
    Ok(match code.u8()? {
        NOP => Instruction::Nop,
        byte @ LDARG_0..LDLOC_0 => access(0, (byte - LDARG_0).into()),
        byte @ LDLOC_0..STLOC_0 => access(3, (byte - LDLOC_0).into()),
        byte @ STLOC_0..LDARG_S => access(5, (byte - STLOC_0).into()),
        byte @ LDARG_S..LDNULL => access(byte - LDARG_S, code.u8()?.into()),
        LDNULL => constant(Kind::Object, 0),
        byte @ LDC_I4_M1..LDC_I4_S => Instruction::Constant(Constant::int(i32::from(byte - LDC_I4_M1) - 1)),
        LDC_I4_S => Instruction::Constant(Constant::int((code.u8()? as i8).into())),
        LDC_I4 => constant(Kind::I32, code.number(4)?),
        LDC_I8 => constant(Kind::I64, code.number(8)?),
        LDC_R4 => constant(Kind::F32, code.number(4)?),
        LDC_R8 => constant(Kind::F64, code.number(8)?),
        DUP => Instruction::Dup,
        POP => Instruction::Pop,
        JMP => code.take(4).map(|_| Instruction::Unsupported("`jmp`"))?,
        RET => Instruction::Return,
        byte @ BR_S..SWITCH => {
            let target = target(code, byte < BR)?;
            match if byte < BR { byte } else { byte - (BR - BR_S) } {
                BR_S => Instruction::Jump(target),
                short @ (BRFALSE_S | BRTRUE_S) => Instruction::Test(short == BRTRUE_S, target),
                short => Instruction::Compare(COMPARISONS[usize::from(short - BEQ_S)].0, target),
            }
        }
        SWITCH => {
            let count = code.u32()? as usize;
            let table = code.take(count.saturating_mul(4))?;
            let end = (code.offset() - start) as u32;
            Instruction::Switch(
                table.as_chunks().0.iter().map(|&it| end.wrapping_add(u32::from_le_bytes(it))).collect(),
            )
        }
        LDSTR => match read_token(code, rename)? {
            token
                if token.table() == USER_STRING
                    && (set.metadata.is_added(token) || set.metadata.image.tables.has(token)) =>
            {
                Instruction::Constant(Constant { ty: set.metadata.string, bits: token.0.into() })
            }
            _ => return Err(damaged(offset, "`ldstr` names a string that does not exist")),
        },
        byte @ (LEAVE | LEAVE_S) => Instruction::Leave(target(code, byte == LEAVE_S)?),
        LONG if let Some(&byte @ LONG_CEQ..=LONG_CLT_UN) = code.rest().first() => {
            code.u8()?;
            let codes = [Code::Eq, Code::Gt, Code::GtUn, Code::Lt, Code::LtUn];
            Instruction::Operation(Op::new(codes[usize::from(byte - LONG_CEQ)]))
        }
        LONG if code.rest().first().is_some_and(|byte| (LONG_LDARG..LONG_LDARG + 6).contains(byte)) => {
            access(code.u8()? - LONG_LDARG, code.u16()?.into())
        }
        _ => {
            *code = before;
            operation(set, code, rename)?
        }
    })
}

/// `place` counts from `ldarg.s`.
fn access(place: u8, index: usize) -> Instruction {
    let variable = if place < 3 { Variable::Argument(index) } else { Variable::Local(index) };
    [Instruction::Load, Instruction::Address, Instruction::Store][usize::from(place % 3)](variable)
}

fn operation(set: &Cil<'_>, code: &mut Reader<'_>, rename: Rename<'_>) -> Result<Instruction> {
    let mut prefixes = 0;
    let mut constraint = Token(0);
    let mut is_tail = false;
    let mut is_unchecked = false;
    loop {
        let offset = code.offset();
        let opcode = match code.u8()? {
            LONG => [LONG, code.u8()?],
            byte => [0, byte],
        };
        match opcode {
            [LONG, LONG_VOLATILE] => prefixes |= flags::VOLATILE,
            [LONG, LONG_READONLY] => prefixes |= flags::READ_ONLY,
            [LONG, LONG_TAIL] => is_tail = true,
            [LONG, LONG_CONSTRAINED] => constraint = read_token(code, rename)?,
            [LONG, LONG_NO] => is_unchecked = code.u8().map(|_| true)?,
            [LONG, LONG_UNALIGNED] => match code.u8()? {
                alignment @ (1 | 2 | 4) => prefixes |= flags::UNALIGNED * alignment,
                _ => return Err(damaged(offset, "`unaligned.` has an alignment other than 1, 2 or 4")),
            },
            _ => {
                let opcode = u16::from_be_bytes(opcode);
                let found = Code::from_opcode(opcode).ok_or_else(|| {
                    damaged(offset, format!("the opcode {opcode:#04x} is unknown, or takes no prefix"))
                })?;
                let token =
                    if found.row().names == Names::Nothing { Token(0) } else { read_token(code, rename)? };
                let op = Op { flags: prefixes, token, constraint, ..Op::new(found) };
                return match () {
                    _ if !set.has_tokens(op) => Err(damaged(
                        offset,
                        format!("`{}` has a token that names nothing it can use", found.row().name),
                    )),
                    _ if is_tail && !found.is_call() => {
                        Err(damaged(offset, "`tail.` is not followed by a call"))
                    }
                    _ if is_unchecked => Ok(Instruction::Unsupported("the prefix `no.`")),
                    _ => Ok(if is_tail { Instruction::TailCall(op) } else { Instruction::Operation(op) }),
                };
            }
        }
    }
}
