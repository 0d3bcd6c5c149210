//! Nests the blocks of a reducible graph by their dominators (Ramsey, "Beyond Relooper", 2022).
//!
//! The result is a tree of sequences. A branch that doesn't enter a nested sequence goes forwards to a part
//! of its own or an enclosing sequence, or back to the header of an enclosing loop. Each target spells those
//! exits in its own way. Where the tree would get too deep it stays flat, which the same rule still covers.

use ungoto_ir::{Block, Flow, Function, InstructionSet, SecondaryMap};

/// How a target wants its blocks nested.
#[derive(Clone, Copy, Debug)]
pub struct Nesting {
    /// How many arms may be open at once.
    pub max_arms: u32,
    /// How many loops may be open at once, beside one that stands in for those further out.
    pub max_loops: u32,
    /// Whether to nest one arm of an `if` whose other arm only exits.
    pub lone_arms: bool,
    /// Whether to nest the arms of switches.
    pub cases: bool,
    /// Whether a loop may keep some of the code to which it exits, so that it has fewer places to exit to.
    pub exits_in_loops: bool,
}

/// Names a list of parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sequence(pub(crate) u32);

/// One element of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A block, with those of its successors that have a [`Structure::arm`].
    Block(Block),
    /// The loop of this header, whose body begins with the header.
    Loop(Block, Sequence),
    /// Parts under one handler. Only [`Structure::share_handlers`] makes these.
    Try {
        /// The block that `body` begins with.
        first: Block,
        /// One of the blocks in `body` that end in a try. Its failure branch stands for them all.
        sample: Block,
        /// What is covered.
        body: Sequence,
    },
}

impl Part {
    /// The block that runs first.
    pub fn first_block(self) -> Block {
        let (Part::Block(block) | Part::Loop(block, _) | Part::Try { first: block, .. }) = self;
        block
    }
}

/// The tree, in an arena.
#[derive(Debug)]
pub struct Structure {
    pub(crate) sequences: Vec<Vec<Part>>,
    arms: SecondaryMap<Block, Option<Sequence>>,
    is_flattened: SecondaryMap<Block, bool>,
    pub(crate) is_covered: SecondaryMap<Block, bool>,
    /// Whether a block may throw past the function's handlers.
    pub(crate) throws_outwards: SecondaryMap<Block, bool>,
}

/// What the nesting needs to know of the blocks that one block dominates.
#[derive(Clone, Copy, Default)]
struct Subtree {
    has_loop: bool,
    /// The least depth in the dominator tree of a block that a branch from the subtree goes to; a loop's
    /// header counts as one more for its back edges, which stay inside its own subtree.
    shallowest_exit: u32,
    depth: u32,
}

impl Subtree {
    /// Whether no branch leaves it.
    fn is_closed(self) -> bool {
        self.shallowest_exit > self.depth
    }
}

impl Structure {
    /// The function's body.
    pub const ROOT: Sequence = Sequence(0);

    /// Nests `func`, which must be reducible.
    pub fn compute<S: InstructionSet>(func: &Function<S>, nesting: Nesting) -> Self {
        Self::compute_with_handlers(func, nesting, |_| false, |_| true)
    }

