//! Writes the embedded module. Every index stays: what is added comes last, and imported functions become its own.

use std::convert::Infallible;

use ungoto_opt::NO_PROGRESS;
use ungoto_wasm::Module;
use ungoto_wasm::analysis::duration::Durations;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, ExportKind, ExportSection, FunctionSection,
    GlobalSection, GlobalType, ImportSection, RawSection, RefType, SectionId, TableSection, TableType,
    TagKind, TagSection, TagType, TypeSection, ValType,
};
use wasmparser::{Parser, Payload, TypeRef};

use super::code;
use super::services::{Services, has_function_pointers};

/// The sections that get more entries, and those that are copied.
#[derive(Default)]
struct Sections<'a> {
    types: TypeSection,
    imports: ImportSection,
    tables: TableSection,
    tags: TagSection,
    globals: GlobalSection,
    elements: ElementSection,
    copied: Vec<RawSection<'a>>,
}

pub(super) fn write(module: &Module, services: &Services<'_>) -> ungoto_ir::Result<Vec<u8>> {
    let internal = |error: &dyn ToString| ungoto_ir::Error::internal(error.to_string());
    let durations = Durations::new(module, &module.call_graph());
    let bodies = module.for_each_function(module.defined_functions(), NO_PROGRESS, |function| {
        code::rewritten(module, services, &durations, function).map_err(|error| internal(&error))
    })?;
    let mut sections = Sections::read(module).map_err(|error| internal(&error))?;
    sections.extend(services);

    let mut functions = FunctionSection::new();
    for &ty in module.set.functions.iter().chain(services.functions.iter().map(|(ty, _)| ty)) {
        functions.function(ty);
    }
    let mut code = CodeSection::new();
    for import in 0..module.set.imported.functions {
        code.function(&services.import_body(import));
    }
    for body in bodies.iter().chain(services.functions.iter().map(|(_, body)| body)) {
        code.function(body);
    }

    let mut out = wasm_encoder::Module::new();
    out.section(&sections.types).section(&sections.imports).section(&functions).section(&sections.tables);
    sections.copy(SectionId::Memory, &mut out);
    out.section(&sections.tags);
    out.section(&sections.globals).section(&exports(module, services)).section(&sections.elements);
    sections.copy(SectionId::DataCount, &mut out);
    out.section(&code);
    sections.copy(SectionId::Data, &mut out);
    Ok(out.finish())
}

/// Callbacks are added to the first table past its maximum. Only code that grows the table could tell.
fn can_lose_maximum(module: &Module) -> bool {
    has_function_pointers(&module.set)
        && !module.sources.iter().any(|source| source.usage.written_tables.contains(&0))
}

fn exports(module: &Module, services: &Services<'_>) -> ExportSection {
    let mut exports = ExportSection::new();
    exports.export("get", ExportKind::Func, services.slot_accessors[0]);
    exports.export("set", ExportKind::Func, services.slot_accessors[1]);
    for memory in 0..module.set.memories.len() as u32 {
        exports.export(&format!("M{memory}"), ExportKind::Memory, memory);
    }
    exports
}

impl<'a> Sections<'a> {
    fn read(module: &'a Module) -> Result<Self, reencode::Error<Infallible>> {
        let bytes = &module.bytes[..];
        let mut sections = Sections::default();
        let copier = &mut RoundtripReencoder;
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(reader) => copier.parse_type_section(&mut sections.types, reader)?,
                Payload::TableSection(reader) => {
                    for (index, table) in (module.set.imported.tables..).zip(reader) {
                        let mut table = table?;
                        if index == 0 && can_lose_maximum(module) {
                            table.ty.maximum = None;
                        }
                        copier.parse_table(&mut sections.tables, table)?;
                    }
                }
                Payload::TagSection(reader) => copier.parse_tag_section(&mut sections.tags, reader)?,
                Payload::GlobalSection(reader) => {
                    copier.parse_global_section(&mut sections.globals, reader)?
                }
                Payload::ElementSection(reader) => {
                    copier.parse_element_section(&mut sections.elements, reader)?
                }
                Payload::ImportSection(reader) => {
                    for import in reader.into_imports() {
                        let ty = import?.ty;
                        if !matches!(ty, TypeRef::Func(_) | TypeRef::FuncExact(_)) {
                            sections.imports.import("", "", copier.entity_type(ty)?);
                        }
                    }
                }
                other => {
                    if let Some((id, range)) = other.as_section() {
                        sections
                            .copied
                            .push(RawSection { id, data: &bytes[range.start as usize..range.end as usize] });
                    }
                }
            }
        }
        Ok(sections)
    }

    fn extend(&mut self, services: &Services<'_>) {
        for (params, results) in &services.types {
            self.types.ty().function(params.iter().copied(), results.iter().copied());
        }
        if let Some((func_type_idx, _)) = services.foreign_tag {
            self.tags.tag(TagType { kind: TagKind::Exception, func_type_idx });
        }
        let ticks = GlobalType { val_type: ValType::I64, mutable: true, shared: false };
        self.globals.global(ticks, &ConstExpr::i64_const(0));

        let minimum = services.slots.len() as u64;
        self.tables.table(TableType {
            element_type: RefType::FUNCREF,
            table64: false,
            minimum,
            maximum: None,
            shared: false,
        });
        let functions = Elements::Functions((&services.slots).into());
        self.elements.active(Some(services.slot_table()), &ConstExpr::i32_const(0), functions);
    }

    fn copy(&self, id: SectionId, out: &mut wasm_encoder::Module) {
        if let Some(section) = self.copied.iter().find(|section| section.id == id as u8) {
            out.section(section);
        }
    }
}
