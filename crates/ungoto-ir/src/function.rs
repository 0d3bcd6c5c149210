//! A function's arenas, and the smallest edits to them.

use std::sync::{Arc, OnceLock};

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Dominators, Loops};
use crate::{Block, Branch, Edge, Flow, Inst, InstructionSet, Position, Region, Value, Values};

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Definition {
    /// A result of this instruction.
    Result(Inst),
    /// A parameter of this block.
    Param(Block),
    /// What the `try` that ends this block catches.
    Exception(Block),
    /// A constant, which belongs to no block: see [`Function::constant`].
    Constant,
    /// Passed where nothing will look at it.
    Undefined,
    /// Replaced by this value: see [`Function::replace`].
    Alias(Value),
}

/// What a [`Region`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegionKind {
    /// Code that a handler covers.
    Protected,
    /// A handler's own code.
    Handler,
}

/// A node of a function's tree of regions. Passes neither move code nor thread jumps across its boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegionData {
    /// The region around it, which was made earlier.
    pub parent: Option<Region>,
    /// What it is for.
    pub kind: RegionKind,
    /// Free for the instruction set, to tell `finally` from `filter` or to pair regions up.
    pub tag: u32,
}

/// The results of one instruction, which are consecutive values.
#[derive(Clone, Debug)]
pub struct Results(std::ops::Range<u32>);

impl Iterator for Results {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.0.next().map(Value::from_u32)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for Results {
    fn next_back(&mut self) -> Option<Value> {
        self.0.next_back().map(Value::from_u32)
    }
}

impl ExactSizeIterator for Results {}

#[derive(Clone, Copy)]
enum Origin {
    Constant(u32),
    Other(Definition),
}

#[derive(Clone)]
struct InstData<Op> {
    op: Op,
    first_arg: u32,
    first_result: u32,
    arg_count: u16,
    result_count: u16,
    block: PackedOption<Block>,
    position: Position,
}

#[derive(Clone, Default)]
struct BlockData {
    params: Values,
    insts: Vec<Inst>,
    flow: Flow,
    region: Option<Region>,
}

/// Analyses that depend on the graph's shape alone. Any edit to a flow drops them.
#[derive(Clone, Default)]
struct Shape {
    cfg: OnceLock<Arc<Cfg>>,
    dominators: OnceLock<Arc<Dominators>>,
    loops: OnceLock<Arc<Loops>>,
}

/// A graph of blocks in SSA form.
///
/// The entry block's parameters are the function's, and nothing branches to it. Blocks that it can't reach
/// stay in the arena but count for nothing, so walk [`Function::cfg`]'s blocks.
pub struct Function<S: InstructionSet> {
    result_types: Vec<S::Type>,
    values: PrimaryMap<Value, (S::Type, Origin)>,
    insts: PrimaryMap<Inst, InstData<S::Op>>,
    arguments: Vec<Value>,
    blocks: PrimaryMap<Block, BlockData>,
    regions: PrimaryMap<Region, RegionData>,
    constants: Vec<S::Constant>,
    constant_values: FxHashMap<S::Constant, Value>,
    undefined: Vec<Value>,
    has_aliases: bool,
    shape: Shape,
}

impl<S: InstructionSet> Clone for Function<S> {
    fn clone(&self) -> Self {
        Function {
            result_types: self.result_types.clone(),
            values: self.values.clone(),
            insts: self.insts.clone(),
            arguments: self.arguments.clone(),
            blocks: self.blocks.clone(),
            regions: self.regions.clone(),
            constants: self.constants.clone(),
            constant_values: self.constant_values.clone(),
            undefined: self.undefined.clone(),
            has_aliases: self.has_aliases,
            shape: self.shape.clone(),
        }
    }
}

/// The signature and the graph as a whole.
impl<S: InstructionSet> Function<S> {
    /// The most arguments, and the most results, of one instruction.
    pub const MAX_ARITY: usize = u16::MAX as usize;

