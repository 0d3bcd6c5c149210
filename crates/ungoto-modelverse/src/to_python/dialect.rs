//! The operations as Python.

use std::collections::BTreeSet;

use smallvec::{SmallVec, smallvec};
use ungoto_ir::{FuncId, Inst, InstructionSet, Position, SecondaryMap};
use ungoto_python::{Dialect, Evaluation, Expr, Operand, Operands, Operator, Precedence, Statements};

use super::calls::{delegating, nop};
use super::containers;
use super::conventions::Conventions;
use super::kernel::KERNEL;
use super::lines::placed;
use super::names::{slot_name, twin_name, value_name};
use super::scalars::{self, call, class_and_check, has_type, led_by};
use crate::ir::{Constant, Function, Global, Layout, Modelverse, Op, Request, Type};

/// CPython may refuse a literal with over 640 digits.
const LONGEST_INTEGER_LITERAL: usize = 600;

/// How one `def` reaches the store and its callees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// By requests, with arguments by name, and with `PrimitiveFinished`.
    Keywords,
    /// By requests, with arguments by position, and with `return`.
    Positional,
    /// Directly, from a generator.
    Generator,
    /// Directly, from an ordinary function.
    Ordinary,
}

impl Style {
    pub fn is_protocol(self) -> bool {
        matches!(self, Style::Keywords | Style::Positional)
    }
}

pub(super) struct Speller<'a> {
    pub set: &'a Modelverse,
    pub conventions: &'a Conventions,
    pub function: FuncId,
    pub style: Style,
    pub stands_alone: SecondaryMap<Inst, bool>,
    /// The literals whose nodes have been named.
    pub literals: &'a mut BTreeSet<u32>,
}

pub(super) fn spell_constant(set: &Modelverse, constant: &Constant) -> Expr {
    match constant {
        Constant::Integer(number) if *number >= 0 => Expr::name(number.to_string()),
        Constant::Integer(number) => Expr::raw(number.to_string(), Precedence::Unary),
        Constant::Long(digits) if digits.len() > LONGEST_INTEGER_LITERAL => {
            call("int", [Expr::string(digits)])
        }
        Constant::Long(digits) => Expr::raw(&**digits, Precedence::Unary),
        Constant::Float(bits) => {
            Expr::float(f64::from_bits(*bits)).unwrap_or_else(|| call("float", [Expr::string("nan")]))
        }
        Constant::String(text) => Expr::string(text),
        Constant::Boolean(truth) => Expr::name(if *truth { "True" } else { "False" }),
        Constant::Literal(index) => Expr::name(format!("literal{index}")),
        Constant::Function(index) => Expr::name(value_name(set, *index as usize)),
        Constant::Held(index) => Expr::name(format!("held{index}")),
        Constant::Void => Expr::runtime("VOID"),
        Constant::TaskRoot => Expr::name("task_root"),
    }
}

fn argument_types(func: &Function, inst: Inst) -> SmallVec<[Type; 4]> {
    func.args(inst).iter().map(|&arg| func.value_type(arg)).collect()
}

/// `value` as the first thing to evaluate, and as it can be named afterwards.
///
/// The first binds more loosely than it says, so it can only be an argument or have an attribute taken.
fn held(value: Expr) -> (Expr, Expr) {
    if value.is_atom() {
        (value.clone(), value)
    } else {
        (value.surrounded("t := ", "", Precedence::Conditional), Expr::name("t"))
    }
}

impl Evaluation<Modelverse> for Speller<'_> {
    fn operands(&self, func: &Function, inst: Inst) -> Operands {
        let count = func.args(inst).len();
        match func.op(inst) {
            Op::Apply(primitive) => scalars::operands(primitive, &argument_types(func, inst)),
            Op::Collect(primitive, layout, _) if layout != Layout::Store => {
                containers::operands(primitive, layout, count)
            }
            // The key is checked before the value would be evaluated.
            Op::Collect(primitive, ..)
                if count == 3 && containers::needs_tag(primitive, &argument_types(func, inst)) =>
            {
                smallvec![Operand::once(0), Operand::once(1), Operand::conditional(2)]
            }
            Op::Plain(_) => smallvec![Operand::once(1), Operand::repeated(0)],
            Op::KeyPop(..) | Op::RootIfElement | Op::Rebox => (0..count).map(Operand::repeated).collect(),
            Op::CallValue(_) if self.style == Style::Ordinary => (0..count)
                .map(|index| if index == 0 { Operand::once(0) } else { Operand::conditional(index) })
                .collect(),
            _ => (0..count).map(Operand::once).collect(),
        }
    }

    fn is_expression(&self, _: &Function, inst: Inst) -> bool {
        !self.stands_alone[inst]
    }
}

