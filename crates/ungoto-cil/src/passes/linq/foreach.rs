//! A `foreach` over a query: its `MoveNext` becomes the code that finds the next element.
//!
//! Only the shape that compilers give it is taken, in which the enumerator is never asked again once it has ended
//! or failed, and nothing happens between its making and its first step.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Branch, Flow, Inst, InstructionSet, Value};

use super::cursor::Cursor;
use super::query::Query;
use crate::analysis::delegates::Delegates;
use crate::ir::build::{convert, cut_out};
use crate::ir::{Builder, Cil, Code, Function, Op};
use crate::outcome::Kept;

/// How many jumps and guards may lie between the two.
const MAX_HOPS: usize = 6;

pub(super) struct Foreach {
    pub query: Query,
    get_enumerator: Inst,
    move_next: Inst,
    current: Option<Inst>,
    /// The calls of `Dispose`, and the casts.
    needless: Vec<Inst>,
    /// The blocks that test the enumerator for null.
    tests: Vec<Block>,
}

/// Whether `op` calls `name` of the framework's interface `owner`.
fn calls(set: &Cil<'_>, op: Op, owner: &str, name: &str) -> bool {
    let metadata = set.metadata;
    let is_named =
        op.code == Code::CallVirtual && metadata.member_name(op.token).is_some_and(|it| it.name == name);
    let class = || metadata.class_of(metadata.callables[&op.token].owner);
    is_named
        && op.constraint.0 == 0
        && class().is_some_and(|it| metadata.is_framework(it.token) && metadata.name(it.token) == owner)
}

impl Foreach {
    pub fn parse<'a>(
        set: &Cil<'a>,
        func: &Function<'a>,
        uses: &Uses,
        delegates: &Delegates,
        inst: Inst,
    ) -> Option<Self> {
        if !calls(set, func.op(inst), "IEnumerable`1", "GetEnumerator") {
            return None;
        }
        let query =
            Query::parse(set, func, delegates, func.args(inst)[0]).filter(|it| !it.stages.is_empty())?;

        let mut steps = Vec::new();
        let mut currents = Vec::new();
        let mut needless = Vec::new();
        let mut tests = Vec::new();
        let mut work: Vec<Value> = vec![func.result(inst)];
        while let Some(enumerator) = work.pop() {
            for &user in uses.of(enumerator) {
                match user {
                    User::Flow(block) if func.flow(block).as_branch_if().is_some() => tests.push(block),
                    User::Inst(user) if func.flow(func.block_of(user)).inst() == Some(user) => return None,
                    User::Inst(user) if calls(set, func.op(user), "IEnumerator", "MoveNext") => {
                        steps.push(user)
                    }
                    User::Inst(user) if calls(set, func.op(user), "IEnumerator`1", "get_Current") => {
                        currents.push(user)
                    }
                    User::Inst(user) if calls(set, func.op(user), "IDisposable", "Dispose") => {
                        needless.push(user)
                    }
                    User::Inst(user) if func.op(user).code == Code::As => {
                        needless.push(user);
                        work.push(func.result(user));
                    }
                    _ => return None,
                }
            }
        }

        let (&[move_next], [] | [_]) = (&steps[..], &currents[..]) else { return None };
        let each =
            Foreach { query, get_enumerator: inst, move_next, current: currents.pop(), needless, tests };
        (each.is_entered_at_once(set, func) && each.has_plain_steps(func, uses)).then_some(each)
    }

    /// Whether only jumps and guards of `finally` blocks lead from `GetEnumerator` to `MoveNext`.
    fn is_entered_at_once<'a>(&self, set: &Cil<'a>, func: &Function<'a>) -> bool {
        let start = func.block_of(self.get_enumerator);
        let is_idle = |inst: &Inst| set.effects(func, *inst).is_none();
        if !func.insts(start).iter().rev().take_while(|&&inst| inst != self.get_enumerator).all(is_idle) {
            return false;
        }

        let mut block = start;
        for _ in 0..MAX_HOPS {
            block = match func.flow(block) {
                Flow::Jump(branch) => branch.target,
                Flow::Try { inst, branches: [body, _], .. } if func.op(*inst).code == Code::GuardFinally => {
                    body.target
                }
                _ => return false,
            };
            if block == func.block_of(self.move_next) {
                return true;
            } else if !func.insts(block).iter().all(is_idle) || func.cfg().predecessors(block).len() > 1 {
                return false;
            }
        }
        false
    }

    /// Whether the loop ends when `MoveNext` fails, and reads `Current` and disposes only when it should.
    fn has_plain_steps(&self, func: &Function<'_>, uses: &Uses) -> bool {
        let head = func.block_of(self.move_next);
        let Some((tested, body, exit)) = func.flow(head).as_branch_if() else { return false };
        let loops = func.loops();
        let dominators = func.dominators();
        let is_in_loop = |block| loops.is_header(head) && loops.contains(head, block);
        let is_in_body = |inst| {
            func.cfg().predecessors(body.target).len() == 1
                && func.region(body.target) == func.region(head)
                && dominators.dominates(body.target, func.block_of(inst))
        };
        // A `finally` around the loop runs when that has been left.
        let is_after_loop = |&inst: &Inst| func.op(inst).code == Code::As || !is_in_loop(func.block_of(inst));

        func.insts(head) == [self.move_next]
            && tested == func.result(self.move_next)
            && uses.of(tested).len() == 1
            && loops.is_reducible()
            && !is_in_loop(exit.target)
            && loops.enclosing(head) == loops.innermost(func.block_of(self.get_enumerator))
            && self.current.is_none_or(is_in_body)
            && self.needless.iter().all(is_after_loop)
    }

    pub fn expand(&self, builder: &mut Builder<'_, '_>) -> Result<(), Kept> {
        let func = builder.func_mut();
        for &block in &self.tests {
            if let Some((_, exists, _)) = func.flow(block).as_branch_if() {
                func.set_flow(block, Flow::Jump(exists.clone()));
            }
        }
        for &inst in self.needless.iter().chain(&self.current).chain([&self.move_next]) {
            func.retain_insts(func.block_of(inst), |_, other| other != inst);
        }

        let rest = cut_out(builder, self.get_enumerator);
        let cursor = Cursor::checked(builder, &self.query)?;
        builder.jump(rest, &[]);

        let func = builder.func();
        let head = func.block_of(self.move_next);
        let again = Branch::new(head, func.params(head));
        let (_, body, exit) = func.flow(head).as_branch_if().expect("the shape was checked");
        let [body, exit] = [body.clone(), exit.clone()];
        builder.set_position(builder.func().position(self.move_next));
        builder.switch_to(head);
        let element = cursor.next(builder, &again, &exit)?;
        if let Some(current) = self.current {
            let old = builder.func().result(current);
            let new = convert(builder, element, builder.func().value_type(old))?;
            builder.func_mut().replace(old, new);
        }
        builder.end(Flow::Jump(body));
        Ok(())
    }
}
