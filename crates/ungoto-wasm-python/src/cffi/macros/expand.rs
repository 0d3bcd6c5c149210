//! Expands macros.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::tokens::{is_word_character, tokens};

/// How deeply a macro may be used in the arguments of others.
const MOST_NESTING: u32 = 32;
/// Tokens and their bytes, for one constant.
const MOST_WORK: usize = 1 << 14;

pub(super) type Token<'a> = Cow<'a, str>;

struct Definition<'a> {
    /// What stands between the brackets, if it is like a function.
    parameters: Option<&'a str>,
    body: &'a str,
}

#[derive(Default)]
pub(super) struct Definitions<'a>(BTreeMap<&'a str, Definition<'a>>);

enum Pending<'a> {
    Token(Token<'a>),
    /// The innermost of the active macros ends here.
    End,
}

struct Expansion<'d, 'a> {
    definitions: &'d Definitions<'a>,
    /// The macros whose bodies are being read. Inside its own, a macro's name is only a name.
    active: Vec<&'a str>,
    work_left: usize,
}

impl<'a> Definitions<'a> {
    /// `text` is what follows `#define`.
    pub fn define(&mut self, text: &'a str) {
        let (name, rest) = text.split_at(text.find(|next| !is_word_character(next)).unwrap_or(text.len()));
        let definition = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            Some((parameters, body)) => Definition { parameters: Some(parameters), body },
            None => Definition { parameters: None, body: rest },
        };
        self.0.insert(name, definition);
    }

    pub fn undefine(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Of the macros that take no arguments.
    pub fn plain_names(&self) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(|(name, each)| each.parameters.is_none() && !name.is_empty())
            .map(|(&name, _)| name)
    }

    /// `None` if it is ill-formed or too long.
    pub fn expand(&self, name: &'a str, work_left: &mut usize) -> Option<Vec<Token<'a>>> {
        let allowed = MOST_WORK.min(*work_left);
        let mut expansion = Expansion { definitions: self, active: Vec::new(), work_left: allowed };
        let expanded = expansion.expand(vec![name.into()], 0);
        *work_left -= allowed - expansion.work_left;
        expanded
    }
}

impl<'a> Expansion<'_, 'a> {
    fn spend(&mut self, work: usize) -> Option<()> {
        let is_allowed = work <= self.work_left;
        self.work_left = self.work_left.saturating_sub(work);
        is_allowed.then_some(())
    }

    fn expand(&mut self, input: Vec<Token<'a>>, nesting: u32) -> Option<Vec<Token<'a>>> {
        if nesting > MOST_NESTING {
            return None;
        }
        // The next one is last.
        let mut pending = Vec::from_iter(input.into_iter().rev().map(Pending::Token));
        let mut output = Vec::new();
        while let Some(token) = self.next(&mut pending) {
            self.spend(1 + self.active.len())?;
            let found = self.definitions.0.get_key_value(&*token);
            let Some((&name, definition)) = found.filter(|(name, _)| !self.active.contains(name)) else {
                output.push(token);
                continue;
            };
            let mut arguments = Vec::new();
            if definition.parameters.is_some() {
                let next = pending.iter().rev().find(|each| matches!(each, Pending::Token(_)));
                if !matches!(next, Some(Pending::Token(next)) if next == "(") {
                    output.push(token);
                    continue;
                }
                arguments = self.arguments(&mut pending)?;
            }

            let body = self.substitute(definition, &arguments, nesting)?;
            self.active.push(name);
            pending.push(Pending::End);
            pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Some(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending<'a>>) -> Option<Token<'a>> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::End => self.active.pop(),
            };
        }
    }

    /// Takes them with their brackets.
    fn arguments(&mut self, pending: &mut Vec<Pending<'a>>) -> Option<Vec<Vec<Token<'a>>>> {
        self.next(pending);
        let mut arguments = vec![Vec::new()];
        let mut depth = 0;
        loop {
            let token = self.next(pending)?;
            match &*token {
                ")" if depth == 0 => return Some(arguments),
                "," if depth == 0 => {
                    arguments.push(Vec::new());
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            arguments.last_mut()?.push(token);
        }
    }

    /// An argument is expanded first, unless `##` joins it to its neighbour.
    fn substitute(
        &mut self,
        definition: &Definition<'a>,
        arguments: &[Vec<Token<'a>>],
        nesting: u32,
    ) -> Option<Vec<Token<'a>>> {
        let parameters = definition.parameters.unwrap_or_default();
        self.spend(definition.body.len() + parameters.len())?;
        let body = Vec::from_iter(tokens(definition.body));
        let mut output: Vec<Token<'a>> = Vec::new();
        for (place, &token) in body.iter().enumerate().filter(|(_, token)| **token != "##") {
            let is_joined = place > 0 && body[place - 1] == "##";
            let mut part = match parameters.split(',').position(|parameter| parameter.trim() == token) {
                None => vec![token.into()],
                Some(index) if is_joined || body.get(place + 1) == Some(&"##") => {
                    arguments.get(index)?.clone()
                }
                Some(index) => self.expand(arguments.get(index)?.clone(), nesting + 1)?,
            };
            self.spend(part.iter().map(|token| token.len()).sum())?;
            if is_joined && !part.is_empty() {
                output.last_mut()?.to_mut().push_str(&part.remove(0));
            }
            output.extend(part);
        }
        Some(output)
    }
}
