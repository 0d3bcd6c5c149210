//! Checks statements and builds their instructions.

use rustc_hash::FxHashMap;
use ungoto_ir::Result;

use super::cursor::Cursor;
use super::declared::Declared;
use super::expressions::Form;
use super::outline::Item;
use super::program::{Binding, Program};
use super::source::{Kind, Token};
use crate::graph::{Content, Graph, Node};
use crate::primitives::Primitive;

/// How deep blocks, brackets and prefix operators may nest in all.
const MAX_NESTING: usize = 200;

/// Statements joined by `next`.
#[derive(Default)]
pub(super) struct Chain(Option<(Node, Node)>);

impl Chain {
    pub fn push(&mut self, graph: &mut Graph, statement: Node) {
        let (first, last) = self.0.unwrap_or((statement, statement));
        if last != statement {
            graph.link(last, "next", statement);
        }
        self.0 = Some((first, statement));
    }

    pub fn first(&self) -> Node {
        self.0.expect("a block has a statement").0
    }
}

/// Reads one function's body or one initializer.
pub(super) struct Code<'a, 'p> {
    pub program: &'p mut Program<'a>,
    pub cursor: Cursor<'a>,
    result: Declared,
    /// For each name its locals, innermost last, each with the nesting of its block.
    locals: FxHashMap<&'a str, Vec<(usize, Binding)>>,
    /// The names of the locals in scope, oldest first.
    declared: Vec<&'a str>,
    loops: Vec<Node>,
    nesting: usize,
}

impl<'a, 'p> Code<'a, 'p> {
    pub fn new(program: &'p mut Program<'a>, cursor: Cursor<'a>, result: Declared) -> Self {
        let (locals, declared, loops) = Default::default();
        Code { program, cursor, result, locals, declared, loops, nesting: 0 }
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.program.graph
    }

    pub fn initializer(mut self, item: &Item) -> Result<Node> {
        let variable = self.look_up(item.name)?.variable;
        let value = self.value_of_type(item.ty)?;
        self.cursor.end_line()?;
        let assignment = self.assignment(variable, value);
        Ok(self.mark(assignment, item.name))
    }

    pub fn function(mut self, item: &Item) -> Result<Node> {
        let variables = item.params.iter().map(|&(name, ty)| self.declare(name, ty));
        let variables = variables.collect::<Result<Vec<_>>>()?;
        let mut body = self.statements()?;
        if item.ty == Declared::Void {
            let finish = self.graph().add_action("return", &[]);
            body.push(self.graph(), finish);
        }
        let function = self.program.add_function(self.cursor.text(item.name), &variables, !item.is_mutable);
        self.graph().link(function, "body", body.first());
        Ok(self.mark(function, item.name))
    }

    /// Runs `inner` one level deeper.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            let error =
                self.cursor.error(self.cursor.peek(), format!("this is nested over {MAX_NESTING} deep"));
            return Err(error.with_help("move a part into a variable or a function"));
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    pub fn look_up(&self, token: Token) -> Result<Binding> {
        let name = self.cursor.text(token);
        let local = self.locals.get(name).and_then(|locals| locals.last()).map(|local| &local.1);
        local.or_else(|| self.program.globals.get(name)).cloned().ok_or_else(|| {
            let error = self.cursor.error(token, format!("`{name}` is not defined"));
            match Primitive::named(name) {
                Some(_) => error.with_help("add `include \"primitives.alh\"` at the top"),
                None => error,
            }
        })
    }

    fn declare(&mut self, token: Token, ty: Declared) -> Result<Node> {
        let name = self.cursor.text(token);
        let variable = self.graph().add_string(name);
        let locals = self.locals.entry(name).or_default();
        if locals.last().is_some_and(|local| local.0 == self.nesting) {
            return Err(self.cursor.error(token, format!("`{name}` is already declared in this block")));
        }
        locals.push((self.nesting, Binding { variable, ty, header: None }));
        self.declared.push(name);
        Ok(variable)
    }

    /// Records that `node` starts at `token`.
    fn mark(&mut self, node: Node, token: Token) -> Node {
        let source = self.cursor.source;
        let line_start = source.text[..token.start].rfind('\n').map_or(0, |at| at + 1);
        let column = source.text[line_start..token.start].chars().count() + 1;
        let graph = self.graph();
        let file = graph.add_string(&source.path.to_string_lossy());
        let [line, column] =
            [token.line, column].map(|number| graph.add(Content::Integer(number.to_string()), &[]));
        let position = graph.add(Content::Nothing, &[("file", file), ("line", line), ("column", column)]);
        graph.link(node, "__debug", position);
        node
    }

    fn assignment(&mut self, variable: Node, value: Node) -> Node {
        let cell = self.graph().add_action("resolve", &[("var", variable)]);
        self.graph().add_action("assign", &[("var", cell), ("value", value)])
    }

    fn block(&mut self) -> Result<Node> {
        self.cursor.open_block()?;
        let outer = self.declared.len();
        let chain = self.nested(Self::statements)?;
        for name in self.declared.drain(outer..) {
            self.locals.get_mut(name).and_then(Vec::pop);
        }
        Ok(chain.first())
    }

