//! The text of each of Python's own operations.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use ungoto_ir::{Block, Effects, Inst};
use ungoto_python::{Dialect, Evaluation, Expr, Operand, Operands, Operator, Precedence, Statements};
use ungoto_wasm::ir::MEMORY;

use crate::low::{Action, Literal, Low, LowBody, View, Wrap};
use crate::names::Names;
use crate::templates::{Arguments, Template};

/// The largest integer of one CPython digit. Comparing with it is the cheapest test there is.
const SMALL: i128 = 0x3FFF_FFFF;

pub(crate) struct Speller<'a> {
    pub names: &'a Names,
    pub selector_bounds: &'a FxHashMap<Block, (i128, i128)>,
    /// Whether this is the generator that `runtime/resumable.py` runs.
    pub is_resumable: bool,
}

/// The Python globals that `func` assigns.
pub(crate) fn assigned_globals(names: &Names, func: &LowBody) -> BTreeSet<String> {
    let cfg = func.cfg();
    let actions = cfg.blocks().iter().flat_map(|&block| func.insts(block)).map(|&inst| func.op(inst).action);
    let assigned = actions.filter_map(|action| match action {
        Action::SetGlobal(index) if !names.is_shared(index) => Some(names.global(index)),
        _ => None,
    });
    assigned.collect()
}

impl View {
    fn at(self, address: Expr) -> Expr {
        let View { letter, bits, memory, offset } = self;
        let name = match (offset, memory) {
            (0, 0) => format!("{letter}{bits}"),
            (_, 0) => format!("{letter}{bits}_{offset}"),
            _ => format!("{letter}{bits}_{offset}_{memory}"),
        };
        Expr::name(name).index(address)
    }

    fn as_bits(self) -> View {
        View { letter: 'U', ..self }
    }
}

impl Wrap {
    fn arithmetic(self, value: Expr) -> Expr {
        let mask = Expr::integer((1 << self.bits) - 1);
        if !self.signed {
            return value.binary(Operator::BitAnd, mask);
        }
        let half = Expr::integer(1 << (self.bits - 1));
        value
            .binary(Operator::Add, half.clone())
            .binary(Operator::BitAnd, mask)
            .binary(Operator::Subtract, half)
    }

    /// `again` is `value` once that has been evaluated.
    fn is_small(self, value: Expr, again: Expr) -> Expr {
        // An i64 often has more than one digit, and wrapping a signed one takes three operations.
        let most = if self.signed && self.bits == 64 { i64::MAX.into() } else { SMALL };
        let least = Expr::integer(if self.signed { -most } else { 0 });
        let is_low_enough = |value: Expr| {
            value.compare(Operator::LessOrEqual, Expr::raw(format!("{most:#X}"), Precedence::Atom))
        };
        match (self.tests_low, self.tests_high) {
            (true, true) => {
                value.compare(Operator::GreaterOrEqual, least).binary(Operator::And, is_low_enough(again))
            }
            (true, false) => value.compare(Operator::GreaterOrEqual, least),
            _ => is_low_enough(value),
        }
    }

    fn spell(self, value: Expr, out: &mut Statements<'_>) -> Option<Expr> {
        if !self.tests_low && !self.tests_high {
            return Some(self.arithmetic(value));
        }
        if let Some(target) = out.target_variable().filter(|target| !value.is_atom() || *target == value) {
            if value != target {
                out.assign(target.clone(), value);
            }
            out.when(self.is_small(target.clone(), target.clone()).negated(), |out| {
                out.assign(target.clone(), self.arithmetic(target))
            });
            return None;
        }
        let (first, again) =
            if value.is_atom() { (value.clone(), value) } else { (kept(value), Expr::name("t")) };
        Some(self.is_small(first, again.clone()).choose(again.clone(), self.arithmetic(again)))
    }
}

/// `value`, which `t` names from then on.
fn kept(value: Expr) -> Expr {
    value.surrounded("(t := ", ")", Precedence::Postfix)
}

fn fill(template: &Template, args: &[Expr]) -> Expr {
    let mut pieces = template.text.split('$');
    let mut before = pieces.next().unwrap_or("");
    let mut filled = Expr::raw(before, template.precedence);
    for piece in pieces {
        let arg = args[usize::from(piece.as_bytes()[0] - b'0')].clone();
        let after = &piece[1..];
        let is_enclosed = before.trim_end().ends_with(['(', '[', ',']) && after.starts_with([')', ']', ',']);
        let part = match after.strip_prefix('.') {
            Some(rest) => arg.attribute(rest),
            None if is_enclosed => arg.surrounded("", after, template.precedence),
            None => arg.bracketed(Precedence::Postfix).surrounded("", after, template.precedence),
        };
        filled = filled.followed_by("", part, template.precedence);
        before = after;
    }
    template.needs.iter().fold(filled, |expr, &name| expr.needing(name))
}

