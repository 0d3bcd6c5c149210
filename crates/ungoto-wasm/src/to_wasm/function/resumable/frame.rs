//! The code that tests the state, saves and restores a function's locals, and finds the site to rewind to.

use wasmparser::BlockType;

use super::{Obstacle, Region, number, slot};
use crate::asyncify::Runtime;
use crate::ir::{Code, Constant, Op, Type};
use crate::to_wasm::function::ins::{Ins, Label};

/// The site's number comes first in a frame. All else is aligned as that is.
const HEADER: u64 = 4;
/// Comparing the number with one bound takes about as many bytes as so many entries of a table.
const ENTRIES_FOR_A_COMPARISON: usize = 7;

pub(super) struct Frame<'a> {
    pub runtime: &'a Runtime,
    /// Of the block that a site leaves to unwind.
    unwind: Label,
    /// The local for the frame's address.
    address: u32,
    /// The local for the number of the site to rewind to. One site needs no number.
    site: Option<u32>,
}

/// How a local of this type is loaded and stored, and its size.
fn access(ty: Type) -> Option<(Code, Code, u64)> {
    match ty {
        Type::I32 => Some((Code::I32Load, Code::I32Store, 4)),
        Type::I64 => Some((Code::I64Load, Code::I64Store, 8)),
        Type::F32 => Some((Code::F32Load, Code::F32Store, 4)),
        Type::F64 => Some((Code::F64Load, Code::F64Store, 8)),
        Type::V128 => Some((Code::V128Load, Code::V128Store, 16)),
        Type::Ref(_) => None,
    }
}

impl<'a> Frame<'a> {
    pub fn new(runtime: &'a Runtime, unwind: Label, site_count: u32, types: &mut Vec<Type>) -> Self {
        let address = types.len() as u32;
        types.extend([runtime.pointer, Type::I32]);
        Frame { runtime, unwind, address, site: (site_count > 1).then_some(address + 1) }
    }

    fn state(&self) -> Ins {
        Ins::op(Op::indexed(Code::GlobalGet, self.runtime.state))
    }

    fn in_memory(&self, code: Code, offset: u64) -> Ins {
        let op = Op::from(code).with_offset(offset).with_alignment(2);
        Ins::op(op.with_memory(self.runtime.memory as u8).expect("a module has at most 100 memories"))
    }

    pub fn unwind_block(&self) -> Ins {
        Ins::Block(
            self.unwind,
            if self.site.is_some() { BlockType::Type(Type::I32) } else { BlockType::Empty },
        )
    }

    pub fn test_after_site(&self, site: u32) -> Vec<Ins> {
        match self.site {
            Some(_) => vec![number(site), self.state(), Ins::BrIf(self.unwind), Ins::Drop],
            None => vec![self.state(), Ins::BrIf(self.unwind)],
        }
    }

    /// The top of a loop or a `try`. `label` is free for an `if`.
    pub fn test_in_region(&self, region: &Region, label: Label) -> Vec<Ins> {
        match &region.targets[..] {
            [only] => only.label.map_or(Vec::new(), |label| vec![self.state(), Ins::BrIf(label)]),
            _ => self.when_rewinding(label, self.dispatch(region, label)),
        }
    }

    fn when_rewinding(&self, label: Label, body: Vec<Ins>) -> Vec<Ins> {
        if body.is_empty() {
            body
        } else {
            [vec![self.state(), Ins::If(label, BlockType::Empty)], body, vec![Ins::End]].concat()
        }
    }

    /// Goes to the target that has the site. It stands last in the `if` of `label`, which ends at the region's top.
    fn dispatch(&self, region: &Region, label: Label) -> Vec<Ins> {
        let (last, others) = region.targets.split_last().expect("a region has a target");
        let Some(site) = self.site.filter(|_| !others.is_empty()).map(|site| Ins::Get(slot(site))) else {
            return last.label.map(Ins::Br).into_iter().collect();
        };

        // The last target is the default, however many sites it has.
        let entries = (others[others.len() - 1].end - region.first_site) as usize;
        let mut code = Vec::new();
        if entries > ENTRIES_FOR_A_COMPARISON * others.len() {
            for target in others {
                code.extend([
                    site.clone(),
                    number(target.end),
                    Ins::op(Code::I32LtU),
                    Ins::BrIf(target.label.unwrap_or(label)),
                ]);
            }
            code.extend(last.label.map(Ins::Br));
            return code;
        }

        let mut labels = Vec::new();
        for target in others {
            labels.resize((target.end - region.first_site) as usize, target.label.unwrap_or(label));
        }
        labels.extend(last.label);
        code.push(site);
        if region.first_site > 0 {
            code.extend([number(region.first_site), Ins::op(Code::I32Sub)]);
        }
        code.push(Ins::BrTable(labels.into()));
        code
    }

    /// The top of the function, and what follows the block that sites leave. `label` is free for an `if`.
    pub fn entry_and_exit(
        &self,
        function: &Region,
        label: Label,
        saved: &[(u32, Type)],
        results: &[Type],
    ) -> Result<(Vec<Ins>, Vec<Ins>), Obstacle> {
        let address = || Ins::Get(slot(self.address));
        let (mut restore, mut save) = (Vec::new(), Vec::new());
        if let Some(site) = self.site {
            restore.extend([address(), self.in_memory(Code::I32Load, 0), Ins::Set(slot(site))]);
        }
        let mut size = HEADER;
        for &(local, ty) in saved {
            let (load, store, width) = access(ty).ok_or(Obstacle::Reference)?;
            restore.extend([address(), self.in_memory(load, size), Ins::Set(slot(local))]);
            save.extend([address(), Ins::Get(slot(local)), self.in_memory(store, size)]);
            size += width;
        }

        // A function that has nothing to remember has no frame.
        if !restore.is_empty() {
            let size = Ins::Constant(
                Constant::from_bits(self.runtime.pointer, size).expect("a pointer is an integer"),
            );
            let call = |function| [size.clone(), Ins::op(Op::indexed(Code::Call, function))];
            let keep = Ins::Set(slot(self.address));
            restore.splice(..0, call(self.runtime.pop_frame).into_iter().chain([keep.clone()]));

            let keep = if save.is_empty() { Ins::Drop } else { keep };
            let site = self.site.is_none().then(|| number(0));
            save.splice(..0, site.into_iter().chain(call(self.runtime.push_frame)).chain([keep]));
        }
        restore.extend(self.dispatch(function, label));
        for &ty in results {
            save.push(Ins::Constant(Constant::default_of(ty).ok_or(Obstacle::Reference)?));
        }
        Ok((self.when_rewinding(label, restore), save))
    }
}
