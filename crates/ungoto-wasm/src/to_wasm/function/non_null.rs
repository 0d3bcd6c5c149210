//! Locals of types without null.
//!
//! Validation lets one be read only where a write stands before in the same or an enclosing construct. Any other is
//! declared nullable. What is read from it is then checked with `ref.as_non_null`, but only if its user minds.

use wasmparser::BlockType;

use super::ins::{FUNCTION, Ins};
use crate::ir::{Code, EXCEPTION, Op, Type, Wasm};

/// Makes `types` those to declare, and adds the checks. `results` are the function's.
pub(super) fn settle(
    set: &Wasm,
    code: Vec<Ins>,
    types: &mut [Type],
    param_count: usize,
    results: &[Type],
) -> Vec<Ins> {
    if types[param_count..].iter().all(Type::is_defaultable) {
        return code;
    }
    let is_loosened = unprovable(&code, types, param_count);
    for (ty, &is_loosened) in types.iter_mut().zip(&is_loosened) {
        if let (Type::Ref(reference), true) = (ty, is_loosened) {
            *reference = reference.nullable();
        }
    }

    let result = if let &[only] = results { BlockType::Type(only) } else { BlockType::Empty };
    let mut walk = Walk {
        set,
        types,
        stack: Vec::new(),
        open: Vec::new(),
        by_label: vec![result],
        needs_check: vec![false; code.len()],
    };
    for (at, ins) in code.iter().enumerate() {
        walk.step(ins);
        if let Ins::Get(local) | Ins::Tee(local) = ins {
            walk.stack.push(is_loosened[local.slot as usize].then_some(at));
        }
    }
    walk.hand_to(result);

    let mut checked = Vec::with_capacity(code.len());
    for (ins, needs_check) in code.into_iter().zip(walk.needs_check) {
        checked.push(ins);
        if needs_check {
            checked.push(Ins::op(Code::RefAsNonNull));
        }
    }
    checked
}

/// For each local, whether it lacks a default and validation could not tell that it is always written first.
fn unprovable(code: &[Ins], types: &[Type], param_count: usize) -> Vec<bool> {
    let mut is_written: Vec<bool> =
        types.iter().enumerate().map(|(slot, ty)| slot < param_count || ty.is_defaultable()).collect();
    // A module with exceptions may lack the feature to write their type down.
    let mut is_unprovable: Vec<bool> =
        types.iter().zip(&is_written).map(|(&ty, &is_written)| ty == EXCEPTION && !is_written).collect();
    // The first writes in the open constructs, and how many of those came before each.
    let mut writes = Vec::new();
    let mut marks = Vec::new();

    for ins in code {
        match *ins {
            Ins::Get(local) => is_unprovable[local.slot as usize] |= !is_written[local.slot as usize],
            Ins::Set(local) | Ins::Tee(local) if !is_written[local.slot as usize] => {
                is_written[local.slot as usize] = true;
                writes.push(local.slot);
            }
            Ins::Else | Ins::Catch(_) | Ins::End | Ins::Delegate(_) => {
                for slot in writes.drain(*marks.last().expect("a construct is open")..) {
                    is_written[slot as usize] = false;
                }
                if matches!(ins, Ins::End | Ins::Delegate(_)) {
                    marks.pop();
                }
            }
            _ if ins.opens().is_some() => marks.push(writes.len()),
            _ => {}
        }
    }
    is_unprovable
}

struct Walk<'a> {
    set: &'a Wasm,
    types: &'a [Type],
    /// What has been pushed since the last control. For a value whose type was loosened, where that was.
    stack: Vec<Option<usize>>,
    /// The types of the open constructs, and of what a branch to each label passes.
    open: Vec<BlockType>,
    by_label: Vec<BlockType>,
    needs_check: Vec<bool>,
}

impl Walk<'_> {
    fn pop(&mut self, takes_null: bool) {
        if let Some(Some(at)) = self.stack.pop() {
            self.needs_check[at] = !takes_null;
        }
    }

    /// The stack is not followed any further. Its top goes to a construct of this type.
    fn hand_to(&mut self, ty: BlockType) {
        if let BlockType::Type(ty) = ty {
            self.pop(ty.is_defaultable());
        }
        while !self.stack.is_empty() {
            self.pop(false);
        }
    }

    fn step(&mut self, ins: &Ins) {
        match *ins {
            Ins::Get(_) | Ins::Note(_) | Ins::Nothing => {}
            Ins::Constant(_) => self.stack.push(None),
            Ins::Drop => self.pop(true),
            Ins::Set(local) | Ins::Tee(local) => self.pop(self.types[local.slot as usize].is_defaultable()),
            Ins::Op(op, _) => self.operation(op),
            Ins::BrOnNull(_) | Ins::BrOnNonNull(_) => {
                self.pop(true);
                self.hand_to(BlockType::Empty);
            }
            Ins::Return => self.hand_to(self.by_label[FUNCTION as usize]),
            Ins::Br(label) => self.hand_to(self.by_label[label as usize]),
            Ins::Else | Ins::Catch(_) => self.hand_to(*self.open.last().expect("a construct is open")),
            Ins::End | Ins::Delegate(_) => {
                let ty = self.open.pop().expect("a construct is open");
                self.hand_to(ty);
            }
            _ => self.hand_to(BlockType::Empty),
        }

        if let Some((label, ty)) = ins.opens() {
            self.open.push(ty);
            self.by_label.resize(self.by_label.len().max(label as usize + 1), BlockType::Empty);
            self.by_label[label as usize] = if matches!(ins, Ins::Loop(..)) { BlockType::Empty } else { ty };
        }
    }

    fn operation(&mut self, op: Op) {
        let Some((params, results)) = self.set.signature(op.without_tail_call(), None) else {
            return self.hand_to(BlockType::Empty);
        };
        // A conversion's result may be null if its argument may.
        let passes_null_on = matches!(op.code, Code::AnyConvertExtern | Code::ExternConvertAny);
        for param in params.iter().rev() {
            self.pop(param.is_defaultable() && !passes_null_on);
        }
        self.stack.extend(results.iter().map(|_| None));
    }
}
