//! Rewrites the folded form of legacy exceptions, which the `wast` crate doesn't read, to the flat one.

use wast::lexer::TokenKind;

/// `(try (do A) (catch $tag B))` becomes `try A catch $tag B end`. Lines stay where they are.
pub(super) fn unfold_tries(source: &str) -> String {
    let tokens: Vec<_> = ungoto_wasm::lexer(source).iter(0).map_while(Result::ok).collect();
    // For each open bracket: what its closer becomes.
    let mut out = String::new();
    let mut closers = Vec::<&str>::new();
    for (index, token) in tokens.iter().enumerate() {
        let text = token.src(source);
        let next = tokens.get(index + 1).map_or("", |next| next.src(source));
        let in_try = closers.last() == Some(&" end ");
        match (token.kind, next) {
            (TokenKind::LParen, "try") => closers.push(" end "),
            (TokenKind::LParen, "do" | "catch" | "catch_all") if in_try => closers.push("  "),
            (TokenKind::LParen, "delegate") if in_try => {
                closers.pop();
                closers.extend([" ", " "]);
            }
            (TokenKind::LParen, _) => {
                closers.push(")");
                out.push('(');
            }
            (TokenKind::RParen, _) => out.push_str(closers.pop().unwrap_or(")")),
            _ if text == "do" && closers.last() == Some(&"  ") => {}
            _ => out.push_str(text),
        }
    }
    out + &source[tokens.last().map_or(0, |last| last.offset + last.len as usize)..]
}
