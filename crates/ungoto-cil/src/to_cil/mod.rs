//! SSA to a method body, and bodies to an assembly.
//!
//! `prepare` lowers switches and splits edges. The shared scheduler nests expressions, and `carry` keeps what it
//! can of the rest on the stack. `homes` and `locals` place what is left. `chunks` writes each block, `layout`
//! orders them, `tails` finds their common ends, and `assemble` adds branches and exception clauses.
//! Where there is a PDB, `statements` keeps lines apart, and `marks` finds them in the new code.
//! `assembly` puts the bodies in the file.

mod assemble;
mod assembly;
mod backend;
mod carry;
mod check_homes;
mod check_stack;
mod chunks;
mod encode;
mod handler_values;
mod homes;
mod hot_paths;
mod layout;
mod local_signature;
mod locals;
mod machine;
mod marks;
mod prepare;
mod regions;
mod statements;
mod tails;
mod ties;
mod tokens;
mod written;

use assemble::Assembled;
pub(crate) use assembly::rewrite;
pub use assembly::{Output, Packaging};
pub(crate) use backend::Backend;
use chunks::Unplaced;
pub(crate) use encode::{constant_size, operation_size};
pub(crate) use locals::Signatures;
use machine::{Machine, Stack};
use prepare::Switches;
use rustc_hash::FxHashSet;
use statements::Statements;
use tails::Tails;
use ungoto_ir::{Block, Flow, edit};
use ungoto_lower::Schedule;
pub(crate) use written::{Written, fits, smaller};

use crate::analysis::Widths;
use crate::image::body::Frame;
use crate::ir::{Code, Function, is_handler_entry};
use crate::lift::Lifted;
use crate::metadata::attributes;
use crate::method::Method;
use crate::outcome::{Kept, unsupported};

/// How often values that found no local are forced onto the stack.
const MAX_RETRIES: usize = 4;

impl<'a> Backend<'_, 'a> {
    /// Tries switches as they are and lowered, and instructions in their order and nested freely.
    pub fn write(&self, method: &Method<'a>, lifted: &Lifted<'a>) -> Result<Written, Kept> {
        let is_table = |flow: &Flow| matches!(flow, Flow::Switch { .. }) && flow.as_branch_if().is_none();
        let has_switch = lifted.func.cfg().blocks().iter().any(|&block| is_table(lifted.func.flow(block)));
        let write = |switches| {
            let mut func = lifted.func.clone();
            regions::handlers(&func)?;
            prepare::prepare(self.set, &mut func, switches)?;
            let handlers = regions::handlers(&func)?;
            let statements = method.lines.as_ref().map_or_else(Statements::default, |lines| {
                Statements::new(self.set, &func, lines, &lifted.boundaries)
            });
            let graph = Graph { method, func, handlers, statements, ordered_blocks: lifted.ordered_blocks };
            match self.write_scheduled(&graph, Stack::Nested) {
                Ok(written) if written.locals.is_empty() => Ok(written),
                nested => smaller(nested, self.write_scheduled(&graph, Stack::InOrder)),
            }
        };
        if has_switch && self.favors_speed {
            write(Switches::LoweredForSpeed)
        } else if has_switch {
            smaller(write(Switches::Lowered), write(Switches::AsTheyAre))
        } else {
            write(Switches::AsTheyAre)
        }
    }

    fn write_scheduled(&self, graph: &Graph<'_, 'a>, stack: Stack) -> Result<Written, Kept> {
        let schedule = Schedule::compute(self.set, &graph.func, &graph.statements.evaluation(stack));
        let widths = Widths::compute(self.set, &graph.func, &graph.method.arguments);
        let mut homeless = FxHashSet::default();
        let mut best = Err(Kept::NoLocal);
        for _ in 0..=MAX_RETRIES {
            let (machine, arrived) = graph.statements.carry_apart(
                &graph.func,
                || Machine::new(&graph.func, &schedule),
                |machine| carry::carry(self.set, &graph.func, schedule.uses(), machine, &homeless),
            );
            assert!(
                check_stack::is_faithful(&graph.func, &machine, &arrived),
                "the stack code is not its function's"
            );

            let mut func = graph.func.clone();
            edit::remove_params(&mut func, |func, param| {
                arrived.contains(&param)
                    || func.defining_block(param).is_some_and(|block| is_handler_entry(func, block))
            });
            let found = homes::find(self, graph.method, &func, &machine, &mut schedule.clone(), &widths);
            if let Some(homes) = found.homes {
                best = smaller(best, graph.finish(&func, &machine, &homes, self));
            }
            if found.homeless.iter().all(|value| homeless.contains(value)) {
                break;
            }
            homeless.extend(found.homeless);
        }
        best
    }
}

