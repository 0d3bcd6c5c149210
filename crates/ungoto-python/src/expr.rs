//! Python expressions: text that knows how tightly it binds, so that brackets go only where needed.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;

use ungoto_ir::{Position, Value};
use ungoto_lower::Slot;

use crate::marks::Marks;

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
        match self {
            Equal => Some(NotEqual),
            NotEqual => Some(Equal),
            Is => Some(IsNot),
            IsNot => Some(Is),
            Less if is_total => Some(GreaterOrEqual),
            GreaterOrEqual if is_total => Some(Less),
            Greater if is_total => Some(LessOrEqual),
            LessOrEqual if is_total => Some(Greater),
            _ => None,
        }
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

/// What the writer knows an atom to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Atom {
    Other,
    Zero,
    Variable(Slot),
}

/// A Python expression, with the names of the runtime that it uses and the places in the input that it stands for.
///
/// Each method that builds on expressions keeps their [needs](Expr::needs) and [positions](Expr::at). Their text,
/// as by `format!`, has neither.
#[derive(Clone, Debug)]
pub struct Expr {
    text: String,
    precedence: Precedence,
    negation: Negation,
    /// Under a `not`, of what is negated.
    atom: Atom,
    needs: Vec<Cow<'static, str>>,
    marks: Marks,
}

/// Most expressions are no longer than this.
const USUAL_LENGTH: usize = 72;

/// Expressions are equal if they are written alike, and stand for the same places.
// Values don't count, or a function would be written differently when it is listed.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
            && self.precedence == other.precedence
            && self.negation == other.negation
            && self.marks.positions(0).eq(other.marks.positions(0))
    }
}

impl Eq for Expr {}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Expr {
    /// Source text that binds as tightly as `precedence`. Never pass text from the input here.
    pub fn raw(text: impl Into<String>, precedence: Precedence) -> Self {
        Expr {
            text: text.into(),
            precedence,
            negation: Negation::Plain,
            atom: Atom::Other,
            needs: Vec::new(),
            marks: Marks::default(),
        }
    }

    /// A name that the compiler chose.
    pub fn name(name: impl Into<String>) -> Self {
        Self::raw(name, Precedence::Atom)
    }

    /// A name that the runtime has to define.
    pub fn runtime(name: impl Into<Cow<'static, str>>) -> Self {
        let name = name.into();
        Self::name(&*name).needing(name)
    }

    /// The same, noted as using the runtime's `name`. This is for [raw](Expr::raw) text.
    pub fn needing(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.needs.push(name.into());
        self
    }

    /// The same, with the needs of `part`, whose text it holds.
    pub fn including(mut self, part: &Expr) -> Self {
        self.needs.extend_from_slice(&part.needs);
        self
    }

    /// The same, as the code for `position` of the input. [`Definition`](crate::Definition) says where it went.
    ///
    /// It stays in one piece: a negation is put around it, and it counts as no atom.
    pub fn at(mut self, position: Position) -> Self {
        self.marks.add_position(position);
        Expr { precedence: self.precedence.min(Precedence::Postfix), negation: Negation::Plain, ..self }
    }

    /// The same, as what names or computes `value`.
    pub(crate) fn standing_for(mut self, value: Value) -> Self {
        self.marks.add_value(0..self.text.len(), value);
        self
    }

    pub(crate) fn marks(&self) -> &Marks {
        &self.marks
    }

    /// The names of the runtime that it uses, some perhaps twice.
    ///
    /// An argument that a [`Dialect`](crate::Dialect) is given has none: the writer has noted them already.
    pub fn needs(&self) -> impl Iterator<Item = &str> {
        self.needs.iter().map(|name| &**name)
    }