    fn statements(&mut self) -> Result<Chain> {
        let mut chain = Chain::default();
        while self.cursor.eat(Kind::Dedent).is_none() {
            let start = self.cursor.peek();
            let mut initialization = None;
            let statement = if self.cursor.accept("if") {
                self.conditional()?
            } else if self.cursor.accept("while") {
                self.repetition()?
            } else {
                let statement = match self.cursor.declared_type() {
                    Some(ty) => self.declaration(ty, &mut initialization)?,
                    None => self.simple_statement()?,
                };
                self.cursor.end_line()?;
                statement
            };
            self.mark(statement, start);
            for statement in [statement].into_iter().chain(initialization) {
                chain.push(self.graph(), statement);
            }
        }
        Ok(chain)
    }

    fn conditional(&mut self) -> Result<Node> {
        let first = self.guarded_block()?;
        let mut last = first;
        while let Some(start) = self.cursor.eat(Kind::Fixed("elif")) {
            let next = self.guarded_block()?;
            self.mark(next, start);
            self.graph().link(last, "else", next);
            last = next;
        }
        if self.cursor.accept("else") {
            let otherwise = self.block()?;
            self.graph().link(last, "else", otherwise);
        }
        Ok(first)
    }

    fn guarded_block(&mut self) -> Result<Node> {
        let condition = self.value_of_type(Declared::Boolean)?;
        let then = self.block()?;
        Ok(self.graph().add_action("if", &[("cond", condition), ("then", then)]))
    }

    fn repetition(&mut self) -> Result<Node> {
        let condition = self.value_of_type(Declared::Boolean)?;
        let repetition = self.graph().add_action("while", &[("cond", condition)]);
        self.loops.push(repetition);
        let body = self.block()?;
        self.loops.pop();
        self.graph().link(repetition, "body", body);
        Ok(repetition)
    }

    fn declaration(&mut self, ty: Declared, initialization: &mut Option<Node>) -> Result<Node> {
        if matches!(self.cursor.peek().kind, Kind::Fixed("function" | "mutable")) {
            return Err(self.cursor.error(self.cursor.peek(), "a function cannot be inside another"));
        }
        let name = self.cursor.expect(Kind::Name, "the variable's name")?;
        self.cursor.check_variable(ty, name)?;
        let value = if self.cursor.accept("=") { Some(self.value_of_type(ty)?) } else { None };
        let variable = self.declare(name, ty)?;
        *initialization = value.map(|value| self.assignment(variable, value));
        Ok(self.graph().add_action("declare", &[("var", variable)]))
    }

    fn simple_statement(&mut self) -> Result<Node> {
        let start = self.cursor.peek();
        match start.kind {
            Kind::Fixed("output") => {
                self.cursor.advance();
                self.cursor.require("(")?;
                let value = self.value_of_type(Declared::Element)?;
                self.cursor.require(")")?;
                Ok(self.graph().add_action("output", &[("value", value)]))
            }
            Kind::Fixed("return") => self.return_statement(),
            Kind::Fixed(jump @ ("break" | "continue")) => {
                self.cursor.advance();
                self.cursor.require("!")?;
                let outside = || self.cursor.error(start, format!("this `{jump}` is outside every loop"));
                let repetition = *self.loops.last().ok_or_else(outside)?;
                Ok(self.graph().add_action(jump, &[("while", repetition)]))
            }
            Kind::Indent | Kind::Fixed("elif" | "else" | "include") => {
                Err(self.cursor.unexpected("a statement"))
            }
            _ => self.assignment_or_call(),
        }
    }

    fn return_statement(&mut self) -> Result<Node> {
        let start = self.cursor.advance();
        let has_value = !matches!(self.cursor.peek().kind, Kind::Fixed("!") | Kind::Newline);
        let statement = match (self.result, has_value) {
            (Declared::Void, false) => self.graph().add_action("return", &[]),
            (Declared::Void, true) => {
                return Err(self.cursor.error(start, "a `Void` function returns no value"));
            }
            (ty, false) => {
                return Err(self
                    .cursor
                    .error(start, format!("this function must return a value: `{}`", ty.name())));
            }
            (ty, true) => {
                let value = self.value_of_type(ty)?;
                self.graph().add_action("return", &[("value", value)])
            }
        };
        self.cursor.require("!")?;
        Ok(statement)
    }

    fn assignment_or_call(&mut self) -> Result<Node> {
        let target = self.postfix()?;
        let refusal = match (self.cursor.accept("="), target.form) {
            (false, Form::Call) => return Ok(target.node),
            (false, _) => "this does nothing: only a call or `input()` can stand alone",
            (true, Form::Name(Binding { header: Some(header), .. })) if !header.is_mutable => {
                "only a `mutable` function's name can be assigned"
            }
            (true, Form::Name(binding)) => {
                let value = self.value_of_type(binding.ty)?;
                return Ok(self.assignment(binding.variable, value));
            }
            (true, Form::Index(container, key)) => {
                let value = self.value_of_type(Declared::Element)?;
                return Ok(self.apply(Primitive::DictOverwrite, &[container, key, value]));
            }
            (true, _) => "only a name or an index can be assigned",
        };
        Err(self.cursor.error(target.span, refusal))
    }
}
