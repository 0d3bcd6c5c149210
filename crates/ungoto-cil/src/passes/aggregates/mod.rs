//! Takes structs apart: a local into a variable for each field, and a block's parameter into one for each.
//!
//! Where a whole struct comes from elsewhere, its fields are read. Where one is needed, it is put together again.
//! [`groups`] judges whether that pays. A struct in a struct is taken apart by the next run. Linear time.

mod groups;
mod packing;

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::{Block, Edge, Inst, Value, edit};

use super::edits::{Fate, sweep};
use super::objects::access_variable;
use crate::image::tables::Token;
use crate::ir::build::{add_variable, clear, convert, load, store, variable_type};
use crate::ir::{Builder, Code, Function};
use crate::metadata::Type;
use crate::outcome::Kept;
use crate::scope::Scope;

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let chosen = groups::choose(scope, func);
    if chosen.is_empty() {
        return Ok(false);
    }

    let cfg = func.cfg();
    let mut splitter =
        Splitter { scope, chosen, variables: FxHashMap::default(), parts: FxHashMap::default() };
    let split_params: FxHashMap<Block, Vec<usize>> =
        cfg.blocks().iter().map(|&block| (block, splitter.split_params(func, block))).collect();
    sweep(scope.set, func, |builder, inst| splitter.rewrite(builder, inst))?;

    let mut builder = Builder::new(scope.set, func);
    for &block in cfg.blocks() {
        builder.switch_to(block);
        splitter.rewrite_flow(&mut builder, block, &split_params)?;
    }
    edit::remove_params(func, |_, param| splitter.chosen.contains(&param));
    Ok(true)
}

struct Splitter<'s, 'c, 'a> {
    scope: &'s Scope<'c, 'a>,
    chosen: FxHashSet<Value>,
    /// For each local that is taken apart, the variables of its fields.
    variables: FxHashMap<Value, Vec<Value>>,
    /// For each value that is, the values of its fields.
    parts: FxHashMap<Value, Vec<Value>>,
}

impl<'c, 'a> Splitter<'_, 'c, 'a> {
    fn layout(&self, ty: Type) -> &'a [Token] {
        self.scope.set.metadata.layout(ty).expect("only a struct with a layout is chosen")
    }

    fn field_types(&self, ty: Type) -> impl Iterator<Item = Type> + use<'a> {
        let metadata = self.scope.set.metadata;
        self.layout(ty).iter().map(move |field| metadata.fields[field].ty)
    }

    /// Adds the parameters for the fields, and gives the places of those that they stand for.
    fn split_params(&mut self, func: &mut Function<'a>, block: Block) -> Vec<usize> {
        let mut places = Vec::new();
        for (place, param) in func.params(block).to_vec().into_iter().enumerate() {
            if self.chosen.contains(&param) {
                let fields =
                    self.field_types(func.value_type(param)).map(|ty| func.add_param(block, ty.on_stack()));
                let fields = fields.collect();
                self.parts.insert(param, fields);
                places.push(place);
            }
        }
        places
    }

    fn rewrite(&mut self, builder: &mut Builder<'_, 'a>, inst: Inst) -> Result<Fate, Kept> {
        let func = builder.func();
        let op = func.op(inst);
        let subject = func.args(inst).first().copied();
        let result = func.results(inst).next().filter(|result| self.chosen.contains(result));

        if let (Code::Alloca, Some(variable)) = (op.code, result) {
            let fields = self.field_types(op.ty).map(|ty| add_variable(builder, ty)).collect();
            self.variables.insert(variable, fields);
            return Ok(Fate::Removed);
        } else if let Some(variable) = subject.filter(|subject| self.variables.contains_key(subject)) {
            return self.rewrite_access(builder, inst, variable);
        } else if let Some(whole) =
            subject.filter(|it| op.code == Code::LoadField && self.parts.contains_key(it))
        {
            let place = self.place(func.value_type(whole), op.token);
            let ty = func.value_type(func.result(inst));
            return convert(builder, self.parts[&whole][place], ty).map(Fate::ReplacedBy);
        }

        self.pack_arguments(builder, inst)?;
        let Some(made) = result else { return Ok(Fate::Same) };
        let parts = packing::constructed_parts(self.scope, builder, inst)?;
        self.parts.insert(made, parts);
        Ok(Fate::Removed)
    }

    fn place(&self, ty: Type, field: Token) -> usize {
        self.scope.set.metadata.place_in(self.layout(ty), field).expect("the uses were checked")
    }

    fn rewrite_access(
        &mut self,
        builder: &mut Builder<'_, 'a>,
        inst: Inst,
        variable: Value,
    ) -> Result<Fate, Kept> {
        let func = builder.func();
        let op = func.op(inst);
        let fields = self.variables[&variable].clone();
        match op.code {
            Code::Load => {
                let whole = func.result(inst);
                self.parts.insert(whole, fields.iter().map(|&field| load(builder, field)).collect());
            }
            Code::Store => {
                let parts = self.parts_of(builder, builder.func().args(inst)[1]);
                for (field, part) in fields.into_iter().zip(parts) {
                    store(builder, field, part)?;
                }
            }
            Code::InitObject => fields.into_iter().try_for_each(|field| clear(builder, field))?,
            _ => {
                let place = self.place(variable_type(func, variable), op.token);
                self.pack_arguments(builder, inst)?;
                return access_variable(builder, inst, fields[place]);
            }
        }
        Ok(Fate::Removed)
    }

    fn parts_of(&self, builder: &mut Builder<'_, 'a>, whole: Value) -> Vec<Value> {
        match self.parts.get(&whole) {
            Some(parts) => parts.clone(),
            None => packing::unpack(self.scope, builder, whole),
        }
    }

    fn whole(&self, builder: &mut Builder<'_, 'a>, value: Value) -> Result<Value, Kept> {
        match self.parts.get(&value) {
            Some(parts) => packing::pack(self.scope, builder, builder.func().value_type(value), parts),
            None => Ok(value),
        }
    }

    fn pack_arguments(&self, builder: &mut Builder<'_, 'a>, inst: Inst) -> Result<(), Kept> {
        for index in 0..builder.func().args(inst).len() {
            let whole = self.whole(builder, builder.func().args(inst)[index])?;
            builder.func_mut().args_mut(inst)[index] = whole;
        }
        Ok(())
    }

    fn rewrite_flow(
        &self,
        builder: &mut Builder<'_, 'a>,
        block: Block,
        split_params: &FxHashMap<Block, Vec<usize>>,
    ) -> Result<(), Kept> {
        let mut flow = builder.func().flow(block).clone();
        builder.set_position(groups::position_of_flow(builder.func(), block));
        if let Some(inst) = flow.inst() {
            self.pack_arguments(builder, inst)?;
        }
        if let ungoto_ir::Flow::Return(values) = &mut flow {
            for value in values {
                *value = self.whole(builder, *value)?;
            }
            builder.end(flow);
            return Ok(());
        }

        for (branch, index) in flow.branches().iter().zip(0..) {
            for &place in &split_params[&branch.target] {
                let parts = self.parts_of(builder, branch.args[place]);
                builder.func_mut().branch_args_mut(Edge { from: block, index }).extend(parts);
            }
        }
        Ok(())
    }
}
