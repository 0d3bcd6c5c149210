//! Checks expressions and builds their instructions. Operators become calls to primitives.

use ungoto_ir::{Error, Result};

use super::declared::{Declared, count_arguments};
use super::program::Binding;
use super::source::{Kind, Token, unescape};
use super::statements::Code;
use crate::graph::{Content, MAX_ARITY, Node, parameter_name};
use crate::primitives::Primitive;

/// What a statement needs to know of an expression's shape.
pub(super) enum Form {
    Name(Binding),
    /// A container and a key.
    Index(Node, Node),
    /// A call or `input()`.
    Call,
    Other,
}

pub(super) struct Expression {
    pub node: Node,
    pub form: Form,
    pub span: Token,
    ty: Declared,
}

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Grip {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
}

/// A binary operator's own grip, and the least that an operator in its right operand has.
fn grips(symbol: &str) -> Option<(Grip, Grip)> {
    Some(match symbol {
        "or" => (Grip::Or, Grip::And),
        "and" => (Grip::And, Grip::Comparison),
        "==" | "!=" | "<" | "<=" | ">" | ">=" => (Grip::Comparison, Grip::Sum),
        "+" | "-" => (Grip::Sum, Grip::Product),
        "*" | "/" | "%" => (Grip::Product, Grip::Prefix),
        _ => return None,
    })
}

fn operator_primitive(symbol: &str, ty: Declared) -> Option<Primitive> {
    use Primitive::*;
    let (on_integers, on_floats) = match symbol {
        "==" => return Some(ValueEq),
        "!=" => return Some(ValueNeq),
        "and" | "or" if !matches!(ty, Declared::Boolean | Declared::Element) => return None,
        "and" => return Some(BoolAnd),
        "or" => return Some(BoolOr),
        "+" if ty == Declared::String => return Some(StringJoin),
        "%" => return (ty == Declared::Integer).then_some(IntegerModulo),
        "+" => (IntegerAddition, FloatAddition),
        "-" => (IntegerSubtraction, FloatSubtraction),
        "*" => (IntegerMultiplication, FloatMultiplication),
        "/" => (IntegerDivision, FloatDivision),
        "<" => (IntegerLt, FloatLt),
        "<=" => (IntegerLte, FloatLte),
        ">" => (IntegerGt, FloatGt),
        _ => (IntegerGte, FloatGte),
    };
    match ty {
        Declared::Integer => Some(on_integers),
        Declared::Float => Some(on_floats),
        _ => None,
    }
}

impl Code<'_, '_> {
    /// Reads an expression that is given where `ty` is declared.
    pub fn value_of_type(&mut self, ty: Declared) -> Result<Node> {
        let value = self.nested(|code| code.expression(Grip::Or))?;
        self.convert(&value, ty)
    }

    fn convert(&mut self, value: &Expression, wanted: Declared) -> Result<Node> {
        match (value.ty, wanted) {
            (Declared::Void, _) => {
                Err(self.cursor.error(value.span, "this call gives no value: it is `Void`"))
            }
            (Declared::Integer, Declared::Float) => Ok(self.apply(Primitive::CastI2f, &[value.node])),
            (Declared::Element, _) | (_, Declared::Element) => Ok(value.node),
            (found, _) if found == wanted => Ok(value.node),
            (found, _) => Err(self
                .cursor
                .error(value.span, format!("expected `{}`, found `{}`", wanted.name(), found.name()))),
        }
    }

    pub fn apply(&mut self, primitive: Primitive, arguments: &[Node]) -> Node {
        let function = self.program.operator(primitive);
        let callee = self.graph().add_action("constant", &[("node", function)]);
        self.call(callee, arguments)
    }

    fn call(&mut self, callee: Node, arguments: &[Node]) -> Node {
        let graph = self.graph();
        let call = graph.add_action("call", &[("func", callee)]);
        let mut previous = (call, "params");
        for (index, &value) in arguments.iter().enumerate() {
            let name = graph.add_string(&parameter_name(index));
            let argument = graph.add(Content::Nothing, &[("name", name), ("value", value)]);
            graph.link(previous.0, previous.1, argument);
            previous = (argument, "next_param");
        }
        call
    }

    fn finish(&self, start: Token, node: Node, ty: Declared, form: Form) -> Expression {
        Expression { node, ty, form, span: self.cursor.since(start) }
    }

    fn operation(&mut self, start: Token, primitive: Primitive, arguments: &[Node]) -> Expression {
        let node = self.apply(primitive, arguments);
        self.finish(start, node, Declared::of_letter(primitive.result()), Form::Other)
    }

    /// Reads an expression whose operators, outside brackets, grip at least as tightly as `least`.
    fn expression(&mut self, least: Grip) -> Result<Expression> {
        let mut left = self.prefixed(least)?;
        let mut follows_comparison = false;
        while let Kind::Fixed(symbol) = self.cursor.peek().kind
            && let Some((grip, inner)) = grips(symbol).filter(|grips| grips.0 >= least)
        {
            let operator = self.cursor.advance();
            if std::mem::replace(&mut follows_comparison, grip == Grip::Comparison) && follows_comparison {
                let error = self.cursor.error(operator, "comparisons cannot be chained");
                return Err(error.with_help("join two comparisons with `and`"));
            }
            let right = self.expression(inner)?;
            left = self.binary(operator, &left, &right)?;
        }
        Ok(left)
    }

