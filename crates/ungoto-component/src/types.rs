//! Value types, and how the canonical ABI lays them out in memory and in core values.

use std::hash::{Hash, Hasher};

pub use wasmparser::PrimitiveValType as Primitive;

/// With more core values than this, parameters are passed in memory. So is a result with more than one.
pub const MAX_FLAT_PARAMS: usize = 16;

/// Each definition makes a type of its own, so that it can have a name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Primitive(Primitive),
    /// An index of [`Types`].
    Defined(usize),
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Type::Primitive(primitive) => std::mem::discriminant(primitive).hash(state),
            Type::Defined(index) => index.hash(state),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Kind {
    Record(Vec<(String, Type)>),
    Tuple(Vec<Type>),
    Variant(Vec<(String, Option<Type>)>),
    Enum(Vec<String>),
    Option(Type),
    Result(Option<Type>, Option<Type>),
    Flags(Vec<String>),
    List(Type),
    /// With the index of a resource.
    Own(usize),
    Borrow(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<(String, Type)>,
    pub result: Option<Type>,
}

/// A core type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flat {
    I32,
    I64,
    F32,
    F64,
}

impl Flat {
    /// One that can hold both.
    fn join(self, other: Flat) -> Flat {
        match (self, other) {
            _ if self == other => self,
            (Flat::I32, Flat::F32) | (Flat::F32, Flat::I32) => Flat::I32,
            _ => Flat::I64,
        }
    }
}

#[derive(Clone, Debug)]
struct Shape {
    size: u64,
    alignment: u64,
    /// `None` if there would be more than [`MAX_FLAT_PARAMS`].
    flat: Option<Vec<Flat>>,
}

impl Shape {
    fn scalar(size: u64, flat: Flat) -> Self {
        Shape { size, alignment: size, flat: Some(vec![flat]) }
    }

    /// An address and a length.
    fn pair() -> Self {
        Shape { size: 8, alignment: 4, flat: Some(vec![Flat::I32; 2]) }
    }
}

/// The defined types. Each comes after those that it names.
#[derive(Default)]
pub struct Types(Vec<(Kind, Shape)>);

impl Kind {
    /// The payload of each case, if it is a variant or one of its special forms.
    pub fn cases(&self) -> Option<Vec<Option<Type>>> {
        Some(match self {
            Kind::Variant(cases) => cases.iter().map(|case| case.1).collect(),
            Kind::Enum(cases) => vec![None; cases.len()],
            Kind::Option(some) => vec![None, Some(*some)],
            Kind::Result(ok, error) => vec![*ok, *error],
            _ => return None,
        })
    }

    /// The types of a record's fields, or of a tuple's items.
    pub fn fields(&self) -> Option<Vec<Type>> {
        match self {
            Kind::Record(fields) => Some(fields.iter().map(|field| field.1).collect()),
            Kind::Tuple(items) => Some(items.clone()),
            _ => None,
        }
    }
}

/// The bytes that hold so many bits: 1, 2 or 4.
fn bytes_for(bits: usize) -> u64 {
    bits.div_ceil(8).max(1).next_power_of_two() as u64
}

impl Types {
    pub fn add(&mut self, kind: Kind) -> Type {
        let shape = match &kind {
            _ if let Some(fields) = kind.fields() => self.of_fields(&fields),
            _ if let Some(cases) = kind.cases() => self.of_cases(&cases),
            Kind::Flags(names) => Shape::scalar(bytes_for(names.len()), Flat::I32),
            Kind::List(_) => Shape::pair(),
            _ => Shape::scalar(4, Flat::I32),
        };
        self.0.push((kind, shape));
        Type::Defined(self.0.len() - 1)
    }

    pub fn kind(&self, index: usize) -> &Kind {
        &self.0[index].0
    }

    fn shape(&self, ty: Type) -> Shape {
        use Primitive::*;
        match ty {
            Type::Defined(index) => self.0[index].1.clone(),
            Type::Primitive(Bool | S8 | U8) => Shape::scalar(1, Flat::I32),
            Type::Primitive(S16 | U16) => Shape::scalar(2, Flat::I32),
            Type::Primitive(S32 | U32 | Char | ErrorContext) => Shape::scalar(4, Flat::I32),
            Type::Primitive(S64 | U64) => Shape::scalar(8, Flat::I64),
            Type::Primitive(F32) => Shape::scalar(4, Flat::F32),
            Type::Primitive(F64) => Shape::scalar(8, Flat::F64),
            Type::Primitive(String) => Shape::pair(),
        }
    }

    /// The size and the alignment of `fields`, one after the other.
    pub fn layout(&self, fields: &[Type]) -> (u64, u64) {
        let Shape { size, alignment, .. } = self.of_fields(fields);
        (size, alignment)
    }

    /// The core values of `fields`; `None` if there are too many.
    pub fn flat(&self, fields: &[Type]) -> Option<Vec<Flat>> {
        self.of_fields(fields).flat
    }

    /// Where each of `fields` starts, and then where the last ends.
    pub fn offsets(&self, fields: &[Type]) -> Vec<u64> {
        let mut offsets = Vec::new();
        let mut end = 0u64;
        for shape in fields.iter().map(|&field| self.shape(field)) {
            offsets.push(end.next_multiple_of(shape.alignment));
            end = offsets[offsets.len() - 1] + shape.size;
        }
        offsets.push(end);
        offsets
    }

    /// The size of a variant's discriminant, and where its payload starts.
    pub fn discriminant(&self, cases: &[Option<Type>]) -> (u64, u64) {
        let size = bytes_for(cases.len().next_power_of_two().ilog2() as usize);
        (size, cases.iter().flatten().map(|&case| self.shape(case).alignment).fold(size, u64::max))
    }

    fn of_fields(&self, fields: &[Type]) -> Shape {
        let alignment = fields.iter().map(|&field| self.shape(field).alignment).fold(1, u64::max);
        let flat = fields.iter().try_fold(Vec::new(), |mut all, &field| {
            all.extend(self.shape(field).flat?);
            (all.len() <= MAX_FLAT_PARAMS).then_some(all)
        });
        Shape { size: self.offsets(fields)[fields.len()].next_multiple_of(alignment), alignment, flat }
    }

    fn of_cases(&self, cases: &[Option<Type>]) -> Shape {
        let (_, alignment) = self.discriminant(cases);
        let payloads = || cases.iter().flatten().map(|&case| self.shape(case));
        let flat = payloads().try_fold(vec![Flat::I32], |mut all, payload| {
            for (place, flat) in (1..).zip(payload.flat?) {
                match all.get_mut(place) {
                    Some(known) => *known = known.join(flat),
                    None => all.push(flat),
                }
            }
            (all.len() <= MAX_FLAT_PARAMS).then_some(all)
        });
        let largest = payloads().map(|payload| payload.size).max().unwrap_or(0);
        Shape { size: (alignment + largest).next_multiple_of(alignment), alignment, flat }
    }
}
