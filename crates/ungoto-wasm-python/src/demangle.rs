//! The part of a C++ or Rust symbol that tells a reader which function it is.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// A symbol can refer to its own parts, so its full text may be exponentially long.
const LONGEST_TEXT: usize = 2048;
/// What `decorated_name` has room for.
const LONGEST_PATH: usize = 47;

struct BoundedText(String);

impl Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_TEXT {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

/// The path of a function, without a hash or arguments. A linker may have demangled `symbol` already.
pub(crate) fn readable(symbol: &str) -> Cow<'_, str> {
    let text = demangled(symbol).map_or(symbol.into(), Cow::Owned);
    if !text.contains([':', '<', '(']) {
        return text;
    }
    let path = without_arguments(without_hash(&text));
    // The end of a path says the most.
    let mut tail = path.as_str();
    while tail.len() > LONGEST_PATH
        && let Some((_, rest)) = tail.split_once(':')
    {
        tail = rest;
    }
    tail.to_owned().into()
}

fn demangled(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    let mut text = BoundedText(String::new());
    // If the text is cut short, its start will do.
    let _ = match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(text, "{rust:#}"),
        Err(_) => Symbol::new(symbol)
            .ok()?
            .structured_demangle(&mut text, &DemangleOptions::new().no_params().no_return_type()),
    };
    Some(text.0).filter(|text| !text.is_empty())
}

fn without_hash(path: &str) -> &str {
    let is_hash = |digits: &str| digits.get(..16).is_some_and(|it| it.bytes().all(|b| b.is_ascii_hexdigit()));
    path.rsplit_once("::h").filter(|(_, rest)| is_hash(rest)).map_or(path, |(path, _)| path)
}

/// Drops the brackets that follow a name, and so keeps `<Type as Trait>`. Each `::` becomes one colon.
fn without_arguments(text: &str) -> String {
    let mut path = String::new();
    let mut depth = 0usize;
    for character in text.chars() {
        match character {
            '<' | '('
                if depth > 0
                    || path.ends_with(|last: char| last.is_alphanumeric() || ":_".contains(last)) =>
            {
                depth += 1
            }
            '>' | ')' if depth > 0 => depth -= 1,
            ':' if path.ends_with(':') => {}
            _ if depth == 0 => path.push(character),
            _ => {}
        }
    }
    path
}
