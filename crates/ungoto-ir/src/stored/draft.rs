//! A function as either form spells it, before an instruction set has given its words a meaning.

use std::ops::Range;

use crate::{Case, Position, RegionData};

/// The spelling of an operation, a type, a constant or a name, and where it is used.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl Word<'_> {
    pub fn span(self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }
}

/// One mention of a value. Values are numbered as they are first mentioned.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    pub id: usize,
    pub at: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand<'a> {
    Value(Mention),
    Constant(Word<'a>),
    /// Of this type.
    Undefined(Word<'a>),
}

#[derive(Debug)]
pub(super) struct Statement<'a> {
    /// Each with its type, if that is not the one that the operation gives.
    pub results: Vec<(Mention, Option<Word<'a>>)>,
    pub op: Word<'a>,
    pub args: Vec<Operand<'a>>,
    pub position: Position,
}

#[derive(Debug)]
pub(super) struct Way<'a> {
    pub target: usize,
    pub args: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub(super) enum Ending<'a> {
    Jump(Way<'a>),
    Switch(Operand<'a>, Vec<Case>, Vec<Way<'a>>),
    Return(Vec<Operand<'a>>),
    TailCall(Statement<'a>),
    Throw(Statement<'a>),
    Try(Statement<'a>, Mention, [Way<'a>; 2]),
    Unreachable,
}

impl<'a> Ending<'a> {
    pub fn ways(&self) -> &[Way<'a>] {
        match self {
            Ending::Jump(way) => std::slice::from_ref(way),
            Ending::Switch(_, _, ways) => ways,
            Ending::Try(_, _, ways) => ways,
            _ => &[],
        }
    }

    pub fn ways_mut(&mut self) -> &mut [Way<'a>] {
        match self {
            Ending::Jump(way) => std::slice::from_mut(way),
            Ending::Switch(_, _, ways) => ways,
            Ending::Try(_, _, ways) => ways,
            _ => &mut [],
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand<'a>> {
        let own = match self {
            Ending::Switch(selector, ..) => std::slice::from_ref(selector),
            Ending::Return(values) => values,
            _ => &[],
        };
        own.iter().chain(self.ways().iter().flat_map(|way| &way.args))
    }
}

#[derive(Debug)]
pub(super) struct DraftBlock<'a> {
    /// Empty if it is only a number.
    pub name: &'a str,
    pub params: Vec<(Mention, Word<'a>)>,
    pub region: Option<u32>,
    pub statements: Vec<Statement<'a>>,
    pub ending: Ending<'a>,
    pub ending_span: Range<usize>,
}

/// A function of a [`Document`](super::Document). Its blocks, regions and values all exist.
#[derive(Debug)]
pub struct Draft<'a> {
    pub(super) name: Word<'a>,
    pub(super) results: Vec<Word<'a>>,
    pub(super) regions: Vec<RegionData>,
    /// The entry is first.
    pub(super) blocks: Vec<DraftBlock<'a>>,
    /// For each value, with its `%`. Empty if the file has none.
    pub(super) value_names: Vec<&'a str>,
}

impl<'a> Draft<'a> {
    /// The word that names it, with its `@`: see [`parse_function_name`](super::parse_function_name).
    pub fn name(&self) -> &'a str {
        self.name.text
    }

    /// The words for its parameters' types.
    pub fn param_types(&self) -> impl Iterator<Item = &'a str> {
        self.blocks[0].params.iter().map(|param| param.1.text)
    }

    /// The words for its results' types.
    pub fn result_types(&self) -> impl Iterator<Item = &'a str> {
        self.results.iter().map(|word| word.text)
    }
}

/// Whether `name` is `prefix` and digits, which the printer hands out afresh.
pub(super) fn is_numbered(name: &str, prefix: char) -> bool {
    name.strip_prefix(prefix).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The words that start a line which is no instruction.
pub(super) const KEYWORDS: [&str; 11] =
    ["jump", "if", "switch", "return", "tail", "throw", "try", "unreachable", "region", "do", "func"];
