//! How an instruction set reads back the words that it writes.

use super::cursor::Cursor;
use crate::{Function, Inst, InstructionSet};

/// Reads back what an instruction set's `write_op`, `write_type` and `write_constant` write.
///
/// A type or a constant is one word: it has none of `,():;{}` and no space, except within `[]` or `""`.
/// An operation is a word, and then any number of words like `key=value` and `@name`.
pub trait Notation: InstructionSet {
    /// The operation, or why there is none.
    fn parse_op(&self, text: &str) -> Result<Self::Op, String>;

    /// The type, or why there is none.
    fn parse_type(&self, text: &str) -> Result<Self::Type, String>;

    /// The constant, or why there is none.
    fn parse_constant(&self, text: &str) -> Result<Self::Constant, String>;

    /// Why `inst` can't stand where it does, by rules that the verifier doesn't know.
    #[allow(unused_variables)]
    fn check_inst(&self, func: &Function<Self>, inst: Inst) -> Result<(), String> {
        Ok(())
    }
}

/// The words of an operation's text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor::new(text);
    std::iter::from_fn(move || cursor.next_word().map(|word| word.text))
}

/// The name that the word `@name` or `@"name"` stands for.
pub fn parse_function_name(word: &str) -> Option<String> {
    let name = word.strip_prefix('@').filter(|name| !name.is_empty())?;
    let Some(quoted) = name.strip_prefix('"') else { return Some(name.to_owned()) };
    let mut rest = quoted.strip_suffix('"')?;
    let mut name = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (code, after) = escape.strip_prefix("u{")?.split_once('}')?;
        name.push_str(plain);
        name.push(char::from_u32(u32::from_str_radix(code, 16).ok()?)?);
        rest = after;
    }
    Some(name + rest)
}