impl Evaluation<Low> for Speller<'_> {
    fn operands(&self, func: &LowBody, inst: Inst) -> Operands {
        // A view is fetched before its index is evaluated, and growing memory replaces it.
        let mut address = Operand::once(0);
        address.allowed = Some(Effects::ANY.without(Effects::writing(MEMORY)));
        let all = || 0..func.args(inst).len();
        match func.op(inst).action {
            Action::Binary(Operator::And | Operator::Or) => {
                smallvec![Operand::once(0), Operand::conditional(1)]
            }
            Action::Select => smallvec![Operand::once(2), Operand::conditional(0), Operand::conditional(1)],
            Action::Load(_) => smallvec![address],
            Action::Store(_) => smallvec![Operand::once(1), address],
            Action::LoadExactly(_) | Action::StoreExactly(_) => all().map(Operand::repeated).collect(),
            Action::Template(template) | Action::Formula(template) | Action::Statement(template) => {
                match template.arguments {
                    Arguments::InOrder => all().map(Operand::once).collect(),
                    Arguments::AnyHow => all().map(Operand::repeated).collect(),
                }
            }
            _ => all().map(Operand::once).collect(),
        }
    }

    fn is_expression(&self, func: &LowBody, inst: Inst) -> bool {
        !matches!(func.op(inst).action, Action::Through(..))
    }
}

impl Dialect<Low> for Speller<'_> {
    fn constant(&mut self, constant: &Literal) -> Expr {
        literal(constant)
    }

    fn operation(
        &mut self,
        func: &LowBody,
        inst: Inst,
        args: Vec<Expr>,
        out: &mut Statements<'_>,
    ) -> Option<Expr> {
        let mut rest = args.into_iter();
        let mut next = || rest.next().expect("the operation has this argument");
        match func.op(inst).action {
            Action::Binary(operator) => return Some(next().compare(operator, next())),
            Action::FloatBinary(operator) => return Some(next().binary(operator, next())),
            Action::Not => return Some(next().inverted()),
            Action::Select => {
                let then = next();
                let otherwise = next();
                return Some(next().choose(then, otherwise));
            }
            Action::Within => return Some(next().within(next(), next())),
            Action::Wrap(wrap) => return wrap.spell(next(), out),
            Action::Template(template) | Action::Formula(template) => {
                return Some(fill(template, rest.as_slice()));
            }
            Action::LongCall if self.is_resumable => {
                return Some(Expr::tuple(rest).surrounded("(yield ", ")", Precedence::Postfix));
            }
            Action::Call | Action::LongCall => return Some(next().call(rest)),
            Action::Tuple => return Some(Expr::tuple(rest)),
            Action::Raise => out.last_statement(next().surrounded("raise ", "", Precedence::Conditional)),
            Action::Load(view) => return Some(view.at(next())),
            Action::LoadExactly(view) => {
                let address = next();
                let exact = Expr::runtime("_f32_from_bits").call([view.as_bits().at(address.clone())]);
                let is_number = kept(view.at(address)).binary(Operator::Equal, Expr::name("t"));
                return Some(is_number.choose(Expr::name("t"), exact));
            }
            Action::GetGlobal(index) => {
                return Some(Expr::raw(self.names.global(index), Precedence::Postfix));
            }
            Action::Through(into, from) => {
                out.assign(Expr::runtime(into).index(Expr::integer(0)), next());
                return Some(Expr::name(from).index(Expr::integer(0)));
            }
            Action::Store(view) => out.assign(view.at(next()), next()),
            Action::StoreExactly(view) => {
                let address = next();
                let value = next();
                let bits = Expr::runtime("_f32_bits").call([value.clone()]);
                out.either(
                    value.clone().binary(Operator::Equal, value.clone()),
                    |out| out.assign(view.at(address.clone()), value),
                    |out| out.assign(view.as_bits().at(address.clone()), bits),
                );
            }
            Action::SetGlobal(index) => out.assign(Expr::name(self.names.global(index)), next()),
            Action::Statement(template) => out.statement(fill(template, rest.as_slice())),
        }
        None
    }

    fn tail_call(&mut self, _: &LowBody, _: Inst, args: Vec<Expr>, out: &mut Statements<'_>) {
        let taker = if self.is_resumable {
            Expr::runtime("_TailCall")
        } else {
            Expr::name("tail").binary(Operator::Or, Expr::runtime("_bounce"))
        };
        out.return_values([taker.call([Expr::tuple(args)])]);
    }

    fn trap(&mut self) -> Expr {
        Expr::runtime("Trap").call([Expr::string("unreachable")])
    }

    fn exception_class(&mut self) -> Expr {
        Expr::runtime("_catchable").call([])
    }

    fn is_false_always_zero(&self) -> bool {
        true
    }

    fn selector_bounds(&self, _: &LowBody, block: Block) -> (i128, i128) {
        self.selector_bounds.get(&block).copied().unwrap_or((0, u32::MAX.into()))
    }
}

pub(crate) fn literal(literal: &Literal) -> Expr {
    match literal {
        Literal::Integer(value) => Expr::integer(*value),
        Literal::Float(bits) => Expr::float(f64::from_bits(*bits))
            .unwrap_or_else(|| Expr::runtime("_f64_from_bits").call([Expr::integer((*bits).into())])),
        Literal::Name(text) => Expr::name(text),
        Literal::Runtime(name) => Expr::runtime(name.clone()),
    }
}
