//! The columns of each metadata table, and how wide they are in a file (ECMA-335, II.22 and II.24.2.6).
//!
//! A portable PDB has tables of its own, in the same format.

use std::ops::Range;

use super::tables::{
    ASSEMBLY_REF, DOCUMENT, FIELD, GENERIC_PARAM, IMPORT_SCOPE, LOCAL_CONSTANT, LOCAL_VARIABLE, MEMBER_REF,
    METHOD, TYPE_DEF, TYPE_REF, TYPE_SPEC, Token,
};

#[derive(Clone, Copy)]
pub(super) enum Column {
    Number(usize),
    Text,
    Guid,
    Blob,
    /// The first of a run of rows, which may be one past the table's end.
    Run(u8),
    /// A row of one of these tables, which the low bits choose.
    Row(&'static [u8]),
}

use Column::*;

impl Column {
    /// What a file has for `cell`. A row is a token everywhere else.
    pub fn encoded(self, cell: u32) -> u32 {
        let Row(tables) = self else { return cell };
        let token = Token(cell);
        let tag =
            tables.iter().position(|&table| table == token.table()).expect("the column allows the table");
        token.row() << tag_bits(tables) | tag as u32
    }
}

pub(super) const ASSEMBLY_TABLES: Range<u8> = 0..0x2D;
pub(super) const PDB_TABLES: Range<u8> = 0x30..0x38;

const NO_TABLE: u8 = 0x3F;
const SHORT: Column = Number(2);
const LONG: Column = Number(4);
const TYPE: Column = Row(&[TYPE_DEF, TYPE_REF, TYPE_SPEC]);
const DEFINED_TYPE: Column = Row(&[TYPE_DEF]);
const CALLEE: Column = Row(&[METHOD, MEMBER_REF]);
const IMPLEMENTATION: Column = Row(&[0x26, ASSEMBLY_REF, 0x27]);
const ATTRIBUTED: Column = Row(&[
    0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0A, 0x00, 0x0E, 0x17, 0x14, 0x11, 0x1A, 0x1B, 0x20, 0x23, 0x26,
    0x27, 0x28, 0x2A, 0x2C, 0x2B,
]);
const RECORDED: Column = Row(&[
    0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0A, 0x00, 0x0E, 0x17, 0x14, 0x11, 0x1A, 0x1B, 0x20, 0x23, 0x26,
    0x27, 0x28, 0x2A, 0x2C, 0x2B, 0x30, 0x32, 0x33, 0x34, 0x35,
]);
const UNUSED: (&str, &[Column]) = ("", &[]);

/// The named tables without columns belong to edit-and-continue images.
pub(super) const SCHEMA: [(&str, &[Column]); 0x38] = [
    ("Module", &[SHORT, Text, Guid, Guid, Guid]),
    ("TypeRef", &[Row(&[0x00, 0x1A, ASSEMBLY_REF, TYPE_REF]), Text, Text]),
    ("TypeDef", &[LONG, Text, Text, TYPE, Run(FIELD), Run(METHOD)]),
    ("FieldPtr", &[]),
    ("Field", &[SHORT, Text, Blob]),
    ("MethodPtr", &[]),
    ("MethodDef", &[LONG, SHORT, SHORT, Text, Blob, Run(0x08)]),
    ("ParamPtr", &[]),
    ("Param", &[SHORT, SHORT, Text]),
    ("InterfaceImpl", &[DEFINED_TYPE, TYPE]),
    ("MemberRef", &[Row(&[TYPE_DEF, TYPE_REF, 0x1A, METHOD, TYPE_SPEC]), Text, Blob]),
    ("Constant", &[SHORT, Row(&[FIELD, 0x08, 0x17]), Blob]),
    ("CustomAttribute", &[ATTRIBUTED, Row(&[NO_TABLE, NO_TABLE, METHOD, MEMBER_REF, NO_TABLE]), Blob]),
    ("FieldMarshal", &[Row(&[FIELD, 0x08]), Blob]),
    ("DeclSecurity", &[SHORT, Row(&[TYPE_DEF, METHOD, 0x20]), Blob]),
    ("ClassLayout", &[SHORT, LONG, DEFINED_TYPE]),
    ("FieldLayout", &[LONG, Row(&[FIELD])]),
    ("StandAloneSig", &[Blob]),
    ("EventMap", &[DEFINED_TYPE, Run(0x14)]),
    ("EventPtr", &[]),
    ("Event", &[SHORT, Text, TYPE]),
    ("PropertyMap", &[DEFINED_TYPE, Run(0x17)]),
    ("PropertyPtr", &[]),
    ("Property", &[SHORT, Text, Blob]),
    ("MethodSemantics", &[SHORT, Row(&[METHOD]), Row(&[0x14, 0x17])]),
    ("MethodImpl", &[DEFINED_TYPE, CALLEE, CALLEE]),
    ("ModuleRef", &[Text]),
    ("TypeSpec", &[Blob]),
    ("ImplMap", &[SHORT, Row(&[FIELD, METHOD]), Text, Row(&[0x1A])]),
    ("FieldRVA", &[LONG, Row(&[FIELD])]),
    ("EncLog", &[]),
    ("EncMap", &[]),
    ("Assembly", &[LONG, SHORT, SHORT, SHORT, SHORT, LONG, Blob, Text, Text]),
    ("AssemblyProcessor", &[LONG]),
    ("AssemblyOS", &[LONG, LONG, LONG]),
    ("AssemblyRef", &[SHORT, SHORT, SHORT, SHORT, LONG, Blob, Text, Text, Blob]),
    ("AssemblyRefProcessor", &[LONG, Row(&[ASSEMBLY_REF])]),
    ("AssemblyRefOS", &[LONG, LONG, LONG, Row(&[ASSEMBLY_REF])]),
    ("File", &[LONG, Text, Blob]),
    ("ExportedType", &[LONG, LONG, Text, Text, IMPLEMENTATION]),
    ("ManifestResource", &[LONG, LONG, Text, IMPLEMENTATION]),
    ("NestedClass", &[DEFINED_TYPE, DEFINED_TYPE]),
    ("GenericParam", &[SHORT, SHORT, Row(&[TYPE_DEF, METHOD]), Text]),
    ("MethodSpec", &[CALLEE, Blob]),
    ("GenericParamConstraint", &[Row(&[GENERIC_PARAM]), TYPE]),
    UNUSED,
    UNUSED,
    UNUSED,
    ("Document", &[Blob, Guid, Blob, Guid]),
    ("MethodDebugInformation", &[Row(&[DOCUMENT]), Blob]),
    (
        "LocalScope",
        &[Row(&[METHOD]), Row(&[IMPORT_SCOPE]), Run(LOCAL_VARIABLE), Run(LOCAL_CONSTANT), LONG, LONG],
    ),
    ("LocalVariable", &[SHORT, SHORT, Text]),
    ("LocalConstant", &[Text, Blob]),
    ("ImportScope", &[Row(&[IMPORT_SCOPE]), Blob]),
    ("StateMachineMethod", &[Row(&[METHOD]), Row(&[METHOD])]),
    ("CustomDebugInformation", &[RECORDED, Guid, Blob]),
];

/// The bits that say which heaps have indices of four bytes.
pub(super) const WIDE_TEXTS: u8 = 1;
pub(super) const WIDE_GUIDS: u8 = 2;
pub(super) const WIDE_BLOBS: u8 = 4;

/// All that the widths of columns depend on.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// How many rows each table has. For a PDB, also those of its assembly.
    pub counts: [u32; 64],
    pub wide_heaps: u8,
}

impl Sizes {
    pub fn width(&self, column: Column) -> usize {
        let count = |table: u8| self.counts[usize::from(table)];
        let is_wide = match column {
            Number(width) => return width,
            Text => self.wide_heaps & WIDE_TEXTS != 0,
            Guid => self.wide_heaps & WIDE_GUIDS != 0,
            Blob => self.wide_heaps & WIDE_BLOBS != 0,
            Run(table) => count(table) >> 16 != 0,
            Row(tables) => tables.iter().any(|&table| count(table) >> (16 - tag_bits(tables)) != 0),
        };
        if is_wide { 4 } else { 2 }
    }
}

pub(super) fn columns(table: u8) -> &'static [Column] {
    SCHEMA[usize::from(table)].1
}

/// How many low bits of a cell choose among `tables`.
pub(super) fn tag_bits(tables: &[u8]) -> u32 {
    tables.len().next_power_of_two().ilog2()
}
