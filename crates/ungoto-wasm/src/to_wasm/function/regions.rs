//! Spells the emitter's marks in one of the two encodings of exceptions.
//!
//! A region may hold code whose exceptions go elsewhere. In the legacy encoding that code is *wrapped* in a `try`
//! that delegates. A `try_table` can't delegate, so such a region gets none, and it is its own code that is wrapped.

use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{BlockType, Catch};

use super::ins::{FUNCTION, Ins, Label, Mark};
use super::pads::Encoding;

/// A construct that ends with the clauses of one handler.
pub(super) struct Region {
    /// The label by which branches leave it. It is the handler's own if none does.
    pub exit: Label,
    pub ty: BlockType,
    pub clauses: Vec<Clause>,
    /// The handler of what no clause takes; `None` if the last takes everything.
    pub passes_on: Option<Label>,
}

pub(super) struct Clause {
    pub tag: Option<u32>,
    /// These three are for `try_table`: whether the clause gets the exception itself, and the `block` that it ends.
    pub takes_exception: bool,
    pub label: Label,
    pub ty: BlockType,
}

/// An open construct of the emitter's.
struct Scope {
    /// Where exceptions go from here, as the code is written.
    handler: Label,
    /// The handler of the region that it is, and where that starts in the output.
    region: Option<(Label, usize)>,
    /// The latest wrap right inside it: its handler, and where it ends in the output.
    last_wrap: Option<(Label, usize)>,
    /// Whether a branch has been added that leaves the region.
    is_left: bool,
}

impl Scope {
    fn under(handler: Label) -> Self {
        Scope { handler, region: None, last_wrap: None, is_left: false }
    }
}

struct Speller<'a> {
    encoding: Encoding,
    regions: &'a FxHashMap<Label, Region>,
    /// The regions that get no `try_table` of their own.
    leaky: FxHashSet<Label>,
    /// The regions whose clauses are open.
    catching: FxHashSet<Label>,
    scopes: Vec<Scope>,
    /// The handler of the latest code that may throw, and where in the output it began to be the only one.
    streak: (Label, usize),
    next_label: Label,
    out: Vec<Ins>,
}

/// Labels from `next_label` on are free. `None` if a `rethrow` is outside the clause that caught its exception.
pub(super) fn spell(
    code: Vec<Ins>,
    regions: &FxHashMap<Label, Region>,
    encoding: Encoding,
    next_label: Label,
) -> Option<Vec<Ins>> {
    let mut speller = Speller {
        encoding,
        regions,
        leaky: if encoding == Encoding::Tables {
            leaky_regions(&code, regions)
        } else {
            FxHashSet::default()
        },
        catching: FxHashSet::default(),
        scopes: vec![Scope::under(FUNCTION)],
        streak: (FUNCTION, 0),
        next_label,
        out: Vec::with_capacity(code.len()),
    };
    for ins in code {
        speller.add(ins)?;
    }
    speller.out.retain(|ins| *ins != Ins::Nothing);
    Some(speller.out)
}

/// The regions from which some exception must go further out without meeting their clauses.
fn leaky_regions(code: &[Ins], regions: &FxHashMap<Label, Region>) -> FxHashSet<Label> {
    let mut leaky = FxHashSet::default();
    let mut depths = FxHashMap::from_iter([(FUNCTION, 0)]);
    // For the function and each region whose clauses have not begun, the least depth of a handler that it needs.
    let mut least = vec![0];
    for ins in code {
        let needed = match *ins {
            Ins::Mark(Mark::Region(handler)) => {
                depths.insert(handler, least.len());
                least.push(least.len());
                continue;
            }
            Ins::Mark(Mark::Enter(handler)) => depths[&handler],
            Ins::Mark(Mark::Clause(handler, 0)) => {
                let inside = least.pop().expect("the region is open");
                if inside < depths[&handler] {
                    leaky.insert(handler);
                }
                regions[&handler].passes_on.map_or(inside, |outer| inside.min(depths[&outer]))
            }
            _ => continue,
        };
        let top = least.last_mut().expect("the function is open");
        *top = needed.min(*top);
    }
    leaky
}