/// A prepared function.
struct Graph<'g, 'a> {
    method: &'g Method<'a>,
    func: Function<'a>,
    handlers: regions::Handlers,
    statements: Statements,
    ordered_blocks: usize,
}

impl Graph<'_, '_> {
    fn finish(
        &self,
        func: &Function<'_>,
        machine: &Machine,
        homes: &homes::Homes,
        backend: &Backend<'_, '_>,
    ) -> Result<Written, Kept> {
        let old = &self.method.body.frame;
        let cfg = func.cfg();
        let mut insts = cfg.blocks().iter().flat_map(|&block| func.insts(block));
        let has_no_locals = homes.signature.locals.is_empty();
        // The flag also says whether `localloc` zeroes. The verifier wants it wherever there are locals.
        let zeroes_locals = match insts.any(|&inst| func.op(inst).code == Code::AllocaArray) {
            true => old.zeroes_locals,
            false => !has_no_locals && (old.zeroes_locals || old.locals.0 == 0),
        };

        let Unplaced { mut chunks, max_stack, accesses, ties } =
            chunks::write(func, machine, homes, &self.statements, zeroes_locals, backend)?;
        let is_sound = !backend.verifies || check_homes::are_sound(func, homes, &accesses);
        assert!(is_sound, "a variable does not hold the value that is loaded from it");
        if max_stack > u16::MAX.into() {
            return unsupported("over 65,535 values on the stack");
        }

        let assemble = |chunks: &chunks::Chunks, shares_tails: bool| {
            let (order, tails) = self.arrange(func, machine, chunks, shares_tails, backend.favors_speed);
            let Assembled { code, clauses, marks, ties } =
                assemble::assemble(func, chunks, &self.handlers, &order, &tails, ties.as_ref())?;
            let frame = Frame { max_stack, locals: homes.signature.token, zeroes_locals, clauses };
            let locals = homes.signature.locals.clone();
            let points =
                self.method.lines.as_ref().map_or(Vec::new(), |lines| marks::points(&marks, lines.first()));
            Ok(Written { code, frame, locals, metadata_size: homes.signature.metadata_size, points, ties })
        };

        // The verifier follows whether a constructor has called its base's, so those paths stay apart.
        let may_share = self.method.attributes & attributes::CONSTRUCTOR == 0 && cfg.blocks().len() > 2;
        layout::forward(func, &mut chunks, layout::Twins::Kept);
        let written = assemble(&chunks, may_share);
        // To share whole chunks can also lengthen the branches to them.
        if may_share && layout::forward(func, &mut chunks, layout::Twins::Shared) {
            smaller(written, assemble(&chunks, true))
        } else {
            written
        }
    }

    /// The order of the chunks, and the tails that they share.
    fn arrange(
        &self,
        func: &Function<'_>,
        machine: &Machine,
        chunks: &chunks::Chunks,
        shares_tails: bool,
        favors_speed: bool,
    ) -> (Vec<Block>, Tails) {
        let mut order = layout::order(func, chunks, &self.handlers, self.ordered_blocks);
        let mut tails = Tails::new();
        if favors_speed {
            hot_paths::straighten(func, chunks, self.ordered_blocks, &mut order);
        } else if shares_tails {
            tails = tails::find(func, chunks, &order);
        }

        if layout::reads_in_one_pass(func, &order, chunks, &tails, machine) {
            (order, tails)
        } else {
            // In reverse postorder, each chunk follows one that leads to it.
            (layout::order(func, chunks, &self.handlers, 0), Tails::new())
        }
    }
}
