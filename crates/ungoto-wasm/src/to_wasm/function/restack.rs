//! Keeps values on the stack across what were the ends of blocks: calls in a try, and tests for null.
//!
//! One forward walk, which looks back a bounded way.

use ungoto_ir::Value;
use wasmparser::BlockType;

use super::ins::{Ins, Local};
use crate::ir::{Body, Code, EXCEPTION, Kind, Type, Wasm};

/// How many instructions are looked back over.
const REACH: usize = 48;

struct Walk<'a> {
    set: &'a Wasm,
    func: &'a Body,
    /// How often each value is still read from its local. A branch that passes it counts for good.
    reads: Vec<u32>,
    /// Where each open construct starts in `out`.
    open: Vec<usize>,
    /// The same for the latest that has been closed, with the place of its `end`.
    last_closed: Option<(usize, usize)>,
    out: Vec<Ins>,
}

/// How a stretch of straight code changes the stack's height.
#[derive(Clone, Copy)]
struct Balance {
    /// How many of the values before it it takes.
    pops: usize,
    /// How many it leaves in their place.
    pushes: usize,
}

impl Balance {
    const NONE: Balance = Balance { pops: 0, pushes: 0 };

    fn then(self, next: Balance) -> Balance {
        let passed = self.pushes.min(next.pops);
        Balance { pops: self.pops + next.pops - passed, pushes: self.pushes + next.pushes - passed }
    }

    fn is(self, pops: usize, pushes: usize) -> bool {
        self.pops == pops && self.pushes == pushes
    }
}

pub(super) fn run(set: &Wasm, func: &Body, code: Vec<Ins>) -> Vec<Ins> {
    let mut reads = vec![0; func.value_count()];
    let branches = func.cfg().blocks().to_vec().into_iter().flat_map(|block| func.flow(block).branches());
    let passed = branches.flat_map(|branch| branch.args.iter().take(func.params(branch.target).len()));
    let read = code.iter().filter_map(|ins| if let Ins::Get(local) = ins { local.value } else { None });
    for value in passed.copied().chain(read) {
        reads[value.index()] += 1;
    }

    let mut walk =
        Walk { set, func, reads, open: Vec::new(), last_closed: None, out: Vec::with_capacity(code.len()) };
    let mut code = code.into_iter().filter(|ins| *ins != Ins::Nothing).peekable();
    while let Some(ins) = code.next() {
        walk.add(ins, code.peek());
    }

    let Walk { mut out, reads, .. } = walk;
    let is_unread = |local: Local| local.value.is_some_and(|value| reads[value.index()] == 0);
    for ins in &mut out {
        match *ins {
            Ins::Tee(local) if is_unread(local) => *ins = Ins::Nothing,
            Ins::Set(local) if is_unread(local) => *ins = Ins::Drop,
            _ => {}
        }
    }
    out
}

fn is_op(ins: &Ins, code: Code) -> bool {
    matches!(ins, Ins::Op(op, _) if op.code == code)
}

