//! Sorts the vector operations by how they treat lanes. Their names are regular, so that is read from the name.

use ungoto_ir::Inst;
use ungoto_wasm::ir::{Body, Code, Kind, Op, Type};

use super::shape::{Form, Shape};

#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    /// It needs its vectors whole, as a call does.
    Opaque,
    Lanewise(Lanewise),
    /// It works on bits, so any integer lanes will do.
    Bitwise,
    /// A `bitselect` whose mask comes from comparing lanes of so many bytes.
    Blend(usize),
    /// It passes a vector on: a `select`, or a block's parameter.
    Carry,
    /// It moves groups of so many bytes.
    Shuffle(usize),
    Splat(Shape),
    /// It reads so many bytes, and then repeats them or adds zeros.
    Load {
        bytes: usize,
        repeats: bool,
    },
    /// It reads eight bytes, and makes lanes of this shape of them.
    WideningLoad(Shape),
    LoadLane(Shape),
    /// It writes so many bytes.
    Store(usize),
}

/// An operation that is defined on lanes of one shape.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanewise {
    /// The words of the name after the dot, without `relaxed_`.
    pub name: &'static str,
    pub source: Shape,
    /// The shape before the dot. A comparison's result has integers of that width.
    pub shape: Shape,
}

impl Lanewise {
    pub fn stem(self) -> &'static str {
        self.name.split('_').next().unwrap_or(self.name)
    }

    pub fn has(self, word: &str) -> bool {
        self.name.split('_').any(|other| other == word)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.stem(), "eq" | "ne" | "lt" | "le" | "gt" | "ge")
    }

    pub fn result(self) -> Shape {
        if self.is_comparison() { self.shape.as_integers() } else { self.shape }
    }
}

/// Larger offsets would not fit once a lane's has been added. They always trap.
const MAX_OFFSET: u64 = 1 << 31;

impl Role {
    /// `None` if the instruction has nothing to do with vectors.
    pub fn of(func: &Body, inst: Inst) -> Option<Role> {
        use Code::*;
        let mut values = func.args(inst).iter().copied().chain(func.results(inst));
        if !values.any(|value| func.value_type(value) == Type::V128) {
            return None;
        }

        let op = func.op(inst);
        Some(match op.code {
            V128And | V128Or | V128Xor | V128Not | V128AndNot | V128AnyTrue => Role::Bitwise,
            V128Bitselect => {
                let mask =
                    func.defining_inst(func.args(inst)[2]).and_then(|mask| lanewise(func.op(mask).code));
                mask.filter(|mask| mask.is_comparison())
                    .map_or(Role::Bitwise, |mask| Role::Blend(mask.shape.bytes()))
            }
            Select | TypedSelect => Role::Carry,
            I8x16Shuffle => Role::Shuffle(group_bytes(op.lanes())),
            code => match (code.info().kind, lanewise(code)) {
                (Kind::Load | Kind::Store, _) if op.offset() < MAX_OFFSET => of_access(op),
                (Kind::Numeric, Some(operation)) if operation.name == "splat" => Role::Splat(operation.shape),
                (Kind::Numeric, Some(operation)) => Role::Lanewise(operation),
                _ => Role::Opaque,
            },
        })
    }

    /// The form in which it takes vectors, if its class has the form `class`. `None` if any will do.
    pub fn takes(self, class: Form) -> Option<Form> {
        Some(match (self, class) {
            (Role::Store(_), _) => return None,
            (Role::LoadLane(shape), _) => Form::Lanes(shape),
            (Role::Lanewise(operation), Form::Whole) if !can_be_whole(operation) => {
                Form::Lanes(operation.source)
            }
            (Role::Opaque, _) | (_, Form::Whole) => Form::Whole,
            (Role::Lanewise(operation), _) => Form::Lanes(operation.source),
            (Role::Blend(bytes), Form::Lanes(shape)) if shape.bytes() == bytes => class,
            (Role::Bitwise | Role::Blend(_), Form::Lanes(shape)) => Form::Lanes(shape.as_integers()),
            (Role::Shuffle(bytes), Form::Lanes(shape)) if shape.bytes() > bytes => {
                Form::Lanes(Shape::of_integers(bytes))
            }
            _ => class,
        })
    }

    /// The same for the argument at `index`. A mask is always integers.
    pub fn takes_at(self, class: Form, index: usize) -> Option<Form> {
        match (self, self.takes(class)?) {
            (Role::Blend(_), Form::Lanes(shape)) if index == 2 => Some(Form::Lanes(shape.as_integers())),
            (_, form) => Some(form),
        }
    }

    /// The form of its result. `None` if it can make any.
    pub fn gives(self, class: Form) -> Option<Form> {
        match (self, self.takes(class)) {
            (Role::Splat(_) | Role::Load { .. }, _) => None,
            (Role::WideningLoad(shape), _) => Some(Form::Lanes(shape)),
            (Role::Lanewise(operation), Some(Form::Lanes(_))) => Some(Form::Lanes(operation.result())),
            (_, form) => form,
        }
    }

    /// Whether its form is chosen together with that of its neighbours.
    pub fn is_flexible(self) -> bool {
        match self {
            Role::Lanewise(operation) => can_be_whole(operation),
            Role::Bitwise | Role::Blend(_) | Role::Carry | Role::Shuffle(_) => true,
            _ => false,
        }
    }
}

/// Whether a few operations on the whole integer can do it.
fn can_be_whole(operation: Lanewise) -> bool {
    let changes_shape = operation.source != operation.shape;
    match operation.stem() {
        "extract" | "replace" => true,
        "mul" | "q15mulr" => false,
        _ => !changes_shape && !operation.shape.is_float(),
    }
}

fn lanewise(code: Code) -> Option<Lanewise> {
    let (shape, name) = code.info().name.split_once('.')?;
    let shape = Shape::named(shape)?;
    let name = name.trim_start_matches("relaxed_");
    let source = name.split('_').find_map(Shape::named).unwrap_or(shape);
    let is_left_whole = matches!(name, "swizzle" | "popcnt" | "laneselect") || name.contains("i7x16");
    (!is_left_whole).then_some(Lanewise { name, source, shape })
}

fn of_access(op: Op) -> Role {
    let info = op.code.info();
    let bytes = info.width as usize;
    match op.code {
        _ if info.kind == Kind::Store => Role::Store(bytes),
        Code::V128Load8x8S | Code::V128Load8x8U => Role::WideningLoad(Shape::I16),
        Code::V128Load16x4S | Code::V128Load16x4U => Role::WideningLoad(Shape::I32),
        Code::V128Load32x2S | Code::V128Load32x2U => Role::WideningLoad(Shape::I64),
        _ if info.name.ends_with("lane") => Role::LoadLane(Shape::of_integers(bytes)),
        _ => Role::Load { bytes, repeats: info.name.ends_with("splat") },
    }
}

/// The widest lanes that a shuffle moves whole.
fn group_bytes(lanes: [u8; 16]) -> usize {
    let is_lane = |group: &[u8]| {
        usize::from(group[0]) % group.len() == 0 && group.windows(2).all(|pair| pair[1] == pair[0] + 1)
    };
    [8, 4, 2].into_iter().find(|&bytes| lanes.chunks(bytes).all(is_lane)).unwrap_or(1)
}