    fn binary(&mut self, operator: Token, left: &Expression, right: &Expression) -> Result<Expression> {
        let symbol = self.cursor.text(operator);
        let ty = match (left.ty, right.ty) {
            (Declared::Integer, Declared::Float) | (Declared::Float, Declared::Integer) => Declared::Float,
            _ if matches!(symbol, "==" | "!=") => Declared::Element,
            (Declared::Element | Declared::Void, ty) | (ty, _) => ty,
        };
        let arguments = [self.convert(left, ty)?, self.convert(right, ty)?];
        let primitive = operator_primitive(symbol, ty).ok_or_else(|| self.inapplicable(operator, ty))?;
        Ok(self.operation(left.span, primitive, &arguments))
    }

    fn inapplicable(&self, operator: Token, ty: Declared) -> Error {
        let symbol = self.cursor.text(operator);
        if ty == Declared::Element {
            let error = self.cursor.error(operator, format!("`{symbol}` has no typed operand to go by"));
            return error.with_help("put an operand in a typed variable, or call the primitive by name");
        }
        self.cursor.error(operator, format!("`{symbol}` does not apply to `{}`", ty.name()))
    }

    fn prefixed(&mut self, least: Grip) -> Result<Expression> {
        let start = self.cursor.peek();
        if least <= Grip::Comparison && self.cursor.accept("not") {
            let operand = self.nested(|code| code.expression(Grip::Comparison))?;
            let operand = self.convert(&operand, Declared::Boolean)?;
            return Ok(self.operation(start, Primitive::BoolNot, &[operand]));
        }
        if !self.cursor.accept("-") {
            return self.postfix();
        }
        let operand = self.nested(|code| code.prefixed(Grip::Prefix))?;
        let node = self.convert(&operand, Declared::Element)?;
        match operand.ty {
            Declared::Integer => Ok(self.operation(start, Primitive::IntegerNeg, &[node])),
            Declared::Float => Ok(self.operation(start, Primitive::FloatNeg, &[node])),
            ty => Err(self.inapplicable(start, ty)),
        }
    }

    pub fn postfix(&mut self) -> Result<Expression> {
        let mut operand = self.atom()?;
        loop {
            if self.cursor.accept("(") {
                operand = self.arguments(&operand)?;
            } else if self.cursor.accept("[") {
                let parts =
                    [self.convert(&operand, Declared::Element)?, self.value_of_type(Declared::Element)?];
                self.cursor.require("]")?;
                operand = self.operation(operand.span, Primitive::DictRead, &parts);
                operand.form = Form::Index(parts[0], parts[1]);
            } else {
                return Ok(operand);
            }
        }
    }

    fn arguments(&mut self, callee: &Expression) -> Result<Expression> {
        let function = self.convert(callee, Declared::Element)?;
        let header = if let Form::Name(binding) = &callee.form { binding.header.as_ref() } else { None };
        let mut arguments = Vec::new();
        while !self.cursor.accept(")") {
            if !arguments.is_empty() && !self.cursor.accept(",") {
                return Err(self.cursor.unexpected("`,` or `)`"));
            }
            if arguments.len() == MAX_ARITY {
                return Err(self
                    .cursor
                    .error(callee.span, format!("a call has at most {MAX_ARITY} arguments")));
            }
            let ty = header.and_then(|header| header.params.get(arguments.len()));
            arguments.push(self.value_of_type(*ty.unwrap_or(&Declared::Element))?);
        }
        if let Some(header) = header.filter(|header| header.params.len() != arguments.len()) {
            let name = self.cursor.text(callee.span);
            let takes = count_arguments(header.params.len());
            let message = format!("`{name}` takes {takes}, not {}", arguments.len());
            return Err(self.cursor.error(self.cursor.since(callee.span), message));
        }
        let call = self.call(function, &arguments);
        Ok(self.finish(
            callee.span,
            call,
            header.map_or(Declared::Element, |header| header.result),
            Form::Call,
        ))
    }

    fn atom(&mut self) -> Result<Expression> {
        let start = self.cursor.peek();
        let text = self.cursor.text(start);
        let (content, ty) = match start.kind {
            Kind::Integer => {
                let digits = text.trim_start_matches('0');
                (Content::Integer(if digits.is_empty() { "0" } else { digits }.into()), Declared::Integer)
            }
            Kind::Float => (Content::Float(text.parse().expect("the lexer checked it")), Declared::Float),
            Kind::String => (Content::String(unescape(text)), Declared::String),
            Kind::Fixed("True" | "False") => (Content::Boolean(text == "True"), Declared::Boolean),
            Kind::Name => {
                let name = self.cursor.advance();
                let binding = self.look_up(name)?;
                let cell = self.graph().add_action("resolve", &[("var", binding.variable)]);
                let access = self.graph().add_action("access", &[("var", cell)]);
                return Ok(self.finish(start, access, binding.ty, Form::Name(binding)));
            }
            Kind::Fixed("input") => {
                self.cursor.advance();
                self.cursor.require("(")?;
                self.cursor.require(")")?;
                let input = self.graph().add_action("input", &[]);
                return Ok(self.finish(start, input, Declared::Element, Form::Call));
            }
            Kind::Fixed("(") => {
                self.cursor.advance();
                let inner = self.nested(|code| code.expression(Grip::Or))?;
                self.cursor.require(")")?;
                return Ok(self.finish(start, inner.node, inner.ty, inner.form));
            }
            _ => return Err(self.cursor.unexpected("an expression")),
        };

        self.cursor.advance();
        let literal = self.graph().add(content, &[]);
        let constant = self.graph().add_action("constant", &[("node", literal)]);
        Ok(self.finish(start, constant, ty, Form::Other))
    }
}