    /// A function that is one empty, trapping block.
    pub fn new(params: &[S::Type], results: &[S::Type]) -> Self {
        let mut func = Function {
            result_types: results.to_vec(),
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            arguments: Vec::new(),
            blocks: PrimaryMap::new(),
            regions: PrimaryMap::new(),
            constants: Vec::new(),
            constant_values: FxHashMap::default(),
            undefined: Vec::new(),
            has_aliases: false,
            shape: Shape::default(),
        };
        let entry = func.add_block();
        for &ty in params {
            func.add_param(entry, ty);
        }
        func
    }

    /// The block that runs first.
    pub fn entry(&self) -> Block {
        Block::from_u32(0)
    }

    /// The types of what the function returns.
    pub fn result_types(&self) -> &[S::Type] {
        &self.result_types
    }

    /// Changes the types of what the function returns. Its flows are the caller's to change.
    #[doc(hidden)]
    pub fn set_result_types(&mut self, types: &[S::Type]) {
        self.result_types = types.to_vec();
    }

    /// Reachability, order and predecessors; cached.
    pub fn cfg(&self) -> Arc<Cfg> {
        let compute = || Cfg::compute(self.block_count(), |block| self.flow(block).branches());
        self.shape.cfg.get_or_init(|| Arc::new(compute())).clone()
    }

    /// The dominator tree; cached.
    pub fn dominators(&self) -> Arc<Dominators> {
        self.shape.dominators.get_or_init(|| Arc::new(Dominators::compute(&self.cfg()))).clone()
    }

    /// The loop forest; cached.
    pub fn loops(&self) -> Arc<Loops> {
        self.shape.loops.get_or_init(|| Arc::new(Loops::compute(&self.cfg(), &self.dominators()))).clone()
    }

    /// Makes a region, empty until [`Function::set_region`] names it.
    pub fn add_region(&mut self, data: RegionData) -> Region {
        self.regions.push(data)
    }

    /// Every region, each after its parent.
    pub fn regions(&self) -> impl ExactSizeIterator<Item = (Region, RegionData)> + '_ {
        self.regions.iter().map(|(region, data)| (region, *data))
    }

    /// Dissolves the regions that `keep` refuses: what was in one is then in the one around it.
    ///
    /// The others are numbered anew.
    pub fn retain_regions(&mut self, mut keep: impl FnMut(Region) -> bool) {
        let mut renamed = crate::SecondaryMap::<Region, Option<Region>>::new();
        for (region, data) in std::mem::take(&mut self.regions) {
            let parent = data.parent.and_then(|parent| renamed[parent]);
            renamed[region] =
                if keep(region) { Some(self.regions.push(RegionData { parent, ..data })) } else { parent };
        }
        for block in self.blocks.values_mut() {
            block.region = block.region.and_then(|region| renamed[region]);
        }
    }

    /// What `region` is.
    pub fn region_data(&self, region: Region) -> RegionData {
        self.regions[region]
    }
}

/// Blocks.
impl<S: InstructionSet> Function<S> {
    /// How many blocks have been made, reachable or not.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Makes an empty, trapping block, in no region.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Makes an empty, trapping block in the region of `neighbour`.
    #[doc(hidden)]
    pub fn add_block_like(&mut self, neighbour: Block) -> Block {
        self.blocks.push(BlockData { region: self.region(neighbour), ..BlockData::default() })
    }

    /// The parameters of `block`.
    pub fn params(&self, block: Block) -> &[Value] {
        &self.blocks[block].params
    }

    /// Gives `block` one more parameter. Branches to it are the caller's to change.
    pub fn add_param(&mut self, block: Block, ty: S::Type) -> Value {
        let value = self.add_value(ty, Definition::Param(block));
        self.blocks[block].params.push(value);
        value
    }

    /// Takes all parameters off `block`.
    #[doc(hidden)]
    pub fn take_params(&mut self, block: Block) -> Values {
        std::mem::take(&mut self.blocks[block].params)
    }

