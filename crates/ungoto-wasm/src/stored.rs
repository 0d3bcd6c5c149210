//! A module as `.uir` or `.uirb`.
//!
//! The declarations are the module itself with a stub for each body: in the text format in `.uir`, and in
//! the binary format in `.uirb`.

use rustc_hash::FxHashSet;
use ungoto_ir::stored::{self, Document, Draft, Names, Style};
use ungoto_ir::{Effects, Error, Flow, FuncId, Result};
use ungoto_opt::watch::Sight;
use ungoto_opt::{Goal, Optimizer, Pipeline, Progress, parallel_map};
use wasm_encoder::{CodeSection, CustomSection, RawSection};
use wasmparser::{Parser, Payload};
use wast::core::{ItemKind, ModuleField, ModuleKind};

use crate::analysis::Usage;
use crate::ir::{Body, Code, Type, standard_type_name, type_name};
use crate::lift::{decode, errors};
use crate::{Module, Source};

const SET_NAME: &str = "wasm";

/// How to write the IR.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IrOptions {
    /// Writes `.uirb` instead of `.uir`.
    pub binary: bool,
    /// Keeps each instruction's offset in the module that it was lifted from.
    pub positions: bool,
}

impl Module {
    /// The module as IR, after `pipeline` has run on each function.
    pub fn to_ir(&self, pipeline: &Pipeline, options: &IrOptions, progress: Progress<'_>) -> Result<Vec<u8>> {
        let declarations = wasmprinter::print_bytes(self.skeleton()?).map_err(|error| {
            Error::unsupported(format!("the module's declarations have no text: {error}"))
        })?;
        let declarations = declarations.replace(r##"(@custom "#"##, r#"(@custom ""#);
        // Calls go by the names that survive in the text, which a damaged name section may change.
        let skeleton = decode::assemble(declarations.as_bytes())?;
        let set = Module::decode(&skeleton)?.set;

        let optimizer = Optimizer::new(self, pipeline, Goal::Speed);
        let print = |function| {
            let mut style = Style::default();
            style.names = self.source(function).ir.as_ref().map(|ir| &ir.1);
            style.positions = options.positions;
            pipeline.show(&self.set.context(function), || Sight::Input(self.listing(function)));
            let body = optimizer.optimized(FuncId::from_u32(function))?;
            Ok(stored::print_function_with(&set, &body, &set.function_label(function), style))
        };
        let functions = self.for_each_function(self.defined_functions(), progress, print)?;
        if options.binary {
            stored::write_binary(SET_NAME, &skeleton, &functions)
        } else {
            Ok(stored::write_text(SET_NAME, &declarations, &functions).into_bytes())
        }
    }

    /// Custom sections other than `name` get a `#` before their names. The printer then spells them byte for
    /// byte and in their place, also those that it knows.
    fn skeleton(&self) -> Result<Vec<u8>> {
        const STUB: &[u8] = &[0, 0, 0x0B];
        let mut skeleton = wasm_encoder::Module::new();
        for payload in Parser::new(0).parse_all(&self.bytes) {
            let payload = payload.map_err(errors::from_binary)?;
            if let Payload::CodeSectionStart { count, .. } = payload {
                let mut code = CodeSection::new();
                for _ in 0..count {
                    code.raw(STUB);
                }
                skeleton.section(&code);
            } else if let Payload::CustomSection(section) = &payload
                && section.name() != "name"
            {
                let name = format!("#{}", section.name()).into();
                skeleton.section(&CustomSection { name, data: section.data().into() });
            } else if let Some((id, range)) = payload.as_section() {
                skeleton
                    .section(&RawSection { id, data: &self.bytes[range.start as usize..range.end as usize] });
            }
        }
        Ok(skeleton.finish())
    }

    /// Reads a file of IR. In text, a function that the `module` block lacks is declared and exported.
    pub fn from_ir(document: &Document<'_>) -> Result<Module> {
        if document.set_name().is_some_and(|name| name != SET_NAME) {
            return Err(document.unknown_set());
        }
        let skeleton =
            if document.is_text() { assemble(document)? } else { document.declarations().to_vec() };
        let mut module = Module::decode(&skeleton).map_err(|error| {
            Error::new(error.kind(), format!("the declarations are not valid: {}", error.message()))
                .at(document.locate_declaration(0..0))
        })?;
        let escapes = module.set.escaping_functions();
        let read = |draft| module.read_function(document, draft, &escapes);
        let functions = parallel_map(document.functions(), read);
        for (outcome, draft) in functions.into_iter().zip(document.functions()) {
            let (function, source) = outcome?;
            let slot = &mut module.sources[(function - module.set.imported.functions) as usize];
            if std::mem::replace(slot, source).ir.is_some() {
                return Err(document.error_in(draft, format!("`{}` is defined twice", draft.name())));
            }
        }
        if let Some(function) =
            module.defined_functions().find(|&function| module.source(function).ir.is_none())
        {
            let name = stored::function_name(&module.set.function_label(function));
            let error = Error::invalid(format!("`{name}` is declared, but no `func` defines it"));
            return Err(error.at(document.locate_declaration(0..0)).with_help("the file may be cut short"));
        }
        module.summarize_usage();
        Ok(module)
    }

    fn read_function(
        &self,
        document: &Document<'_>,
        draft: &Draft<'_>,
        escapes: &[bool],
    ) -> Result<(u32, Source)> {
        let error = |why: String| document.error_in(draft, why);
        let function = self.set.parse_function(draft.name()).map_err(error)?;
        if !self.defined_functions().contains(&function) {
            return Err(error(format!("`{}` is an import, so it can have no body", draft.name())));
        }

        let (body, names) = document.build(&self.set, draft)?;
        let declared = self.set.signature_of(function);
        let params: Vec<Type> =
            body.params(body.entry()).iter().map(|&param| body.value_type(param)).collect();
        if declared.params() != params || declared.results() != body.result_types() {
            let list = |types: &[Type]| types.iter().copied().map(type_name).collect::<Vec<_>>().join(", ");
            let params = list(declared.params());
            let results = list(declared.results());
            return Err(error(format!("`{}` is declared as ({params}) -> ({results})", draft.name())));
        }

        if body.regions().len() > 0 {
            return Err(error("WebAssembly has no regions".into()));
        }
        let cfg = body.cfg();
        let ops = cfg.blocks().iter().flat_map(|&block| body.all_insts(block)).map(|inst| body.op(inst));
        if let Some(op) = { ops }.find(|op| op.code == Code::RefFunc && !escapes[op.index() as usize]) {
            let name = stored::function_name(&self.set.function_label(op.index()));
            return Err(error(format!(
                "`ref.func {name}` needs an export or an element segment that names it"
            )));
        }
        Ok((function, Source::of_ir(body, names)))
    }
}

impl Source {
    fn of_ir(body: Body, names: Names) -> Self {
        /// About what an instruction or a flow takes in the binary format, with its operands.
        const BYTES_EACH: usize = 5;
        let mut usage = Usage::default();
        let cfg = body.cfg();
        for &block in cfg.blocks() {
            for inst in body.all_insts(block) {
                usage.note_op(body.op(inst));
            }
            let flow = body.flow(block);
            if flow.branches().iter().any(|branch| cfg.is_retreating(block, branch.target)) {
                usage.note_loop();
            }
            if *flow == Flow::Unreachable {
                usage.effects |= Effects::TRAPS;
            }
            usage.has_handler |= matches!(flow, Flow::Try { .. });
            usage.features.tail_calls |= matches!(flow, Flow::TailCall(_));
        }
        let range = 0..BYTES_EACH * (body.inst_count() + cfg.blocks().len());
        Source { range, usage, ir: Some(Box::new((body, names))) }
    }
}

/// The `module` block, with a stub for each function that it doesn't declare.
fn assemble(document: &Document<'_>) -> Result<Vec<u8>> {
    let text = String::from_utf8_lossy(document.declarations());
    let text = if text.trim().is_empty() { "(module)" } else { &text };
    let misread = |error: wast::Error| {
        let start = error.span().offset().min(document.declarations().len());
        Error::invalid(error.message()).at(document.locate_declaration(start..start))
    };

    let buffer = decode::tokens(text).map_err(misread)?;
    let mut wat = wast::parser::parse::<wast::Wat<'_>>(&buffer).map_err(misread)?;
    let wast::Wat::Module(wast::core::Module { kind: ModuleKind::Text(fields), .. }) = &mut wat else {
        return wat.encode().map_err(misread);
    };

    let mut declared = declared_functions(fields);
    let mut stubs = Vec::new();
    for draft in document.functions() {
        let name = stored::parse_function_name(draft.name()).unwrap_or_default();
        if name.parse::<u32>().is_err() && declared.insert(name.clone()) {
            stubs.push((draft, stub(draft, &name)));
        }
    }

    let untyped = |draft| {
        document.error_in(draft, format!("the signature of `{}` has a type that doesn't exist", draft.name()))
    };
    let buffers = stubs.iter().map(|(draft, text)| decode::tokens(text).map_err(|_| untyped(draft)));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let mut fields = std::mem::take(fields);
    for (buffer, (draft, _)) in buffers.iter().zip(&stubs) {
        fields.push(ModuleField::Func(wast::parser::parse(buffer).map_err(|_| untyped(draft))?));
    }

    let (id, name, span) = match &wat {
        wast::Wat::Module(module) => (module.id, module.name, module.span),
        _ => (None, None, wat.span()),
    };
    wast::core::Module { span, id, name, kind: ModuleKind::Text(fields) }.encode().map_err(misread)
}

/// The names of the functions that `fields` define or import.
fn declared_functions(fields: &[ModuleField<'_>]) -> FxHashSet<String> {
    let mut declared = FxHashSet::default();
    let mut declare = |id: Option<wast::token::Id<'_>>, name: Option<wast::token::NameAnnotation<'_>>| {
        if let Some(name) = name {
            declared.insert(name.name.to_owned());
        } else if let Some(id) = id {
            declared.insert(id.name().to_owned());
        }
    };

    for field in fields {
        match field {
            ModuleField::Func(func) => declare(func.id, func.name),
            ModuleField::Import(imports) => {
                for item in imports.item_sigs() {
                    if matches!(item.kind, ItemKind::Func(_)) {
                        declare(item.id, item.name);
                    }
                }
            }
            _ => {}
        }
    }
    declared
}

fn stub(draft: &Draft<'_>, name: &str) -> String {
    let name: String = name.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let params: Vec<_> = draft.param_types().map(standard_type_name).collect();
    let results: Vec<_> = draft.result_types().map(standard_type_name).collect();
    format!(
        r#"func $"{name}" (export "{name}") (param {}) (result {}) unreachable"#,
        params.join(" "),
        results.join(" ")
    )
}
