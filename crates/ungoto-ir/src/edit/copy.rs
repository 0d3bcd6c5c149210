//! Copies the blocks of one function into another.

use crate::{
    Block, Definition, Flow, Function, Inst, InstructionSet, Region, RegionData, SecondaryMap, Value, Values,
};

/// The copies made so far of one function's entities.
pub struct Copier<'a, S: InstructionSet> {
    set: &'a S,
    source: &'a Function<S>,
    values: SecondaryMap<Value, Option<Value>>,
    blocks: SecondaryMap<Block, Option<Block>>,
}

impl<'a, S: InstructionSet> Copier<'a, S> {
    /// Copies the reachable blocks of `source` into `target`.
    ///
    /// The entry's instructions are appended to `entry`, with `args` for its parameters. Flows that leave
    /// the function are copied as they are.
    pub fn copy(
        set: &'a S,
        source: &'a Function<S>,
        target: &mut Function<S>,
        entry: Block,
        args: &[Value],
    ) -> Self {
        let values = SecondaryMap::with_capacity(source.value_count());
        let mut copier = Copier { set, source, values, blocks: SecondaryMap::new() };
        let cfg = source.cfg();

        let outer = target.region(entry);
        let first_region = target.regions().len() as u32;
        let region = |region: Option<Region>| {
            region.map(|region| Region::from_u32(first_region + region.as_u32())).or(outer)
        };
        for (_, data) in source.regions() {
            target.add_region(RegionData { parent: region(data.parent), ..data });
        }

        // All blocks and their parameters come first, since a branch may name a later one.
        copier.blocks[source.entry()] = Some(entry);
        for (&param, &arg) in source.params(source.entry()).iter().zip(args) {
            copier.values[param] = Some(arg);
        }
        for &block in &cfg.blocks()[1..] {
            let copy = target.add_block();
            target.set_region(copy, region(source.region(block)));
            copier.blocks[block] = Some(copy);
            for &param in source.params(block) {
                copier.values[param] = Some(target.add_param(copy, source.value_type(param)));
            }
        }

        for &block in cfg.blocks() {
            for &inst in source.insts(block) {
                let copy = copier.inst(target, inst);
                target.append(copier.block(block), copy);
            }
            let flow = copier.flow(target, source.flow(block).clone());
            target.set_flow(copier.block(block), flow);
        }
        copier
    }

    /// The copy of a reachable block.
    pub fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("the block is reachable")
    }

    fn value(&mut self, target: &mut Function<S>, value: Value) -> Value {
        *self.values[value].get_or_insert_with(|| match self.source.constant(value) {
            Some(constant) => target.add_constant(self.set, constant.clone()),
            None => {
                assert_eq!(
                    self.source.definition(value),
                    Definition::Undefined,
                    "{value} is used before it is defined"
                );
                target.add_undefined(self.source.value_type(value))
            }
        })
    }

    fn inst(&mut self, target: &mut Function<S>, inst: Inst) -> Inst {
        let source = self.source;
        let args: Values = source.args(inst).iter().map(|&arg| self.value(target, arg)).collect();
        let types: crate::Types<S> = source.results(inst).map(|result| source.value_type(result)).collect();
        let copy = target.add_inst(source.op(inst), &args, &types, source.position(inst));
        for (old, new) in source.results(inst).zip(target.results(copy)) {
            self.values[old] = Some(new);
        }
        copy
    }

    fn flow(&mut self, target: &mut Function<S>, mut flow: Flow) -> Flow {
        if let Flow::TailCall(inst) | Flow::Throw(inst) | Flow::Try { inst, .. } = &mut flow {
            *inst = self.inst(target, *inst);
        }
        if let Flow::Try { exception, .. } = &mut flow {
            let copy = target.add_exception(self.source.value_type(*exception));
            self.values[*exception] = Some(copy);
            *exception = copy;
        }

        flow.map_values(|value| self.value(target, value));
        for branch in flow.branches_mut() {
            branch.target = self.block(branch.target);
        }
        flow
    }
}

/// A copy of `func` without the entities that edits have left behind.
pub fn compacted<S: InstructionSet>(set: &S, func: &Function<S>) -> Function<S> {
    let types: Vec<S::Type> = func.params(func.entry()).iter().map(|&param| func.value_type(param)).collect();
    let mut copy = Function::new(&types, func.result_types());
    let entry = copy.entry();
    let params = copy.params(entry).to_vec();
    Copier::copy(set, func, &mut copy, entry, &params);
    copy
}
