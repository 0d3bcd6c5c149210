//! One source file as tokens, with its layout made explicit.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ungoto_ir::{Error, Location, Result};

const KEYWORDS: &[&str] = &[
    "include", "mutable", "function", "Integer", "Float", "Boolean", "String", "Element", "Void", "if",
    "elif", "else", "while", "output", "return", "break", "continue", "or", "and", "not", "True", "False",
    "input",
];
/// Longer ones come first.
const SYMBOLS: &[&str] =
    &["==", "!=", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", "[", "]", ",", ":", "!"];
pub(super) const PRIMITIVE_PREFIX: &str = "?primitives/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Integer,
    Float,
    String,
    Primitive,
    /// A keyword or a symbol.
    Fixed(&'static str),
    Newline,
    Indent,
    Dedent,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    pub line: usize,
}

pub(super) struct Source {
    pub path: PathBuf,
    pub text: String,
    /// The last one is [`Kind::End`].
    pub tokens: Vec<Token>,
}

impl Source {
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let bytes = ungoto_ir::without_mark(bytes);
        let text = String::from_utf8_lossy(bytes).into_owned();
        let mut source = Source { path: path.to_owned(), text, tokens: Vec::new() };
        if let Err(error) = std::str::from_utf8(bytes) {
            let at = error.valid_up_to();
            return Err(source.error(at..at, "the source is not UTF-8").with_help("save the file as UTF-8"));
        }
        source.tokens = Lexer::new(&source).run()?;
        Ok(source)
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::invalid(message).at(Location::in_text(&self.text, span)).in_file(&self.path)
    }
}

/// What a string token stands for. The lexer has checked its escapes.
pub(super) fn unescape(token: &str) -> String {
    let mut characters = token[1..token.len() - 1].chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        text.push(match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => '\n',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(character),
        });
    }
    text
}

struct Lexer<'a> {
    source: &'a Source,
    tokens: Vec<Token>,
    /// The prefixes of the blocks that are open.
    indents: Vec<&'a str>,
    /// Where the brackets that are open start.
    brackets: Vec<usize>,
    line: usize,
}

fn run_of(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|character| !belongs(character)).unwrap_or(text.len())
}

fn word_length(text: &str) -> usize {
    run_of(text, |character| character.is_ascii_alphanumeric() || character == '_')
}

fn blank_length(text: &str) -> usize {
    run_of(text, |character| matches!(character, ' ' | '\t'))
}

fn number(text: &str) -> (Kind, usize) {
    let digits = |from: usize| run_of(&text[from..], |character| character.is_ascii_digit());
    let whole = digits(0);
    let mut end = whole;
    if text[end..].starts_with('.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    if text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        end = if digits(exponent) > 0 { exponent + digits(exponent) } else { end };
    }
    (if end == whole { Kind::Integer } else { Kind::Float }, end)
}

impl<'a> Lexer<'a> {
    fn new(source: &'a Source) -> Self {
        Lexer { source, tokens: Vec::new(), indents: vec![""], brackets: Vec::new(), line: 0 }
    }

    fn push(&mut self, kind: Kind, span: Range<usize>) {
        self.tokens.push(Token { kind, start: span.start, end: span.end, line: self.line });
    }

    fn run(mut self) -> Result<Vec<Token>> {
        let mut start = 0;
        for line in self.source.text.split('\n') {
            self.line += 1;
            self.scan_line(line.strip_suffix('\r').unwrap_or(line), start)?;
            start += line.len() + 1;
        }
        if let Some(&open) = self.brackets.last() {
            return Err(self.source.error(open..open + 1, "this bracket is never closed"));
        }
        let end = self.tokens.last().map_or(0, |token| token.end);
        for _ in 1..self.indents.len() {
            self.push(Kind::Dedent, end..end);
        }
        self.push(Kind::End, end..end);
        Ok(self.tokens)
    }

