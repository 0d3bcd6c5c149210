//! Writes the statements of `_import` and `_link`, which build an instance around its functions.

use ungoto_ir::{Error, Result};
use ungoto_python::{Expr, Operator, string_literal};
use wasmparser::{ExternalKind, FieldType, MemoryType, TableType};

use super::low::Literal;
use super::names::Names;
use super::runtime::RUNTIME;
use super::select::literal;
use super::{duration, emscripten, segments, spell, stack_pointer, wasi};
use crate::Module;
use crate::module::{Initializer, Term, Wasm};
use crate::ops::{Code, Constant, Op, Type};

pub(super) struct Link<'a> {
    pub module: &'a Module,
    pub names: &'a Names,
    pub lines: Vec<String>,
    /// The globals that the lines assign.
    pub globals: Vec<String>,
    /// The statements that copy the active segments in.
    copies: Vec<String>,
}

/// Whether the host can come to hold one of the module's functions inside something else.
fn leaks_functions(set: &Wasm) -> bool {
    let has_objects = (0..set.types.len() as u32).any(|index| set.func_type(index).is_none());
    let tag_params = set.tags.iter().filter_map(|&ty| set.func_type(ty)).flat_map(|ty| ty.params());
    let exported_globals = set.exports.iter().filter(|export| export.kind == ExternalKind::Global);
    let global_types = exported_globals.map(|export| &set.globals[export.index as usize].ty.content_type);
    has_objects || tag_params.chain(global_types).any(Type::is_reference_type)
}

fn python_bool(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

fn limits(initial: u64, maximum: Option<u64>) -> String {
    format!("{initial}, {}", maximum.map_or("None".into(), |maximum| maximum.to_string()))
}

fn memory_details(ty: &MemoryType) -> String {
    format!("shared={}, address_type=\"{}\"", python_bool(ty.shared), ty.index_type())
}

fn table_details(names: &Names, ty: &TableType) -> String {
    format!("type={}, address_type=\"{}\"", names.types.literal(Type::Ref(ty.element_type)), ty.index_type())
}

/// A list, with a few items on each line.
pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    let (mut text, mut line_start) = (String::from("["), 0);
    for item in items {
        if text.len() - line_start + item.len() > 100 {
            line_start = text.len();
            text.push_str("\n        ");
        } else if text.len() > 1 {
            text.push(' ');
        }
        text.extend([&*item, ","]);
    }
    text.trim_end_matches(',').to_owned() + "]"
}

impl<'a> Link<'a> {
    pub fn new(module: &'a Module, names: &'a Names) -> Self {
        Link { module, names, lines: Vec::new(), globals: Vec::new(), copies: Vec::new() }
    }

    pub fn assign(&mut self, name: String, value: impl std::fmt::Display) {
        self.lines.push(format!("{name} = {value}"));
        self.globals.push(name);
    }

    /// Writes the `def`, with `functions` nested in it.
    pub fn write(&self, name: &str, functions: &[String], out: &mut String) {
        out.extend(["def ", name, "(linker):\n"]);
        for names in self.globals.chunks(8) {
            out.extend(["    global ", &names.join(", "), "\n"]);
        }
        for function in functions {
            out.extend(["\n", function]);
        }
        out.push('\n');
        for line in &self.lines {
            out.extend(["    ", line, "\n"]);
        }
    }

