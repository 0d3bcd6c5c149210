//! What a function's code names, noted while it is validated, and what follows for the whole module.

use rustc_hash::FxHashMap;
use wasmparser::{ExternalKind, Operator};

use super::signs::{SignWatcher, Signs};
use crate::Module;
use crate::ir::{Code, Features, Mode, Op, Term};

/// What whole-module decisions need of one function, so that they need not lift it.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The target of each direct call, once for each call.
    pub callees: Vec<u32>,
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
            Operator::Loop { .. } => self.has_loop = true,
            Operator::TryTable { .. } => self.has_handler = true,
            Operator::Try { .. } => (self.has_handler, self.features.legacy_exceptions) = (true, true),
            Operator::ReturnCall { function_index } => {
                self.features.tail_calls = true;
                self.callees.push(function_index);
            }
            Operator::ReturnCallIndirect { .. } | Operator::ReturnCallRef { .. } => {
                (self.features.tail_calls, self.has_indirect_call) = (true, true)
            }
            Operator::LocalGet { .. }
            | Operator::LocalSet { .. }
            | Operator::LocalTee { .. }
            | Operator::I32Const { .. } => {}
            _ => Op::from_operator(operator).into_iter().for_each(|op| self.note_op(op)),
        }
    }

    pub fn note_op(&mut self, op: Op) {
        let note = |list: &mut Vec<u32>, index| list.extend((list.last() != Some(&index)).then_some(index));
        match op.code {
            Code::Call => self.callees.push(op.index()),
            Code::CallIndirect | Code::CallRef => self.has_indirect_call = true,
            Code::TableGet | Code::TableCopy | Code::RefFunc if !self.handles_references => {
                self.handles_references = true;
                self.note_op(op);
            }
            Code::GlobalSet => note(&mut self.written_globals, op.index()),
            Code::TableSet | Code::TableGrow | Code::TableFill | Code::TableCopy => {
                note(&mut self.written_tables, op.index())
            }
            Code::TableInit => note(&mut self.written_tables, op.second_index()),
            Code::I32Extend8S
            | Code::I32Extend16S
            | Code::I64Extend8S
            | Code::I64Extend16S
            | Code::I64Extend32S => {
                self.features.sign_extension = true;
            }
            _ => {}
        }
    }
}

impl Module {
    /// Works out which globals and tables never change, and which features the code uses.
    pub(crate) fn summarize_usage(&mut self) {
        let set = &mut self.set;
        let mut open_globals: Vec<bool> =
            (0..set.globals.len() as u32).map(|index| index < set.imported.globals).collect();
        let mut open_tables: Vec<bool> =
            (0..set.tables.len() as u32).map(|index| index < set.imported.tables).collect();
        for export in &set.exports {
            match export.kind {
                ExternalKind::Global => open_globals[export.index as usize] = true,
                ExternalKind::Table => open_tables[export.index as usize] = true,
                _ => {}
            }
        }
        for usage in self.sources.iter().map(|source| &source.usage) {
            usage.written_globals.iter().for_each(|&index| open_globals[index as usize] = true);
            usage.written_tables.iter().for_each(|&index| open_tables[index as usize] = true);
            set.uses.sign_extension |= usage.features.sign_extension;
            set.uses.tail_calls |= usage.features.tail_calls;
            set.uses.legacy_exceptions |= usage.features.legacy_exceptions;
        }
        let mutable_imports =
            set.globals[..set.imported.globals as usize].iter().filter(|global| global.ty.mutable).count();
        for ((global, is_open), index) in set.globals.iter_mut().zip(open_globals).zip(0..) {
            global.is_fixed = !global.ty.mutable || !is_open;
            global.is_distinct = index >= set.imported.globals || mutable_imports < 2;
        }
        for (table, is_open) in set.tables.iter_mut().zip(open_tables) {
            table.fixed_contents = (!is_open && table.initializer.is_empty()).then(FxHashMap::default);
        }
        for segment in &set.elements {
            let Mode::Active(table, offset) = &segment.mode else { continue };
            let contents = &mut set.tables[*table as usize].fixed_contents;
            *contents = contents.take().and_then(|mut contents| {
                let [Term::Constant(offset)] = offset[..] else { return None };
                for (item, index) in segment.items.iter().zip(0..) {
                    let place = offset.bits()?.checked_add(index)?;
                    match item[..] {
                        [Term::Constant(_)] => contents.remove(&place),
                        [term] => contents.insert(place, term.function()?),
                        _ => return None,
                    };
                }
                Some(contents)
            });
        }
    }
}