    /// Makes values that were taken off some block the parameters of `block`.
    #[doc(hidden)]
    pub fn set_params(&mut self, block: Block, params: Values) {
        for &param in &params {
            self.values[param].1 = Origin::Other(Definition::Param(block));
        }
        self.blocks[block].params = params;
    }

    /// The instructions of `block` in order, without the one that its flow may run.
    pub fn insts(&self, block: Block) -> &[Inst] {
        &self.blocks[block].insts
    }

    /// The instructions of `block` in order, and last the one that its flow may run.
    pub fn all_insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + '_ {
        self.insts(block).iter().copied().chain(self.flow(block).inst())
    }

    /// Empties `block`, so that a sweep can [`append`](Function::append) what it keeps.
    #[doc(hidden)]
    pub fn take_insts(&mut self, block: Block) -> Vec<Inst> {
        let capacity = self.blocks[block].insts.len();
        std::mem::replace(&mut self.blocks[block].insts, Vec::with_capacity(capacity))
    }

    /// Keeps only some instructions of `block`.
    pub fn retain_insts(&mut self, block: Block, mut keep: impl FnMut(&Self, Inst) -> bool) {
        let mut insts = std::mem::take(&mut self.blocks[block].insts);
        insts.retain(|&inst| keep(self, inst));
        self.blocks[block].insts = insts;
    }

    /// Drops the instructions of `block` from `index` on.
    pub(crate) fn truncate_insts(&mut self, block: Block, index: usize) {
        self.blocks[block].insts.truncate(index);
    }

    /// Moves the instructions of `block` from `index` on to the end of `destination`.
    #[doc(hidden)]
    pub fn move_insts(&mut self, block: Block, index: usize, destination: Block) {
        for inst in self.blocks[block].insts.split_off(index) {
            self.append(destination, inst);
        }
    }

    /// Puts an instruction that is in no block at the end of `block`.
    pub fn append(&mut self, block: Block, inst: Inst) {
        self.insts[inst].block = block.into();
        self.blocks[block].insts.push(inst);
    }

    /// Puts an instruction that is in no block at `index` of `block`, in time linear in what follows.
    pub fn insert(&mut self, block: Block, index: usize, inst: Inst) {
        self.insts[inst].block = block.into();
        self.blocks[block].insts.insert(index, inst);
    }

    /// How `block` ends.
    pub fn flow(&self, block: Block) -> &Flow {
        &self.blocks[block].flow
    }

    /// Changes how `block` ends, and gives the old flow.
    pub fn set_flow(&mut self, block: Block, flow: Flow) -> Flow {
        self.forget_shape();
        if let Some(inst) = flow.inst() {
            self.insts[inst].block = block.into();
        }
        if let Flow::Try { exception, .. } = flow {
            self.values[exception].1 = Origin::Other(Definition::Exception(block));
        }
        std::mem::replace(&mut self.blocks[block].flow, flow)
    }

    /// The branch that `edge` names.
    pub fn branch(&self, edge: Edge) -> &Branch {
        &self.flow(edge.from).branches()[edge.index as usize]
    }

    /// The branches of `block`, to redirect.
    pub fn branches_mut(&mut self, block: Block) -> &mut [Branch] {
        self.forget_shape();
        self.blocks[block].flow.branches_mut()
    }

    /// The arguments of one branch, to change. Cached analyses survive.
    #[doc(hidden)]
    pub fn branch_args_mut(&mut self, edge: Edge) -> &mut Values {
        &mut self.blocks[edge.from].flow.branches_mut()[edge.index as usize].args
    }

    /// Replaces each of the [`Flow::values`] of `block`. Cached analyses survive.
    pub fn map_flow_values(&mut self, block: Block, mut map: impl FnMut(&mut Self, Value) -> Value) {
        let mut flow = std::mem::take(&mut self.blocks[block].flow);
        flow.map_values(|value| map(self, value));
        self.blocks[block].flow = flow;
    }

    /// The innermost region that `block` is in.
    pub fn region(&self, block: Block) -> Option<Region> {
        self.blocks[block].region
    }

    /// Moves `block` into a region.
    pub fn set_region(&mut self, block: Block, region: Option<Region>) {
        self.blocks[block].region = region;
    }

    fn forget_shape(&mut self) {
        if self.shape.cfg.get().is_some() {
            self.shape = Shape::default();
        }
    }
}

