//! Finds what a module still needs, and how often each of those is named.

use wasm_encoder::reencode::Reencode;
use wasmparser::ExternalKind;

use super::visibility::{public_types, types_named_by};
use crate::encoded::Program;
use crate::encoded::code::{Mapper, Space, VALID, term_instruction};
use crate::ir::{Elements, Initializer, Mode, Term, Type, Wasm};

/// Which of a module's entries count as needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Keep {
    #[default]
    All,
    /// Those that the exports, the start function and the active segments lead to.
    Reachable,
}

/// For each index space, how often each entry is named; 0 for one that can go.
pub(crate) struct Needs([Vec<u32>; Space::COUNT]);

impl Needs {
    pub fn compute(program: &Program, keep: Keep) -> Self {
        let set = &program.set;
        let mut needs = Needs(Space::ALL.map(|space| vec![0; space_size(set, space)]));
        let mut work = roots(set);
        if keep == Keep::All {
            for space in Space::ALL {
                work.extend((0..space_size(set, space) as u32).map(|index| (space, index)));
            }
            // A function that has been merged into another is gone all the same.
            work.retain(|&(space, index)| space != Space::Function || program.has_function(index));
        }

        // A type keeps its recursion group, which is part of what it is, unless nothing else can have it too.
        let keeps_group = if program.is_closed_world && keep == Keep::Reachable {
            public_types(set)
        } else {
            vec![true; set.types.len()]
        };
        while let Some((space, mut index)) = work.pop() {
            if space == Space::Type {
                index = set.canonical_types[index as usize];
            }
            let count = &mut needs.0[space as usize][index as usize];
            *count += 1;
            if *count == 1 {
                push_named(program, space, index, &mut work);
                if space == Space::Type && keeps_group[index as usize] {
                    push_group(set, index, &mut work);
                }
            }
        }
        needs
    }

    /// How often each entry of `space` is named.
    pub fn counts(&self, space: Space) -> &[u32] {
        &self.0[space as usize]
    }
}

fn space_size(set: &Wasm, space: Space) -> usize {
    match space {
        Space::Function => set.functions.len(),
        Space::Global => set.globals.len(),
        Space::Type => set.types.len(),
        Space::Table => set.tables.len(),
        Space::Data => set.data.len(),
        Space::Elements => set.elements.len(),
    }
}

/// What the host can reach, and what instantiating does.
fn roots(set: &Wasm) -> Vec<(Space, u32)> {
    let mut roots = Vec::new();
    for export in &set.exports {
        match export.kind {
            ExternalKind::Func => roots.push((Space::Function, export.index)),
            ExternalKind::Global => roots.push((Space::Global, export.index)),
            ExternalKind::Table => roots.push((Space::Table, export.index)),
            _ => {}
        }
    }
    roots.extend(set.start.map(|function| (Space::Function, function)));
    roots.extend(set.tags.iter().map(|&ty| (Space::Type, ty)));
    roots.extend((0..set.imported.tables).map(|table| (Space::Table, table)));

    for (index, segment) in (0..).zip(&set.data) {
        if matches!(segment.mode, Mode::Active(..)) {
            roots.push((Space::Data, index));
        }
    }
    for (index, segment) in (0..).zip(&set.elements) {
        if may_fail(set, segment) {
            roots.push((Space::Elements, index));
        }
    }
    roots
}

/// Whether the type is a function of abstract types, outside groups and subtyping.
pub(crate) fn is_plain_type(set: &Wasm, index: u32) -> bool {
    let is_abstract = |ty: &Type| ty.as_reference_type().is_none_or(|ty| !ty.is_concrete_type_ref());
    let declared = &set.types[index as usize];
    declared.is_final
        && declared.supertype_idxs.is_empty()
        && set.group_of(index).len() == 1
        && set.func_type(index).is_some_and(|ty| ty.params().iter().chain(ty.results()).all(is_abstract))
}

/// Each member keeps the first, and the first keeps all.
fn push_group(set: &Wasm, index: u32, work: &mut Vec<(Space, u32)>) {
    let group = set.group_of(index);
    let kept = if index == group.start { group.start + 1..group.end } else { group.start..group.start + 1 };
    work.extend(kept.map(|member| (Space::Type, member)));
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

/// Adds to `work` all that one entry names.
fn push_named(program: &Program, space: Space, index: u32, work: &mut Vec<(Space, u32)>) {
    let set = &program.set;
    let at = index as usize;
    let mut types: Vec<Type> = Vec::new();
    let mut expressions: Vec<&Initializer> = Vec::new();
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
        Space::Data => {
            if let Mode::Active(_, offset) = &set.data[at].mode {
                expressions.push(offset);
            }
        }
        Space::Elements => {
            types.push(Type::Ref(set.elements[at].ty));
            expressions.extend(&set.elements[at].items);
            if let Mode::Active(table, offset) = &set.elements[at].mode {
                work.push((Space::Table, *table));
                expressions.push(offset);
            }
        }
        Space::Type => work.extend(types_named_by(set, index).into_iter().map(|ty| (Space::Type, ty))),
    }

    // Encoding visits each index in a type or an expression.
    let mut mapper = Mapper(|space, index| {
        work.push((space, index));
        index
    });
    for ty in types {
        mapper.val_type(ty).expect(VALID);
    }
    for &term in expressions.into_iter().flatten() {
        term_instruction(term, &mut mapper);
    }
}
