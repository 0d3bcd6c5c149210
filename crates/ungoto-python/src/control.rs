//! Fits the structure to Python, which has only single-level `break` and `continue`.
//!
//! Each part, and the end of each loop, is a *landing*, numbered in the order of the text. A branch falls
//! through, breaks or continues if that gets it to its landing, or else copies a small tail that does. As a
//! last resort it stores the landing's number in the flag, and guards skip what lies between.

use ungoto_ir::{Block, Flow, InstructionSet, SecondaryMap};
use ungoto_lower::{Part, Sequence, Structure};

use crate::guards::{self, Guarded, flag_test};
use crate::stmt::{FLAG, Stmt};
use crate::straight::{Router, Straight};
use crate::{Dialect, Operator};

/// The most steps of a block that is copied to save a flag.
const TAIL_STEPS: usize = 16;
/// The variable that says where the next turn of a dispatching loop starts.
const RESUME: &str = "k";

#[derive(Clone, Copy, Default)]
struct Landings {
    /// Of the outermost part that the block begins, which is where a forward branch to it goes.
    start: u32,
    /// Of the block itself, of the loop that it heads, and of the `try` that it begins.
    own: u32,
    of_loop: u32,
    of_try: u32,
    /// Of the end of the loop that it heads, or that dispatches to it.
    end: u32,
    /// Whether that loop has flattened ones inside.
    dispatches: bool,
}

struct OpenLoop {
    end: u32,
    after: u32,
    /// The landings for which it is left with the flag set.
    escapes: Vec<u32>,
}

pub(crate) struct Control<'c, 'a, S: InstructionSet, D> {
    straight: &'c mut Straight<'a, S, D>,
    structure: &'c Structure,
    landings: SecondaryMap<Block, Landings>,
    /// For each landing, whether anything goes there, and the first part that does so by the flag.
    is_reached: Vec<bool>,
    first_flagger: Vec<Option<u32>>,
    loops: Vec<OpenLoop>,
    is_in_try: bool,
    /// The part being written, where it falls through to, and the farthest landing that it leaves in the flag.
    here: u32,
    next: u32,
    reach: u32,
}

impl<'c, 'a, S: InstructionSet, D: Dialect<S>> Control<'c, 'a, S, D> {
    pub(crate) fn write(straight: &'c mut Straight<'a, S, D>, structure: &'c Structure) -> Vec<Stmt> {
        let mut control = Control {
            straight,
            structure,
            landings: SecondaryMap::new(),
            is_reached: vec![false],
            first_flagger: Vec::new(),
            loops: Vec::new(),
            is_in_try: false,
            here: 0,
            next: u32::MAX,
            reach: 0,
        };
        control.number(Structure::ROOT);
        control.first_flagger.resize(control.is_reached.len(), None);
        let mut body = control.sequence(Structure::ROOT, false);
        if control.first_flagger.iter().any(Option::is_some) {
            body.insert(0, Stmt::Flag(0));
        }
        body
    }

    fn new_landing(&mut self) -> u32 {
        self.is_reached.push(false);
        self.is_reached.len() as u32 - 1
    }

    fn number(&mut self, sequence: Sequence) {
        let func = self.straight.func;
        let structure = self.structure;
        for &part in structure.parts(sequence) {
            let landing = self.new_landing();
            match part {
                Part::Block(block) => {
                    self.landings[block] = Landings { start: landing, own: landing, ..Landings::default() };
                    for branch in func.flow(block).branches() {
                        if let Some(arm) = structure.arm(branch.target)
                            && self.is_nested(block, branch.target)
                        {
                            self.number(arm);
                        }
                    }
                }
                Part::Loop(header, body) => {
                    self.number(body);
                    let end = self.new_landing();
                    let mut dispatches = false;
                    for block in structure.parts(body).iter().map(|part| part.first_block()) {
                        if structure.is_flattened(block) {
                            self.landings[block].end = end;
                            dispatches = true;
                        }
                    }
                    self.landings[header] = Landings {
                        start: landing,
                        of_loop: landing,
                        end,
                        dispatches,
                        ..self.landings[header]
                    };
                }
                Part::Try { first, body, .. } => {
                    self.number(body);
                    self.landings[first] =
                        Landings { start: landing, of_try: landing, ..self.landings[first] };
                }
            }
        }
    }

    fn landing_of(&self, part: Part) -> u32 {
        match part {
            Part::Block(block) => self.landings[block].own,
            Part::Loop(header, _) => self.landings[header].of_loop,
            Part::Try { first, .. } => self.landings[first].of_try,
        }
    }

    /// `resumes` says that the flag may name any flattened header as the sequence starts.
    fn sequence(&mut self, sequence: Sequence, resumes: bool) -> Vec<Stmt> {
        let parts = self.structure.parts(sequence);
        let here = self.here;
        let after = self.next;
        let mut reach = self.reach;
        let mut written = Vec::with_capacity(parts.len());
        let mut incoming = 0;
        for (index, &part) in parts.iter().enumerate() {
            let landing = self.landing_of(part);
            if index > 0 && !self.is_reached[landing as usize] {
                continue;
            }
            if resumes && self.structure.is_flattened(part.first_block()) {
                self.first_flagger[landing as usize] = Some(0);
                incoming = landing;
            }

            self.here = landing;
            self.reach = 0;
            self.next = parts.get(index + 1).map_or(after, |&next| self.landing_of(next));
            let first_flagger = self.first_flagger[landing as usize];
            // Outside loops a stale flag does no harm: it is below every later landing.
            let mut body = Vec::new();
            if first_flagger.is_some() && !self.loops.is_empty() {
                body.push(Stmt::Flag(0));
            }
            match part {
                Part::Block(block) => self.block(block, &mut body),
                Part::Loop(header, inner) => self.write_loop(header, inner, &mut body),
                Part::Try { sample, body: inner, .. } => self.write_try(sample, inner, &mut body),
            }
            reach = reach.max(self.reach);
            written.push(Guarded { landing, first_flagger, reach: self.reach, body });
        }

        self.here = here;
        self.next = after;
        self.reach = reach;
        guards::join(written, incoming)
    }