    /// The same, for a target that writes a handler's code inside its clauses.
    ///
    /// A block that `is_handler` is never an arm, and those that it branches to are arms wherever they can and may be.
    pub fn compute_with_handlers<S: InstructionSet>(
        func: &Function<S>,
        nesting: Nesting,
        is_handler: impl Fn(Block) -> bool,
        may_be_arm: impl Fn(Block) -> bool,
    ) -> Self {
        let cfg = func.cfg();
        let dominators = func.dominators();
        let loops = func.loops();
        assert!(loops.is_reducible(), "only a reducible graph has a structure");

        let subtrees = subtrees(func);
        let heights = loop_heights(func);
        let is_too_tall =
            |header: Option<Block>| header.is_some_and(|header| heights[header] > nesting.max_loops);
        let main_exits = main_exits(func, &is_handler);

        let mut tree = Structure {
            sequences: vec![Vec::new()],
            arms: SecondaryMap::new(),
            is_flattened: SecondaryMap::new(),
            is_covered: SecondaryMap::new(),
            throws_outwards: SecondaryMap::new(),
        };
        // How many arms are open in each sequence.
        let mut open_arms = vec![0];
        // The sequence of each block, and of each loop as a whole.
        let mut homes = SecondaryMap::<Block, Sequence>::new();
        let mut loop_homes = SecondaryMap::<Block, Sequence>::new();
        // Whether a block stays in the body of a loop that it has left.
        let mut is_kept = SecondaryMap::<Block, bool>::new();
        // The loops right inside each loop so far; the entry stands for the function.
        let mut inner_loops = SecondaryMap::<Block, Vec<Block>>::new();

        for &block in loops.order() {
            let level = loops.enclosing(block).unwrap_or(func.entry());
            let mut home = Self::ROOT;
            if let Some(parent) = dominators.parent(block) {
                home = homes[parent];
                let entries =
                    cfg.predecessors(block).iter().filter(|edge| !cfg.is_retreating(edge.from, block));
                let can_nest = entries.take(2).count() == 1
                    && open_arms[home.0 as usize] < nesting.max_arms
                    && !is_too_tall(loops.innermost(parent));

                // The loop that is left on the way from the parent.
                let exited = loops
                    .innermost(parent)
                    .filter(|&header| !is_kept[parent] && !loops.contains(header, block));
                let only_from_within =
                    |header| cfg.predecessors(block).iter().all(|edge| loops.contains(header, edge.from));
                let can_keep = |header| {
                    nesting.exits_in_loops
                        && (can_nest || is_handler(block) && only_from_within(header))
                        && !subtrees[block].has_loop
                        && main_exits[header] != Some(block)
                };
                is_kept[block] = is_kept[parent] || exited.is_some_and(can_keep);

                if exited.is_some() && !is_kept[block] {
                    // The block follows the outermost loop that it leaves.
                    let siblings = &inner_loops[level];
                    let begun = siblings.partition_point(|&other| loops.place(other) <= loops.place(parent));
                    home = loop_homes[siblings[begun - 1]];
                } else if can_nest
                    && !is_handler(block)
                    && may_be_arm(block)
                    && (exited.is_some()
                        || is_handler(parent)
                        || is_worth_nesting(func, &subtrees, nesting, parent, block))
                {
                    open_arms.push(open_arms[home.0 as usize] + 1);
                    home = tree.add_sequence();
                    tree.arms[block] = Some(home);
                }
            }

            if loops.is_header(block) {
                inner_loops[level].push(block);
                loop_homes[block] = home;
                tree.is_flattened[block] = is_too_tall(Some(block)) && loops.enclosing(block).is_some();
                if !tree.is_flattened[block] {
                    open_arms.push(open_arms[home.0 as usize]);
                    let body = tree.add_sequence();
                    tree.sequences[home.0 as usize].push(Part::Loop(block, body));
                    home = body;
                }
            }

            homes[block] = home;
            tree.sequences[home.0 as usize].push(Part::Block(block));
        }
        tree
    }

    pub(crate) fn add_sequence(&mut self) -> Sequence {
        self.sequences.push(Vec::new());
        Sequence(self.sequences.len() as u32 - 1)
    }

    /// The parts of a sequence, of which there is at least one.
    pub fn parts(&self, sequence: Sequence) -> &[Part] {
        &self.sequences[sequence.0 as usize]
    }

    /// The sequence that begins with `block`, if that is nested in the one forward branch that leads to it.
    pub fn arm(&self, block: Block) -> Option<Sequence> {
        self.arms[block]
    }

    /// Whether `block` heads a loop that [`Nesting::max_loops`] left no room for.
    ///
    /// It is then a plain part of the outermost loop's body, and a branch back to it has to be dispatched.
    pub fn is_flattened(&self, block: Block) -> bool {
        self.is_flattened[block]
    }

    /// Whether `block` is inside a [`Part::Try`]. Its own try then needs no handler, and only succeeds.
    pub fn is_covered(&self, block: Block) -> bool {
        self.is_covered[block]
    }

    /// Whether a copy of the instructions of `block` may stand inside a [`Part::Try`].
    pub fn can_cover(&self, block: Block) -> bool {
        !self.throws_outwards[block]
    }
}

