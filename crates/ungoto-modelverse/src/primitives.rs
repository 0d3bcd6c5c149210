//! The one table of primitives. The checker, the instruction set and the back end all derive from it.

/// What a primitive does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conduct {
    /// Nothing, once its arguments have the right types.
    Total,
    /// It may fail.
    Partial,
    /// It makes a node.
    Makes,
    /// It reads the store.
    Reads,
    /// It reads the store, and may fail.
    Seeks,
    /// It changes the store, and may fail.
    Writes,
    /// It does something outside the task.
    Acts,
}

macro_rules! primitives {
    ($($variant:ident $name:literal $operands:literal $result:literal $conduct:ident,)*) => {
        /// A function that the kernel provides.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Primitive {
            pub(crate) const ALL: &[Primitive] = &[$(Primitive::$variant,)*];
        }

        const TABLE: &[(&str, &str, char, Conduct)] = &[$(($name, $operands, $result, Conduct::$conduct),)*];
    };
}

// Operands: `I`nteger, `F`loat, `S`tring, `B`oolean, any scalar `V`alue, `C`ontainer, `A`nything by value,
// `E`lement itself, and set `M`ember, which is both of the last two. `-` is no result.
primitives! {
    IntegerAddition "integer_addition" "II" 'I' Total,
    IntegerSubtraction "integer_subtraction" "II" 'I' Total,
    IntegerMultiplication "integer_multiplication" "II" 'I' Total,
    IntegerDivision "integer_division" "II" 'I' Partial,
    IntegerModulo "integer_modulo" "II" 'I' Partial,
    IntegerNeg "integer_neg" "I" 'I' Total,
    IntegerLt "integer_lt" "II" 'B' Total,
    IntegerLte "integer_lte" "II" 'B' Total,
    IntegerGt "integer_gt" "II" 'B' Total,
    IntegerGte "integer_gte" "II" 'B' Total,
    FloatAddition "float_addition" "FF" 'F' Total,
    FloatSubtraction "float_subtraction" "FF" 'F' Total,
    FloatMultiplication "float_multiplication" "FF" 'F' Total,
    FloatDivision "float_division" "FF" 'F' Partial,
    FloatNeg "float_neg" "F" 'F' Total,
    FloatLt "float_lt" "FF" 'B' Total,
    FloatLte "float_lte" "FF" 'B' Total,
    FloatGt "float_gt" "FF" 'B' Total,
    FloatGte "float_gte" "FF" 'B' Total,
    BoolAnd "bool_and" "BB" 'B' Total,
    BoolOr "bool_or" "BB" 'B' Total,
    BoolNot "bool_not" "B" 'B' Total,
    ValueEq "value_eq" "AA" 'B' Total,
    ValueNeq "value_neq" "AA" 'B' Total,
    ElementEq "element_eq" "EE" 'B' Total,
    ElementNeq "element_neq" "EE" 'B' Total,
    StringJoin "string_join" "SS" 'S' Total,
    StringGet "string_get" "SI" 'S' Partial,
    StringSubstr "string_substr" "SII" 'S' Partial,
    StringLen "string_len" "S" 'I' Total,
    StringStartswith "string_startswith" "SS" 'B' Total,
    StringSplit "string_split" "SS" 'E' Makes,
    CastI2f "cast_i2f" "I" 'F' Partial,
    CastS2f "cast_s2f" "S" 'F' Partial,
    CastB2f "cast_b2f" "B" 'F' Total,
    CastF2i "cast_f2i" "F" 'I' Partial,
    CastS2i "cast_s2i" "S" 'I' Partial,
    CastB2i "cast_b2i" "B" 'I' Total,
    CastI2s "cast_i2s" "I" 'S' Total,
    CastF2s "cast_f2s" "F" 'S' Total,
    CastB2s "cast_b2s" "B" 'S' Total,
    CastV2s "cast_v2s" "V" 'S' Partial,
    CastI2b "cast_i2b" "I" 'B' Total,
    CastF2b "cast_f2b" "F" 'B' Total,
    IsPhysicalInt "is_physical_int" "A" 'B' Total,
    IsPhysicalFloat "is_physical_float" "A" 'B' Total,
    IsPhysicalString "is_physical_string" "A" 'B' Total,
    IsPhysicalBoolean "is_physical_boolean" "A" 'B' Total,
    HasValue "has_value" "A" 'B' Total,
    IsEdge "is_edge" "E" 'B' Reads,
    CreateNode "create_node" "" 'E' Makes,
    CreateValue "create_value" "V" 'E' Makes,
    CreateAction "create_action" "S" 'E' Makes,
    DictAdd "dict_add" "CAE" '-' Writes,
    DictOverwrite "dict_overwrite" "CAE" '-' Writes,
    DictDelete "dict_delete" "CA" '-' Writes,
    DictRead "dict_read" "CA" 'E' Seeks,
    DictIn "dict_in" "CA" 'B' Reads,
    DictLen "dict_len" "C" 'I' Reads,
    DictKeys "dict_keys" "C" 'E' Makes,
    ListRead "list_read" "CI" 'E' Seeks,
    ListLen "list_len" "C" 'I' Reads,
    ListAppend "list_append" "CE" '-' Writes,
    ListInsert "list_insert" "CEI" '-' Writes,
    ListDelete "list_delete" "CI" '-' Writes,
    SetIn "set_in" "CA" 'B' Reads,
    SetLen "set_len" "C" 'I' Reads,
    SetAdd "set_add" "CM" '-' Writes,
    SetRemove "set_remove" "CA" '-' Writes,
    SetPop "set_pop" "C" 'E' Writes,
    CreateEdge "create_edge" "EE" 'E' Writes,
    ReadEdgeSrc "read_edge_src" "E" 'E' Seeks,
    ReadEdgeDst "read_edge_dst" "E" 'E' Seeks,
    ReadNrOut "read_nr_out" "E" 'I' Seeks,
    ReadNrIn "read_nr_in" "E" 'I' Seeks,
    ReadOut "read_out" "EI" 'E' Seeks,
    ReadIn "read_in" "EI" 'E' Seeks,
    DeleteElement "delete_element" "E" '-' Writes,
    ReadRoot "read_root" "" 'E' Total,
    TaskStart "task_start" "EE" '-' Acts,
    Log "log" "S" '-' Acts,
    Exit "exit" "I" '-' Acts,
    SaveState "save_state" "" '-' Acts,
}

impl Primitive {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|primitive| primitive.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    /// One letter for each parameter.
    pub(crate) fn operands(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub(crate) fn result(self) -> char {
        TABLE[self as usize].2
    }

    pub(crate) fn conduct(self) -> Conduct {
        TABLE[self as usize].3
    }

    /// The primitive that does the same once the arguments are checked.
    pub(crate) fn canonical(self) -> Self {
        match self {
            Self::ListRead => Self::DictRead,
            Self::SetIn => Self::DictIn,
            Self::SetLen => Self::DictLen,
            Self::SetRemove => Self::DictDelete,
            other => other,
        }
    }

    /// Whether it makes or uses a container, so that its code depends on the container's layout.
    pub(crate) fn is_collective(self) -> bool {
        self.operands().starts_with('C') || matches!(self, Self::CreateNode | Self::StringSplit)
    }
}
