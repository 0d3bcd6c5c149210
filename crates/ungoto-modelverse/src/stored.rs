//! A module as `.uir` and `.uirb`.
//!
//! Each line of the declarations is a keyword and a JSON value. Operations and constants name the items of
//! one keyword by their place among them, and functions likewise.

use std::fmt::Write;

use serde_json::{Value as Json, from_value, json};
use ungoto_ir::stored::{self, Document, Draft, Notation, Style};
use ungoto_ir::{Error, FuncId, InstructionSet, Result};

use crate::graph::{Graph, can_be_slot};
use crate::ir::{
    Code, Declaration, Global, Modelverse, Module, Place, Signature, Stage, Type, scalar, variant, word,
};
use crate::primitives::Primitive;

impl Module {
    /// The name of the instruction set in stored IR.
    pub const SET_NAME: &str = "modelverse";

    /// The whole module as the text of a `.uir` file.
    pub fn to_text(&self) -> String {
        stored::write_text(Self::SET_NAME, &declarations(&self.set), &self.function_texts())
    }

    /// The whole module as a `.uirb` file.
    pub fn to_binary(&self) -> Result<Vec<u8>> {
        stored::write_binary(Self::SET_NAME, declarations(&self.set).as_bytes(), &self.function_texts())
    }

    fn function_texts(&self) -> Vec<String> {
        let mut style = Style::default();
        style.positions = true;
        let named = self.bodies.iter().zip(&self.set.signatures).enumerate();
        let print = |(index, (body, signature)): (usize, (_, &Signature))| {
            stored::print_function_with(&self.set, body, &format!("{index}.{}", signature.name), style)
        };
        named.map(print).collect()
    }

    /// Reads and verifies what [`Module::to_text`] or [`Module::to_binary`] wrote.
    pub fn read(document: &Document<'_>) -> Result<Self> {
        let mut set = Modelverse::new(Stage::Expanded);
        for function in document.functions() {
            let signature = signature(&set, function).map_err(|why| document.error_in(function, why))?;
            set.signatures.push(signature);
        }

        let mut start = 0;
        let mut has_initializer = false;
        for line in document.declarations().split(|&byte| byte == b'\n') {
            let text = String::from_utf8_lossy(line.trim_ascii());
            if !text.is_empty() && !text.starts_with(';') {
                let place = || document.locate_declaration(start..start + line.len());
                declare(&mut set, &text)
                    .ok_or_else(|| Error::invalid("this declaration is ill-formed").at(place()))?;
                has_initializer |= text.starts_with("initializer");
            }
            start += line.len() + 1;
        }

        let error = |why| Err(Error::invalid(why).at(document.locate_declaration(0..0)));
        let is_boxed =
            |it: &Signature| it.result == Type::Element && it.params.iter().all(|&ty| ty == Type::Element);
        let is_all_boxed = set.signatures.iter().all(is_boxed)
            && set.globals.iter().all(|global| global.ty == Type::Element);
        if !has_initializer {
            return error("the module declares no `initializer`");
        } else if matches!(set.stage, Stage::Literal | Stage::Expanded) && !is_all_boxed {
            return error("at this stage, functions and globals hold only elements");
        }

        let bodies = document.functions().iter().map(|function| Ok(document.build(&set, function)?.0));
        Ok(Module { bodies: bodies.collect::<Result<_>>()?, set })
    }
}

fn signature(set: &Modelverse, function: &Draft<'_>) -> Result<Signature, String> {
    let params = function.param_types().map(|ty| set.parse_type(ty)).collect::<Result<_, _>>()?;
    let [result] = function.result_types().collect::<Vec<_>>()[..] else {
        return Err("a function has exactly one result".into());
    };
    let name = stored::parse_function_name(function.name()).unwrap_or_default();
    let name = name.split_once('.').map_or(&*name, |parts| parts.1).to_owned();
    Ok(Signature { name, params, result: set.parse_type(result)? })
}

fn declarations(set: &Modelverse) -> String {
    let mut out = String::new();
    let mut line = |keyword: &str, value: Json| _ = writeln!(out, "{keyword} {value}");
    line("stage", word(set.stage).into());
    line("open", set.is_open.into());
    line("tasks", set.may_start_tasks.into());
    line("traced", set.is_traced.into());
    line("initializer", set.initializer.index().into());
    if let Some(main) = set.main {
        line("main", main.index().into());
    }

    for Declaration { name, code, .. } in &set.declarations {
        match code {
            Code::Compiled(function) => line("function", json!([name, function.index()])),
            Code::Primitive(primitive) => line("function", json!([name, primitive.name()])),
        }
    }
    for global in &set.globals {
        line("global", json!([global.name, word(global.ty), global.is_slot]));
    }
    for literal in &set.literals {
        let mut text = String::new();
        set.write_constant(literal, &mut text);
        line("literal", text.into());
    }
    for name in &set.local_names {
        line("local", json!(name));
    }
    for place in &set.places {
        line("place", json!([place.file, place.line, place.function]));
    }
    out.extend(
        set.interpreted.as_ref().map(|graph| format!("interpreted {}\n", graph.to_json().replace('\n', ""))),
    );
    out
}

fn declare(set: &mut Modelverse, line: &str) -> Option<()> {
    let (keyword, text) = line.split_once([' ', '\t'])?;
    let value: Json = serde_json::from_str(text).ok()?;
    let function = |value: &Json| {
        let index = u32::try_from(value.as_u64()?).ok()?;
        set.signatures.get(index as usize).map(|signature| (FuncId::from_u32(index), signature.params.len()))
    };
    let entry_point = || function(&value).filter(|&(_, arity)| arity == 0).map(|found| found.0);

    match keyword {
        "stage" => {
            set.stage =
                variant(&[Stage::Literal, Stage::Expanded, Stage::Unboxed, Stage::Native], value.as_str()?)?
        }
        "open" => set.is_open = value.as_bool()?,
        "tasks" => set.may_start_tasks = value.as_bool()?,
        "traced" => set.is_traced = value.as_bool()?,
        "initializer" => set.initializer = entry_point()?,
        "main" => set.main = Some(entry_point()?),
        "function" => {
            let (name, code): (String, Json) = from_value(value).ok()?;
            let (code, arity) = match code.as_str() {
                Some(name) => Primitive::named(name).map(|it| (Code::Primitive(it), it.operands().len()))?,
                None => function(&code).map(|(function, arity)| (Code::Compiled(function), arity))?,
            };
            set.declarations.push(Declaration { name, arity, code });
        }
        "global" => {
            let (name, ty, is_slot): (String, String, bool) = from_value(value).ok()?;
            // A slot's name becomes part of a Python identifier.
            if is_slot && !can_be_slot(&name) {
                return None;
            }
            let ty = set.parse_type(&ty).ok()?;
            set.globals.push(Global { name, ty, is_slot });
        }
        "literal" => set.literals.push(scalar(value.as_str()?)?),
        "local" => set.local_names.push(value.as_str()?.into()),
        "place" => {
            let (file, line, function) = from_value(value).ok()?;
            set.places.push(Place { file, line, function });
        }
        "interpreted" => set.interpreted = Some(Graph::from_json(text).ok()?),
        _ => return None,
    }
    Some(())
}
