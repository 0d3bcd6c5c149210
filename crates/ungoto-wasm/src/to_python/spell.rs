//! The text of each of Python's own operations.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use ungoto_ir::{Block, Effects, Inst};
use ungoto_python::{Dialect, Evaluation, Expr, Operand, Operands, Operator, Precedence, Statements};

use super::low::{Action, Literal, Low, LowBody, Template, View, Wrap};
use super::names::Names;
use crate::ops::MEMORY;

/// The largest integer of one CPython digit. Comparing with it is the cheapest test there is.
const SMALL: i128 = 0x3FFF_FFFF;

pub(super) struct Speller<'a> {
    pub names: &'a Names,
    pub selector_bounds: &'a FxHashMap<Block, (i128, i128)>,
    /// Whether this is the generator that `runtime/resumable.py` runs.
    pub is_resumable: bool,
}

/// The Python globals that `func` assigns.
pub(super) fn assigned_globals(names: &Names, func: &LowBody) -> BTreeSet<String> {
    let cfg = func.cfg();
    let actions = cfg.blocks().iter().flat_map(|&block| func.insts(block)).map(|&inst| func.op(inst).action);
    let assigned = actions.filter_map(|action| {
        if let Action::SetGlobal(index) = action { Some(names.global(index)) } else { None }
    });
    assigned.filter(|name| !name.contains('.')).collect()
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
        let (mask, half) = (Expr::integer((1 << self.bits) - 1), || Expr::integer(1 << (self.bits - 1)));
        match self.signed {
            true => value
                .binary(Operator::Add, half())
                .binary(Operator::BitAnd, mask)
                .binary(Operator::Subtract, half()),
            false => value.binary(Operator::BitAnd, mask),
        }
    }

    fn is_small(self, value: Expr) -> Expr {
        // An i64 often has more than one digit, and wrapping a signed one takes three operations.
        let most = if self.signed && self.bits == 64 { i64::MAX.into() } else { SMALL };
        let least = Expr::integer(if self.signed { -most } else { 0 });
        match (self.tests_low, self.tests_high) {
            (true, true) => Expr::raw(format!("{least} <= {value} <= {most:#X}"), Precedence::Comparison),
            (true, false) => value.compare(Operator::GreaterOrEqual, least),
            _ => value.compare(Operator::LessOrEqual, Expr::raw(format!("{most:#X}"), Precedence::Atom)),
        }
    }

    fn spell(self, value: Expr, out: &mut Statements<'_>) -> Option<Expr> {
        if !self.tests_low && !self.tests_high {
            return Some(self.arithmetic(value));
        }
        if let Some(target) =
            out.target().map(Expr::name).filter(|target| !value.is_atom() || *target == value)
        {
            if value != target {
                out.line(format!("{target} = {value}"));
            }
            out.when(self.is_small(target.clone()).negated(), |out| {
                out.line(format!("{target} = {}", self.arithmetic(target.clone())))
            });
            return None;
        }
        let (first, again) = if value.is_atom() {
            (value.clone(), value)
        } else {
            (Expr::raw(format!("(t := {value})"), Precedence::Postfix), Expr::name("t"))
        };
        Some(self.is_small(first).choose(again.clone(), self.arithmetic(again)))
    }
}

/// Each argument's number, in the order of the template's text.
fn placeholders(text: &str) -> impl Iterator<Item = usize> {
    text.split('$').skip(1).map(|piece| usize::from(piece.as_bytes()[0] - b'0'))
}