fn is_worth_nesting<S: InstructionSet>(
    func: &Function<S>,
    subtrees: &SecondaryMap<Block, Subtree>,
    nesting: Nesting,
    parent: Block,
    block: Block,
) -> bool {
    let Flow::Switch { branches, .. } = func.flow(parent) else { return false };
    let [first, second] = &branches[..] else { return nesting.cases };
    let other = if first.target == block { second.target } else { first.target };
    let cfg = func.cfg();
    let dominators = func.dominators();
    let loops = func.loops();
    let entries = cfg.predecessors(other).iter().filter(|edge| !cfg.is_retreating(edge.from, other));
    if dominators.parent(other) != Some(parent) || entries.take(2).count() > 1 {
        return nesting.lone_arms || subtrees[block].is_closed();
    }
    if loops.innermost(parent).is_some_and(|header| !loops.contains(header, other)) {
        return nesting.lone_arms;
    }
    // After an arm that never comes back, the other can follow without nesting. The smaller goes first.
    let key = |block| (!subtrees[block].is_closed(), dominators.subtree(block).len(), block);
    !(subtrees[other].is_closed() && key(other) < key(block))
}

fn subtrees<S: InstructionSet>(func: &Function<S>) -> SecondaryMap<Block, Subtree> {
    let cfg = func.cfg();
    let dominators = func.dominators();
    let loops = func.loops();
    let mut subtrees = SecondaryMap::<Block, Subtree>::with_capacity(func.block_count());
    for &block in cfg.blocks() {
        let depth = dominators.parent(block).map_or(1, |parent| subtrees[parent].depth + 1);
        subtrees[block] = Subtree { has_loop: loops.is_header(block), shallowest_exit: u32::MAX, depth };
    }
    for &block in cfg.blocks().iter().rev() {
        for branch in func.flow(block).branches() {
            let depth = subtrees[branch.target].depth + u32::from(cfg.is_retreating(block, branch.target));
            subtrees[block].shallowest_exit = subtrees[block].shallowest_exit.min(depth);
        }
        if let Some(parent) = dominators.parent(block) {
            let Subtree { has_loop, shallowest_exit, .. } = subtrees[block];
            subtrees[parent].has_loop |= has_loop;
            subtrees[parent].shallowest_exit = subtrees[parent].shallowest_exit.min(shallowest_exit);
        }
    }
    subtrees
}

/// For each header, the most loops that are open at once from its own inwards.
fn loop_heights<S: InstructionSet>(func: &Function<S>) -> SecondaryMap<Block, u32> {
    let loops = func.loops();
    let mut heights = SecondaryMap::<Block, u32>::new();
    for &header in loops.order().iter().rev().filter(|&&block| loops.is_header(block)) {
        heights[header] += 1;
        if let Some(outer) = loops.enclosing(header) {
            heights[outer] = heights[outer].max(heights[header]);
        }
    }
    heights
}

/// For each header, the one block outside its loop that should come right after it.
///
/// Among those that the loop immediately dominates, that is where exits meet, or else the one with most below it.
/// It is never a handler's code.
fn main_exits<S: InstructionSet>(
    func: &Function<S>,
    is_handler: impl Fn(Block) -> bool,
) -> SecondaryMap<Block, Option<Block>> {
    let cfg = func.cfg();
    let dominators = func.dominators();
    let loops = func.loops();
    let mut exits = SecondaryMap::<Block, Option<Block>>::new();
    let rank =
        |block| (loops.depth(block), cfg.predecessors(block).len() > 1, dominators.subtree(block).len());
    let mut is_handling = SecondaryMap::<Block, bool>::new();
    for &block in &cfg.blocks()[1..] {
        let parent = dominators.parent(block).expect("only the entry has no dominator");
        // A loop inside a handler has exits of its own.
        is_handling[block] = is_handler(block) || is_handling[parent] && !loops.is_header(block);
        if let Some(header) = loops.innermost(parent).filter(|&header| !loops.contains(header, block))
            && !is_handling[block]
            && exits[header].is_none_or(|best| rank(block) > rank(best))
        {
            exits[header] = Some(block);
        }
    }
    exits
}