impl Walk<'_> {
    fn add(&mut self, ins: Ins, next: Option<&Ins>) {
        match ins {
            Ins::Get(Local { value: Some(value), .. }) => {
                // A clause gives an exception that may be null, as far as its type says.
                let is_thrown = next.is_some_and(|next| is_op(next, Code::ThrowRef));
                let may_stay = self.func.value_type(value) != EXCEPTION || is_thrown;
                if may_stay && self.leave_on_stack(value).or_else(|| self.reuse_tested(value)).is_some() {
                    self.reads[value.index()] -= 1;
                    return;
                }
            }
            Ins::Op(op, _) if op.code == Code::RefAsNonNull && self.is_non_null() => return,
            // It would trap in the same way.
            Ins::Op(op, _)
                if matches!(
                    op.code,
                    Code::StructGet | Code::StructGetS | Code::StructGetU | Code::ArrayLen
                ) =>
            {
                self.out.pop_if(|last| is_op(last, Code::RefAsNonNull));
            }
            Ins::End | Ins::Delegate(_) => {
                let start = self.open.pop().expect("an `end` closes something");
                self.branch_if_non_null(start);
                self.last_closed = Some((start, self.out.len()));
            }
            _ if ins.opens().is_some() => self.open.push(self.out.len()),
            _ => {}
        }
        self.out.push(ins);
    }

    /// `None` for control.
    fn balance(&self, ins: &Ins) -> Option<Balance> {
        let (pops, pushes) = match *ins {
            Ins::Get(_) | Ins::Constant(_) => (0, 1),
            Ins::Set(_) | Ins::Drop => (1, 0),
            Ins::Tee(_) => (1, 1),
            Ins::Op(op, _) => self.set.arity(op)?,
            _ => return None,
        };
        Some(Balance { pops, pushes })
    }

    /// Where the code starts that makes the one value which is on top at `end`.
    fn operand_start(&self, end: usize) -> Option<usize> {
        let mut all = Balance::NONE;
        for start in (end.saturating_sub(REACH)..end).rev() {
            all = self.balance(&self.out[start])?.then(all);
            if all.pops == 0 && all.pushes > 0 {
                return all.is(0, 1).then_some(start);
            }
        }
        None
    }

    /// Does the work of a read of `value`, by not taking it off the stack where it was stored.
    ///
    /// Whole statements may have come since. What has been pushed after those is pushed before `value` instead.
    fn leave_on_stack(&mut self, value: Value) -> Option<()> {
        let is_store = |ins: &Ins| matches!(ins, Ins::Set(local) if local.value == Some(value));
        let end = self.out.len();
        let stored = (end.saturating_sub(REACH)..end).rev().find(|&at| is_store(&self.out[at]))?;
        let balance =
            |code: &[Ins]| code.iter().try_fold(Balance::NONE, |all, ins| Some(all.then(self.balance(ins)?)));

        let mut moved = 0;
        if !balance(&self.out[stored + 1..])?.is(0, 0) {
            moved = self.out[stored + 1..].iter().rev().take_while(|ins| is_movable(ins)).count();
            let start = self.operand_start(stored)?;
            let (crossed, pushes) = self.out[start..].split_at(end - start - moved);
            let is_written = |read: &Ins| {
                let Ins::Get(read) = read else { return false };
                crossed
                    .iter()
                    .any(|ins| matches!(ins, Ins::Set(local) | Ins::Tee(local) if local.slot == read.slot))
            };
            if !balance(&self.out[stored + 1..end - moved])?.is(0, 0) || pushes.iter().any(is_written) {
                return None;
            }
            self.out[start..].rotate_right(moved);
        }

        let Ins::Set(local) = self.out[stored + moved] else { unreachable!("it was found there") };
        self.out[stored + moved] = Ins::Tee(local);
        Some(())
    }

    /// The value that the `ref.is_null` at `at` tests, if it has just been read or stored.
    fn tested_at(&self, at: usize) -> Option<Value> {
        match &self.out[at.checked_sub(1)?..] {
            [Ins::Get(local) | Ins::Tee(local), test, ..] if is_op(test, Code::RefIsNull) => local.value,
            _ => None,
        }
    }

    /// Does the work of a read of `value`, where the code has just left if that was null.
    fn reuse_tested(&mut self, value: Value) -> Option<()> {
        let last = self.out.len().checked_sub(1)?;
        if let Ins::BrIf(label) = self.out[last] {
            (self.tested_at(last.checked_sub(1)?)? == value).then_some(())?;
            self.out.truncate(last - 1);
            self.out.push(Ins::BrOnNull(label));
            return Some(());
        }
        if let [.., Ins::If(label, BlockType::Empty), Ins::Else] = self.out[..] {
            (self.tested_at(last.checked_sub(2)?)? == value).then_some(())?;
            *self.open.last_mut()? = self.test_by_branch(last - 1, BlockType::Empty)?;
            self.out.truncate(last - 1);
            self.out.push(Ins::BrOnNull(label));
            return Some(());
        }

        let (start, _) = self.last_closed.filter(|&(_, end)| end == last)?;
        let Type::Ref(ty) = self.func.value_type(value) else { return None };
        let is_plain =
            matches!(self.out[start], Ins::If(label, BlockType::Empty) if self.only_leaves(start, label));
        if !is_plain || self.tested_at(start.checked_sub(1)?)? != value {
            return None;
        }
        let start = self.test_by_branch(start, BlockType::Type(Type::Ref(ty.as_non_null())))?;
        self.last_closed = Some((start, last));
        Some(())
    }

    /// Whether the `if` from `start` to the end of the code is short, has no `else`, and never reaches its `end`.
    fn only_leaves(&self, start: usize, label: u32) -> bool {
        let arm = &self.out[start + 1..self.out.len() - 1];
        let goes_on = |ins: &Ins| match *ins {
            Ins::Br(target) | Ins::BrIf(target) | Ins::BrOnNull(target) => target == label,
            Ins::Else | Ins::BrTable(_) => true,
            _ => false,
        };
        arm.len() <= REACH && arm.last().is_some_and(Ins::leaves) && !arm.iter().any(goes_on)
    }

    /// Makes the `if` at `start`, with its `ref.is_null`, a `block` that `br_on_non_null` leaves. Gives its start.
    fn test_by_branch(&mut self, start: usize, ty: BlockType) -> Option<usize> {
        let Ins::If(label, _) = self.out[start] else { return None };
        let operand = self.operand_start(start - 1)?;
        self.out[start - 1] = Ins::Block(label, ty);
        self.out[start] = Ins::BrOnNonNull(label);
        self.out[operand..start].rotate_right(1);
        Some(operand)
    }

    /// Shortens the `if` that is about to end, if it tests for null and its `else` only gives what was tested.
    fn branch_if_non_null(&mut self, start: usize) -> Option<()> {
        let value = self.tested_at(start.checked_sub(1)?)?;
        let Ins::If(_, ty @ BlockType::Type(_)) = self.out[start] else { return None };
        let end = self.out.len() - usize::from(is_op(self.out.last()?, Code::RefAsNonNull));
        if !matches!(self.out[start..end], [.., Ins::Else, Ins::Get(local)] if local.value == Some(value)) {
            return None;
        }
        self.test_by_branch(start, ty)?;
        self.out.truncate(end - 2);
        self.reads[value.index()] -= 1;
        Some(())
    }

    /// Whether the top of the stack has a type without null.
    fn is_non_null(&self) -> bool {
        match self.last_closed {
            Some((start, end)) if end + 1 == self.out.len() => {
                matches!(self.out[start], Ins::Block(_, BlockType::Type(Type::Ref(ty))) if !ty.is_nullable())
            }
            _ => matches!(self.out.last(), Some(Ins::BrOnNull(_))),
        }
    }
}

/// Whether it only computes, from the stack and from locals.
fn is_movable(ins: &Ins) -> bool {
    match ins {
        Ins::Op(op, _) => op.code.info().kind == Kind::Numeric && !op.code.info().may_trap,
        _ => matches!(ins, Ins::Get(_) | Ins::Constant(_)),
    }
}
