//! Finds what the module still needs, and numbers it so that what is named most has the shortest indices.

use wasm_encoder::reencode::Reencode;
use wasmparser::ExternalKind;

use super::code::{Mapper, Space, VALID};
use super::program::Program;
use super::write::term_instruction;
use crate::module::{Elements, Initializer, Mode, Term, Wasm};
use crate::ops::Type;

/// For each index space, how often each entry is named; 0 for one that can go.
pub(super) struct Needs([Vec<u32>; Space::COUNT]);

/// The output's index spaces.
pub(super) struct Layout {
    /// The old indices in their new order, and the new index of each old one.
    orders: [Vec<u32>; Space::COUNT],
    indices: [Vec<u32>; Space::COUNT],
}

impl Needs {
    /// Without `prunes`, everything is needed.
    pub fn compute(program: &Program, prunes: bool) -> Self {
        let set = &program.set;
        let sizes = [
            set.functions.len(),
            set.globals.len(),
            set.types.len(),
            set.tables.len(),
            set.data.len(),
            set.elements.len(),
        ];
        let mut needs = Needs(sizes.map(|size| vec![0; size]));
        let (mut work, merges_types) = (Vec::<(Space, u32)>::new(), has_plain_types(set));
        for export in &set.exports {
            let spaces = [
                (ExternalKind::Func, Space::Function),
                (ExternalKind::Global, Space::Global),
                (ExternalKind::Table, Space::Table),
            ];
            work.extend(
                spaces.into_iter().filter(|pair| pair.0 == export.kind).map(|pair| (pair.1, export.index)),
            );
        }
        work.extend(set.start.map(|function| (Space::Function, function)));
        work.extend(set.tags.iter().map(|&ty| (Space::Type, ty)));
        work.extend((0..set.imported.tables).map(|table| (Space::Table, table)));
        work.extend(
            (0..)
                .zip(&set.data)
                .filter(|(_, segment)| matches!(segment.mode, Mode::Active(..)))
                .map(|(index, _)| (Space::Data, index)),
        );
        work.extend(
            (0..)
                .zip(&set.elements)
                .filter(|(_, segment)| may_fail(set, segment))
                .map(|(index, _)| (Space::Elements, index)),
        );
        if !prunes {
            let spaces =
                [Space::Function, Space::Global, Space::Type, Space::Table, Space::Data, Space::Elements];
            work.extend(
                spaces
                    .into_iter()
                    .flat_map(|space| (0..sizes[space as usize] as u32).map(move |index| (space, index))),
            );
        }
        while let Some((space, index)) = work.pop() {
            let index = if space == Space::Type && merges_types {
                set.canonical_types[index as usize]
            } else {
                index
            };
            needs.0[space as usize][index as usize] += 1;
            if needs.0[space as usize][index as usize] == 1 {
                push_named(program, space, index, &mut work);
            }
        }
        needs
    }

    pub fn is_needed(&self, space: Space, index: usize) -> bool {
        self.0[space as usize][index] > 0
    }
}

/// Whether all types are functions of abstract types, outside groups and subtyping. Then their order is free,
/// and equal ones need just one index.
fn has_plain_types(set: &Wasm) -> bool {
    let is_abstract = |ty: &Type| ty.as_reference_type().is_none_or(|ty| !ty.is_concrete_type_ref());
    let is_plain = |index: u32| {
        set.func_type(index).is_some_and(|ty| ty.params().iter().chain(ty.results()).all(is_abstract))
    };
    set.groups.iter().all(|group| group.len() == 1 && is_plain(group.start))
        && set.types.iter().all(|ty| ty.is_final && ty.supertype_idxs.is_empty())
}

/// Whether copying the segment in could trap, which must still happen.
fn may_fail(set: &Wasm, segment: &Elements) -> bool {
    let Mode::Active(table, offset) = &segment.mode else { return false };
    let [Term::Constant(offset)] = offset[..] else { return true };
    offset
        .bits()
        .and_then(|offset| offset.checked_add(segment.items.len() as u64))
        .is_none_or(|end| end > set.tables[*table as usize].ty.initial)
}