fn fill(text: &str, args: &[Expr]) -> String {
    let mut pieces = text.split('$');
    let mut filled = pieces.next().unwrap_or("").to_owned();
    for (piece, index) in pieces.zip(placeholders(text)) {
        let is_enclosed =
            filled.trim_end().ends_with(['(', '[', ',']) && piece[1..].starts_with([')', ']', ',']);
        let needs_brackets = piece[1..].starts_with('.')
            && args[index].text().starts_with(|first: char| first.is_ascii_digit());
        filled += &match (needs_brackets, is_enclosed) {
            (true, _) => format!("({})", args[index]),
            (_, true) => args[index].text().to_owned(),
            _ => args[index].clone().binding(Precedence::Postfix),
        };
        filled += &piece[1..];
    }
    filled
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
            Action::Template(Template { text, .. })
            | Action::Formula(Template { text, .. })
            | Action::Statement(text) => {
                let is_plain =
                    !text.contains(" if ") && !text.contains(" = ") && placeholders(text).eq(all());
                all().map(if is_plain { Operand::once } else { Operand::repeated }).collect()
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
        match constant {
            Literal::Integer(value) => Expr::integer(*value),
            Literal::Float(bits) => float(*bits),
            Literal::Name(text) => Expr::name(text),
        }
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
                let (then, otherwise) = (next(), next());
                return Some(next().choose(then, otherwise));
            }
            Action::Wrap(wrap) => return wrap.spell(next(), out),
            Action::Template(template) | Action::Formula(template) => {
                return Some(Expr::raw(fill(template.text, rest.as_slice()), template.precedence));
            }
            Action::LongCall if self.is_resumable => {
                return Some(Expr::raw(format!("(yield {})", tuple(rest)), Precedence::Postfix));
            }
            Action::Call | Action::LongCall => return Some(next().call(rest)),
            Action::Tuple => return Some(tuple(rest)),
            Action::Raise => out.exit(format!("raise {}", next())),
            Action::Load(view) => return Some(view.at(next())),
            Action::LoadExactly(view) => {
                let address = next();
                let exact = Expr::name("_f32_from_bits").call([view.as_bits().at(address.clone())]);
                return Some(
                    Expr::raw(format!("(t := {}) == t", view.at(address)), Precedence::Comparison)
                        .choose(Expr::name("t"), exact),
                );
            }
            Action::GetGlobal(index) => {
                return Some(Expr::raw(self.names.global(index), Precedence::Postfix));
            }
            Action::Through(into, from) => {
                out.line(format!("{into}[0] = {}", next()));
                return Some(Expr::name(from).index(Expr::integer(0)));
            }
            Action::Store(view) => out.line(format!("{} = {}", view.at(next()), next())),
            Action::StoreExactly(view) => {
                let (address, value) = (next(), next());
                out.either(
                    value.clone().binary(Operator::Equal, value.clone()),
                    |out| out.line(format!("{} = {value}", view.at(address.clone()))),
                    |out| out.line(format!("{} = _f32_bits({value})", view.as_bits().at(address.clone()))),
                );
            }
            Action::SetGlobal(index) => out.line(format!("{} = {}", self.names.global(index), next())),
            Action::Statement(text) => out.line(fill(text, rest.as_slice())),
        }
        None
    }

    fn tail_call(&mut self, _: &LowBody, _: Inst, args: Vec<Expr>, out: &mut Statements<'_>) {
        let taker = if self.is_resumable { "_TailCall" } else { "(tail or _bounce)" };
        out.exit(format!("return {taker}({})", tuple(args)));
    }

    fn trap(&mut self) -> Expr {
        Expr::name("Trap").call([Expr::string("unreachable")])
    }

    fn exception_class(&mut self) -> Expr {
        Expr::name("_catchable").call([])
    }

    fn is_false_always_zero(&self) -> bool {
        true
    }

    fn selector_bounds(&self, _: &LowBody, block: Block) -> (i128, i128) {
        self.selector_bounds.get(&block).copied().unwrap_or((0, u32::MAX.into()))
    }
}

pub(super) fn tuple(items: impl IntoIterator<Item = Expr>) -> Expr {
    let items: Vec<String> = items.into_iter().map(Expr::into_text).collect();
    Expr::raw(
        format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" }),
        Precedence::Postfix,
    )
}

pub(super) fn float(bits: u64) -> Expr {
    Expr::float(f64::from_bits(bits))
        .unwrap_or_else(|| Expr::name("_f64_from_bits").call([Expr::integer(bits.into())]))
}
