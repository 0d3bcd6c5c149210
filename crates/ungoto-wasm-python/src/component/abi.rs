//! The canonical ABI for each type, as Python.
//!
//! | Function | From | To |
//! |---|---|---|
//! | `_check_N(component, v)` | A value of the user's | Its checked form, or a `TypeError` or `ValueError` |
//! | `_lower_N(side, v)`, `_store_N(side, p, v)` | The checked form | Core values; memory at `p` |
//! | `_lift_N(side, f0, ...)`, `_load_N(side, p)` | Core values; memory at `p` | A value for the user, or a `Trap` |
//!
//! `runtime/component/checks.py` describes the checked forms. The caller has checked the bounds at `p`.

use ungoto_component::{Flat, Kind, Primitive, Type};

use super::naming::{all_of, snake_case};
use super::{Generator, function_text, tuple};

/// The letter of the module `struct`, for a number.
fn format_of(ty: Type) -> Option<char> {
    use Primitive::*;
    let Type::Primitive(primitive) = ty else { return None };
    let letters = [
        (S8, 'b'),
        (U8, 'B'),
        (S16, 'h'),
        (U16, 'H'),
        (S32, 'i'),
        (U32, 'I'),
        (S64, 'q'),
        (U64, 'Q'),
        (F32, 'f'),
        (F64, 'd'),
    ];
    letters.iter().find(|entry| entry.0 == primitive).map(|entry| entry.1)
}

fn unsigned(size: u64) -> String {
    format!("u{}", 8 * size)
}

fn read(kind: &str, address: &str) -> String {
    format!("_read_{kind}(side.memory._data, {address})[0]")
}

fn write(kind: &str, address: &str, value: &str) -> String {
    format!("_write_{kind}(side.memory._data, {address}, {value})")
}

pub(super) fn at(base: &str, offset: u64) -> String {
    if offset == 0 { base.into() } else { format!("{base} + {offset}") }
}

pub(super) fn flat_names(count: usize) -> Vec<String> {
    (0..count).map(|place| format!("f{place}")).collect()
}

/// A variant's cases share core values, whose type may be wider than a case's own.
fn narrowed(value: &str, shared: Flat, own: Flat) -> String {
    match (shared, own) {
        _ if shared == own => value.into(),
        (_, Flat::I32) => format!("({value} & 0xFFFFFFFF)"),
        (_, Flat::F32) => format!("_float_of_bits({value} & 0xFFFFFFFF, 'f')"),
        _ => format!("_float_of_bits({value}, 'd')"),
    }
}

fn widened(value: &str, shared: Flat, own: Flat) -> String {
    match own {
        Flat::F32 if shared != own => format!("_bits_of_float({value}, 'f')"),
        Flat::F64 if shared != own => format!("_bits_of_float({value}, 'd')"),
        _ => value.into(),
    }
}

fn params(first: &[&str], rest: Vec<String>) -> Vec<String> {
    first.iter().map(ToString::to_string).chain(rest).collect()
}

const BAD_CASE: &str = "raise Trap('invalid variant discriminant')";

