//! Cuts the text of a macro into the preprocessor's tokens.

const PAIRS: [&str; 9] = ["<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "##"];

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let first = text.chars().next()?;
        let length = match first {
            '\'' | '"' => quoted_length(text, first),
            // A fraction stays with its digits, so that the whole is seen to be no integer.
            '0'..='9' => text.find(|next| !is_word_character(next) && next != '.').unwrap_or(text.len()),
            _ if is_word_character(first) => text.find(|next| !is_word_character(next)).unwrap_or(text.len()),
            _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (at, character) in text.char_indices().skip(1) {
        if character == quote && !is_escaped {
            return at + 1;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}
