//! The types that source can declare.

/// A type as the source writes it. It chooses operators, and promises nothing at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    Integer,
    Float,
    Boolean,
    String,
    Element,
    Void,
}

impl Declared {
    pub const ALL: [Self; 6] =
        [Self::Integer, Self::Float, Self::Boolean, Self::String, Self::Element, Self::Void];

    pub fn name(self) -> &'static str {
        ["Integer", "Float", "Boolean", "String", "Element", "Void"][self as usize]
    }

    /// For a letter of the table of primitives.
    pub fn of_letter(letter: char) -> Self {
        match letter {
            'I' => Self::Integer,
            'F' => Self::Float,
            'B' => Self::Boolean,
            'S' => Self::String,
            '-' => Self::Void,
            _ => Self::Element,
        }
    }
}

pub(super) fn count_arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}