/// Instructions.
impl<S: InstructionSet> Function<S> {
    /// How many instructions have been made, in use or not.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Makes an instruction that is in no block yet, with results of the given types.
    pub fn add_inst(&mut self, op: S::Op, args: &[Value], results: &[S::Type], position: Position) -> Inst {
        let inst = self.insts.push(InstData {
            op,
            first_arg: self.arguments.len() as u32,
            first_result: self.values.len() as u32,
            arg_count: u16::try_from(args.len()).expect("an instruction has at most MAX_ARITY arguments"),
            result_count: u16::try_from(results.len()).expect("an instruction has at most MAX_ARITY results"),
            block: None.into(),
            position,
        });
        self.arguments.extend_from_slice(args);
        for &ty in results {
            self.add_value(ty, Definition::Result(inst));
        }
        inst
    }

    /// Makes `inst` do something else, with the same results.
    pub fn rewrite(&mut self, inst: Inst, op: S::Op, args: &[Value]) {
        let data = &mut self.insts[inst];
        if args.len() > usize::from(data.arg_count) {
            data.first_arg = self.arguments.len() as u32;
            self.arguments.extend_from_slice(args);
        }
        data.op = op;
        data.arg_count = u16::try_from(args.len()).expect("an instruction has at most MAX_ARITY arguments");
        self.args_mut(inst).copy_from_slice(args);
    }

    /// The operation of `inst`.
    pub fn op(&self, inst: Inst) -> S::Op {
        self.insts[inst].op
    }

    /// The arguments of `inst`.
    pub fn args(&self, inst: Inst) -> &[Value] {
        &self.arguments[self.argument_span(inst)]
    }

    /// The arguments of `inst`, to change.
    pub fn args_mut(&mut self, inst: Inst) -> &mut [Value] {
        let span = self.argument_span(inst);
        &mut self.arguments[span]
    }

    pub(crate) fn argument_span(&self, inst: Inst) -> std::ops::Range<usize> {
        let data = &self.insts[inst];
        data.first_arg as usize..data.first_arg as usize + usize::from(data.arg_count)
    }

    pub(crate) fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    /// The results of `inst`.
    pub fn results(&self, inst: Inst) -> Results {
        let data = &self.insts[inst];
        Results(data.first_result..data.first_result + u32::from(data.result_count))
    }

    /// The first result of `inst`, which must have one.
    pub fn result(&self, inst: Inst) -> Value {
        assert!(self.insts[inst].result_count > 0, "{inst} has no result");
        Value::from_u32(self.insts[inst].first_result)
    }

    /// Where `inst` came from.
    pub fn position(&self, inst: Inst) -> Position {
        self.insts[inst].position
    }

    /// Says that `inst` came from elsewhere.
    pub fn set_position(&mut self, inst: Inst, position: Position) {
        self.insts[inst].position = position;
    }

    /// The block that `inst` was last put in.
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block.expect("the instruction is in a block")
    }
}

