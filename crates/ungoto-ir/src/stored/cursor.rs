//! Cuts text into words and punctuation. Nothing crosses the end of a line.

use super::draft::{Word, is_name_character};
use crate::{Error, Location, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    /// At a token, a comment or the end of a line.
    pub at: usize,
    /// Where the last token ended.
    pub end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Cursor { text, at: 0, end: 0 };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn advance(&mut self, length: usize) {
        self.end = self.at + length;
        self.at = self.text.len() - self.text[self.end..].trim_start_matches([' ', '\t', '\r']).len();
    }

    pub fn is_at_line_end(&self) -> bool {
        matches!(self.rest().bytes().next(), None | Some(b'\n' | b';'))
    }

    pub fn skip_line(&mut self) {
        self.advance(self.rest().find('\n').map_or(self.rest().len(), |length| length + 1));
    }

    pub fn skip_blank_lines(&mut self) {
        while self.is_at_line_end() && !self.rest().is_empty() {
            self.skip_line();
        }
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.is_at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Empty if no word is next.
    pub fn peek(&self) -> &'a str {
        let rest = self.rest();
        if let Some(name) = rest.strip_prefix('%') {
            return &rest[..rest.len() - name.trim_start_matches(is_name_character).len()];
        }
        let mut depth = 0usize;
        let mut is_quoted = false;
        let mut is_escaped = false;
        let is_past = |byte| {
            match byte {
                b'\n' => return true,
                _ if is_escaped => is_escaped = false,
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => is_escaped = byte == b'\\',
                b'[' => depth += 1,
                b']' => depth = depth.saturating_sub(1),
                _ => return depth == 0 && b" \t\r,():;{}".contains(&byte),
            }
            false
        };
        &rest[..rest.bytes().position(is_past).unwrap_or(rest.len())]
    }

    pub fn next_word(&mut self) -> Option<Word<'a>> {
        let word = Word { text: self.peek(), at: self.at };
        self.advance(word.text.len());
        (!word.text.is_empty()).then_some(word)
    }

    pub fn word(&mut self, what: &str) -> Result<Word<'a>> {
        self.next_word().ok_or_else(|| self.expected(what))
    }

    /// A number after `prefix`.
    pub fn number<T: std::str::FromStr>(&mut self, prefix: &str, what: &str) -> Result<T> {
        let number = self.peek().strip_prefix(prefix).and_then(|digits| digits.parse().ok());
        number.ok_or_else(|| self.expected(what)).inspect(|_| _ = self.next_word())
    }

    /// Takes a keyword or punctuation, if it is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token)
            && (!token.starts_with(char::is_alphabetic) || self.peek().len() == token.len());
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let but = if self.rest().is_empty() { ", but the file ends" } else { "" };
        self.error(Word { text: self.peek(), at: self.at }, format!("expected {what}{but}"))
    }

    pub fn error(&self, word: Word<'_>, message: String) -> Error {
        Error::invalid(message).at(Location::in_text(self.text, word.span()))
    }
}
