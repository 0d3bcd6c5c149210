//! The operations that are written by filling in a text, with what the writer has to know of each.

use ungoto_python::Precedence::{self, *};

/// Python with `$0`, `$1`, ... for the arguments.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    pub text: &'static str,
    pub precedence: Precedence,
    pub arguments: Arguments,
    /// The names of the runtime in the text.
    pub needs: &'static [&'static str],
}

/// How a template evaluates its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arguments {
    /// Each exactly once, from first to last. So any expression may stand for one.
    InOrder,
    /// In any other way. Only a variable or a constant may stand for one.
    AnyHow,
}

const fn in_order(text: &'static str, precedence: Precedence) -> Template {
    Template { text, precedence, arguments: Arguments::InOrder, needs: &[] }
}

const fn any_how(text: &'static str, precedence: Precedence) -> Template {
    Template { text, precedence, arguments: Arguments::AnyHow, needs: &[] }
}

const fn conditional(text: &'static str, needs: &'static [&'static str]) -> Template {
    Template { needs, ..any_how(text, Conditional) }
}

const fn statement(text: &'static str) -> Template {
    any_how(text, Atom)
}

// Integers.
pub(crate) const QUOTIENT_BY_POSITIVE: Template = conditional("$0 // $1 if $0 >= 0 else -(-$0 // $1)", &[]);
pub(crate) const REMAINDER_BY_POSITIVE: Template = conditional("$0 % $1 if $0 >= 0 else -(-$0 % $1)", &[]);
pub(crate) const QUOTIENT: Template =
    conditional("$0 // $1 if $0 >= 0 and $1 > 0 else _quotient($0, $1, $2)", &["_quotient"]);
pub(crate) const REMAINDER: Template =
    conditional("$0 % $1 if $0 >= 0 and $1 > 0 else _remainder($0, $1)", &["_remainder"]);
pub(crate) const LEADING_ZEROS: Template = in_order("$0 - $1.bit_length()", Sum);
pub(crate) const TRAILING_ZEROS: Template = conditional("($0 & -$0).bit_length() - 1 if $0 else $1", &[]);
pub(crate) const COUNT_OF_ONES: Template = in_order("bin($0).count(\"1\")", Postfix);
pub(crate) const LOWERED_IF_ABOVE: Template = conditional("$0 - $2 if $0 > $1 else $0", &[]);
pub(crate) const DIFFERENCE: Template = in_order("$0 - $1", Sum);

// Floats.
pub(crate) const FLOAT_QUOTIENT: Template =
    conditional("$0 / $1 if $1 else _divide_by_zero($0, $1)", &["_divide_by_zero"]);
pub(crate) const SQUARE_ROOT: Template = conditional("sqrt($0) if $0 >= 0.0 else nan", &["sqrt", "nan"]);
pub(crate) const NEGATED: Template = in_order("-$0", Unary);
pub(crate) const QUIETED: Template = in_order("$0 * 1.0", Product);

// Vectors.
pub(crate) const VECTOR_NOT: Template = in_order("$0 ^ (1 << 128) - 1", BitXor);
pub(crate) const AND_NOT: Template = in_order("$0 & ~$1", BitAnd);
pub(crate) const BYTES: Template = in_order("$0.to_bytes(16, \"little\")", Postfix);
pub(crate) const GATHERED_SIGNS: Template =
    any_how("$0 and (t := $0 * $1) >> 56 & 255 | t >> 112 & 0xFF00", And);
pub(crate) const BIT_SELECT: Template = any_how("($0 ^ $1) & $2 ^ $1", BitXor);

// References and objects.
pub(crate) const NON_NULL: Template = conditional("$0 if $0 is not None else _trap($1)", &["_trap"]);
pub(crate) const I31_VALUE: Template = in_order("+$0", Unary);
pub(crate) const ITEM: Template = in_order("$0[$1]", Postfix);
pub(crate) const SET_ITEM: Template = statement("$0[$1] = $2");
pub(crate) const HAS_TAG: Template = in_order("$0.tag is $1", Comparison);
pub(crate) const PAYLOAD: Template = in_order("$0._raw[$1]", Postfix);
pub(crate) const WITHOUT_TRACEBACK: Template = in_order("$0.with_traceback(None)", Postfix);
pub(crate) const CALLEE: Template = in_order("$0._call", Postfix);
pub(crate) const CALLEE_OR_TRAP: Template =
    Template { needs: &["_not_callable"], ..any_how("$0.get($1) or _not_callable($2, $1)", Or) };

// Memories, tables, segments and fuel.
pub(crate) const MEMORY_SIZE: Template = in_order("len($0) >> 16", Shift);
pub(crate) const MEMORY_GROW: Template = in_order("$0.grow($1)", Postfix);
pub(crate) const TABLE_SIZE: Template = in_order("len($0)", Postfix);
pub(crate) const TABLE_GROW: Template = in_order("$0._grow($1, $2)", Postfix);
pub(crate) const DROP_DATA: Template = statement("D[$0] = b\"\"");
pub(crate) const DROP_ELEMENTS: Template = statement("E[$0] = []");
pub(crate) const SPEND_FUEL: Template = statement("$0 > 255 and METER.spend($0 >> 8)");
