//! The integer operations that generic analyses and passes understand.

/// What an operation on fixed-width integers computes. Results wrap; the width is the first argument's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arithmetic {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// Unsigned `a / b`, when it completes.
    DivUnsigned,
    /// Signed `a / b`, towards zero, when it completes.
    DivSigned,
    /// Unsigned `a % b`, when it completes.
    RemUnsigned,
    /// Signed `a % b`, with the sign of `a`, when it completes.
    RemSigned,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `a << b`. Nothing is assumed of a count that is not below the width, here and in the next two.
    ShiftLeft,
    /// `a >> b`, filling with zeros.
    ShiftRightUnsigned,
    /// `a >> b`, filling with the sign.
    ShiftRightSigned,
    /// 1 if the comparison holds, else 0.
    Compare(Comparison),
    /// 1 if `a` is zero, else 0.
    IsZero,
    /// `a` at the result's width: cut, or filled with zeros.
    Resize,
    /// The given number of low bits of `a`, sign-extended to the result's width.
    SignExtend(u32),
    /// `a` if the third argument is not zero, else `b`. These two may have any type.
    Select,
}

impl Arithmetic {
    /// Whether the two arguments may change places.
    pub fn is_commutative(self) -> bool {
        use Arithmetic::*;
        matches!(self, Add | Mul | And | Or | Xor | Compare(Comparison::Equal | Comparison::NotEqual))
    }
}

/// A relation between two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less { signed: bool },
    LessOrEqual { signed: bool },
    Greater { signed: bool },
    GreaterOrEqual { signed: bool },
}

impl Comparison {
    /// The relation that holds exactly when this one doesn't.
    pub fn negated(self) -> Self {
        use Comparison::*;
        match self {
            Equal => NotEqual,
            NotEqual => Equal,
            Less { signed } => GreaterOrEqual { signed },
            LessOrEqual { signed } => Greater { signed },
            Greater { signed } => LessOrEqual { signed },
            GreaterOrEqual { signed } => Less { signed },
        }
    }

    /// The same relation, with its arguments in the other order.
    pub fn swapped(self) -> Self {
        use Comparison::*;
        match self {
            Equal | NotEqual => self,
            Less { signed } => Greater { signed },
            LessOrEqual { signed } => GreaterOrEqual { signed },
            Greater { signed } => Less { signed },
            GreaterOrEqual { signed } => LessOrEqual { signed },
        }
    }

    /// Whether the order is that of signed numbers; `None` for equality.
    pub fn is_signed(self) -> Option<bool> {
        use Comparison::*;
        match self {
            Equal | NotEqual => None,
            Less { signed } | LessOrEqual { signed } | Greater { signed } | GreaterOrEqual { signed } => {
                Some(signed)
            }
        }
    }
}
