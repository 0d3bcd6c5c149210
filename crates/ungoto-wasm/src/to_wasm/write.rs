//! Writes the sections.

use std::borrow::Cow;

use ungoto_opt::parallel_map;
use wasm_encoder::reencode::Reencode;
use wasm_encoder::{self as encoder, ConstExpr, EntityType, Section, TagKind, TagType};
use wasmparser::{ExternalKind, RefType};

use super::data::Segment;
use super::layout::Layout;
use super::type_order::Group;
use crate::debug::{PlacedCode, hints};
use crate::encoded::Program;
use crate::encoded::code::{Mapper, Space, VALID, term_instruction, unsigned_size};
use crate::ir::{Initializer, Mode, Term};

pub(super) struct Sections<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    /// The input, for its data.
    pub input: &'a [u8],
    pub out: &'a mut Vec<u8>,
}

impl<'a> Sections<'a> {
    fn mapper(&self) -> Mapper<impl FnMut(Space, u32) -> u32 + use<'a>> {
        let layout = self.layout;
        Mapper(move |space, index| layout.map(space, index))
    }

    fn expression(&self, terms: &Initializer) -> ConstExpr {
        ConstExpr::extended(terms.iter().map(|&term| term_instruction(term, &mut self.mapper())))
    }

    fn add(&mut self, is_empty: bool, section: impl Section) {
        if !is_empty {
            section.append_to(self.out);
        }
    }

    /// The entries of a space that are not imported, in their new order.
    fn own(&self, space: Space, imported: u32) -> impl Iterator<Item = usize> + use<'a> {
        self.layout.order(space).iter().filter(move |&&index| index >= imported).map(|&index| index as usize)
    }

    fn tag_type(&self, tag: usize) -> TagType {
        TagType {
            kind: TagKind::Exception,
            func_type_idx: self.layout.map(Space::Type, self.program.set.tags[tag]),
        }
    }

    /// Writes the standard sections, and the branch hints. `packed` replaces the data segments.
    pub fn write(&mut self, packed: Option<&[Segment]>) -> PlacedCode {
        self.types();
        self.imports();
        self.definitions();
        self.exports();
        self.elements();
        if self.program.functions().any(|(_, code)| code.named(Space::Data).next().is_some()) {
            self.add(false, encoder::DataCountSection { count: self.layout.order(Space::Data).len() as u32 });
        }
        let code = self.code();
        self.data(packed);
        code
    }

    fn types(&mut self) {
        let set = &self.program.set;
        let mut section = encoder::TypeSection::new();
        for Group { members, padding } in &self.layout.groups {
            let converted =
                |&member: &u32| self.mapper().sub_type(set.types[member as usize].clone()).expect(VALID);
            let mut types: Vec<_> = members.iter().map(converted).collect();
            types.extend(std::iter::repeat_with(empty_struct).take(*padding));
            match &types[..] {
                [only] => section.ty().subtype(only),
                _ => section.ty().rec(types),
            }
        }
        self.add(section.is_empty(), section);
    }

    fn imports(&mut self) {
        let set = &self.program.set;
        let layout = self.layout;
        let mut section = encoder::ImportSection::new();
        for import in &set.imports {
            let index = import.index as usize;
            let kept = |space| layout.index(space, import.index);
            let ty: Option<EntityType> = match import.kind {
                ExternalKind::Func | ExternalKind::FuncExact => kept(Space::Function)
                    .map(|_| EntityType::Function(layout.map(Space::Type, set.functions[index]))),
                ExternalKind::Global => kept(Space::Global)
                    .map(|_| self.mapper().global_type(set.globals[index].ty).expect(VALID).into()),
                ExternalKind::Table => {
                    Some(self.mapper().table_type(set.tables[index].ty).expect(VALID).into())
                }
                ExternalKind::Memory => Some(encoder::MemoryType::from(set.memories[index]).into()),
                ExternalKind::Tag => Some(self.tag_type(index).into()),
            };
            if let Some(ty) = ty {
                section.import(&import.module, &import.name, ty);
            }
        }
        self.add(section.is_empty(), section);
    }

    fn definitions(&mut self) {
        let set = &self.program.set;
        let mut functions = encoder::FunctionSection::new();
        for function in self.own(Space::Function, set.imported.functions) {
            functions.function(self.layout.map(Space::Type, set.functions[function]));
        }
        self.add(functions.is_empty(), functions);

        let mut tables = encoder::TableSection::new();
        for table in self.own(Space::Table, set.imported.tables).map(|index| &set.tables[index]) {
            let ty = self.mapper().table_type(table.ty).expect(VALID);
            if table.initializer.is_empty() {
                tables.table(ty)
            } else {
                tables.table_with_init(ty, &self.expression(&table.initializer))
            };
        }
        self.add(tables.is_empty(), tables);

        let mut memories = encoder::MemorySection::new();
        for &memory in &set.memories[set.imported.memories as usize..] {
            memories.memory(memory.into());
        }
        self.add(memories.is_empty(), memories);

        let mut tags = encoder::TagSection::new();
        for tag in set.imported.tags as usize..set.tags.len() {
            tags.tag(self.tag_type(tag));
        }
        self.add(tags.is_empty(), tags);

        let mut globals = encoder::GlobalSection::new();
        for global in self.own(Space::Global, set.imported.globals).map(|index| &set.globals[index]) {
            globals.global(
                self.mapper().global_type(global.ty).expect(VALID),
                &self.expression(&global.initializer),
            );
        }
        self.add(globals.is_empty(), globals);
    }

    fn exports(&mut self) {
        let set = &self.program.set;
        let mut section = encoder::ExportSection::new();
        for export in &set.exports {
            section.export(
                &export.name,
                export.kind.into(),
                self.mapper().external_index(export.kind, export.index).expect(VALID),
            );
        }
        self.add(section.is_empty(), section);
        if let Some(start) = set.start {
            self.add(
                false,
                encoder::StartSection { function_index: self.layout.map(Space::Function, start) },
            );
        }
    }

    fn elements(&mut self) {
        let set = &self.program.set;
        let layout = self.layout;
        let mut section = encoder::ElementSection::new();
        let mut declared: Vec<&Initializer> =
            self.own(Space::Global, 0).map(|global| &set.globals[global].initializer).collect();

        for segment in self.own(Space::Elements, 0).map(|index| &set.elements[index]) {
            declared.extend(&segment.items);

            let function = |item: &Initializer| {
                let function = item[0].function()?;
                (item.len() == 1).then(|| layout.map(Space::Function, function))
            };
            let functions: Option<Vec<u32>> = segment.items.iter().map(function).collect();
            let items = match functions {
                Some(functions) if segment.ty.nullable() == RefType::FUNCREF => {
                    encoder::Elements::Functions(functions.into())
                }
                _ => {
                    let ty = self.mapper().ref_type(segment.ty).expect(VALID);
                    let expressions = segment.items.iter().map(|item| self.expression(item)).collect();
                    encoder::Elements::Expressions(ty, Cow::Owned(expressions))
                }
            };

            match &segment.mode {
                Mode::Active(table, offset) => section.active(
                    Some(layout.map(Space::Table, *table)).filter(|&table| table != 0),
                    &self.expression(offset),
                    items,
                ),
                Mode::Passive => section.passive(items),
                Mode::Declared => section.declared(items),
            };
        }

        // Code may take a reference only to a function that something outside the code names.
        let exported =
            set.exports.iter().filter(|export| export.kind == ExternalKind::Func).map(|export| export.index);
        let mut known: rustc_hash::FxHashSet<u32> =
            declared.into_iter().flatten().filter_map(|term| term.function()).chain(exported).collect();
        let referenced = self.program.functions().flat_map(|(_, code)| &code.referenced);
        let missing: Vec<u32> = referenced
            .filter(|&&function| known.insert(function))
            .map(|&function| layout.map(Space::Function, function))
            .collect();
        if !missing.is_empty() {
            section.declared(encoder::Elements::Functions(missing.into()));
        }

        self.add(section.is_empty(), section);
    }

    fn code(&mut self) -> PlacedCode {
        /// How many bodies are renumbered at once, so that they don't all exist twice.
        const BATCH: usize = 128;
        let program = self.program;
        let layout = self.layout;
        let mut section = encoder::CodeSection::new();
        let mut branch_hints = encoder::BranchHints::new();
        let mut bodies = Vec::new();

        let own = self.own(Space::Function, program.set.imported.functions);
        for batch in own.map(|function| function as u32).collect::<Vec<_>>().chunks(BATCH) {
            let renumbered =
                |&function: &u32| program.code_of(function).mapped(|space, index| layout.map(space, index));
            for (&function, code) in batch.iter().zip(parallel_map(batch, renumbered)) {
                section.raw(&code.bytes);
                hints::add(&mut branch_hints, layout.map(Space::Function, function), &code);
                bodies.push((function, section.byte_len() - code.bytes.len()..section.byte_len()));
            }
        }

        // The count of functions comes first in the section.
        let count_size = unsigned_size(section.len().into());
        for (_, body) in &mut bodies {
            *body = count_size + body.start..count_size + body.end;
        }
        let size = count_size + section.byte_len();
        // Engines want the hints before the code.
        self.add(branch_hints.is_empty(), branch_hints);
        self.add(section.is_empty(), section);
        PlacedCode { start: self.out.len() - size, bodies }
    }

    fn data(&mut self, packed: Option<&[Segment]>) {
        let mut section = encoder::DataSection::new();
        if let Some(packed) = packed {
            for Segment { offset, bytes, .. } in packed {
                section.active(0, &self.expression(&[Term::Constant(*offset)].into()), bytes.iter().copied());
            }
        } else {
            for segment in self.own(Space::Data, 0).map(|index| &self.program.set.data[index]) {
                let bytes = self.input[segment.range.clone()].iter().copied();
                match &segment.mode {
                    Mode::Active(memory, offset) => section.active(*memory, &self.expression(offset), bytes),
                    _ => section.passive(bytes),
                };
            }
        }
        self.add(section.is_empty(), section);
    }
}

fn empty_struct() -> encoder::SubType {
    let inner = encoder::CompositeInnerType::Struct(encoder::StructType { fields: Box::default() });
    let composite_type = encoder::CompositeType { inner, shared: false, descriptor: None, describes: None };
    encoder::SubType { is_final: true, supertype_idxs: Vec::new(), composite_type }
}