fn push_named(program: &Program, space: Space, index: u32, work: &mut Vec<(Space, u32)>) {
    let (set, at) = (&program.set, index as usize);
    let (mut types, mut expressions): (Vec<Type>, Vec<&Initializer>) = (Vec::new(), Vec::new());
    match space {
        Space::Function => {
            work.push((Space::Type, set.functions[at]));
            work.extend(program.code[at].iter().flat_map(|code| &code.names));
        }
        Space::Global => {
            types.push(set.globals[at].ty.content_type);
            expressions.push(&set.globals[at].initializer);
        }
        Space::Table => {
            types.push(Type::Ref(set.tables[at].ty.element_type));
            expressions.push(&set.tables[at].initializer);
            let filling = (0..)
                .zip(&set.elements)
                .filter(|(_, segment)| matches!(segment.mode, Mode::Active(table, _) if table == index));
            work.extend(filling.map(|(segment, _)| (Space::Elements, segment)));
        }
        Space::Data => expressions.extend(if let Mode::Active(_, offset) = &set.data[at].mode {
            Some(offset)
        } else {
            None
        }),
        Space::Elements => {
            types.push(Type::Ref(set.elements[at].ty));
            expressions.extend(&set.elements[at].items);
            if let Mode::Active(table, offset) = &set.elements[at].mode {
                work.push((Space::Table, *table));
                expressions.push(offset);
            }
        }
        Space::Type => {
            let group = &set.groups[set.groups.partition_point(|group| group.end <= index)];
            // Each member keeps the first, and the first keeps all.
            work.extend(
                if index == group.start { group.start + 1..group.end } else { group.start..group.start + 1 }
                    .map(|member| (Space::Type, member)),
            );
        }
    }
    let mut mapper = Mapper(|space, index| {
        work.push((space, index));
        index
    });
    if space == Space::Type {
        mapper.sub_type(set.types[at].clone()).expect(VALID);
    }
    for ty in types {
        mapper.val_type(ty).expect(VALID);
    }
    for &term in expressions.into_iter().flatten() {
        term_instruction(term, &mut mapper);
    }
}

impl Layout {
    pub fn new(set: &Wasm, needs: &Needs, reorders: bool) -> Self {
        let reads_own_global = |term: &Term| matches!(term, Term::Op(op) if op.code == crate::ops::Code::GlobalGet && op.index() >= set.imported.globals);
        let globals_depend = set.globals.iter().flat_map(|global| &global.initializer).any(reads_own_global);
        let mut orders = needs.0.each_ref().map(|counts| {
            (0..counts.len() as u32).filter(|&index| counts[index as usize] > 0).collect::<Vec<_>>()
        });
        let movable = [
            (Space::Function, set.imported.functions, true),
            (Space::Global, set.imported.globals, !globals_depend),
            (Space::Type, 0, has_plain_types(set)),
        ];
        for (space, imported, _) in movable.into_iter().filter(|entry| entry.2 && reorders) {
            let order = &mut orders[space as usize];
            let first = order.partition_point(|&index| index < imported);
            order[first..].sort_by_key(|&index| std::cmp::Reverse(needs.0[space as usize][index as usize]));
            // Among indices of one length, neighbours in the input stay neighbours, which compresses better.
            for (start, end) in [(0, 1 << 7), (1 << 7, 1 << 14), (1 << 14, usize::MAX)] {
                let end = end.min(order.len());
                order[start.max(first).min(end)..end].sort_unstable();
            }
        }
        let mut indices = needs.0.each_ref().map(|counts| vec![u32::MAX; counts.len()]);
        for (order, indices) in orders.iter().zip(&mut indices) {
            order.iter().zip(0..).for_each(|(&old, new)| indices[old as usize] = new);
        }
        if has_plain_types(set) {
            indices[Space::Type as usize] = set
                .canonical_types
                .iter()
                .map(|&first| indices[Space::Type as usize][first as usize])
                .collect();
        }
        Layout { orders, indices }
    }

    pub fn order(&self, space: Space) -> &[u32] {
        &self.orders[space as usize]
    }

    /// The new index; `None` for what is left out.
    pub fn index(&self, space: Space, old: u32) -> Option<u32> {
        self.indices[space as usize].get(old as usize).copied().filter(|&index| index != u32::MAX)
    }

    pub fn map(&self, space: Space, old: u32) -> u32 {
        self.index(space, old).expect("what is named is needed")
    }
}