    /// What comes before the functions: types and imports.
    pub fn imports(&mut self) {
        let set = &self.module.set;
        let types = (0..set.types.len() as u32).map(|index| self.names.types.definition(set, index));
        self.assign("Y".into(), list(types));
        let wasi_memory = crate::wasi_calls::memory(set);
        for import in &set.imports {
            let (index, source) = (
                import.index,
                format!("{}, {}", string_literal(&import.module), string_literal(&import.name)),
            );
            match import.kind {
                ExternalKind::Func | ExternalKind::FuncExact => {
                    let built_in = wasi::implementation(import, set.signature_of(index))
                        .filter(|name| RUNTIME.defines(name));
                    let built_in = built_in
                        .map(|name| format!(", _from_wasi({name}, \"M{wasi_memory}\")"))
                        .or_else(|| {
                            Some(format!(", lambda linker: {}", emscripten::implementation(set, import)?))
                        })
                        .unwrap_or_default();
                    let (name, ty) = (self.names.function(index), set.functions[index as usize]);
                    self.lines
                        .push(format!("linker.import_function({source}, \"{name}\", Y[{ty}]{built_in})"));
                }
                ExternalKind::Memory => {
                    let ty = &set.memories[index as usize];
                    self.assign(
                        format!("M{index}"),
                        format!(
                            "linker.import_limited({source}, \"memory\", {}, {})",
                            limits(ty.initial, ty.maximum),
                            memory_details(ty)
                        ),
                    );
                }
                ExternalKind::Table => {
                    let ty = &set.tables[index as usize].ty;
                    self.assign(
                        format!("T{index}"),
                        format!(
                            "linker.import_limited({source}, \"table\", {}, {})",
                            limits(ty.initial, ty.maximum),
                            table_details(self.names, ty)
                        ),
                    );
                }
                ExternalKind::Global => {
                    let ty = set.globals[index as usize].ty;
                    self.assign(
                        format!("G{index}"),
                        format!(
                            "linker.import_global({source}, {}, {})",
                            self.names.types.literal(ty.content_type),
                            python_bool(ty.mutable)
                        ),
                    );
                    if !ty.mutable {
                        self.assign(format!("g{index}"), format!("G{index}._raw"));
                    }
                }
                ExternalKind::Tag => {
                    let ty = set.tags[index as usize];
                    self.assign(format!("X{index}"), format!("_import_tag(linker, {source}, Y[{ty}])"));
                }
            }
        }
    }

    /// The module's own globals, memories, tables and segments, and its exports.
    pub fn definitions(&mut self) -> Result<()> {
        let set = &self.module.set;
        let exported = |kind| {
            set.exports
                .iter()
                .filter(|export| export.kind == kind)
                .map(|export| export.index)
                .collect::<rustc_hash::FxHashSet<_>>()
        };
        for (ty, index) in set.tags.iter().zip(0..).skip(set.imported.tags as usize) {
            self.assign(format!("X{index}"), format!("_define_tag(Y[{ty}])"));
        }
        let exported_globals = exported(ExternalKind::Global);
        for (global, index) in set.globals.iter().zip(0..).skip(set.imported.globals as usize) {
            let mut value = self.evaluate(&global.initializer)?.into_text();
            if !self.names.is_shared(index) {
                self.assign(format!("g{index}"), std::mem::replace(&mut value, format!("g{index}")));
            }
            if exported_globals.contains(&index) {
                self.assign(
                    format!("G{index}"),
                    format!(
                        "linker.shared_global({}, {}, {value})",
                        self.names.types.literal(global.ty.content_type),
                        python_bool(global.ty.mutable)
                    ),
                );
            }
        }
        for (ty, index) in set.memories.iter().zip(0..).skip(set.imported.memories as usize) {
            self.assign(
                format!("M{index}"),
                format!("linker.memory({}, {})", limits(ty.initial, ty.maximum), memory_details(ty)),
            );
        }
        for (table, index) in set.tables.iter().zip(0..).skip(set.imported.tables as usize) {
            let first = self.evaluate(&table.initializer)?;
            self.assign(
                format!("T{index}"),
                format!(
                    "linker.table({}, {first}, {})",
                    limits(table.ty.initial, table.ty.maximum),
                    table_details(self.names, &table.ty)
                ),
            );
        }
        self.copies = segments::define(self)?;
        let exports = set.exports.iter().map(|export| {
            let (name, index) = (string_literal(&export.name), export.index);
            match export.kind {
                ExternalKind::Func | ExternalKind::FuncExact => format!("({name}, R[{index}])"),
                ExternalKind::Table => format!("({name}, T{index})"),
                ExternalKind::Memory => format!("({name}, M{index})"),
                ExternalKind::Global => format!("({name}, G{index})"),
                ExternalKind::Tag => format!("({name}, X{index})"),
            }
        });
        self.lines.push(format!("_export(linker, dict({}))", list(exports)));
        Ok(())
    }

