//! Rewrites a function's code so that it can be left at a call that unwinds, and entered again just before that call.
//!
//! Such a call is a *site*. A *region* is the body of the function, of a loop or of a `try`. Only a `block` can be
//! jumped past, so each `block` and `if` around a site is opened at the top of its region instead, with one more
//! for each site. One test there then leads straight to any of them:
//!
//! ```text
//! block $unwind
//!   block $second  block $first
//!     if rewinding: restore the locals, and br_table $first $second
//!     ...
//!   end  call;  br_if $unwind unless the state is normal
//!     ...
//!   end  call;  br_if $unwind unless the state is normal
//!   return
//! end
//! save the locals
//! ```
//!
//! Code that runs normally pays for one test at each site, and one each time that a region with sites starts.

mod frame;
mod liveness;
mod operands;
mod sites;

use frame::Frame;
use operands::Operands;
use sites::{Kind, Sites};
use ungoto_ir::{Error, SharedSort};
use wasmparser::BlockType;

use super::ins::{Ins, Label, Local};
use crate::asyncify::Instrumentation;
use crate::encoded::code::Origin;
use crate::ir::{Code, Constant, Op, Type, Wasm};

/// Why a function can't be instrumented.
pub(super) enum Obstacle {
    TailCall,
    Reference,
    /// The emitter has left a value under a construct that has a site.
    Stack,
}

impl Obstacle {
    pub fn in_function(self, set: &Wasm, function: u32) -> Error {
        let (cause, remedy) = match self {
            Obstacle::TailCall => ("it makes a tail call that may unwind", "build without tail calls"),
            Obstacle::Reference => (
                "it holds a reference, which memory can't, across a call that may unwind",
                "keep the reference in a table",
            ),
            Obstacle::Stack => {
                return Error::internal(format!(
                    "function {function} has operands under a block that may unwind"
                ));
            }
        };
        Error::unsupported(format!("cannot asyncify function {}: {cause}", set.function_label(function))).with_help(format!(
            "{remedy}; or, if that call never unwinds, say so with `asyncify-imports` or `asyncify-removelist`"
        ))
    }
}

/// A site, or a region that has some, as its own region sees it.
struct Target {
    /// Of the block that ends just before it; `None` if it is at the region's top.
    label: Option<Label>,
    /// The number after that of its last site.
    end: u32,
}

struct Region {
    /// Where its blocks and its test are to go.
    top: usize,
    first_site: u32,
    /// The blocks to open there, in the order of their ends.
    blocks: Vec<Ins>,
    targets: Vec<Target>,
}

/// What has become of a construct that is open.
enum Open {
    Unchanged,
    Region,
    Block(Ins),
    /// Its `block`, and the label of another that ends at its `else`.
    If(Ins, Option<Label>),
}

struct Rewriter<'a> {
    out: Operands<'a>,
    frame: Frame<'a>,
    open: Vec<Open>,
    regions: Vec<Region>,
    /// What to insert at the top of each finished region.
    tops: Vec<(usize, Vec<Ins>)>,
    next_label: Label,
    next_site: u32,
}

fn slot(slot: u32) -> Local {
    Local { slot, value: None }
}

fn number(value: u32) -> Ins {
    Ins::Constant(Constant::I32(value))
}

/// `types` gains the locals that are added.
pub(super) fn instrument(
    set: &Wasm,
    code: Vec<Ins>,
    types: &mut Vec<Type>,
    results: &[Type],
    instrumentation: &Instrumentation<'_>,
) -> Result<Vec<Ins>, Obstacle> {
    let sites = Sites::find(&code, instrumentation)?;
    let is_saved = liveness::across_sites(&code, &sites, types.len());
    let unwind = code.iter().filter_map(Ins::opens).map(|(label, _)| label).max().unwrap_or(0) + 1;
    let frame = Frame::new(instrumentation.runtime, unwind, sites.count, types);
    let mut rewriter = Rewriter {
        out: Operands::new(set, types, is_saved),
        frame,
        open: Vec::new(),
        regions: Vec::new(),
        tops: Vec::new(),
        next_label: unwind + 1,
        next_site: 0,
    };

    rewriter.open_region();
    for (ins, &kind) in code.into_iter().zip(&sites.kinds) {
        match kind {
            Kind::Plain => rewriter.plain(ins),
            Kind::Around => rewriter.open_around_sites(ins)?,
            Kind::Site { repeated } => rewriter.site(ins, repeated),
            Kind::InCatch => rewriter.forbidden_site(ins),
        }
    }
    rewriter.finish(results)
}