impl Dialect<Modelverse> for Speller<'_> {
    fn constant(&mut self, constant: &Constant) -> Expr {
        if let Constant::Literal(index) = constant {
            self.literals.insert(*index);
        }
        spell_constant(self.set, constant)
    }

    fn operation(
        &mut self,
        func: &Function,
        inst: Inst,
        args: Vec<Expr>,
        out: &mut Statements<'_>,
    ) -> Option<Expr> {
        let may_fail = self.set.effects(func, inst).may_exit();
        let position = may_fail.then(|| func.position(inst));
        self.spell(func, inst, args, position, out).map(|result| placed(result, position))
    }

    fn tail_call(&mut self, func: &Function, inst: Inst, args: Vec<Expr>, out: &mut Statements<'_>) {
        let statement = match func.op(inst) {
            Op::CallValue(_) => led_by("return", self.call_value(args, true)),
            Op::Call(callee) if !self.style.is_protocol() => {
                led_by("return", self.native_call(callee, args, true))
            }
            op => led_by("yield", Expr::list([self.request(op, args, true)])),
        };
        out.last_statement(statement.at(func.position(inst)));
    }

    fn return_values(&mut self, values: Vec<Expr>, out: &mut Statements<'_>) {
        match self.style {
            Style::Keywords => out.last_statement(led_by("raise", call("PrimitiveFinished", values))),
            _ => out.return_values(values),
        }
    }

    fn trap(&mut self) -> Expr {
        Expr::name("AssertionError")
    }
}

