//! A place in one file's tokens.

use ungoto_ir::{Error, Result};

use super::declared::Declared;
use super::source::{Kind, Source, Token};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub source: &'a Source,
    pub index: usize,
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> Token {
        self.source.tokens[self.index]
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek();
        self.index += usize::from(token.kind != Kind::End);
        token
    }

    pub fn text(&self, token: Token) -> &'a str {
        &self.source.text[token.start..token.end]
    }

    /// An error that underlines `token`.
    pub fn error(&self, token: Token, message: impl Into<String>) -> Error {
        self.source.error(token.start..token.end, message)
    }

    /// `first`, stretched over all that has been passed since.
    pub fn since(&self, first: Token) -> Token {
        Token { end: self.source.tokens[self.index - 1].end, ..first }
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let token = self.peek();
        let found = match token.kind {
            Kind::Newline => "the end of the line".into(),
            Kind::Indent => "an indented line".into(),
            Kind::Dedent => "the end of the block".into(),
            Kind::End => "the end of the file".into(),
            Kind::String => "a string".into(),
            Kind::Integer | Kind::Float => "a number".into(),
            _ => format!("`{}`", self.text(token)),
        };
        self.error(token, format!("expected {wanted}, found {found}"))
    }

    /// Passes the next token if it is of this kind.
    pub fn eat(&mut self, kind: Kind) -> Option<Token> {
        (self.peek().kind == kind).then(|| self.advance())
    }

    /// Passes the next token if it is this keyword or symbol.
    pub fn accept(&mut self, fixed: &'static str) -> bool {
        self.eat(Kind::Fixed(fixed)).is_some()
    }

    pub fn expect(&mut self, kind: Kind, wanted: &str) -> Result<Token> {
        self.eat(kind).ok_or_else(|| self.unexpected(wanted))
    }

    pub fn require(&mut self, fixed: &'static str) -> Result<()> {
        if self.accept(fixed) { Ok(()) } else { Err(self.unexpected(&format!("`{fixed}`"))) }
    }

    pub fn end_line(&mut self) -> Result<()> {
        self.expect(Kind::Newline, "the end of the line").map(drop)
    }

    /// Passes the next token if it names a type.
    pub fn declared_type(&mut self) -> Option<Declared> {
        let found = Declared::ALL.into_iter().find(|ty| self.peek().kind == Kind::Fixed(ty.name()))?;
        self.advance();
        Some(found)
    }

    /// Refuses `Void` for the variable or parameter `name`.
    pub fn check_variable(&self, ty: Declared, name: Token) -> Result<()> {
        match ty {
            Declared::Void => Err(self.error(name, "only a function's result can be `Void`")),
            _ => Ok(()),
        }
    }

    /// Passes `:` and the start of the block after it.
    pub fn open_block(&mut self) -> Result<()> {
        self.require(":")?;
        self.end_line()?;
        self.expect(Kind::Indent, "an indented block").map(drop)
    }

    /// Passes the rest of a block, unread.
    pub fn skip_block(&mut self) {
        let mut depth = 1;
        while depth > 0 {
            match self.advance().kind {
                Kind::Indent => depth += 1,
                Kind::Dedent | Kind::End => depth -= 1,
                _ => {}
            }
        }
    }
}
