//! Hop's source to SSA. Variables and labels are used as they come; the builder does the rest.

use std::collections::{BTreeSet, HashMap};

use ungoto::ir::{Block, Builder, Flow, FuncId, Function, Value, Variable};
use ungoto::python::Operator;

use crate::set::{Hop, Op, Type};

/// A line's number, and its words.
type Line<'a> = (usize, Vec<&'a str>);

pub fn lift(source: &str) -> Result<(Hop, Vec<Function<Hop>>), String> {
    let words = source.lines().map(|line| line.split('#').next().unwrap_or("").split_whitespace().collect());
    let lines: Vec<Line<'_>> = (1..).zip(words).filter(|line: &Line<'_>| !line.1.is_empty()).collect();
    let chunks = lines.chunk_by(|_, next| next.1[0] != "def");

    // Every function is declared before any is lifted, so a call may come before its callee.
    let mut hop = Hop::default();
    for (number, words) in chunks.clone().map(|chunk| &chunk[0]) {
        let ["def", name, params @ ..] = &words[..] else {
            return Err(format!("line {number}: expected `def NAME`"));
        };
        hop.functions.push((name.to_string(), params.len()));
    }
    let functions = chunks.map(|chunk| function(&hop, chunk)).collect::<Result<_, _>>()?;
    Ok((hop, functions))
}

fn function(hop: &Hop, lines: &[Line<'_>]) -> Result<Function<Hop>, String> {
    let names = &lines[0].1[2..];
    let mut func = Function::new(&vec![Type::Integer; names.len()], &[Type::Integer]);
    let params = func.params(func.entry()).to_vec();
    let builder = Builder::new(hop, &mut func);
    let mut lifter = Lifter {
        builder,
        variables: HashMap::new(),
        labels: HashMap::new(),
        unplaced: BTreeSet::new(),
        handler: None,
    };

    for (name, param) in names.iter().zip(params) {
        lifter.assign(name, param);
    }
    for (number, words) in &lines[1..] {
        lifter.statement(words).map_err(|why| format!("line {number}: {why}"))?;
    }
    lifter.statement(&["return", "0"])?;
    if let Some(label) = lifter.unplaced.first() {
        return Err(format!("line {}: the function has no label `{label}`", lines[0].0));
    }
    lifter.builder.finish();
    Ok(func)
}

struct Lifter<'a> {
    builder: Builder<'a, Hop>,
    variables: HashMap<&'a str, Variable>,
    labels: HashMap<&'a str, Block>,
    unplaced: BTreeSet<&'a str>,
    /// Where the lines that follow go when they throw.
    handler: Option<Block>,
}

impl<'a> Lifter<'a> {
    fn statement(&mut self, words: &[&'a str]) -> Result<(), String> {
        match *words {
            [word] if let Some(name) = word.strip_suffix(':') => {
                let block = self.label(name);
                self.unplaced.take(name).ok_or(format!("`{name}` is defined twice"))?;
                self.builder.jump(block, &[]);
                self.builder.switch_to(block);
            }
            ["goto", name] => {
                let block = self.label(name);
                self.leave(Flow::Jump(block.into()));
            }
            ["if", left, sign @ ("<" | "=="), right, "goto", name] => {
                let condition = self.run(binary(sign)?, &[left, right]);
                let then = self.label(name);
                let otherwise = self.builder.add_block(&[]);
                self.builder.end(Flow::branch_if(condition, then, otherwise));
                self.builder.switch_to(otherwise);
            }
            ["catch", variable, "goto", name] => self.catch(variable, name),
            ["catch", "nothing"] => self.handler = None,
            ["print", operand] => _ = self.run(Op::Print, &[operand]),
            ["throw", operand] => {
                self.run(Op::Throw, &[operand]);
                self.leave(Flow::Unreachable);
            }
            ["return", operand] => {
                let value = self.operand(operand);
                self.leave(Flow::Return([value][..].into()));
            }
            [variable, "=", ref expression @ ..] => {
                let value = self.expression(expression)?;
                self.assign(variable, value);
            }
            _ => return Err("this is no statement".into()),
        }
        Ok(())
    }

    fn expression(&mut self, words: &[&'a str]) -> Result<Value, String> {
        match *words {
            ["call", name, ref args @ ..] => {
                let mut functions = self.builder.set().functions.iter();
                let index = functions.position(|function| function.0 == name && function.1 == args.len());
                let index = index.ok_or(format!("no function `{name}` has {} parameters", args.len()))?;
                Ok(self.run(Op::Call(FuncId::from_u32(index as u32)), args))
            }
            [operand] => Ok(self.operand(operand)),
            [left, sign @ ("+" | "-" | "*" | "/" | "%"), right] => {
                Ok(self.run(binary(sign)?, &[left, right]))
            }
            _ => Err("this is no expression".into()),
        }
    }

    /// Under a handler, everything is tried. The `tries` pass removes the tries that can't fail.
    fn run(&mut self, op: Op, operands: &[&'a str]) -> Value {
        let args: Vec<Value> = operands.iter().map(|operand| self.operand(operand)).collect();
        let result = match self.handler {
            Some(handler) => {
                let inst = self.builder.detached(op, &args);
                self.builder.try_inst(inst, handler).first().copied()
            }
            None => {
                let inst = self.builder.inst(op, &args);
                self.builder.func().results(inst).next()
            }
        };
        result.unwrap_or_else(|| self.builder.constant(0))
    }

    fn catch(&mut self, variable: &'a str, name: &'a str) {
        let here = self.builder.block();
        let handler = self.builder.add_block(&[Type::Exception]);
        let target = self.label(name);
        self.builder.switch_to(handler);
        let exception = self.builder.func().params(handler)[0];
        let code = self.builder.value(Op::Code, &[exception]);
        self.assign(variable, code);
        self.builder.jump(target, &[]);
        self.builder.switch_to(here);
        self.handler = Some(handler);
    }

    /// Ends the block. What follows is unreachable until the next label.
    fn leave(&mut self, flow: Flow) {
        self.builder.end(flow);
        let next = self.builder.add_block(&[]);
        self.builder.switch_to(next);
    }

    fn label(&mut self, name: &'a str) -> Block {
        *self.labels.entry(name).or_insert_with(|| {
            self.unplaced.insert(name);
            self.builder.add_block(&[])
        })
    }

    /// A variable starts as 0.
    fn variable(&mut self, name: &'a str) -> Variable {
        *self.variables.entry(name).or_insert_with(|| {
            let variable = self.builder.declare(Type::Integer);
            let zero = self.builder.constant(0);
            let here = self.builder.block();
            self.builder.switch_to(self.builder.func().entry());
            self.builder.assign(variable, zero);
            self.builder.switch_to(here);
            variable
        })
    }

    fn assign(&mut self, name: &'a str, value: Value) {
        let variable = self.variable(name);
        self.builder.assign(variable, value);
    }

    fn operand(&mut self, word: &'a str) -> Value {
        if let Ok(number) = word.parse() {
            return self.builder.constant(number);
        }
        let variable = self.variable(word);
        self.builder.read(variable)
    }
}

fn binary(sign: &str) -> Result<Op, String> {
    use Operator::*;
    let signs = [
        ("+", Add),
        ("-", Subtract),
        ("*", Multiply),
        ("/", FloorDivide),
        ("%", Modulo),
        ("<", Less),
        ("==", Equal),
    ];
    signs
        .into_iter()
        .find(|pair| pair.0 == sign)
        .map(|pair| Op::Binary(pair.1))
        .ok_or(format!("`{sign}` is no operator"))
}