/// Values.
impl<S: InstructionSet> Function<S> {
    /// How many values have been made, in use or not.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn add_value(&mut self, ty: S::Type, definition: Definition) -> Value {
        self.values.push((ty, Origin::Other(definition)))
    }

    /// Makes the value that a [`Flow::Try`] will catch.
    #[doc(hidden)]
    pub fn add_exception(&mut self, ty: S::Type) -> Value {
        self.add_value(ty, Definition::Exception(Block::reserved_value()))
    }

    /// The one value that stands for `constant` in this function.
    pub fn add_constant(&mut self, set: &S, constant: S::Constant) -> Value {
        *self.constant_values.entry(constant).or_insert_with_key(|constant| {
            self.constants.push(constant.clone());
            self.values.push((set.constant_type(constant), Origin::Constant(self.constants.len() as u32 - 1)))
        })
    }

    /// The one value of type `ty` that stands for "nothing will look at this".
    pub fn add_undefined(&mut self, ty: S::Type) -> Value {
        if let Some(&value) = self.undefined.iter().find(|&&value| self.value_type(value) == ty) {
            return value;
        }
        let value = self.add_value(ty, Definition::Undefined);
        self.undefined.push(value);
        value
    }

    /// The type of `value`.
    pub fn value_type(&self, value: Value) -> S::Type {
        self.values[value].0
    }

    /// Changes the type of a parameter or result, as type inference does.
    #[doc(hidden)]
    pub fn set_value_type(&mut self, value: Value, ty: S::Type) {
        self.values[value].0 = ty;
    }

    /// Where `value` comes from.
    pub fn definition(&self, value: Value) -> Definition {
        match self.values[value].1 {
            Origin::Constant(_) => Definition::Constant,
            Origin::Other(definition) => definition,
        }
    }

    /// What `value` is, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<&S::Constant> {
        match self.values[value].1 {
            Origin::Constant(index) => Some(&self.constants[index as usize]),
            Origin::Other(_) => None,
        }
    }

    /// The bits of `value`, if it is a constant that a switch could select on.
    pub fn integer(&self, set: &S, value: Value) -> Option<u64> {
        set.as_integer(self.constant(value)?)
    }

    /// The instruction of which `value` is a result.
    pub fn defining_inst(&self, value: Value) -> Option<Inst> {
        match self.definition(value) {
            Definition::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The block that defines `value`; `None` for what is available everywhere.
    pub fn defining_block(&self, value: Value) -> Option<Block> {
        match self.definition(value) {
            Definition::Result(inst) => self.insts[inst].block.expand(),
            Definition::Param(block) | Definition::Exception(block) => Some(block),
            _ => None,
        }
    }

    /// Whether `value` is a result or the exception of the `try` that ends `block`.
    #[doc(hidden)]
    pub fn is_made_by_flow(&self, block: Block, value: Value) -> bool {
        match *self.flow(block) {
            Flow::Try { inst, exception, .. } => {
                value == exception || self.defining_inst(value) == Some(inst)
            }
            _ => false,
        }
    }

    /// Makes every use of `old` a use of `new`, in constant time.
    ///
    /// Uses still name `old` until [`Function::resolve_aliases`], which a pass calls before it ends.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        assert_ne!(old, new, "a value can't replace itself");
        self.values[old].1 = Origin::Other(Definition::Alias(new));
        self.has_aliases = true;
    }

    /// What `value` stands for after all replacements.
    #[doc(hidden)]
    pub fn resolve(&mut self, value: Value) -> Value {
        let mut root = value;
        while let Definition::Alias(next) = self.definition(root) {
            root = next;
        }
        let mut step = value;
        while let Definition::Alias(next) = self.definition(step) {
            self.values[step].1 = Origin::Other(Definition::Alias(root));
            step = next;
        }
        root
    }

    /// Brings the arguments of `inst` up to date with replacements.
    #[doc(hidden)]
    pub fn resolve_args(&mut self, inst: Inst) {
        if self.has_aliases {
            for index in self.argument_span(inst) {
                self.arguments[index] = self.resolve(self.arguments[index]);
            }
        }
    }

    /// Brings every use up to date with replacements.
    pub fn resolve_aliases(&mut self) {
        if std::mem::take(&mut self.has_aliases) {
            for index in 0..self.arguments.len() {
                self.arguments[index] = self.resolve(self.arguments[index]);
            }
            for block in self.blocks.keys() {
                self.map_flow_values(block, Self::resolve);
            }
        }
    }
}
