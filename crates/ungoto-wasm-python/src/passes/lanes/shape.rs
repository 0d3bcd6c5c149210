//! The ways in which a vector can be held.

use ungoto_wasm::ir::Type;

/// How a vector divides into lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// As one integer.
    Whole,
    /// As a value for each lane. A lane of 8 or 16 bits is the low part of an `i32`, whose other bits mean nothing.
    Lanes(Shape),
}

impl Form {
    pub const ALL: [Form; 7] = {
        use Form::*;
        use Shape::*;
        [Whole, Lanes(I64), Lanes(I32), Lanes(I16), Lanes(I8), Lanes(F64), Lanes(F32)]
    };
}

impl Shape {
    const NAMES: [(&str, Shape); 6] = [
        ("i8x16", Shape::I8),
        ("i16x8", Shape::I16),
        ("i32x4", Shape::I32),
        ("i64x2", Shape::I64),
        ("f32x4", Shape::F32),
        ("f64x2", Shape::F64),
    ];

    pub fn named(name: &str) -> Option<Shape> {
        Self::NAMES.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    }

    /// That of the widest integers with at most so many bytes.
    pub fn of_integers(bytes: usize) -> Shape {
        match bytes {
            1 => Shape::I8,
            2 => Shape::I16,
            4 => Shape::I32,
            _ => Shape::I64,
        }
    }

    /// Of one lane.
    pub fn bytes(self) -> usize {
        match self {
            Shape::I8 => 1,
            Shape::I16 => 2,
            Shape::I32 | Shape::F32 => 4,
            Shape::I64 | Shape::F64 => 8,
        }
    }

    pub fn bits(self) -> u64 {
        8 * self.bytes() as u64
    }

    pub fn count(self) -> usize {
        16 / self.bytes()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Shape::F32 | Shape::F64)
    }

    pub fn as_integers(self) -> Shape {
        Shape::of_integers(self.bytes())
    }

    /// That of the value which holds a lane.
    pub fn ty(self) -> Type {
        match self {
            Shape::I8 | Shape::I16 | Shape::I32 => Type::I32,
            Shape::I64 => Type::I64,
            Shape::F32 => Type::F32,
            Shape::F64 => Type::F64,
        }
    }
}