impl Speller<'_> {
    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function is open")
    }

    fn new_label(&mut self) -> Label {
        self.next_label += 1;
        self.next_label - 1
    }

    /// The label of the construct that `handler` is.
    fn construct(&self, handler: Label) -> Label {
        self.regions.get(&handler).map_or(FUNCTION, |region| region.exit)
    }

    fn has_left(&self) -> bool {
        self.out.last().is_some_and(Ins::leaves)
    }

    fn add(&mut self, ins: Ins) -> Option<()> {
        match ins {
            Ins::Mark(Mark::Region(handler)) => self.open_region(handler),
            Ins::Mark(Mark::Clause(handler, index)) => self.start_clause(handler, index),
            Ins::Mark(Mark::Enter(handler)) => self.enter(handler),
            Ins::Mark(Mark::Leave) => self.leave(),
            Ins::End => self.close(),
            Ins::Rethrow(handler) => {
                self.catching.get(&handler)?;
                self.out.push(Ins::Rethrow(self.construct(handler)));
            }
            Ins::Unreachable if self.has_left() => {}
            _ => {
                if ins.opens().is_some() {
                    let handler = self.scope().handler;
                    self.scopes.push(Scope::under(handler));
                } else if ins == Ins::Else {
                    self.scope().last_wrap = None;
                }
                self.out.push(ins);
            }
        }
        Some(())
    }

    fn note_throw(&mut self, handler: Label) {
        if self.streak.0 != handler {
            self.streak = (handler, self.out.len());
        }
    }

    /// Begins a wrap if one is needed. The last one goes on instead, if nothing since has thrown elsewhere.
    fn enter(&mut self, handler: Label) {
        self.note_throw(handler);
        let Scope { handler: current, last_wrap, .. } = *self.scope();
        match last_wrap {
            _ if handler == current => {}
            Some((last, end)) if last == handler && end >= self.streak.1 => self.out[end] = Ins::Nothing,
            _ => {
                let label = self.new_label();
                self.out.push(match self.encoding {
                    Encoding::Legacy => Ins::Try(label, BlockType::Empty),
                    Encoding::Tables => {
                        Ins::TryTable(label, BlockType::Empty, self.catches(handler, current))
                    }
                });
            }
        }
    }

    fn leave(&mut self) {
        let handler = self.streak.0;
        if handler != self.scope().handler {
            self.scope().last_wrap = Some((handler, self.out.len()));
            self.out.push(match self.encoding {
                Encoding::Legacy => Ins::Delegate(self.construct(handler)),
                Encoding::Tables => Ins::End,
            });
        }
    }

    /// The clauses of `handler`, and of those that it passes exceptions on to, up to `current`.
    fn catches(&self, handler: Label, current: Label) -> Box<[Catch]> {
        let outer = |handler: &Label| self.regions[handler].passes_on.filter(|&outer| outer != current);
        let clauses =
            std::iter::successors(Some(handler), outer).flat_map(|handler| &self.regions[&handler].clauses);
        let catch = |&Clause { tag, takes_exception, label, .. }| match (tag, takes_exception) {
            (Some(tag), false) => Catch::One { tag, label },
            (Some(tag), true) => Catch::OneRef { tag, label },
            (None, false) => Catch::All { label },
            (None, true) => Catch::AllRef { label },
        };
        clauses.map(catch).collect()
    }

    /// The handler to which the legacy `region` must be made to delegate, where exceptions go to `current`.
    fn detour(&self, region: &Region, current: Label) -> Option<Label> {
        region.passes_on.filter(|&outer| self.encoding == Encoding::Legacy && outer != current)
    }

    fn open_region(&mut self, handler: Label) {
        let region = &self.regions[&handler];
        let current = self.scope().handler;
        let mut scope = Scope { region: Some((handler, self.out.len())), ..Scope::under(handler) };

        if self.encoding == Encoding::Legacy {
            if self.detour(region, current).is_some() {
                let label = self.new_label();
                self.out.push(Ins::Try(label, region.ty));
            }
            self.out.push(Ins::Try(region.exit, region.ty));
        } else {
            self.out.push(Ins::Block(region.exit, region.ty));
            self.out.extend(region.clauses.iter().rev().map(|clause| Ins::Block(clause.label, clause.ty)));
            if self.leaky.contains(&handler) {
                scope.handler = current;
            } else {
                let label = self.new_label();
                self.out.push(Ins::TryTable(label, region.ty, self.catches(handler, current)));
            }
        }
        self.scopes.push(scope);
    }

    fn start_clause(&mut self, handler: Label, index: usize) {
        let region = &self.regions[&handler];
        let outside = self.scopes[self.scopes.len() - 2].handler;
        self.scope().handler = self.detour(region, outside).unwrap_or(outside);
        self.scope().last_wrap = None;
        self.catching.insert(handler);
        if let Some(outer) = region.passes_on {
            self.note_throw(outer);
        }
        if self.encoding == Encoding::Legacy {
            return self.out.push(Ins::Catch(region.clauses[index].tag));
        }

        let falls = !self.has_left();
        if index == 0 && !self.leaky.contains(&handler) {
            self.out.push(Ins::End);
            if !falls && (region.ty, region.clauses[0].ty) != (BlockType::Empty, BlockType::Empty) {
                self.out.push(Ins::Unreachable);
            }
        }
        if falls {
            self.scope().is_left = true;
            self.out.push(Ins::Br(region.exit));
        }
        self.out.push(Ins::End);
    }

    fn close(&mut self) {
        let scope = self.scopes.pop().expect("an `end` closes something");
        let Some((handler, start)) = scope.region else { return self.out.push(Ins::End) };
        let region = &self.regions[&handler];
        self.catching.remove(&handler);

        if self.encoding == Encoding::Tables && !scope.is_left && region.exit == handler {
            self.out[start] = Ins::Nothing;
            return;
        }
        self.out.push(Ins::End);
        let current = self.scope().handler;
        if let Some(outer) = self.detour(region, current) {
            self.out.push(Ins::Delegate(self.construct(outer)));
        }
    }
}