    fn write_try(&mut self, sample: Block, sequence: Sequence, out: &mut Vec<Stmt>) {
        let Flow::Try { exception, branches: [_, failure], .. } = self.straight.func.flow(sample) else {
            unreachable!("a sample ends in a try")
        };
        self.is_in_try = true;
        let attempt = self.sequence(sequence, false);
        self.is_in_try = false;

        let (head, mut handler) = self.straight.except_clause(*exception);
        handler.extend(self.branch(sample, failure));
        out.push(Stmt::Clauses(vec![("try".to_owned(), attempt), (head, handler)]));
    }

    fn write_loop(&mut self, header: Block, sequence: Sequence, out: &mut Vec<Stmt>) {
        let Landings { end, dispatches, .. } = self.landings[header];
        let after = std::mem::replace(&mut self.next, end);
        self.loops.push(OpenLoop { end, after, escapes: Vec::new() });
        let mut body = self.sequence(sequence, dispatches);
        if dispatches {
            out.push(Stmt::line(format!("{RESUME} = 0")));
            body.splice(..0, [Stmt::line(format!("{FLAG} = {RESUME}")), Stmt::line(format!("{RESUME} = 0"))]);
        }
        out.push(Stmt::Loop(body));

        // A branch that left the loop by the flag may have to continue or leave the next one too.
        let escapes = self.loops.pop().expect("the loop is open").escapes;
        let outer_end = self.loops.last().map_or(u32::MAX, |outer| outer.end);
        self.next = after;
        self.reach = escapes.iter().copied().filter(|&landing| landing < outer_end).max().unwrap_or(0);
        if escapes.contains(&outer_end) {
            out.push(Stmt::If(
                flag_test(Operator::Equal, outer_end),
                vec![Stmt::Flag(0), Stmt::Continue],
                Vec::new(),
            ));
        }
        if let Some(outer) = self.loops.last_mut()
            && escapes.iter().any(|&landing| landing > outer_end)
        {
            outer.escapes.extend(escapes.into_iter().filter(|&landing| landing > outer_end));
            out.push(Stmt::If(flag_test(Operator::Greater, outer_end), vec![Stmt::Break], Vec::new()));
        }
    }

    fn is_backward(&self, from: Block, target: Block) -> bool {
        self.straight.func.cfg().is_retreating(from, target)
    }

    fn landing(&self, from: Block, target: Block) -> u32 {
        if self.is_backward(from, target) { self.landings[target].end } else { self.landings[target].start }
    }

    fn needs_flag(&self, landing: u32) -> bool {
        landing != self.next
            && self.loops.last().is_none_or(|open| landing != open.end && landing != open.after)
    }

    /// Whether a copy of `block` is small, and needs no flag to go on from here.
    fn is_worth_copying(&self, block: Block) -> bool {
        let flow = self.straight.func.flow(block);
        let is_direct =
            |target| !self.is_nested(block, target) && !self.needs_flag(self.landing(block, target));
        self.straight.schedule.steps(block).len() <= TAIL_STEPS
            && !self.straight.func.loops().is_header(block)
            && (!self.is_in_try || self.structure.can_cover(block))
            && (flow.branches().len() < 2 && !matches!(flow, Flow::Try { .. })
                || flow.as_branch_if().is_some())
            && flow
                .branches()
                .iter()
                .all(|branch| branch.args.len() <= TAIL_STEPS && is_direct(branch.target))
    }
}

impl<'a, S: InstructionSet, D: Dialect<S>> Router<'a, S, D> for Control<'_, 'a, S, D> {
    fn straight(&mut self) -> &mut Straight<'a, S, D> {
        self.straight
    }

    fn is_nested(&self, from: Block, target: Block) -> bool {
        self.structure.arm(target).is_some() && !self.is_backward(from, target)
    }

    fn is_covered(&self, block: Block) -> bool {
        self.structure.is_covered(block)
    }

    fn go(&mut self, from: Block, target: Block, out: &mut Vec<Stmt>) {
        if let Some(arm) = self.structure.arm(target)
            && self.is_nested(from, target)
        {
            return out.extend(self.sequence(arm, false));
        }
        let landing = self.landing(from, target);
        if self.needs_flag(landing) && self.is_worth_copying(target) {
            return self.block(target, out);
        }
        if self.structure.is_flattened(target) && self.is_backward(from, target) {
            out.push(Stmt::line(format!("{RESUME} = {}", self.landings[target].own)));
        }

        self.is_reached[landing as usize] = true;
        match self.loops.last_mut() {
            _ if landing == self.next => {}
            Some(open) if landing == open.end => out.push(Stmt::Continue),
            Some(open) if landing == open.after => out.push(Stmt::Break),
            open => {
                let first = &mut self.first_flagger[landing as usize];
                *first = Some(first.map_or(self.here, |first| first.min(self.here)));
                out.push(Stmt::Flag(landing));
                match open.filter(|open| landing > open.end) {
                    Some(open) => {
                        open.escapes.push(landing);
                        out.push(Stmt::Break);
                    }
                    None => self.reach = self.reach.max(landing),
                }
            }
        }
    }
}