    pub(crate) fn take_needs(&mut self) -> Vec<Cow<'static, str>> {
        std::mem::take(&mut self.needs)
    }

    pub(crate) fn variable(slot: Slot) -> Self {
        Expr { atom: Atom::Variable(slot), ..Self::name(format!("v{}", slot.0)) }
    }

    pub(crate) fn as_variable(&self) -> Option<Slot> {
        match self.atom {
            Atom::Variable(slot) if self.is_atom() => Some(slot),
            _ => None,
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.is_atom() && self.atom == Atom::Zero
    }

    /// An integer. Large ones that look like masks are written in hexadecimal.
    pub fn integer(value: i128) -> Self {
        let sign = if value < 0 { "-" } else { "" };
        let size = value.unsigned_abs();
        let is_round = size.trailing_zeros() >= 12 || size.trailing_ones() >= 12;
        let text = if size >= 1 << 30 || size >= 0xFFFF && is_round {
            format!("{sign}{size:#X}")
        } else {
            value.to_string()
        };
        let precedence = if value < 0 { Precedence::Unary } else { Precedence::Atom };
        Expr { atom: if value == 0 { Atom::Zero } else { Atom::Other }, ..Self::raw(text, precedence) }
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
        let mut tuple = Self::raw("(", Precedence::Postfix);
        let count = tuple.push_list(items);
        tuple.text += if count == 1 { ",)" } else { ")" };
        tuple
    }

    /// `[a, b, ...]`.
    pub fn list(items: impl IntoIterator<Item = Expr>) -> Self {
        let mut list = Self::raw("[", Precedence::Postfix);
        list.push_list(items);
        list.text += "]";
        list
    }

    /// `{key: value, ...}`.
    pub fn dict(entries: impl IntoIterator<Item = (Expr, Expr)>) -> Self {
        let mut dict = Self::raw("{", Precedence::Postfix);
        dict.push_list(entries.into_iter().map(|(mut key, value)| {
            key.push(": ", value);
            key
        }));
        dict.text += "}";
        dict
    }

    /// The text between `before` and `after`, with no brackets added. The whole binds as tightly as `precedence`.
    pub fn surrounded(self, before: &str, after: &str, precedence: Precedence) -> Self {
        let mut whole = self.retyped(precedence);
        whole.prepend(before);
        whole.text += after;
        whole
    }

    /// This text, `separator` and that of `next`, with no brackets added. The whole binds as tightly as `precedence`.
    pub fn followed_by(self, separator: &str, next: Expr, precedence: Precedence) -> Self {
        let mut whole = self.retyped(precedence);
        whole.push(separator, next);
        whole
    }

    /// The same, in brackets unless it binds at least as tightly as `precedence`.
    pub fn bracketed(self, precedence: Precedence) -> Self {
        if self.precedence >= precedence { self } else { self.surrounded("(", ")", Precedence::Postfix) }
    }

    /// Forgets how it binds, so that statements are equal if they are written alike.
    pub(crate) fn into_statement(self) -> Self {
        self.retyped(Precedence::Atom)
    }

    /// As the start of another expression, of which nothing is known but `precedence`.
    fn retyped(self, precedence: Precedence) -> Self {
        Expr { precedence, negation: Negation::Plain, atom: Atom::Other, ..self }
    }

    /// The start of an expression of `precedence`, in which this one must bind at least as tightly as `least`.
    fn leading(self, least: Precedence, precedence: Precedence) -> Self {
        let mut start = self.bracketed(least).retyped(precedence);
        // A new allocation costs half of what growing one does.
        if start.text.capacity() < USUAL_LENGTH {
            start.text = String::with_capacity(USUAL_LENGTH) + &start.text;
        }
        start
    }

    /// Replaces a stretch of the text, in which no position starts.
    fn splice(&mut self, range: Range<usize>, text: &str) {
        self.marks.splice(range.clone(), text.len());
        self.text.replace_range(range, text);
    }

    fn prepend(&mut self, text: &str) {
        self.splice(0..0, text);
    }

    pub(crate) fn push(&mut self, separator: &str, mut part: Expr) {
        self.text += separator;
        let start = self.text.len();
        self.text += &part.text;
        self.needs.append(&mut part.needs);
        self.marks.append(start, part.marks);
    }

    /// Gives how many items there were.
    fn push_list(&mut self, items: impl IntoIterator<Item = Expr>) -> usize {
        let mut count = 0;
        for item in items {
            self.push(if count == 0 { "" } else { ", " }, item);
            count += 1;
        }
        count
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
        let least = if precedence == Precedence::Comparison { Precedence::BitOr } else { precedence };
        let is_bare =
            right.precedence > precedence || right.precedence == precedence && precedence <= Precedence::And;

        let mut whole = self.leading(least, precedence);
        if let Some(opposite) = operator.opposite(is_total) {
            whole.negation = Negation::Swap(whole.text.len() as u32 + 1, operator, opposite);
        }
        whole.text.extend([" ", spelling]);
        if is_bare {
            whole.push(" ", right);
        } else {
            whole.push(" (", right);
            whole.text += ")";
        }
        whole
    }

    /// Whether it is from `low` to `high`, evaluating it once. Two comparisons are faster than a chain of them.
    pub fn within(self, low: Expr, high: Expr) -> Self {
        if !self.is_atom() {
            return self.bracketed(Precedence::BitOr).surrounded(
                &format!("{low} <= "),
                &format!(" <= {high}"),
                Precedence::Comparison,
            );
        }
        let is_high_enough = self.clone().compare(Operator::GreaterOrEqual, low);
        is_high_enough.binary(Operator::And, self.compare(Operator::LessOrEqual, high))
    }

    /// `-self`.
    pub fn minus(self) -> Self {
        let mut whole = self.leading(Precedence::Postfix, Precedence::Unary);
        whole.prepend("-");
        whole
    }

    /// `not self`, for use as a condition: a double negation gives back a value that need not be a `bool`.
    pub fn negated(mut self) -> Self {
        match self.negation {
            Negation::Strip(precedence) => {
                let brackets = usize::from(precedence < Precedence::Not);
                self.splice(self.text.len() - brackets..self.text.len(), "");
                self.splice(0.."not ".len() + brackets, "");
                Expr { precedence, negation: Negation::Plain, ..self }
            }
            Negation::Swap(at, old, new) => {
                self.splice(at as usize..at as usize + old.spelling().0.len(), new.spelling().0);
                Expr { negation: Negation::Swap(at, new, old), ..self }
            }
            Negation::Plain => {
                let negation = Negation::Strip(self.precedence);
                let atom = self.atom;
                let mut whole = self.leading(Precedence::Not, Precedence::Not);
                whole.prepend("not ");
                Expr { negation, atom, ..whole }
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
        let mut whole = then.leading(Precedence::Or, Precedence::Conditional);
        whole.push(" if ", self.leading(Precedence::Or, Precedence::Or));
        whole.push(" else ", otherwise);
        whole
    }

    /// `self(args...)`.
    pub fn call(self, args: impl IntoIterator<Item = Expr>) -> Self {
        let mut whole = self.leading(Precedence::Postfix, Precedence::Postfix);
        whole.text += "(";
        whole.push_list(args);
        whole.text += ")";
        whole
    }

    /// `self[index]`.
    pub fn index(self, index: Expr) -> Self {
        let mut whole = self.leading(Precedence::Postfix, Precedence::Postfix);
        whole.push("[", index);
        whole.text += "]";
        whole
    }

    /// `self.name`.
    pub fn attribute(self, name: &str) -> Self {
        // The dot would be a decimal point.
        let is_number = self.is_atom() && self.text.starts_with(|first: char| first.is_ascii_digit());
        let object = if is_number { self.surrounded("(", ")", Precedence::Postfix) } else { self };
        let mut whole = object.leading(Precedence::Postfix, Precedence::Postfix);
        whole.text.extend([".", name]);
        whole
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_stays_with_its_code() {
        let [a, b, c, d] =
            [("a", 1), ("b", 2), ("c", 3), ("d", 4)].map(|(name, at)| Expr::name(name).at(Position(at)));
        let test = a.minus().compare(Operator::Less, b).negated().binary(Operator::Or, c);
        let whole = Expr::name("f").call([test.negated().negated().negated(), d.attribute("x")]);

        assert_eq!(whole.text(), "f(not (-a >= b or c), d.x)");
        let found: Vec<_> =
            whole.marks().positions(0).map(|(offset, at)| (&whole.text()[offset..=offset], at.0)).collect();
        assert_eq!(found, [("a", 1), ("b", 2), ("c", 3), ("d", 4)]);
    }

    #[test]
    fn a_value_stays_with_its_code_through_negations() {
        let value = Value::from_u32;
        let [a, b, c] =
            [("a", 0), ("b", 1), ("c", 2)].map(|(name, index)| Expr::name(name).standing_for(value(index)));
        let less = a.compare(Operator::Less, b).standing_for(value(3));
        let neither = less.negated().binary(Operator::Or, c).negated().standing_for(value(4));
        let whole = Expr::name("f").call([neither.negated()]);

        assert_eq!(whole.text(), "f(a >= b or c)");
        let found: Vec<_> =
            whole.marks().values(0).map(|(span, value)| (&whole.text()[span], value.index())).collect();
        assert_eq!(found, [("a", 0), ("b", 1), ("a >= b", 3), ("c", 2), ("a >= b or c", 4)]);
    }
}