    /// Copies the active segments in, and runs what runs first.
    pub fn start(&mut self) {
        let set = &self.module.set;
        self.lines.append(&mut self.copies);
        for function in set.start.into_iter().chain(wasi::entry_point(set, "_initialize")) {
            self.lines.push(format!("R[{function}].for_host()()"));
        }
    }

    /// What the runtime has to know to end a call, and to free the instance.
    pub fn facts(&mut self) -> Result<()> {
        self.lines.push(format!("linker.core.need_frames({})", duration::python_frames(self.module)));
        for global in stack_pointer::find(self.module)? {
            let letter = if self.names.is_shared(global) { 'G' } else { 'g' };
            self.lines.push(format!("linker.stack_pointer(\"{letter}{global}\")"));
        }
        if leaks_functions(&self.module.set) {
            self.lines.push("linker.core.leaks_functions = True".into());
        }
        Ok(())
    }

    /// A constant expression. Each operation's result gets a statement, so that no depth is too great.
    pub fn evaluate(&mut self, terms: &Initializer) -> Result<Expr> {
        let mut stack: Vec<Expr> = Vec::new();
        for &term in terms {
            let value = match term {
                Term::Constant(value) => constant(value),
                Term::Op(op) if op.code == Code::GlobalGet => Expr::name(self.names.global(op.index())),
                Term::Op(op) if op.code == Code::RefFunc => Expr::name(format!("R[{}]", op.index())),
                Term::Op(op) => {
                    let count = self.module.set.signature(op, None).map_or(0, |signature| signature.0.len());
                    let value = self.apply(op, stack.split_off(stack.len() - count)).ok_or_else(|| {
                        Error::unsupported(format!(
                            "the Python target does not support `{}`",
                            op.code.info().name
                        ))
                    })?;
                    let name = Expr::name(format!("v{}", self.lines.len()));
                    self.lines.push(format!("{name} = {value}"));
                    name
                }
            };
            stack.push(value);
        }
        Ok(stack.pop().unwrap_or_else(|| Expr::name("None")))
    }

    fn apply(&self, op: Op, mut args: Vec<Expr>) -> Option<Expr> {
        let (set, class) = (&self.module.set, Expr::name(format!("Y[{}]", op.index())));
        let default = |field: &FieldType| Constant::default_of(field.element_type.unpack()).map(constant);
        let mut arithmetic = |operator| {
            let mask = if op.code.narrow_form().is_some() { u64::MAX } else { u32::MAX.into() };
            let (right, left) = args.pop().zip(args.pop())?;
            Some(left.binary(operator, right).binary(Operator::BitAnd, Expr::integer(mask.into())))
        };
        Some(match op.code {
            Code::I32Add | Code::I64Add => arithmetic(Operator::Add)?,
            Code::I32Sub | Code::I64Sub => arithmetic(Operator::Subtract)?,
            Code::I32Mul | Code::I64Mul => arithmetic(Operator::Multiply)?,
            Code::AnyConvertExtern | Code::ExternConvertAny => args.pop()?,
            Code::RefI31 => Expr::name("_i31").call(args),
            Code::StructNew | Code::ArrayNewFixed => class.call([spell::tuple(args)]),
            Code::StructNewDefault => {
                class.call([spell::tuple(set.struct_fields(op.index())?.iter().filter_map(default))])
            }
            Code::ArrayNew => Expr::name("_array_new").call([class].into_iter().chain(args)),
            Code::ArrayNewDefault => {
                Expr::name("_array_new").call([class, default(&set.array_field(op.index())?)?, args.pop()?])
            }
            _ => return None,
        })
    }
}

fn constant(value: Constant) -> Expr {
    match literal(value) {
        Literal::Integer(value) => Expr::integer(value),
        Literal::Float(bits) => spell::float(bits),
        Literal::Name(text) => Expr::name(text),
    }
}
