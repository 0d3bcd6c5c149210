//! Reads and validates a module, its function bodies in parallel.

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Location, Result};
use ungoto_opt::parallel_map;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncValidator, FunctionBody, KnownCustom,
    Name, Parser, Payload, RefType, TableInit, TypeRef, ValidPayload, Validator, ValidatorResources,
    WasmFeatures,
};

use super::errors;
use crate::analysis::Usage;
use crate::ir::{
    Code, Constant, Data, Elements, Export, Global, Import, Initializer, Mode, Op, Table, Term, Wasm,
};
use crate::{Module, Source};

pub const FEATURES: WasmFeatures = WasmFeatures::WASM3.union(WasmFeatures::LEGACY_EXCEPTIONS);

impl Module {
    /// Reads the binary or the text format. All of WebAssembly 3.0 is accepted, with legacy exceptions.
    pub fn decode(input: &[u8]) -> Result<Module> {
        let bytes = binary_form(input)?;
        errors::check_framing(&bytes)?;
        let (set, sources) = read(&bytes).map_err(errors::from_binary)?;
        let mut module = Module { set, bytes, sources, twins: Vec::new() };
        module.summarize_usage();
        Ok(module)
    }
}

/// `input` itself, or what its text assembles to.
pub fn binary_form(input: &[u8]) -> Result<Vec<u8>> {
    if input.starts_with(b"\0asm") { Ok(input.to_vec()) } else { assemble(input) }
}

pub(crate) fn assemble(input: &[u8]) -> Result<Vec<u8>> {
    let text = std::str::from_utf8(input)
        .ok()
        .filter(|text| !text.is_empty() && !text.starts_with('\0'))
        .ok_or_else(|| {
            let error = Error::invalid(
                "the input is not WebAssembly: it neither starts with `\\0asm` nor is it text",
            );
            error.at(Location::Offset(0)).with_help("check that this is the right file, and that it is whole")
        })?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let encoded = tokens(text).and_then(|buffer| wast::parser::parse::<wast::Wat<'_>>(&buffer)?.encode());
    encoded.map_err(|error| errors::from_text(&error, text))
}

pub(crate) fn tokens(text: &str) -> wast::parser::Result<wast::parser::ParseBuffer<'_>> {
    wast::parser::ParseBuffer::new_with_lexer(lexer(text))
}

/// A lexer of the text format that takes every character that the specification does.
pub fn lexer(text: &str) -> wast::lexer::Lexer<'_> {
    let mut lexer = wast::lexer::Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    lexer
}

/// Only validates. Decoding also copies the bytes, and notes what each function uses.
pub(crate) fn check_valid(bytes: &[u8]) -> wasmparser::Result<()> {
    let mut parser = Parser::new(0);
    parser.set_features(FEATURES);
    let mut validator = Validator::new_with_features(FEATURES);

    let mut bodies = Vec::new();
    for payload in parser.parse_all(bytes) {
        if let ValidPayload::Func(func, body) = validator.payload(&payload?)? {
            bodies.push((func, body));
        }
    }
    parallel_map(bodies, |(func, body)| func.into_validator(Default::default()).validate(&body))
        .into_iter()
        .collect()
}

fn read(bytes: &[u8]) -> wasmparser::Result<(Wasm, Vec<Source>)> {
    let mut parser = Parser::new(0);
    parser.set_features(FEATURES);
    let mut validator = Validator::new_with_features(FEATURES);

    let mut set = Wasm::default();
    let mut bodies = Vec::new();
    for payload in parser.parse_all(bytes) {
        let payload = payload?;
        match validator.payload(&payload)? {
            ValidPayload::Func(validator, body) => bodies.push((validator, body)),
            ValidPayload::End(types) => {
                let mut first = FxHashMap::default();
                let canonical =
                    |index| *first.entry(types.as_ref().core_type_at_in_module(index)).or_insert(index);
                set.canonical_types = (0..set.types.len() as u32).map(canonical).collect();
            }
            _ => set.read_section(payload)?,
        }
    }

    let sources =
        parallel_map(bodies, |(func, body)| validate(func.into_validator(Default::default()), &body));
    Ok((set, sources.into_iter().collect::<wasmparser::Result<_>>()?))
}

fn validate(
    mut validator: FuncValidator<ValidatorResources>,
    body: &FunctionBody<'_>,
) -> wasmparser::Result<Source> {
    let mut reader = body.get_binary_reader();
    validator.read_locals(&mut reader)?;

    let mut usage = Usage::default();
    let mut operators = wasmparser::OperatorsReader::new(reader);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        validator.op(offset, &operator)?;
        usage.note(&operator);
    }
    operators.finish()?;
    Ok(Source { range: body.range().start as usize..body.range().end as usize, usage, ir: None })
}

fn initializer(expression: &ConstExpr<'_>) -> wasmparser::Result<Initializer> {
    let mut terms = Initializer::new();
    for operator in expression.get_operators_reader() {
        let operator = operator?;
        let op = || Op::from_operator(&operator).filter(|op| op.code != Code::End).map(Term::Op);
        terms.extend(Constant::from_operator(&operator).map(Term::Constant).or_else(op));
    }
    Ok(terms)
}

