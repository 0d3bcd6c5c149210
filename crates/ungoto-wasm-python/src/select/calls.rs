//! Calls, globals, and the operations that the runtime does. The runtime takes and gives integers unsigned.

use ungoto_ir::{Effects, Inst, Value, Values};
use ungoto_python::Operator;
use ungoto_wasm::ir::{Code, Op, TABLES};

use super::held::Held;
use super::{Selector, Use};
use crate::low::{Action, Low};
use crate::templates;

impl Selector<'_> {
    /// Any operation that is neither numeric nor an access.
    pub(super) fn other(&mut self, inst: Inst, effects: Effects, args: &[Use]) -> Option<()> {
        use Code::*;
        let op = self.source.op(inst);
        if matches!(op.code, Select | TypedSelect) {
            let result = self.source.result(inst);
            let held = self.select(result, args);
            self.define(result, held);
            return Some(());
        }

        let signs = self.conventions.of_op(self.set, op);
        let passed = args.len() - usize::from(op.code == CallIndirect);
        let mut raws = Values::new();
        for (index, &arg) in args.iter().enumerate() {
            raws.push(self.in_form(arg, index < passed && signs.is_param_signed(index)).raw);
        }
        self.charge_bulk(op.code, &raws);

        let (action, args) = match op.code {
            Call | CallRef | CallIndirect => self.call(inst, &raws)?,
            Throw | ThrowRef => (Action::Raise, Values::from_slice(&[self.thrown(inst, &raws)])),
            GlobalGet => (Action::GetGlobal(op.index()), raws),
            GlobalSet => (Action::SetGlobal(op.index()), raws),
            RefIsNull => (Action::Binary(Operator::Is), Values::from_slice(&[raws[0], self.name("None")])),
            DataDrop | ElemDrop => {
                let template =
                    if op.code == DataDrop { &templates::DROP_DATA } else { &templates::DROP_ELEMENTS };
                (Action::Statement(template), Values::from_slice(&[self.number(op.index().into())]))
            }
            _ if let Some((function, objects)) = storage_function(op) => {
                self.call_runtime(function, &objects, &raws)
            }

            AtomicFence => return Some(()),
            MemorySize | MemoryGrow | TableSize | TableGrow => {
                return self.size_or_growth(inst, effects, &raws);
            }
            RefFunc => {
                let raw = self.name(format!("R[{}]", op.index()));
                self.define(self.source.result(inst), Held::opaque(raw));
                return Some(());
            }
            _ => return self.object(inst, effects, &raws),
        };

        // While a call is paused, the host may do anything.
        let effects = if action == Action::LongCall { Effects::ANY } else { effects };
        let raws = self.perform(inst, action, effects, &args);
        for (result, raw) in self.source.results(inst).zip(raws) {
            self.define(result, Held::within(raw, self.ranges.of(result), signs.is_result_signed()));
        }
        Some(())
    }

    /// The action for a call of any kind, and its callee followed by its arguments.
    fn call(&mut self, inst: Inst, raws: &[Value]) -> Option<(Action, Values)> {
        let op = self.source.op(inst);
        let with = |callee: Value, args: &[Value]| [callee].into_iter().chain(args.iter().copied()).collect();
        if op.code == Code::Call {
            let action = if self.durations.may_pause(op.index()) { Action::LongCall } else { Action::Call };
            self.callees.push(op.index());
            return Some((action, with(self.name(self.names.function(op.index())), raws)));
        }

        let (&last, args) = raws.split_last()?;
        let callee = if op.code == Code::CallRef {
            let reference = self.non_null(inst, args.len(), last, "function reference");
            self.template(&templates::CALLEE, Effects::TRAPS, &[reference])
        } else {
            self.dispatch(op.second_index(), op.index(), last)
        };
        Some((Action::LongCall, with(callee, args)))
    }

    /// The exception that a `throw` or a `throw_ref` raises.
    fn thrown(&mut self, inst: Inst, raws: &[Value]) -> Value {
        let op = self.source.op(inst);
        if op.code == Code::Throw {
            let (action, args) = self.call_runtime("_exception", &[format!("X{}", op.index())], raws);
            return self.effectful(action, Effects::ALLOCATES, &args);
        }
        let thrown = self.non_null(inst, 0, raws[0], "exception reference");
        // Or else the traceback would grow with each throw.
        self.template(&templates::WITHOUT_TRACEBACK, Effects::TRAPS, &[thrown])
    }

    /// Takes fuel for an operation whose time depends on a count.
    fn charge_bulk(&mut self, code: Code, args: &[Value]) {
        use Code::*;
        if let MemoryFill | MemoryCopy | MemoryInit | TableFill | TableCopy | TableInit | ArrayNew
        | ArrayNewDefault | ArrayNewData | ArrayNewElem | ArrayFill | ArrayCopy | ArrayInitData
        | ArrayInitElem = code
        {
            self.charge(args[args.len() - 1]);
        }
    }

    /// Takes a unit of fuel for each 256 of `count`.
    pub(super) fn charge(&mut self, count: Value) {
        if self.counts_fuel && self.out.func().integer(&Low, count).is_none_or(|count| count > 255) {
            self.emit(Action::Statement(&templates::SPEND_FUEL), Effects::TRAPS, &[count], 0);
        }
    }

    /// A call of the runtime's `function`, with `names` before `args`.
    fn call_runtime(&mut self, function: &str, names: &[String], args: &[Value]) -> (Action, Values) {
        let mut all = Values::from_slice(&[self.runtime(function)]);
        all.extend(names.iter().map(|name| self.name(name)));
        all.extend_from_slice(args);
        (Action::Call, all)
    }

    /// The size of a memory or a table. Growing gives the old one, or -1.
    fn size_or_growth(&mut self, inst: Inst, effects: Effects, raws: &[Value]) -> Option<()> {
        const MOST: i128 = 1 << 30;
        let op = self.source.op(inst);
        let (template, letter, least) = match op.code {
            Code::MemorySize => (&templates::MEMORY_SIZE, 'M', 0),
            Code::MemoryGrow => (&templates::MEMORY_GROW, 'M', -1),
            Code::TableSize => (&templates::TABLE_SIZE, 'T', 0),
            Code::TableGrow => (&templates::TABLE_GROW, 'T', -1),
            _ => return None,
        };
        let object = self.name(format!("{letter}{}", op.index()));
        let args: Values = [object].into_iter().chain(raws.iter().copied()).collect();
        let raw = self.template(template, effects, &args);
        self.define(self.source.result(inst), Held::new(raw, least, MOST));
        Some(())
    }

    /// The function at `place` of a table, which must have the type.
    fn dispatch(&mut self, table: u32, ty: u32, place: Value) -> Value {
        let dispatcher = self.name(format!("t{table}_{}", self.set.canonical_types[ty as usize]));
        let is_fixed = self.set.tables[table as usize].fixed_contents.is_some();
        // Even a fixed table's entries change, from thunks to compiled functions, but either will do.
        let effects = Effects::TRAPS | if is_fixed { Effects::NONE } else { Effects::reading(TABLES) };
        match table {
            // The runtime takes a missing key to be the first table's.
            0 => self.template(&templates::ITEM, effects, &[dispatcher, place]),
            _ => {
                let args = [dispatcher, place, self.name(format!("T{table}"))];
                self.template(&templates::CALLEE_OR_TRAP, effects, &args)
            }
        }
    }
}

/// The runtime's function for an operation on a memory or a table, and what it takes before the arguments.
fn storage_function(op: Op) -> Option<(&'static str, Vec<String>)> {
    let index = op.index();
    let second = op.second_index();
    Some(match op.code {
        Code::MemoryFill => ("_memory_fill", vec![format!("M{index}")]),
        Code::MemoryCopy => ("_memory_copy", vec![format!("M{index}"), format!("M{second}")]),
        Code::MemoryInit => ("_memory_init", vec![format!("M{second}"), "D".into(), index.to_string()]),
        Code::TableGet => ("_table_get", vec![format!("T{index}")]),
        Code::TableSet => ("_table_set", vec![format!("T{index}")]),
        Code::TableFill => ("_table_fill", vec![format!("T{index}")]),
        Code::TableCopy => ("_table_copy", vec![format!("T{index}"), format!("T{second}")]),
        Code::TableInit => ("_table_init", vec![format!("T{second}"), "E".into(), index.to_string()]),
        _ => return None,
    })
}
