//! Follows the operand stack while code is copied, so that it can be emptied before a site and filled again after.
//!
//! An operand that locals and constants alone give is computed after the site's label instead. Any other waits in a local.

use std::ops::Range;

use rustc_hash::FxHashMap;
use ungoto_ir::InstructionSet;
use wasmparser::BlockType;

use super::slot;
use crate::ir::{Kind, Op, Type, Wasm};
use crate::to_wasm::function::ins::Ins;

/// The most instructions that are moved for one operand.
const MAX_MOVED: usize = 16;

#[derive(Clone)]
struct Operand {
    ty: Type,
    /// The instructions that give it, if they only compute. The first may be a `tee`, which counts as a `get`.
    source: Option<Range<usize>>,
}

pub(super) struct Operands<'a> {
    set: &'a Wasm,
    pub code: Vec<Ins>,
    stack: Vec<Operand>,
    /// For each open construct, the height of the stack under it, and its type.
    open: Vec<(usize, BlockType)>,

    /// For each local: its type, whether it is saved, and where it was last written.
    types: &'a mut Vec<Type>,
    is_saved: Vec<bool>,
    written_at: Vec<usize>,
    /// The local for an operand, by its type, its height and whether it is saved.
    spares: FxHashMap<(Type, usize, bool), u32>,
}

impl<'a> Operands<'a> {
    pub fn new(set: &'a Wasm, types: &'a mut Vec<Type>, mut is_saved: Vec<bool>) -> Self {
        is_saved.resize(types.len(), false);
        let written_at = vec![0; types.len()];
        Operands {
            set,
            code: Vec::new(),
            stack: Vec::new(),
            open: Vec::new(),
            types,
            is_saved,
            written_at,
            spares: FxHashMap::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stack.is_empty()
    }

    pub fn saved_locals(&self) -> Vec<(u32, Type)> {
        (0..).zip(self.types.iter().copied()).filter(|&(local, _)| self.is_saved[local as usize]).collect()
    }

    /// Code that can't be reached may pop more than there is.
    fn pop(&mut self, count: usize) -> Vec<Operand> {
        let floor = self.open.last().map_or(0, |construct| construct.0);
        self.stack.split_off(self.stack.len().saturating_sub(count).max(floor))
    }

    fn push_unknown(&mut self, types: &[Type]) {
        self.stack.extend(types.iter().map(|&ty| Operand { ty, source: None }));
    }

    /// Does to the stack what `ins` does, which is about to be added to the code.
    pub fn follow(&mut self, ins: &Ins) {
        let here = self.code.len();
        let source = Some(here..here + 1);
        match *ins {
            _ if ins.leaves() => _ = self.pop(usize::MAX),
            Ins::Constant(constant) => self.stack.push(Operand { ty: constant.ty(), source }),
            Ins::Get(local) => self.stack.push(Operand { ty: self.types[local.slot as usize], source }),
            Ins::Set(local) | Ins::Tee(local) => {
                self.pop(1);
                self.written_at[local.slot as usize] = here;
                if matches!(ins, Ins::Tee(_)) {
                    self.stack.push(Operand { ty: self.types[local.slot as usize], source });
                }
            }
            Ins::Op(op, _) => self.operation(op),
            Ins::Drop | Ins::BrIf(_) => _ = self.pop(1),

            Ins::Else | Ins::Catch(_) | Ins::End | Ins::Delegate(_) => {
                self.pop(usize::MAX);
                let (_, ty) = *self.open.last().expect("a construct is open");
                let (params, results) = self.set.block_types(&ty);
                match *ins {
                    Ins::Else => self.push_unknown(params),
                    Ins::Catch(tag) => self.push_unknown(tag.map_or(&[], |tag| self.set.payload_of(tag))),
                    _ => {
                        self.open.pop();
                        self.push_unknown(results);
                    }
                }
            }
            _ if let Some((_, ty)) = ins.opens() => {
                let (params, _) = self.set.block_types(&ty);
                self.pop(params.len() + usize::from(matches!(ins, Ins::If(..))));
                self.open.push((self.stack.len(), ty));
                self.push_unknown(params);
            }
            _ => {}
        }
    }

    fn operation(&mut self, op: Op) {
        let operands = self.pop(self.set.arity(op).map_or(0, |(pops, _)| pops));
        let types: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
        let results = self
            .set
            .result_types(op, &types)
            .or_else(|_| self.set.signature(op, None).map(|(_, results)| results).ok_or(()));
        self.push_unknown(&results.unwrap_or_default());

        // Each operand's instructions must end where the next one's start.
        let here = self.code.len();
        let start = operands.iter().rev().try_fold(here, |next, operand| {
            operand.source.as_ref().filter(|source| source.end == next).map(|source| source.start)
        });
        let info = op.code.info();
        if info.kind == Kind::Numeric
            && !info.may_trap
            && let Some(result) = self.stack.last_mut()
        {
            result.source = start.filter(|start| here - start < MAX_MOVED).map(|start| start..here + 1);
        }
    }

    /// Empties the stack before the call `op`, and gives the code that fills it again.
    ///
    /// That code must give the same operands when rewinding, except for arguments before the `repeated` last ones.
    pub fn set_aside(&mut self, op: Op, repeated: usize) -> Vec<Ins> {
        let count = self.set.arity(op).map_or(0, |(pops, _)| pops);
        let stack = std::mem::take(&mut self.stack);
        let ignored = stack.len() - count..stack.len() - repeated.min(count);

        let mut pieces = Vec::new();
        for (height, Operand { ty, source }) in stack.into_iter().enumerate().rev() {
            let is_needed = !ignored.contains(&height) || !ty.is_defaultable();
            let piece = match source.filter(|source| self.can_move(source.clone())) {
                Some(source) => self.take(source),
                None => {
                    let spare = self.spare(ty, height, is_needed);
                    self.written_at[spare as usize] = self.code.len();
                    self.code.push(Ins::Set(slot(spare)));
                    vec![Ins::Get(slot(spare))]
                }
            };
            for ins in piece.iter().filter(|_| is_needed) {
                if let Ins::Get(local) = ins {
                    self.is_saved[local.slot as usize] = true;
                }
            }
            pieces.push(piece);
        }
        pieces.into_iter().rev().flatten().collect()
    }

    /// Whether the locals that `source` reads still hold what they did.
    fn can_move(&self, source: Range<usize>) -> bool {
        source.into_iter().all(|at| match self.code[at] {
            Ins::Get(local) | Ins::Tee(local) => self.written_at[local.slot as usize] <= at,
            _ => true,
        })
    }

    fn take(&mut self, source: Range<usize>) -> Vec<Ins> {
        let take = |ins: &mut Ins| match std::mem::replace(ins, Ins::Nothing) {
            Ins::Tee(local) => {
                *ins = Ins::Set(local);
                Ins::Get(local)
            }
            other => other,
        };
        self.code[source].iter_mut().map(take).collect()
    }

    fn spare(&mut self, ty: Type, height: usize, is_saved: bool) -> u32 {
        *self.spares.entry((ty, height, is_saved)).or_insert_with(|| {
            self.types.push(ty);
            self.is_saved.push(false);
            self.written_at.push(0);
            self.types.len() as u32 - 1
        })
    }
}
