//! Which small integer variables hold each `int32` unchanged. Linear time.

use ungoto_ir::analysis::Groups;
use ungoto_ir::{SharedSort, Value};

use crate::ir::{Cil, Code, Function, flags, source};
use crate::metadata::{Kind, Type};

const KINDS: [Kind; 5] = [Kind::I8, Kind::U8, Kind::I16, Kind::U16, Kind::I32];

/// A set of [`KINDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fits(u8);

impl Fits {
    pub const ALL: Fits = Fits(0x1F);
    const WIDE: Fits = Fits(0x10);

    fn between(low: i32, high: i32) -> Self {
        let holds = |kind: &Kind| kind.bounds().is_some_and(|(least, most)| least <= low && high <= most);
        Fits(KINDS.iter().rev().fold(0, |set, kind| set << 1 | u8::from(holds(kind))))
    }

    pub fn has(self, kind: Kind) -> bool {
        KINDS.iter().position(|&other| other == kind).is_some_and(|index| self.0 >> index & 1 == 1)
    }

    pub fn and(self, other: Fits) -> Fits {
        Fits(self.0 & other.0)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }
}

pub(crate) struct Widths(Vec<Fits>);

impl Widths {
    /// `arguments` are the declared types of the function's parameters.
    pub fn compute(set: &Cil<'_>, func: &Function<'_>, arguments: &[Type]) -> Self {
        let mut fits = vec![Fits::ALL; func.value_count()];
        // Each pair is a value, and one that fits no more than it does.
        let mut flows = Vec::new();
        let bounded =
            |bounds: Option<(i32, i32)>| bounds.map_or(Fits::WIDE, |(low, high)| Fits::between(low, high));

        for (param, ty) in func.params(func.entry()).iter().zip(arguments) {
            fits[param.index()] = bounded(ty.kind.bounds());
        }
        for (index, fits) in fits.iter_mut().enumerate() {
            let value = Value::from_u32(index as u32);
            match (func.constant(value), source(func, value)) {
                _ if func.value_type(value) != Type::I32 => {}
                (Some(constant), _) => *fits = Fits::between(constant.bits as i32, constant.bits as i32),
                (_, Some((op, &[left, right])))
                    if op.has(flags::INTEGER) && matches!(op.code, Code::And | Code::Or | Code::Xor) =>
                {
                    match func.constant(right).map(|mask| mask.bits as i32) {
                        Some(mask) if op.code == Code::And && mask >= 0 => *fits = Fits::between(0, mask),
                        _ => flows.extend([(left.as_u32(), value), (right.as_u32(), value)]),
                    }
                }
                (_, Some((op, _))) => *fits = bounded(set.result_bounds(op)),
                _ => {}
            }
        }

        for branch in func.cfg().blocks().iter().flat_map(|&block| func.flow(block).branches()) {
            flows.extend(
                branch.args.iter().map(|arg| arg.as_u32()).zip(func.params(branch.target).iter().copied()),
            );
        }

        let mut widths = Widths(fits);
        widths.propagate(&flows);
        widths
    }

    /// Each value changes at most once for each kind.
    fn propagate(&mut self, flows: &[(u32, Value)]) {
        let fits = &mut self.0;
        let mut work: Vec<usize> = flows.iter().map(|flow| flow.0 as usize).collect();
        work.shared_sort();
        work.dedup();
        let followers = Groups::new(fits.len(), flows);
        while let Some(leader) = work.pop() {
            for follower in followers.get(leader).iter().map(|follower| follower.index()) {
                let both = fits[follower].and(fits[leader]);
                if std::mem::replace(&mut fits[follower], both) != both {
                    work.push(follower);
                }
            }
        }
    }

    pub fn of(&self, value: Value) -> Fits {
        self.0[value.index()]
    }
}