impl Rewriter<'_> {
    fn new_label(&mut self) -> Label {
        self.next_label += 1;
        self.next_label - 1
    }

    fn region(&mut self) -> &mut Region {
        self.regions.last_mut().expect("the function is a region")
    }

    fn open_region(&mut self) {
        let top = self.out.code.len();
        self.regions.push(Region {
            top,
            first_site: self.next_site,
            blocks: Vec::new(),
            targets: Vec::new(),
        });
    }

    fn close_region(&mut self) {
        let mut region = self.regions.pop().expect("a region is open");
        let label = self.new_label();
        let mut top: Vec<Ins> = region.blocks.drain(..).rev().collect();
        top.extend(self.frame.test_in_region(&region, label));
        self.tops.push((region.top, top));
        self.region().targets.last_mut().expect("a region is a target").end = self.next_site;
    }

    /// Ends a block that is to start at the top of the region.
    fn end_block(&mut self, block: Ins) {
        self.region().blocks.push(block);
        self.out.code.push(Ins::End);
    }

    /// Makes this place one that rewinding can go to. The stack must be empty.
    fn add_target(&mut self) {
        let Region { top, ref targets, .. } = *self.region();
        let is_at_top = targets.is_empty() && self.out.code[top..].iter().all(|ins| *ins == Ins::Nothing);
        let label = (!is_at_top).then(|| self.new_label());
        if let Some(label) = label {
            self.end_block(Ins::Block(label, BlockType::Empty));
        }
        let end = self.next_site + 1;
        self.region().targets.push(Target { label, end });
    }

    fn open_around_sites(&mut self, ins: Ins) -> Result<(), Obstacle> {
        self.out.follow(&ins);
        if !self.out.is_empty() {
            return Err(Obstacle::Stack);
        }
        match ins {
            Ins::Block(..) => self.open.push(Open::Block(ins)),
            Ins::If(label, ty) => {
                let otherwise = self.new_label();
                self.branch_unless(otherwise);
                self.open.push(Open::If(Ins::Block(label, ty), Some(otherwise)));
            }
            _ => {
                self.add_target();
                self.out.code.push(ins);
                self.open.push(Open::Region);
                self.open_region();
            }
        }
        Ok(())
    }

    fn branch_unless(&mut self, label: Label) {
        let code = &mut self.out.code;
        let hint = code.pop_if(|last| matches!(last, Ins::Note(_)));
        if code.pop_if(|last| matches!(last, Ins::Op(op, _) if op.code == Code::I32Eqz)).is_none() {
            code.push(Ins::op(Code::I32Eqz));
        }
        if let Some(Ins::Note(origin)) = hint {
            code.push(Ins::Note(Origin {
                is_likely: origin.is_likely.map(|is_likely| !is_likely),
                ..origin
            }));
        }
        code.push(Ins::BrIf(label));
    }

    fn plain(&mut self, ins: Ins) {
        self.out.follow(&ins);
        if ins.opens().is_some() {
            self.open.push(Open::Unchanged);
        }
        if !matches!(ins, Ins::Else | Ins::Catch(_) | Ins::End | Ins::Delegate(_)) {
            return self.out.code.push(ins);
        }

        let goes_on = matches!(ins, Ins::Else | Ins::Catch(_));
        let rest = match self.open.pop().expect("a construct is open") {
            Open::If(block, Some(otherwise)) if goes_on => {
                if !self.out.code.last().is_some_and(Ins::leaves) {
                    self.out.code.extend(block.opens().map(|(label, _)| Ins::Br(label)));
                }
                self.end_block(Ins::Block(otherwise, BlockType::Empty));
                Open::If(block, None)
            }
            Open::If(block, otherwise) => {
                if let Some(otherwise) = otherwise {
                    self.end_block(Ins::Block(otherwise, BlockType::Empty));
                }
                return self.end_block(block);
            }
            Open::Block(block) => return self.end_block(block),
            open @ (Open::Region | Open::Unchanged) => {
                if matches!(open, Open::Region) {
                    self.close_region();
                }
                self.out.code.push(ins);
                Open::Unchanged
            }
        };
        if goes_on {
            self.open.push(rest);
        }
    }

    fn site(&mut self, call: Ins, repeated: usize) {
        let Ins::Op(op, _) = call else { unreachable!("a site is a call") };
        let operands = self.out.set_aside(op, repeated);
        self.add_target();
        for ins in operands.into_iter().chain([call]) {
            self.out.follow(&ins);
            self.out.code.push(ins);
        }
        self.out.code.extend(self.frame.test_after_site(self.next_site));
        self.next_site += 1;
    }

    /// Nothing could rewind to it, so unwinding from it traps.
    fn forbidden_site(&mut self, call: Ins) {
        self.plain(call);
        let label = self.new_label();
        let state = Ins::op(Op::indexed(Code::GlobalGet, self.frame.runtime.state));
        self.out.code.extend([state, Ins::If(label, BlockType::Empty), Ins::Unreachable, Ins::End]);
    }

    fn finish(mut self, results: &[Type]) -> Result<Vec<Ins>, Obstacle> {
        if self.next_site == 0 {
            return Ok(self.out.code);
        }
        let mut function = self.regions.pop().expect("the function is a region");
        let label = self.new_label();
        let saved = self.out.saved_locals();
        let (entry, exit) = self.frame.entry_and_exit(&function, label, &saved, results)?;

        let mut code = vec![self.frame.unwind_block()];
        code.extend(function.blocks.drain(..).rev());
        code.extend(entry);
        self.tops.shared_sort_by_key(|(place, _)| std::cmp::Reverse(*place));
        for (place, ins) in self.out.code.into_iter().enumerate() {
            code.extend(self.tops.pop_if(|top| top.0 == place).into_iter().flat_map(|top| top.1));
            code.push(ins);
        }
        if !code.last().is_some_and(Ins::leaves) {
            code.push(Ins::Return);
        }
        code.push(Ins::End);
        code.extend(exit);
        Ok(code)
    }
}
