//! How a block ends.

use smallvec::{SmallVec, smallvec};

use crate::{Block, Inst, SharedSort, Value};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A way to a block, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    /// Where it goes.
    pub target: Block,
    /// What the parameters become, all at once.
    pub args: Values,
}

impl Branch {
    /// A branch with arguments.
    pub fn new(target: Block, args: &[Value]) -> Self {
        Branch { target, args: Values::from_slice(args) }
    }
}

impl From<Block> for Branch {
    fn from(target: Block) -> Self {
        Branch { target, args: Values::new() }
    }
}

/// Names one branch of one block's flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// The block that the branch leaves.
    pub from: Block,
    /// Its place in [`Flow::branches`].
    pub index: u32,
}

/// One selector value of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// See [`InstructionSet::as_integer`](crate::InstructionSet::as_integer).
    pub value: u64,
    /// Which of the switch's branches it takes.
    pub branch: u32,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// Goes on in another block.
    Jump(Branch),
    /// Takes the branch of the case that equals the selector, or else the first branch.
    Switch {
        /// What is compared.
        selector: Value,
        /// In increasing order of value.
        cases: SmallVec<[Case; 1]>,
        /// The default, then those that cases name.
        branches: SmallVec<[Branch; 2]>,
    },
    /// Leaves the function with these results.
    Return(Values),
    /// Leaves the function and all its handlers, then runs a call whose results are the function's.
    TailCall(Inst),
    /// Runs an instruction that never completes, with no handler in this function.
    Throw(Inst),
    /// Runs one instruction, and catches what it throws.
    Try {
        /// Its results may be used only as arguments of the first branch.
        inst: Inst,
        /// May be used only as an argument of the second branch.
        exception: Value,
        /// For success, then for failure.
        branches: [Branch; 2],
    },
    /// Traps. No pass assumes that this can't happen.
    #[default]
    Unreachable,
}

impl Flow {
    /// A switch with one case: `then` unless `condition` is zero.
    pub fn branch_if(condition: Value, then: impl Into<Branch>, otherwise: impl Into<Branch>) -> Self {
        Flow::Switch {
            selector: condition,
            cases: smallvec![Case { value: 0, branch: 1 }],
            branches: smallvec![then.into(), otherwise.into()],
        }
    }

    /// A switch from cases with distinct values, in any order. Equal branches are shared.
    pub fn switch(selector: Value, cases: impl IntoIterator<Item = (u64, Branch)>, default: Branch) -> Self {
        let mut indices = rustc_hash::FxHashMap::from_iter([(default.clone(), 0)]);
        let mut branches: SmallVec<[Branch; 2]> = smallvec![default];
        let mut sorted = SmallVec::<[Case; 1]>::new();
        for (value, branch) in cases {
            let branch = *indices.entry(branch).or_insert_with_key(|branch| {
                branches.push(branch.clone());
                branches.len() as u32 - 1
            });
            if branch != 0 {
                sorted.push(Case { value, branch });
            }
        }
        sorted.shared_sort_by_key(|case| case.value);
        if sorted.is_empty() {
            Flow::Jump(branches.swap_remove(0))
        } else {
            Flow::Switch { selector, cases: sorted, branches }
        }
    }

    /// The condition, and the branches for not zero and for zero, if this is what [`Flow::branch_if`] makes.
    #[inline]
    pub fn as_branch_if(&self) -> Option<(Value, &Branch, &Branch)> {
        match self {
            Flow::Switch { selector, cases, branches } => match (&cases[..], &branches[..]) {
                ([Case { value: 0, branch: 1 }], [then, otherwise]) => Some((*selector, then, otherwise)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The index of the branch that a switch takes when its selector is `value`; 0 for any other flow.
    #[doc(hidden)]
    pub fn selected(&self, value: u64) -> usize {
        let Flow::Switch { cases, .. } = self else { return 0 };
        cases.binary_search_by_key(&value, |case| case.value).map_or(0, |at| cases[at].branch as usize)
    }

    /// Every branch.
    #[inline]
    pub fn branches(&self) -> &[Branch] {
        match self {
            Flow::Jump(branch) => std::slice::from_ref(branch),
            Flow::Switch { branches, .. } => branches,
            Flow::Try { branches, .. } => branches,
            _ => &[],
        }
    }

    /// Every branch, to change.
    #[inline]
    pub fn branches_mut(&mut self) -> &mut [Branch] {
        match self {
            Flow::Jump(branch) => std::slice::from_mut(branch),
            Flow::Switch { branches, .. } => branches,
            Flow::Try { branches, .. } => branches,
            _ => &mut [],
        }
    }

    /// The instruction that the flow itself runs.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Flow::TailCall(inst) | Flow::Throw(inst) | Flow::Try { inst, .. } => Some(inst),
            _ => None,
        }
    }

    /// The selector or the returned values.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Flow::Switch { selector, .. } => std::slice::from_ref(selector),
            Flow::Return(values) => values,
            _ => &[],
        }
    }

    /// The operands, then the branches' arguments. The arguments of [`Flow::inst`] are not among them.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands().iter().chain(self.branches().iter().flat_map(|branch| &branch.args)).copied()
    }

    /// Replaces each of [`Flow::values`].
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Flow::Switch { selector, .. } => *selector = map(*selector),
            Flow::Return(values) => {
                for value in values {
                    *value = map(*value);
                }
            }
            _ => {}
        }
        for branch in self.branches_mut() {
            for value in &mut branch.args {
                *value = map(*value);
            }
        }
    }
}
