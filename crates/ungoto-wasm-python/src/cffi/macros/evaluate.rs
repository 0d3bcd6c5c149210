//! Works out an integer constant expression of C, where `int` and `long` have 32 bits.

use super::Scope;
use super::expand::Token;
use crate::cffi::types::{Type, is_integer, is_signed, wrapped};

const MOST_NESTING: u32 = 128;
/// From the loosest to the tightest.
const BINARY_OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const SPECIFIERS: [&str; 10] =
    ["signed", "unsigned", "char", "short", "int", "long", "float", "double", "void", "_Bool"];

/// A number after C's promotions. `value` is `None` where C gives it none, which only counts if it is used.
#[derive(Clone, Copy)]
struct Number {
    value: Option<i128>,
    size: u64,
    is_signed: bool,
}

/// A type that a cast or `sizeof` names.
struct Named {
    size: Option<u64>,
    /// Only of an integer.
    is_signed: Option<bool>,
    is_bool: bool,
}

impl Number {
    fn int(value: Option<i128>) -> Self {
        Number { value, size: 4, is_signed: true }
    }

    /// Another value of its type.
    fn with(self, value: Option<i128>) -> Self {
        Number { value: value.map(|value| wrapped(value, self.size, self.is_signed)), ..self }
    }

    /// C's usual arithmetic conversions.
    fn balanced(self, other: Number) -> (Number, Number) {
        let size = self.size.max(other.size);
        let is_signed = [self, other].iter().all(|each| each.is_signed || each.size < size);
        let common = Number { value: None, size, is_signed };
        (common.with(self.value), common.with(other.value))
    }
}

pub(super) fn integer(tokens: &[Token<'_>], scope: &Scope<'_, '_>) -> Option<i128> {
    let mut reader = Reader { tokens, scope, nesting: 0 };
    let number = reader.conditional()?;
    if reader.tokens.is_empty() { number.value } else { None }
}

struct Reader<'r, 'a> {
    tokens: &'r [Token<'r>],
    scope: &'r Scope<'r, 'a>,
    nesting: u32,
}