impl Generator<'_> {
    pub(super) fn flat(&self, ty: Type) -> Vec<Flat> {
        self.plan.types.flat(&[ty]).expect("only what is small is flattened")
    }

    /// Whether `None` is one of its values, so that an option of it needs `Some`.
    pub(super) fn is_option(&self, ty: Type) -> bool {
        matches!(ty, Type::Defined(index) if matches!(self.plan.types.kind(index), Kind::Option(_)))
    }

    /// The name of the function that checks a value.
    pub(super) fn checker(&mut self, ty: Type) -> String {
        match ty {
            Type::Primitive(primitive) => format!("_check_{primitive}"),
            Type::Defined(index) => self.define(format!("_check_{index}"), |this, name| {
                function_text(name, &params(&["component", "v"], Vec::new()), &this.check_lines(index))
            }),
        }
    }

    fn check(&mut self, ty: Option<Type>, value: &str) -> String {
        format!("{}(component, {value})", ty.map_or("_check_nothing".into(), |ty| self.checker(ty)))
    }

    fn check_lines(&mut self, index: usize) -> Vec<String> {
        let result = match self.plan.types.kind(index) {
            Kind::Record(fields) => {
                let names = all_of(fields.iter().map(|field| &field.0), snake_case);
                let checked = fields
                    .iter()
                    .zip(names)
                    .map(|(field, name)| self.check(Some(field.1), &format!("v.{name}")));
                let checked = tuple(checked);
                return vec![format!("_instance_of(v, {})", self.class(index)), format!("return {checked}")];
            }
            Kind::Tuple(items) => {
                let checked = tuple(
                    items
                        .iter()
                        .enumerate()
                        .map(|(place, &item)| self.check(Some(item), &format!("v[{place}]"))),
                );
                return vec![format!("_check_tuple(v, {})", items.len()), format!("return {checked}")];
            }
            Kind::Variant(cases) => {
                let mut lines = vec![format!("case = _case_of(v, {})", self.class(index))];
                for (place, (_, payload)) in cases.iter().enumerate().filter(|(_, case)| case.1.is_some()) {
                    lines.push(format!(
                        "if case == {place}: return case, {}",
                        self.check(*payload, "v.value")
                    ));
                }
                lines.push("return case, None".into());
                return lines;
            }
            Kind::Option(some) => {
                let inner = if self.is_option(*some) { "_instance_of(v, Some).value" } else { "v" };
                format!("(0, None) if v is None else (1, {})", self.check(Some(*some), inner))
            }
            Kind::Result(ok, error) => {
                let (ok, error) = (self.check(*ok, "v.value"), self.check(*error, "v.value"));
                format!("(1, {error}) if _case_of(v, (Ok, Err)) else (0, {ok})")
            }
            Kind::Enum(_) | Kind::Flags(_) => format!("_instance_of(v, {})._value_", self.class(index)),
            Kind::List(Type::Primitive(Primitive::U8)) => "_check_bytes(v)".into(),
            Kind::List(item) if let Some(format) = format_of(*item) => {
                format!("_check_numbers(v, '{format}', {})", self.checker(*item))
            }
            Kind::List(item) => format!("[{} for item in _check_list(v)]", self.check(Some(*item), "item")),
            Kind::Own(resource) => format!("component.claim({resource}, v, True)"),
            Kind::Borrow(resource) => format!("component.claim({resource}, v, False)"),
        };
        vec![format!("return {result}")]
    }

    /// The value for the user, from the expressions of its fields, or of one case's payload.
    fn construct(&mut self, index: usize, case: usize, parts: Vec<String>) -> String {
        let arguments = parts.join(", ");
        match self.plan.types.kind(index) {
            Kind::Record(_) => format!("{}({arguments})", self.class(index)),
            Kind::Variant(_) => format!("{}[{case}]({arguments})", self.class(index)),
            Kind::Option(_) if case == 0 => "None".into(),
            Kind::Option(some) if self.is_option(*some) => format!("Some({arguments})"),
            Kind::Option(_) => arguments,
            Kind::Result(..) => format!("{}({arguments})", ["Ok", "Err"][case]),
            _ => tuple(parts),
        }
    }

    /// An expression for the value that the core values `flats` stand for.
    pub(super) fn lift(&mut self, ty: Type, flats: &[String]) -> String {
        use Primitive::*;
        let (first, all) = (&flats[0], flats.join(", "));
        let signed = |bits: u32| {
            format!(
                "(({first} & {:#x} ^ {sign:#x}) - {sign:#x})",
                u64::MAX >> (64 - bits),
                sign = 1u64 << (bits - 1)
            )
        };
        let index = match ty {
            Type::Defined(index) => index,
            Type::Primitive(Bool) => return format!("({first} != 0)"),
            Type::Primitive(U8) => return format!("({first} & 0xFF)"),
            Type::Primitive(U16) => return format!("({first} & 0xFFFF)"),
            Type::Primitive(S8) => return signed(8),
            Type::Primitive(S16) => return signed(16),
            Type::Primitive(S32) => return signed(32),
            Type::Primitive(S64) => return signed(64),
            Type::Primitive(F32 | F64) => return format!("float({first})"),
            Type::Primitive(Char) => return format!("_lift_char({first})"),
            Type::Primitive(String) => return format!("side.lift_string({all})"),
            Type::Primitive(_) => return format!("int({first})"),
        };
        match self.plan.types.kind(index) {
            Kind::Enum(_) => format!("_lift_enum({}, {first})", self.class(index)),
            Kind::Flags(flags) => {
                format!("{}({first} & {:#x})", self.class(index), (1u64 << flags.len()) - 1)
            }
            Kind::Own(resource) => format!("side.lift_own({resource}, {first})"),
            Kind::Borrow(resource) => format!("side.lift_borrow({resource}, {first})"),
            Kind::List(Type::Primitive(U8)) => format!("side.lift_bytes({all})"),
            Kind::List(item) if let Some(format) = format_of(*item) => {
                format!("side.lift_numbers({all}, '{format}')")
            }
            _ => {
                let name = self.define(format!("_lift_{index}"), |this, name| {
                    function_text(name, &params(&["side"], flat_names(flats.len())), &this.lift_lines(index))
                });
                format!("{name}(side, {all})")
            }
        }
    }

    /// The same for each of `fields`, which take `flats` in turn.
    pub(super) fn lift_all(&mut self, fields: &[Type], mut flats: &[String]) -> Vec<String> {
        let lift = |&field| {
            let own = flats.split_off(..self.flat(field).len()).expect("each field has its core values");
            self.lift(field, own)
        };
        fields.iter().map(lift).collect()
    }

    fn lift_lines(&mut self, index: usize) -> Vec<String> {
        let kind = self.plan.types.kind(index);
        let shared = self.flat(Type::Defined(index));
        let names = flat_names(shared.len());
        if let Kind::List(item) = kind {
            let (size, alignment) = self.plan.types.layout(&[*item]);
            return vec![format!(
                "return [{} for p in side.items(f0, f1, {size}, {alignment})]",
                self.load(*item, "p")
            )];
        }
        if let Some(fields) = kind.fields() {
            let parts = self.lift_all(&fields, &names);
            return vec![format!("return {}", self.construct(index, 0, parts))];
        }

        let mut lines = Vec::new();
        for (case, payload) in kind.cases().into_iter().flatten().enumerate() {
            let parts = payload.map(|payload| {
                let own = self
                    .flat(payload)
                    .into_iter()
                    .zip(1..)
                    .map(|(own, place)| narrowed(&names[place], shared[place], own));
                self.lift(payload, &own.collect::<Vec<_>>())
            });
            lines.push(format!(
                "if f0 == {case}: return {}",
                self.construct(index, case, parts.into_iter().collect())
            ));
        }
        lines.push(BAD_CASE.into());
        lines
    }

    /// Whether it is in memory just what its core values are.
    fn is_plain(&self, ty: Type) -> bool {
        let Type::Defined(index) = ty else { return true };
        !matches!(
            self.plan.types.kind(index),
            Kind::Record(_) | Kind::Tuple(_) | Kind::Variant(_) | Kind::Option(_) | Kind::Result(..)
        )
    }

    /// An expression for the value at `address`.
    pub(super) fn load(&mut self, ty: Type, address: &str) -> String {
        match ty {
            Type::Primitive(primitive) if format_of(ty).is_some() => read(&primitive.to_string(), address),
            Type::Defined(index) if !self.is_plain(ty) => {
                let name = self.define(format!("_load_{index}"), |this, name| {
                    function_text(name, &params(&["side", "p"], Vec::new()), &this.load_lines(index))
                });
                format!("{name}(side, {address})")
            }
            _ => match self.plan.types.layout(&[ty]) {
                (8, _) => self.lift(ty, &[read("u32", address), read("u32", &at(address, 4))]),
                (size, _) => self.lift(ty, &[read(&unsigned(size), address)]),
            },
        }
    }

    pub(super) fn load_all(&mut self, fields: &[Type], base: &str) -> Vec<String> {
        fields
            .iter()
            .zip(self.plan.types.offsets(fields))
            .map(|(&field, offset)| self.load(field, &at(base, offset)))
            .collect()
    }

    fn load_lines(&mut self, index: usize) -> Vec<String> {
        let kind = self.plan.types.kind(index);
        let Some(cases) = kind.cases() else {
            let parts = self.load_all(&kind.fields().unwrap_or_default(), "p");
            return vec![format!("return {}", self.construct(index, 0, parts))];
        };

        let (size, start) = self.plan.types.discriminant(&cases);
        let mut lines = vec![format!("case = {}", read(&unsigned(size), "p"))];
        for (case, payload) in cases.into_iter().enumerate() {
            let parts = payload.map(|payload| self.load(payload, &at("p", start)));
            lines.push(format!(
                "if case == {case}: return {}",
                self.construct(index, case, parts.into_iter().collect())
            ));
        }
        lines.push(BAD_CASE.into());
        lines
    }

    /// The core values of the checked `value`, as they stand in a list of arguments.
    pub(super) fn lower(&mut self, ty: Type, value: &str) -> String {
        use Primitive::*;
        let index = match ty {
            Type::Defined(index) => index,
            Type::Primitive(S8 | S16 | S32) => return format!("{value} & 0xFFFFFFFF"),
            Type::Primitive(S64) => return format!("{value} & 0xFFFFFFFFFFFFFFFF"),
            Type::Primitive(String) => return format!("*side.lower_string({value})"),
            Type::Primitive(_) => return value.into(),
        };
        match self.plan.types.kind(index) {
            Kind::Enum(_) | Kind::Flags(_) => value.into(),
            Kind::Own(resource) => format!("side.lower_own({resource}, {value})"),
            Kind::Borrow(resource) => format!("side.lower_borrow({resource}, {value})"),
            Kind::List(item) if format_of(*item).is_some() => {
                format!("*side.lower_bytes({value}, {})", self.plan.types.layout(&[*item]).0)
            }
            _ => {
                let name = self.define(format!("_lower_{index}"), |this, name| {
                    function_text(name, &params(&["side", "v"], Vec::new()), &this.lower_lines(index))
                });
                format!("*{name}(side, {value})")
            }
        }
    }

    fn lower_lines(&mut self, index: usize) -> Vec<String> {
        let kind = self.plan.types.kind(index);
        if let Kind::List(item) = kind {
            let (size, alignment) = self.plan.types.layout(&[*item]);
            return vec![
                format!("start = side.allocate(len(v) * {size}, {alignment})"),
                format!(
                    "for p, item in zip(range(start, start + len(v) * {size}, {size}), v): {}",
                    self.store(*item, "p", "item")
                ),
                "return start, len(v)".into(),
            ];
        }
        if let Some(fields) = kind.fields() {
            let lowered = fields
                .into_iter()
                .enumerate()
                .map(|(place, field)| self.lower(field, &format!("v[{place}]")));
            return vec![format!("return {}", tuple(lowered))];
        }

        let shared = self.flat(Type::Defined(index));
        let zeros = |from: usize| {
            shared[from..]
                .iter()
                .map(|flat| if matches!(flat, Flat::F32 | Flat::F64) { "0.0" } else { "0" }.to_owned())
        };
        let mut lines = vec!["case, payload = v".to_owned()];
        for (case, payload) in kind.cases().into_iter().flatten().enumerate() {
            let Some(payload) = payload else { continue };
            let own = self.flat(payload);
            let names = flat_names(own.len());
            let passed = names
                .iter()
                .zip(&own)
                .zip(&shared[1..])
                .map(|((name, &own), &shared)| widened(name, shared, own));
            let all = tuple(["case".to_owned()].into_iter().chain(passed).chain(zeros(1 + own.len())));
            lines.push(format!(
                "if case == {case}: {} = {}; return {all}",
                tuple(names.clone()),
                tuple([self.lower(payload, "payload")])
            ));
        }
        lines.push(format!("return {}", tuple(["case".to_owned()].into_iter().chain(zeros(1)))));
        lines
    }

    /// A statement that puts the checked `value` at `address`.
    pub(super) fn store(&mut self, ty: Type, address: &str, value: &str) -> String {
        match ty {
            Type::Primitive(primitive) if format_of(ty).is_some() => {
                write(&primitive.to_string(), address, value)
            }
            Type::Defined(index) if !self.is_plain(ty) => {
                let name = self.define(format!("_store_{index}"), |this, name| {
                    function_text(name, &params(&["side", "p", "v"], Vec::new()), &this.store_lines(index))
                });
                format!("{name}(side, {address}, {value})")
            }
            _ => match self.plan.types.layout(&[ty]) {
                // Allocating may move the memory's bytes, so these are looked up only afterwards.
                (8, _) => format!("side.store_pair({address}, {})", self.lower(ty, value)),
                (size, _) => write(&unsigned(size), address, &self.lower(ty, value)),
            },
        }
    }

    fn store_lines(&mut self, index: usize) -> Vec<String> {
        let kind = self.plan.types.kind(index);
        let Some(cases) = kind.cases() else {
            let fields = kind.fields().unwrap_or_default();
            let placed = fields.iter().zip(self.plan.types.offsets(&fields)).enumerate();
            return placed
                .map(|(place, (&field, offset))| self.store(field, &at("p", offset), &format!("v[{place}]")))
                .collect();
        };

        let (size, start) = self.plan.types.discriminant(&cases);
        let mut lines = vec!["case, payload = v".into(), write(&unsigned(size), "p", "case")];
        for (case, payload) in cases.into_iter().enumerate() {
            lines.extend(payload.map(|payload| {
                format!("if case == {case}: {}", self.store(payload, &at("p", start), "payload"))
            }));
        }
        lines
    }
}
