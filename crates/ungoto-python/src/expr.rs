//! Python expressions: text that knows how tightly it binds, so that brackets go only where needed.

use std::fmt::{self, Write};

use ungoto_ir::Value;

use crate::marks;

/// Python's levels of binding, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Precedence {
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    /// A call, an index, an attribute, or anything in brackets.
    Postfix,
    /// A name or a literal, which costs nothing to repeat.
    Atom,
}

/// A binary operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Is,
    IsNot,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
}

impl Operator {
    fn spelling(self) -> (&'static str, Precedence) {
        match self {
            Operator::Or => ("or", Precedence::Or),
            Operator::And => ("and", Precedence::And),
            Operator::Equal => ("==", Precedence::Comparison),
            Operator::NotEqual => ("!=", Precedence::Comparison),
            Operator::Less => ("<", Precedence::Comparison),
            Operator::LessOrEqual => ("<=", Precedence::Comparison),
            Operator::Greater => (">", Precedence::Comparison),
            Operator::GreaterOrEqual => (">=", Precedence::Comparison),
            Operator::Is => ("is", Precedence::Comparison),
            Operator::IsNot => ("is not", Precedence::Comparison),
            Operator::BitOr => ("|", Precedence::BitOr),
            Operator::BitXor => ("^", Precedence::BitXor),
            Operator::BitAnd => ("&", Precedence::BitAnd),
            Operator::ShiftLeft => ("<<", Precedence::Shift),
            Operator::ShiftRight => (">>", Precedence::Shift),
            Operator::Add => ("+", Precedence::Sum),
            Operator::Subtract => ("-", Precedence::Sum),
            Operator::Multiply => ("*", Precedence::Product),
            Operator::Divide => ("/", Precedence::Product),
            Operator::FloorDivide => ("//", Precedence::Product),
            Operator::Modulo => ("%", Precedence::Product),
        }
    }

    /// The comparison that holds exactly when this one doesn't. An order has one only without NaNs.
    fn opposite(self, is_total: bool) -> Option<Operator> {
        use Operator::*;
        let pairs = [(Equal, NotEqual), (Is, IsNot), (Less, GreaterOrEqual), (Greater, LessOrEqual)];
        pairs[..if is_total { 4 } else { 2 }]
            .iter()
            .find_map(|&(one, other)| (self == one).then_some(other).or((self == other).then_some(one)))
    }
}

/// How to get an expression's negation more neatly than by `not`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Negation {
    Plain,
    /// Drop the leading `not`, which leaves something of this precedence.
    Strip(Precedence),
    /// Change the first operator, at this offset, into the second.
    Swap(u32, Operator, Operator),
}