impl Speller<'_> {
    /// A call of the kernel's function for the operation `name` on the store.
    fn on_store(&self, name: &str, args: impl IntoIterator<Item = Expr>) -> Expr {
        let direct = format!("direct_{name}");
        let requested = format!("requested_{name}");
        if self.style.is_protocol() {
            delegating(call(requested, args))
        } else if KERNEL.defines(&direct) {
            call(direct, args)
        } else {
            call("run_to_end", [call(requested, args)])
        }
    }

    fn check(ty: Type, value: Expr, position: Option<Position>, out: &mut Statements<'_>) -> Option<Expr> {
        let insist = class_and_check(ty).1;
        let Some(target) = out.target_variable() else {
            let (first, again) = held(value);
            return Some(has_type(first, ty).choose(again.clone(), call(insist, [again])));
        };
        if target != value {
            out.assign(target.clone(), value);
        }
        out.when(has_type(target.clone(), ty).negated(), |out| {
            out.statement(placed(call(insist, [target]), position))
        });
        None
    }

    fn spell(
        &self,
        func: &Function,
        inst: Inst,
        mut args: Vec<Expr>,
        position: Option<Position>,
        out: &mut Statements<'_>,
    ) -> Option<Expr> {
        let set = self.set;
        let types = argument_types(func, inst);
        let fail_empty = |name: u32| call("fail_no_value", [Expr::string(&set.local_names[name as usize])]);
        let keys = |list: Expr, layout| if layout == Layout::Store { list.attribute("keys") } else { list };

        Some(match func.op(inst) {
            Op::Apply(primitive) => scalars::spell(primitive, args, &types)
                .unwrap_or_else(|args| self.on_store(primitive.name(), args)),
            Op::Collect(primitive, Layout::Store, _) => {
                if !self.style.is_protocol() {
                    containers::tag_key(primitive, &mut args, &types);
                }
                self.on_store(primitive.name(), args)
            }
            Op::Collect(primitive, layout, _) => {
                return containers::spell(primitive, layout, args, &types, position, out);
            }
            Op::KeyList(Layout::Store) => self.on_store("key_list", args),
            Op::KeyList(_) => call("native_keys", args),
            Op::KeyCount(layout) => call("len", [keys(args.remove(0), layout)]),
            Op::KeyPop(layout, _) => {
                let list = keys(args.remove(0), layout);
                list.clone().choose(list.attribute("pop").call([]), call("fail_empty_set", []))
            }
            op @ (Op::Read(_) | Op::Refine | Op::Plain(_) | Op::Box | Op::Rebox) => {
                self.conversion(op, args, &types)
            }
            Op::Check(ty) => return Self::check(ty, args.remove(0), position, out),
            Op::Require(name) | Op::Filled(name) => args.remove(0).binary(Operator::Or, fail_empty(name)),
            op @ (Op::DeclareGlobal(global)
            | Op::HasGlobal(global)
            | Op::PeekGlobal(global)
            | Op::LoadGlobal(global)
            | Op::StoreGlobal(global)) => return self.global(op, global, args, out),
            Op::Call(callee) if !self.style.is_protocol() => self.native_call(callee, args, false),
            Op::CallValue(_) => self.call_value(args, false),
            Op::Input if self.style.is_protocol() || set.may_start_tasks => {
                delegating(call("wait_for_input", []))
            }
            Op::Input => call("read_input", []),
            Op::IsStale => Expr::runtime("is_stale"),
            Op::Output => call("write_output", args),
            Op::Trace => {
                let place = set.place(func.position(inst))?;
                let line = Expr::integer(place.line.into());
                call("write_trace", [Expr::string(&place.file), line, Expr::string(&place.function)])
            }
            Op::NoReturn => {
                out.last_statement(placed(call("fail_no_return", []), position));
                return None;
            }
            Op::Batch(batch) => self.batch(&set.batches[batch as usize], args),
            op @ (Op::Request(..) | Op::Call(_) | Op::CallPrimitive(_)) => {
                self.batch(&[(op, args.len())], args)
            }
            Op::RootIfElement => {
                let is_element = call("isinstance", [args[2].clone(), Expr::runtime("Element")]);
                let request = self.request(Op::Request(Request::CD, Type::Any), args, false);
                out.when(is_element, |out| out.statement(led_by("yield", Expr::list([request]))));
                return None;
            }
            Op::Nop(pace) => {
                nop(pace, out);
                return None;
            }
            Op::Descend => {
                let descent = call("run_to_end", [Expr::name(twin_name(set, self.function)).call(args)]);
                out.when(Expr::raw("depth <= 0", Precedence::Comparison), |out| out.return_values([descent]));
                return None;
            }
        })
    }

    /// Between an element and its plain form.
    fn conversion(&self, op: Op, mut args: Vec<Expr>, types: &[Type]) -> Expr {
        match op {
            Op::Read(Type::Container | Type::Opaque) | Op::Refine => args.remove(0),
            Op::Read(ty) if ty.is_scalar() => args.remove(0).attribute("value"),
            Op::Read(_) => {
                let (first, again) = held(args.remove(0));
                first
                    .attribute("value")
                    .binary(Operator::Is, Expr::name("None"))
                    .choose(again.clone(), again.attribute("value"))
            }
            Op::Plain(_) => {
                let (first, again) = held(args.remove(1));
                has_type(first, Type::Scalar).choose(again, args.remove(0))
            }
            Op::Box if types[0] == Type::Container => args.remove(0),
            Op::Box if types[0].is_scalar() => call("Element", args),
            Op::Box => self.on_store("box", args),
            Op::Rebox => {
                let sources = Expr::tuple([Expr::name("None")].into_iter().chain(args.split_off(2)));
                sources.index(args.remove(0)).binary(Operator::Or, self.on_store("box", args))
            }
            _ => unreachable!("{op:?} is no conversion"),
        }
    }

    /// An operation on `global`, which is a Python global or else a cell of the store.
    fn global(&self, op: Op, global: u32, mut args: Vec<Expr>, out: &mut Statements<'_>) -> Option<Expr> {
        let Global { name, is_slot, .. } = &self.set.globals[global as usize];
        let slot = || Expr::name(slot_name(self.set, global));
        let action = match op {
            Op::DeclareGlobal(_) if *is_slot => return None,
            Op::LoadGlobal(_) if *is_slot => return Some(slot()),
            Op::StoreGlobal(_) if *is_slot => {
                out.assign(slot(), args.remove(0));
                return None;
            }
            Op::DeclareGlobal(_) => "declare_global",
            Op::HasGlobal(_) => "has_global",
            Op::PeekGlobal(_) => "peek_global",
            Op::LoadGlobal(_) => "load_global",
            Op::StoreGlobal(_) => "store_global",
            _ => unreachable!("{op:?} names no global"),
        };
        Some(self.on_store(action, [self.task_root(), Expr::string(name)].into_iter().chain(args)))
    }
}
