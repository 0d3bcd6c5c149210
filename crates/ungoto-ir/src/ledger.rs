//! What has been assigned to mutable variables and read from them, until `variables.rs` makes SSA of it.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::{Block, Value, Variable};

/// What a variable holds at the end of a block so far.
#[derive(Clone, Copy)]
pub(crate) struct Latest {
    pub value: Value,
    /// Whether that block assigned it. If not, `value` is a stand-in.
    pub is_assigned: bool,
}

/// Stands for what `variable` holds when `block` starts.
pub(crate) struct StandIn {
    pub variable: Variable,
    pub block: Block,
    pub value: Value,
}

pub(crate) struct Ledger<Type> {
    pub types: PrimaryMap<Variable, Type>,
    pub latest: FxHashMap<(Variable, Block), Latest>,
    /// Each pair once.
    pub assignments: Vec<(Variable, Block)>,
    pub stand_ins: Vec<StandIn>,
}

impl<Type> Default for Ledger<Type> {
    fn default() -> Self {
        Ledger {
            types: PrimaryMap::new(),
            latest: FxHashMap::default(),
            assignments: Vec::new(),
            stand_ins: Vec::new(),
        }
    }
}

impl<Type: Copy> Ledger<Type> {
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.types.push(ty)
    }

    pub fn assign(&mut self, variable: Variable, block: Block, value: Value) {
        let earlier = self.latest.insert((variable, block), Latest { value, is_assigned: true });
        if !earlier.is_some_and(|earlier| earlier.is_assigned) {
            self.assignments.push((variable, block));
        }
    }

    /// What `variable` holds in `block` so far. `make_stand_in` is called if the block has not named it yet.
    pub fn read(
        &mut self,
        variable: Variable,
        block: Block,
        make_stand_in: impl FnOnce(Type) -> Value,
    ) -> Value {
        let latest = self.latest.entry((variable, block)).or_insert_with(|| {
            let value = make_stand_in(self.types[variable]);
            self.stand_ins.push(StandIn { variable, block, value });
            Latest { value, is_assigned: false }
        });
        latest.value
    }

    /// What `block` last assigns to `variable`.
    pub fn assigned_in(&self, variable: Variable, block: Block) -> Option<Value> {
        let latest = self.latest.get(&(variable, block))?;
        latest.is_assigned.then_some(latest.value)
    }
}
