//! A generated function that is a plain list of statements, as those that build an instance are.

use std::fmt::Display;

use ungoto_python::{Expr, Needs};

/// After this many characters, a list goes on in a new line.
const LINE_WIDTH: usize = 100;
const GLOBALS_IN_A_LINE: usize = 8;

#[derive(Default)]
pub(crate) struct Script {
    lines: Vec<String>,
    /// The globals that the lines assign.
    globals: Vec<String>,
    pub needs: Needs,
}

impl Script {
    pub fn line(&mut self, text: impl Into<String>) {
        self.lines.push(text.into());
    }

    pub fn assign(&mut self, name: impl Into<String>, value: impl Display) {
        let name = name.into();
        self.line(format!("{name} = {value}"));
        self.declare(name);
    }

    /// Notes that the script assigns the global `name`.
    pub fn declare(&mut self, name: impl Into<String>) {
        self.globals.push(name.into());
    }

    /// A new local variable that holds `value`.
    pub fn temporary(&mut self, value: Expr) -> Expr {
        let name = Expr::name(format!("v{}", self.lines.len()));
        let value = self.text_of(value);
        self.line(format!("{name} = {value}"));
        name
    }

    /// Notes that the script uses the runtime's `name`, and gives that back.
    pub fn runtime(&mut self, name: &'static str) -> &'static str {
        self.needs.add(name);
        name
    }

    /// The text of `expr`, whose needs become the script's.
    pub fn text_of(&mut self, expr: Expr) -> String {
        self.needs.note(expr).into_text()
    }

    /// About how many bytes [`Script::write`] adds, without the nested functions.
    pub fn size(&self) -> usize {
        self.lines.iter().chain(&self.globals).map(|text| text.len() + 8).sum()
    }

    /// Writes the `def`, with `functions` nested in it.
    pub fn write<'a>(&self, name: &str, functions: impl IntoIterator<Item = &'a str>, out: &mut String) {
        out.extend(["def ", name, "(linker):\n"]);
        for names in self.globals.chunks(GLOBALS_IN_A_LINE) {
            out.extend(["    global ", &names.join(", "), "\n"]);
        }
        for function in functions {
            out.extend(["\n", function]);
        }
        out.push('\n');
        for line in &self.lines {
            out.extend(["    ", line, "\n"]);
        }
    }
}

/// A list, with a few items on each line.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut text = String::from("[");
    let mut line_start = 0;
    for (place, item) in items.into_iter().enumerate() {
        if place > 0 {
            text.push(',');
        }
        if text.len() - line_start + item.len() > LINE_WIDTH {
            line_start = text.len();
            text.push_str("\n        ");
        } else if place > 0 {
            text.push(' ');
        }
        text += &item;
    }
    text + "]"
}

/// A tuple, on one line.
pub(crate) fn tuple(items: impl IntoIterator<Item = String>) -> String {
    match &Vec::from_iter(items)[..] {
        [only] => format!("({only},)"),
        items => format!("({})", items.join(", ")),
    }
}
