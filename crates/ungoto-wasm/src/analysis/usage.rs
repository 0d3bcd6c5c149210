//! What a function's code names, noted while it is validated, and what follows for the whole module.

use rustc_hash::FxHashMap;
use ungoto_ir::Effects;
use wasmparser::{ExternalKind, Operator};

use super::needs::is_plain_type;
use super::signs::{SignWatcher, Signs};
use crate::ir::{Code, Features, Initializer, Mode, Op, Term, possible_effects};
use crate::{Module, Source};

/// What whole-module decisions need of one function, so that they need not lift it.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The target of each direct call, once for each call.
    pub callees: Vec<u32>,
    /// What it may do, apart from its direct calls.
    pub effects: Effects,
    pub written_globals: Vec<u32>,
    pub written_tables: Vec<u32>,
    pub has_loop: bool,
    pub has_indirect_call: bool,
    pub has_handler: bool,
    /// Whether it takes a reference out of a table, or makes one.
    pub handles_references: bool,
    pub features: Features,
    pub signs: Signs,
    watcher: SignWatcher,
}

impl Usage {
    pub fn note(&mut self, operator: &Operator<'_>) {
        self.watcher.note(operator, &mut self.signs);
        match *operator {
            Operator::LocalGet { .. }
            | Operator::LocalSet { .. }
            | Operator::LocalTee { .. }
            | Operator::I32Const { .. } => {}
            Operator::Loop { .. } => self.note_loop(),
            Operator::Unreachable => self.effects |= Effects::TRAPS,
            Operator::Rethrow { .. } => self.effects |= Effects::THROWS,
            Operator::TryTable { .. } | Operator::Try { .. } => self.has_handler = true,
            Operator::ReturnCall { function_index } => {
                self.features.tail_calls = true;
                self.callees.push(function_index);
            }
            Operator::ReturnCallIndirect { .. } | Operator::ReturnCallRef { .. } => {
                self.features.tail_calls = true;
                self.has_indirect_call = true;
            }
            _ if is_plain_control_or_constant(operator) => {}
            _ => match Op::from_operator(operator) {
                Some(op) => self.note_op(op),
                None => self.effects = Effects::ANY,
            },
        }
    }

    pub fn note_loop(&mut self) {
        self.has_loop = true;
        self.effects |= Effects::DIVERGES;
    }

    pub fn note_op(&mut self, op: Op) {
        use Code::*;
        if op.code == Call {
            return self.callees.push(op.index());
        }
        self.effects |= possible_effects(op.code);
        self.handles_references |= matches!(op.code, TableGet | TableCopy | RefFunc);
        match op.code {
            CallIndirect | CallRef => self.has_indirect_call = true,
            GlobalSet => push_unless_last(&mut self.written_globals, op.index()),
            TableSet | TableGrow | TableFill | TableCopy => {
                push_unless_last(&mut self.written_tables, op.index())
            }
            TableInit => push_unless_last(&mut self.written_tables, op.second_index()),
            I32Extend8S | I32Extend16S | I64Extend8S | I64Extend16S | I64Extend32S => {
                self.features.sign_extension = true;
            }
            _ => {}
        }
    }
}

fn push_unless_last(list: &mut Vec<u32>, index: u32) {
    if list.last() != Some(&index) {
        list.push(index);
    }
}

fn is_plain_control_or_constant(operator: &Operator<'_>) -> bool {
    use Operator::*;
    matches!(operator, Block { .. } | If { .. } | Else | End | Nop | Drop | Return)
        || matches!(operator, Br { .. } | BrIf { .. } | BrTable { .. })
        || matches!(operator, BrOnNull { .. } | BrOnNonNull { .. } | BrOnCast { .. } | BrOnCastFail { .. })
        || matches!(operator, Catch { .. } | CatchAll | Delegate { .. })
        || matches!(
            operator,
            I64Const { .. } | F32Const { .. } | F64Const { .. } | V128Const { .. } | RefNull { .. }
        )
}

impl Module {
    /// Works out which globals and tables never change, what calls do, and which features the code uses.
    pub(crate) fn summarize_usage(&mut self) {
        for Source { usage, .. } in &self.sources {
            self.set.uses.sign_extension |= usage.features.sign_extension;
            self.set.uses.tail_calls |= usage.features.tail_calls;
        }
        self.set.uses.typed_references =
            (0..self.set.types.len() as u32).any(|ty| !is_plain_type(&self.set, ty));
        self.find_fixed_globals();
        self.find_fixed_tables();
        self.set.call_effects = self.call_effects();
    }

    /// For each of `count` globals or tables, whether the code or another module may change it.
    fn changeable(&self, kind: ExternalKind, count: usize, written: fn(&Usage) -> &[u32]) -> Vec<bool> {
        let imported =
            self.set.imports.iter().filter(|import| import.kind == kind).map(|import| import.index);
        let exported =
            self.set.exports.iter().filter(|export| export.kind == kind).map(|export| export.index);
        let written = self.sources.iter().flat_map(|source| written(&source.usage)).copied();

        let mut may_change = vec![false; count];
        for index in imported.chain(exported).chain(written) {
            may_change[index as usize] = true;
        }
        may_change
    }

    fn find_fixed_globals(&mut self) {
        let may_change =
            self.changeable(ExternalKind::Global, self.set.globals.len(), |usage| &usage.written_globals);
        let imported = self.set.imported.globals as usize;
        let mutable_imports = self.set.globals[..imported].iter().filter(|global| global.ty.mutable).count();
        for (index, global) in self.set.globals.iter_mut().enumerate() {
            global.is_fixed = !global.ty.mutable || !may_change[index];
            global.is_distinct = index >= imported || mutable_imports < 2;
        }
    }

    fn find_fixed_tables(&mut self) {
        let may_change =
            self.changeable(ExternalKind::Table, self.set.tables.len(), |usage| &usage.written_tables);
        let set = &mut self.set;
        for (table, may_change) in set.tables.iter_mut().zip(may_change) {
            table.fixed_contents = (!may_change && table.initializer.is_empty()).then(FxHashMap::default);
        }
        for segment in &set.elements {
            if let Mode::Active(table, offset) = &segment.mode {
                let contents = &mut set.tables[*table as usize].fixed_contents;
                *contents = contents.take().and_then(|contents| filled(contents, offset, &segment.items));
            }
        }
    }
}

/// A table's functions after `items` have been copied in; `None` if that is not known while compiling.
fn filled(
    mut contents: FxHashMap<u64, u32>,
    offset: &[Term],
    items: &[Initializer],
) -> Option<FxHashMap<u64, u32>> {
    let [Term::Constant(offset)] = offset else { return None };
    for (index, item) in (0..).zip(items) {
        let place = offset.bits()?.checked_add(index)?;
        match item[..] {
            [Term::Constant(_)] => contents.remove(&place),
            [term] => contents.insert(place, term.function()?),
            _ => return None,
        };
    }
    Some(contents)
}