    fn scan_line(&mut self, line: &'a str, start: usize) -> Result<()> {
        if let Some(at) = line.find('\r') {
            let error =
                self.source.error(start + at..start + at, "this carriage return has no line feed after it");
            return Err(error.with_help("save the file with LF or CRLF line ends"));
        }

        let is_spent = |at: usize| at == line.len() || line[at..].starts_with("//");
        let mut at = blank_length(line);
        if is_spent(at) {
            return Ok(());
        }
        if self.brackets.is_empty() {
            self.indent(&line[..at], start)?;
        }

        let mut end = start;
        while !is_spent(at) {
            let (kind, length) = self.token(&line[at..], start + at)?;
            match kind {
                Kind::Fixed("(" | "[") => self.brackets.push(start + at),
                Kind::Fixed(")" | "]") => drop(self.brackets.pop()),
                _ => {}
            }
            end = start + at + length;
            self.push(kind, start + at..end);
            at += length + blank_length(&line[at + length..]);
        }
        if self.brackets.is_empty() {
            self.push(Kind::Newline, end..end);
        }
        Ok(())
    }

    fn indent(&mut self, prefix: &'a str, start: usize) -> Result<()> {
        let first = start + prefix.len();
        let current = self.indents[self.indents.len() - 1];
        if prefix.len() > current.len() && prefix.starts_with(current) {
            self.indents.push(prefix);
            self.push(Kind::Indent, first..first);
            return Ok(());
        }
        while self.indents.pop_if(|open| open.len() > prefix.len()).is_some() {
            self.push(Kind::Dedent, first..first);
        }
        if self.indents.last() != Some(&prefix) {
            let error = self.source.error(start..first, "this line's indentation matches no open block");
            return Err(error.with_help("start the lines of a block with the same tabs or spaces"));
        }
        Ok(())
    }

    /// The token that `rest`, which is at the offset `at`, starts with.
    fn token(&self, rest: &str, at: usize) -> Result<(Kind, usize)> {
        let first = rest.chars().next().expect("the line is not spent");
        if first.is_ascii_digit() {
            let (kind, length) = number(rest);
            if rest[length..].starts_with('.') || word_length(&rest[length..]) > 0 {
                let error = self.source.error(at..at + length + 1, "this is not a number");
                return Err(error.with_help("numbers look like `12`, `1.5` or `1e-3`"));
            }
            Ok((kind, length))
        } else if let length @ 1.. = word_length(rest) {
            let keyword = KEYWORDS.iter().find(|&&keyword| keyword == &rest[..length]);
            Ok((keyword.map_or(Kind::Name, |keyword| Kind::Fixed(keyword)), length))
        } else if let Some(name) = rest.strip_prefix(PRIMITIVE_PREFIX) {
            Ok((Kind::Primitive, PRIMITIVE_PREFIX.len() + word_length(name)))
        } else if first == '"' {
            Ok((Kind::String, self.string_length(rest, at)?))
        } else if let Some(symbol) = SYMBOLS.iter().find(|&&symbol| rest.starts_with(symbol)) {
            Ok((Kind::Fixed(symbol), symbol.len()))
        } else {
            Err(self.source.error(at..at, format!("the character {first:?} has no meaning here")))
        }
    }

    fn string_length(&self, rest: &str, at: usize) -> Result<usize> {
        let mut bytes = rest.bytes().enumerate().skip(1);
        while let Some((index, byte)) = bytes.next() {
            if byte == b'"' {
                return Ok(index + 1);
            }
            if byte == b'\\' && !matches!(bytes.next(), Some((_, b'\\' | b'"' | b'n' | b't'))) {
                let error = self.source.error(at + index..at + index + 2, "this escape is unknown");
                return Err(error.with_help(r#"the escapes are `\\`, `\"`, `\n` and `\t`"#));
            }
        }
        Err(self.source.error(at..at + rest.len(), "this string is not closed on its line"))
    }
}
