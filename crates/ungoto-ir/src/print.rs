//! A function as text. Values and blocks are numbered afresh, so equal graphs print alike.

use std::fmt::Write;

use crate::{
    Block, Branch, Definition, Flow, Function, Inst, InstructionSet, RegionKind, SecondaryMap, Value,
};

/// The text of `func`, under the name `name`.
pub fn print_function<S: InstructionSet>(set: &S, func: &Function<S>, name: &str) -> String {
    let mut printer = Printer { set, func, out: String::new(), numbers: SecondaryMap::new(), count: 0 };
    printer.function(name);
    printer.out
}

struct Printer<'a, S: InstructionSet> {
    set: &'a S,
    func: &'a Function<S>,
    out: String,
    numbers: SecondaryMap<Value, Option<u32>>,
    count: u32,
}

impl<S: InstructionSet> Printer<'_, S> {
    fn function(&mut self, name: &str) {
        let func = self.func;
        let _ = write!(self.out, "func @{name}");
        self.params(func.entry());
        for (index, &ty) in func.result_types().iter().enumerate() {
            self.out.push_str(if index == 0 { " -> " } else { ", " });
            self.set.write_type(ty, &mut self.out);
        }
        self.out.push_str(" {\n");
        for (region, data) in func.regions() {
            let kind = if data.kind == RegionKind::Protected { "protected" } else { "handler" };
            let parent = data.parent.map_or(String::new(), |parent| format!(" in {parent}"));
            let _ = writeln!(self.out, "    region {region} = {kind} {}{parent}", data.tag);
        }
        for &block in func.cfg().blocks() {
            if block != func.entry() {
                self.label(block);
                if !func.params(block).is_empty() {
                    self.params(block);
                }
                if let Some(region) = func.region(block) {
                    let _ = write!(self.out, " in {region}");
                }
                self.out.push_str(":\n");
            }
            for &inst in func.insts(block) {
                self.out.push_str("    ");
                self.inst(inst);
                self.out.push('\n');
            }
            self.out.push_str("    ");
            self.flow(func.flow(block));
            self.out.push('\n');
        }
        self.out.push_str("}\n");
    }

    fn label(&mut self, block: Block) {
        let _ = write!(self.out, "b{}", self.func.cfg().number(block));
    }

    fn params(&mut self, block: Block) {
        self.out.push('(');
        for (index, &param) in self.func.params(block).iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            self.value(param);
            self.out.push_str(": ");
            self.set.write_type(self.func.value_type(param), &mut self.out);
        }
        self.out.push(')');
    }

    fn value(&mut self, value: Value) {
        if let Some(constant) = self.func.constant(value) {
            self.set.write_constant(constant, &mut self.out);
        } else if self.func.definition(value) == Definition::Undefined {
            self.out.push_str("undefined ");
            self.set.write_type(self.func.value_type(value), &mut self.out);
        } else {
            let number = *self.numbers[value].get_or_insert_with(|| {
                self.count += 1;
                self.count - 1
            });
            let _ = write!(self.out, "%{number}");
        }
    }

    fn values(&mut self, before: &str, values: impl IntoIterator<Item = Value>) {
        for (index, value) in values.into_iter().enumerate() {
            self.out.push_str(if index == 0 { before } else { ", " });
            self.value(value);
        }
    }

    fn inst(&mut self, inst: Inst) {
        self.values("", self.func.results(inst));
        self.out.push_str(if self.func.results(inst).len() > 0 { " = " } else { "" });
        self.operation(inst);
    }

    fn operation(&mut self, inst: Inst) {
        self.set.write_op(self.func.op(inst), &mut self.out);
        self.values(" ", self.func.args(inst).iter().copied());
    }

    fn branch(&mut self, before: &str, branch: &Branch) {
        self.out.push_str(before);
        self.label(branch.target);
        self.values("(", branch.args.iter().copied());
        self.out.push_str(if branch.args.is_empty() { "" } else { ")" });
    }

    fn flow(&mut self, flow: &Flow) {
        if let Some((condition, then, otherwise)) = flow.as_branch_if() {
            self.values("if ", [condition]);
            self.branch(" then ", then);
            return self.branch(" else ", otherwise);
        }
        match flow {
            Flow::Jump(branch) => self.branch("jump ", branch),
            Flow::Switch { selector, cases, branches } => {
                self.values("switch ", [*selector]);
                for case in cases {
                    self.branch(&format!(", {} => ", case.value), &branches[case.branch as usize]);
                }
                self.branch(" else ", &branches[0]);
            }
            Flow::Return(values) => {
                self.out.push_str("return");
                self.values(" ", values.iter().copied());
            }
            Flow::TailCall(inst) | Flow::Throw(inst) => {
                self.out.push_str(if matches!(flow, Flow::Throw(_)) { "throw " } else { "tail " });
                self.operation(*inst);
            }
            Flow::Try { inst, exception, branches: [success, failure] } => {
                self.out.push_str("try ");
                self.inst(*inst);
                self.branch(" then ", success);
                self.values(" catch ", [*exception]);
                self.branch(" ", failure);
            }
            Flow::Unreachable => self.out.push_str("unreachable"),
        }
    }
}
