//! Calls, globals, and the operations that the runtime does. The runtime takes and gives integers unsigned.

use ungoto_ir::{Effects, Inst, Value, Values};
use ungoto_python::Operator;
use ungoto_wasm::ir::{Code, TABLES};

use super::held::Held;
use super::{Selector, Use};
use crate::low::{Action, Low};
use crate::templates::{self, Template};

impl Selector<'_> {
    pub(super) fn other(&mut self, inst: Inst, effects: Effects, args: &[Use]) -> Option<()> {
        let op = self.source.op(inst);
        if matches!(op.code, Code::Select | Code::TypedSelect) {
            let result = self.source.result(inst);
            let held = self.select(result, args);
            self.define(result, held);
            return Some(());
        }
        let signs = self.conventions.of_op(self.set, op);
        let passed = args.len() - usize::from(op.code == Code::CallIndirect);
        let raws: Values = args
            .iter()
            .enumerate()
            .map(|(index, &arg)| self.in_form(arg, index < passed && signs.is_param_signed(index)).raw)
            .collect();
        let (index, second) = (op.index(), op.second_index());
        self.charge_bulk(op.code, &raws);
        let (action, args) = match op.code {
            Code::Call => {
                let action = if self.durations.may_pause(index) { Action::LongCall } else { Action::Call };
                self.callees.push(index);
                let callee = self.name(self.names.function(index));
                (action, [callee].into_iter().chain(raws).collect())
            }
            Code::CallRef => {
                let (&reference, raws) = raws.split_last()?;
                let reference = self.non_null(inst, raws.len(), reference, "function reference");
                let callee = self.template(&templates::CALLEE, Effects::TRAPS, &[reference]);
                (Action::LongCall, [callee].into_iter().chain(raws.iter().copied()).collect())
            }
            Code::Throw => {
                let (action, args) = self.call_runtime("_exception", &[format!("X{index}")], &raws);
                (Action::Raise, Values::from_slice(&[self.effectful(action, Effects::ALLOCATES, &args)]))
            }
            Code::ThrowRef => {
                let thrown = self.non_null(inst, 0, raws[0], "exception reference");
                // Or else the traceback would grow with each throw.
                let thrown = self.template(&templates::WITHOUT_TRACEBACK, Effects::TRAPS, &[thrown]);
                (Action::Raise, Values::from_slice(&[thrown]))
            }
            Code::AtomicFence => return Some(()),
            Code::CallIndirect => {
                let (&place, raws) = raws.split_last()?;
                (
                    Action::LongCall,
                    [self.dispatch(second, index, place)].into_iter().chain(raws.iter().copied()).collect(),
                )
            }
            Code::GlobalGet => (Action::GetGlobal(index), raws),
            Code::GlobalSet => (Action::SetGlobal(index), raws),
            Code::MemorySize => {
                return self.computed(inst, &templates::MEMORY_SIZE, effects, &format!("M{index}"), &raws);
            }
            Code::MemoryGrow => {
                return self.computed(inst, &templates::MEMORY_GROW, effects, &format!("M{index}"), &raws);
            }
            Code::TableSize => {
                return self.computed(inst, &templates::TABLE_SIZE, effects, &format!("T{index}"), &raws);
            }
            Code::TableGrow => {
                return self.computed(inst, &templates::TABLE_GROW, effects, &format!("T{index}"), &raws);
            }
            Code::RefFunc => {
                let raw = self.name(format!("R[{index}]"));
                self.define(self.source.result(inst), Held::opaque(raw));
                return Some(());
            }
            Code::RefIsNull => {
                (Action::Binary(Operator::Is), Values::from_slice(&[raws[0], self.name("None")]))
            }
            Code::DataDrop => {
                (Action::Statement(&templates::DROP_DATA), Values::from_slice(&[self.number(index.into())]))
            }
            Code::ElemDrop => (
                Action::Statement(&templates::DROP_ELEMENTS),
                Values::from_slice(&[self.number(index.into())]),
            ),
            Code::MemoryFill => self.call_runtime("_memory_fill", &[format!("M{index}")], &raws),
            Code::MemoryCopy => {
                self.call_runtime("_memory_copy", &[format!("M{index}"), format!("M{second}")], &raws)
            }
            Code::MemoryInit => self.call_runtime(
                "_memory_init",
                &[format!("M{second}"), "D".into(), index.to_string()],
                &raws,
            ),
            Code::TableGet => self.call_runtime("_table_get", &[format!("T{index}")], &raws),
            Code::TableSet => self.call_runtime("_table_set", &[format!("T{index}")], &raws),
            Code::TableFill => self.call_runtime("_table_fill", &[format!("T{index}")], &raws),
            Code::TableCopy => {
                self.call_runtime("_table_copy", &[format!("T{index}"), format!("T{second}")], &raws)
            }
            Code::TableInit => self.call_runtime(
                "_table_init",
                &[format!("T{second}"), "E".into(), index.to_string()],
                &raws,
            ),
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

    /// A size, or -1, from an object.
    fn computed(
        &mut self,
        inst: Inst,
        template: &'static Template,
        effects: Effects,
        object: &str,
        args: &[Value],
    ) -> Option<()> {
        let args: Values = [self.name(object)].into_iter().chain(args.iter().copied()).collect();
        let raw = self.template(template, effects, &args);
        self.define(self.source.result(inst), Held::new(raw, if args.len() > 1 { -1 } else { 0 }, 1 << 30));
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