/// A Python expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    text: String,
    precedence: Precedence,
    negation: Negation,
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Expr {
    /// Source text that binds as tightly as `precedence`. Never pass text from the input here.
    pub fn raw(text: impl Into<String>, precedence: Precedence) -> Self {
        Expr { text: text.into(), precedence, negation: Negation::Plain }
    }

    /// A name that the compiler chose.
    pub fn name(name: impl Into<String>) -> Self {
        Self::raw(name, Precedence::Atom)
    }

    /// An integer. Large ones that look like masks are written in hexadecimal.
    pub fn integer(value: i128) -> Self {
        let (sign, size) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
        let is_round = size.trailing_zeros() >= 12 || size.trailing_ones() >= 12;
        let text = if size >= 1 << 30 || size >= 0xFFFF && is_round {
            format!("{sign}{size:#X}")
        } else {
            value.to_string()
        };
        Self::raw(text, if value < 0 { Precedence::Unary } else { Precedence::Atom })
    }

    /// A float, exactly. `None` for a NaN, which has no literal.
    pub fn float(value: f64) -> Option<Self> {
        let (sign, precedence) =
            if value.is_sign_negative() { ("-", Precedence::Unary) } else { ("", Precedence::Atom) };
        let text = if value.is_infinite() { format!("{sign}1e999") } else { format!("{value:?}") };
        (!value.is_nan()).then(|| Self::raw(text, precedence))
    }

    /// A string. Whatever it holds stays data.
    pub fn string(value: &str) -> Self {
        Self::name(string_literal(value))
    }

    /// `(a, b, ...)`.
    pub fn tuple(items: impl IntoIterator<Item = Expr>) -> Self {
        let items: Vec<String> = items.into_iter().map(Expr::into_text).collect();
        Self::raw(
            format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" }),
            Precedence::Postfix,
        )
    }

    /// The source text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The source text.
    pub fn into_text(self) -> String {
        self.text
    }

    /// How tightly it binds.
    pub fn precedence(&self) -> Precedence {
        self.precedence
    }

    /// Whether this is a name or a literal.
    pub fn is_atom(&self) -> bool {
        self.precedence == Precedence::Atom
    }

    /// The text, in brackets unless it binds at least as tightly as `precedence`.
    pub fn binding(self, precedence: Precedence) -> String {
        if self.precedence >= precedence { self.text } else { format!("({})", self.text) }
    }

    /// `self OP right`.
    pub fn binary(self, operator: Operator, right: Expr) -> Self {
        self.join(operator, right, false)
    }

    /// The same for a comparison of values that have a total order, such as integers.
    pub fn compare(self, operator: Operator, right: Expr) -> Self {
        self.join(operator, right, true)
    }

    fn join(self, operator: Operator, right: Expr, is_total: bool) -> Self {
        let (spelling, precedence) = operator.spelling();
        // Comparisons would chain. `and` and `or` are the only ones that may be regrouped.
        let mut text =
            self.binding(if precedence == Precedence::Comparison { Precedence::BitOr } else { precedence });
        let negation = operator
            .opposite(is_total)
            .map_or(Negation::Plain, |opposite| Negation::Swap(text.len() as u32 + 1, operator, opposite));
        let is_bare =
            right.precedence > precedence || right.precedence == precedence && precedence <= Precedence::And;
        let (open, close) = if is_bare { (" ", "") } else { (" (", ")") };
        text.extend([" ", spelling, open, &right.text, close]);
        Expr { text, precedence, negation }
    }

    /// Between the [marks](crate::marks) of `value`. A negation has none, since it may yet be taken apart.
    pub(crate) fn marked(self, value: Value) -> Self {
        let Some(opening) = marks::opening(value) else { return self };
        let negation = match self.negation {
            Negation::Strip(_) => return self,
            Negation::Swap(at, old, new) => Negation::Swap(at + opening.len_utf8() as u32, old, new),
            Negation::Plain => Negation::Plain,
        };
        Expr { text: format!("{opening}{}{}", self.text, marks::CLOSING), negation, ..self }
    }

    /// `-self`.
    pub fn minus(self) -> Self {
        Self::raw(format!("-{}", self.binding(Precedence::Postfix)), Precedence::Unary)
    }

    /// `not self`, for use as a condition: a double negation gives back a value that need not be a `bool`.
    pub fn negated(mut self) -> Self {
        match self.negation {
            Negation::Strip(precedence) => {
                let brackets = usize::from(precedence < Precedence::Not);
                Self::raw(&self.text["not ".len() + brackets..self.text.len() - brackets], precedence)
            }
            Negation::Swap(at, old, new) => {
                self.text.replace_range(at as usize..at as usize + old.spelling().0.len(), new.spelling().0);
                Expr { negation: Negation::Swap(at, new, old), ..self }
            }
            Negation::Plain => {
                let inner = self.precedence;
                let text = format!("not {}", self.binding(Precedence::Not));
                Expr { text, precedence: Precedence::Not, negation: Negation::Strip(inner) }
            }
        }
    }

    /// `not self`, always as a `bool`.
    #[doc(hidden)]
    pub fn inverted(self) -> Self {
        match self.negation {
            Negation::Strip(_) => Expr { negation: Negation::Plain, ..self }.negated(),
            _ => self.negated(),
        }
    }

    /// `then if self else otherwise`.
    pub fn choose(self, then: Expr, otherwise: Expr) -> Self {
        let text =
            format!("{} if {} else {otherwise}", then.binding(Precedence::Or), self.binding(Precedence::Or));
        Self::raw(text, Precedence::Conditional)
    }

    /// `self(args...)`.
    pub fn call(self, args: impl IntoIterator<Item = Expr>) -> Self {
        let mut text = self.binding(Precedence::Postfix) + "(";
        for (index, arg) in args.into_iter().enumerate() {
            text.extend([if index == 0 { "" } else { ", " }, &arg.text]);
        }
        Self::raw(text + ")", Precedence::Postfix)
    }

    /// `self[index]`.
    pub fn index(self, index: Expr) -> Self {
        Self::raw(self.binding(Precedence::Postfix) + "[" + &index.text + "]", Precedence::Postfix)
    }

    /// `self.name`.
    pub fn attribute(self, name: &str) -> Self {
        let is_number = self.text.starts_with(|first: char| first.is_ascii_digit()) && self.is_atom();
        let object = if is_number { format!("({self})") } else { self.binding(Precedence::Postfix) };
        Self::raw(object + "." + name, Precedence::Postfix)
    }
}

/// A `str` literal in printable ASCII.
pub fn string_literal(value: &str) -> String {
    let mut text = String::from('"');
    for character in value.chars() {
        let _ = match u32::from(character) {
            0x22 | 0x5C => write!(text, "\\{character}"),
            0x0A => text.write_str("\\n"),
            0x20..0x7F => text.write_char(character),
            code @ ..0x100 => write!(text, "\\x{code:02x}"),
            code => write!(text, "\\U{code:08x}"),
        };
    }
    text + "\""
}

/// A `bytes` literal in printable ASCII, without an apostrophe.
pub fn bytes_literal(value: &[u8]) -> String {
    let mut text = String::from("b\"");
    for (index, &byte) in value.iter().enumerate() {
        let _ = match byte {
            b'"' | b'\\' => write!(text, "\\{}", char::from(byte)),
            0x20..0x7F if byte != b'\'' => text.write_char(byte.into()),
            ..8 if !value.get(index + 1).is_some_and(u8::is_ascii_digit) => write!(text, "\\{byte}"),
            _ => write!(text, "\\x{byte:02x}"),
        };
    }
    text + "\""
}

/// `unique`, which ends in a number, followed by what is safe of a name from the input.
pub fn decorated_name(unique: &str, decoration: &str) -> String {
    let words = decoration
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut name = words.fold(unique.to_owned(), |name, word| name + "_" + word);
    name.truncate(unique.len() + 48);
    name
}