impl Wasm {
    fn add_table(&mut self, ty: wasmparser::TableType, initializer: Initializer) {
        self.tables.push(Table { ty, initializer, fixed_contents: None });
    }

    fn add_global(&mut self, ty: wasmparser::GlobalType, initializer: Initializer) {
        self.globals.push(Global { ty, initializer, is_fixed: false, is_distinct: false });
    }

    fn read_section(&mut self, payload: Payload<'_>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(groups) => {
                for group in groups {
                    let start = self.types.len() as u32;
                    self.types.extend(group?.into_types());
                    self.groups.push(start..self.types.len() as u32);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.read_import(import?);
                }
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.functions.push(ty?);
                }
            }
            Payload::MemorySection(types) => {
                for ty in types {
                    self.memories.push(ty?);
                }
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.tags.push(tag?.func_type_idx);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.read_table(table?)?;
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    self.add_global(global.ty, initializer(&global.init_expr)?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let wasmparser::Export { name, kind, index } = export?;
                    self.exports.push(Export { name: name.to_owned(), kind, index });
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(segments) => {
                for segment in segments {
                    self.read_elements(segment?)?;
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.read_data(segment?)?;
                }
            }
            Payload::CustomSection(section) => self.read_custom(&section),
            _ => {}
        }
        Ok(())
    }

    fn read_table(&mut self, table: wasmparser::Table<'_>) -> wasmparser::Result<()> {
        let first = match &table.init {
            TableInit::Expr(first) => initializer(first)?,
            TableInit::RefNull => Initializer::new(),
        };
        self.add_table(table.ty, first);
        Ok(())
    }

    fn read_data(&mut self, segment: wasmparser::Data<'_>) -> wasmparser::Result<()> {
        let mode = match &segment.kind {
            DataKind::Passive => Mode::Passive,
            DataKind::Active { memory_index, offset_expr } => {
                Mode::Active(*memory_index, initializer(offset_expr)?)
            }
        };
        let end = segment.range.end as usize;
        self.data.push(Data { mode, range: end - segment.data.len()..end });
        Ok(())
    }

    fn read_custom(&mut self, section: &wasmparser::CustomSectionReader<'_>) {
        let start = section.data_offset() as usize;
        self.custom_sections.push((section.name().to_owned(), start..start + section.data().len()));

        let KnownCustom::Name(subsections) = section.as_known() else { return };
        // A damaged name section doesn't make a module invalid.
        for subsection in subsections.into_iter().map_while(Result::ok) {
            match subsection {
                Name::Function(names) => self.function_names.extend(read_names(names)),
                Name::Global(names) => self.global_names.extend(read_names(names)),
                _ => {}
            }
        }
    }

    fn read_import(&mut self, import: wasmparser::Import<'_>) {
        let (kind, count) = match import.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                self.functions.push(ty);
                (ExternalKind::Func, &mut self.imported.functions)
            }
            TypeRef::Table(ty) => {
                self.add_table(ty, Initializer::new());
                (ExternalKind::Table, &mut self.imported.tables)
            }
            TypeRef::Memory(ty) => {
                self.memories.push(ty);
                (ExternalKind::Memory, &mut self.imported.memories)
            }
            TypeRef::Global(ty) => {
                self.add_global(ty, Initializer::new());
                (ExternalKind::Global, &mut self.imported.globals)
            }
            TypeRef::Tag(tag) => {
                self.tags.push(tag.func_type_idx);
                (ExternalKind::Tag, &mut self.imported.tags)
            }
        };
        self.imports.push(Import {
            module: import.module.to_owned(),
            name: import.name.to_owned(),
            kind,
            index: *count,
        });
        *count += 1;
    }

    fn read_elements(&mut self, segment: wasmparser::Element<'_>) -> wasmparser::Result<()> {
        let mode = match &segment.kind {
            ElementKind::Passive => Mode::Passive,
            ElementKind::Declared => Mode::Declared,
            ElementKind::Active { table_index, offset_expr } => {
                Mode::Active(table_index.unwrap_or(0), initializer(offset_expr)?)
            }
        };
        let (ty, items) = match segment.items {
            ElementItems::Functions(functions) => {
                let item = |function| [Term::Op(Op::indexed(Code::RefFunc, function))].into();
                (
                    RefType::FUNC,
                    functions
                        .into_iter()
                        .map(|function| function.map(item))
                        .collect::<wasmparser::Result<_>>()?,
                )
            }
            ElementItems::Expressions(ty, items) => {
                (ty, items.into_iter().map(|item| initializer(&item?)).collect::<wasmparser::Result<_>>()?)
            }
        };
        self.elements.push(Elements { ty, mode, items });
        Ok(())
    }
}

fn read_names(names: wasmparser::NameMap<'_>) -> impl Iterator<Item = (u32, String)> {
    names.into_iter().map_while(Result::ok).map(|naming| (naming.index, naming.name.to_owned()))
}