impl<'r> Reader<'r, '_> {
    fn peek(&self) -> &'r str {
        self.tokens.first().map_or("", |token| token)
    }

    fn next(&mut self) -> &'r str {
        self.tokens.split_off_first().map_or("", |token| token)
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        (self.next() == token).then_some(())
    }

    fn nested(&mut self, read: fn(&mut Self) -> Option<Number>) -> Option<Number> {
        self.nesting += 1;
        let number = if self.nesting > MOST_NESTING { None } else { read(self) };
        self.nesting -= 1;
        number
    }

    fn conditional(&mut self) -> Option<Number> {
        let condition = self.binary(0)?;
        if self.peek() != "?" {
            return Some(condition);
        }
        self.next();
        let then = self.nested(Self::conditional)?;
        self.expect(":")?;
        let (then, otherwise) = then.balanced(self.nested(Self::conditional)?);
        Some(
            then.with(
                condition.value.and_then(|value| if value != 0 { then.value } else { otherwise.value }),
            ),
        )
    }

    fn binary(&mut self, loosest: usize) -> Option<Number> {
        let mut left = self.unary()?;
        while let Some(level) = BINARY_OPERATORS.iter().position(|level| level.contains(&self.peek()))
            && level >= loosest
        {
            let operator = self.next();
            left = apply(operator, left, self.binary(level + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Number> {
        let token = self.next();
        let mut operand = || self.nested(Self::unary);
        match token {
            "+" => operand(),
            "-" => operand().map(|number| number.with(number.value.map(|value| -value))),
            "~" => operand().map(|number| number.with(number.value.map(|value| !value))),
            "!" => operand().map(|number| Number::int(number.value.map(|value| (value == 0).into()))),
            "(" => self.after_bracket(),
            "sizeof" => {
                self.expect("(")?;
                Some(Number { value: Some(self.type_name()?.size?.into()), size: 4, is_signed: false })
            }
            _ if token.starts_with('\'') => character(token),
            _ if token.starts_with(|first: char| first.is_ascii_digit()) => literal(token),
            _ => first_that_fits(*self.scope.library.constants.get(token)?, 4, &[true, false]),
        }
    }

    fn after_bracket(&mut self) -> Option<Number> {
        let start = self.tokens;
        let Some(target) = self.type_name() else {
            self.tokens = start;
            let number = self.nested(Self::conditional)?;
            return self.expect(")").map(|()| number);
        };
        let (size, is_signed) = (target.size.filter(|&size| size <= 8)?, target.is_signed?);
        let value = self.nested(Self::unary)?.value;
        let value = value
            .map(|value| if target.is_bool { (value != 0).into() } else { wrapped(value, size, is_signed) });
        Some(if size < 4 { Number::int(value) } else { Number { value, size, is_signed } })
    }

    /// Takes the closing bracket too.
    fn type_name(&mut self) -> Option<Named> {
        let mut words = Vec::new();
        loop {
            match self.next() {
                ")" => break,
                "const" | "volatile" => {}
                word if words.len() < SPECIFIERS.len() && !word.is_empty() => words.push(word),
                _ => return None,
            }
        }
        let base = &words[..words.iter().position(|&word| word == "*").unwrap_or(words.len())];
        let named = if !base.is_empty() && base.iter().all(|word| SPECIFIERS.contains(word)) {
            built_in(base)
        } else {
            self.declared(&base.join(" "))?
        };
        match &words[base.len()..] {
            [] => Some(named),
            stars if stars.iter().all(|&star| star == "*") => {
                Some(Named { size: Some(4), is_signed: None, is_bool: false })
            }
            _ => None,
        }
    }

    fn declared(&self, name: &str) -> Option<Named> {
        let Some(&ty) = self.scope.library.named.get(name) else {
            // No code need use the typedef of a cast, and then DWARF lacks it.
            let is_signed = Some(!name.starts_with(['u', 's']) || name == "ssize_t");
            let size = match name.trim_start_matches('u').strip_suffix("_t")? {
                "size" | "ssize" | "ptrdiff" | "intptr" => 4,
                "intmax" => 8,
                other => {
                    other
                        .strip_prefix("int")?
                        .parse::<u64>()
                        .ok()
                        .filter(|bits| [8, 16, 32, 64].contains(bits))?
                        / 8
                }
            };
            return Some(Named { size: Some(size), is_signed, is_bool: false });
        };
        let base = match *self.scope.types.without_typedefs(ty) {
            Type::Primitive(base) | Type::Enum { base, .. } if is_integer(base) => Some(base),
            _ => None,
        };
        Some(Named {
            size: self.scope.types.all[ty].1.size,
            is_signed: base.map(is_signed),
            is_bool: base == Some("_Bool"),
        })
    }
}

fn built_in(words: &[&str]) -> Named {
    let has = |word| words.contains(&word);
    let longs = words.iter().filter(|&&word| word == "long").count() as u64;
    let size = match () {
        () if has("void") => None,
        () if has("char") || has("_Bool") => Some(1),
        () if has("short") => Some(2),
        () if has("double") => Some(8 + 8 * longs),
        () => Some(4 * longs.max(1)),
    };
    let is_signed = words.iter().all(|word| is_integer(word)).then(|| !has("unsigned"));
    Named { size, is_signed, is_bool: has("_Bool") }
}

fn apply(operator: &str, left: Number, right: Number) -> Number {
    let truth = |holds: Option<bool>| Number::int(holds.map(i128::from));
    let is_true = |number: Number| number.value.map(|value| value != 0);
    let count = right.value.filter(|&count| (0..i128::from(left.size) * 8).contains(&count));
    match operator {
        "||" => return truth(is_true(left).and_then(|left| if left { Some(true) } else { is_true(right) })),
        "&&" => return truth(is_true(left).and_then(|left| if left { is_true(right) } else { Some(false) })),
        "<<" => return left.with(left.value.zip(count).map(|(value, count)| value << count)),
        ">>" => return left.with(left.value.zip(count).map(|(value, count)| value >> count)),
        _ => {}
    }

    let (left, right) = left.balanced(right);
    let both = left.value.zip(right.value);
    match operator {
        "==" => truth(both.map(|(a, b)| a == b)),
        "!=" => truth(both.map(|(a, b)| a != b)),
        "<" => truth(both.map(|(a, b)| a < b)),
        ">" => truth(both.map(|(a, b)| a > b)),
        "<=" => truth(both.map(|(a, b)| a <= b)),
        ">=" => truth(both.map(|(a, b)| a >= b)),
        "|" => left.with(both.map(|(a, b)| a | b)),
        "^" => left.with(both.map(|(a, b)| a ^ b)),
        "&" => left.with(both.map(|(a, b)| a & b)),
        "+" => left.with(both.map(|(a, b)| a + b)),
        "-" => left.with(both.map(|(a, b)| a - b)),
        "*" => left.with(both.map(|(a, b)| a.wrapping_mul(b))),
        "/" => left.with(both.and_then(|(a, b)| a.checked_div(b))),
        _ => left.with(both.and_then(|(a, b)| a.checked_rem(b))),
    }
}

fn literal(token: &str) -> Option<Number> {
    let token = token.to_ascii_lowercase();
    let digits = token.trim_end_matches(['u', 'l']);
    let suffix = &token[digits.len()..];
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let signs: &[bool] = match radix {
        _ if suffix.contains('u') => &[false],
        10 => &[true],
        _ => &[true, false],
    };
    let value = u64::from_str_radix(digits, radix).ok()?.into();
    let least_size = if suffix.contains("ll") { 8 } else { 4 };
    first_that_fits(value, least_size, signs).or_else(|| first_that_fits(value, 8, &[false]))
}

/// `value` in the narrowest type that holds it, trying `signs` in their order.
fn first_that_fits(value: i128, least_size: u64, signs: &[bool]) -> Option<Number> {
    let sizes = [4, 8].into_iter().filter(|&size| size >= least_size);
    let mut types = sizes
        .flat_map(|size| signs.iter().map(move |&is_signed| Number { value: Some(value), size, is_signed }));
    types.find(|number| number.with(number.value).value == number.value)
}

fn character(token: &str) -> Option<Number> {
    let code = match token.strip_prefix('\'')?.strip_suffix('\'')?.as_bytes() {
        &[plain] => plain,
        [b'\\', b'x', digits @ ..] => u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?,
        [b'\\', digits @ ..] if digits[0].is_ascii_digit() => {
            u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?
        }
        [b'\\', letter] => {
            b"abtnvfr".iter().position(|each| each == letter).map_or(*letter, |place| 7 + place as u8)
        }
        _ => return None,
    };
    Some(Number::int(Some((code as i8).into())))
}
