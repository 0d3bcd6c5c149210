//! An assembly as `.uir` and `.uirb`.
//!
//! The declarations hold the whole file, so nothing is lost. A method that the IR can't say is only there.
//! Each function has a fingerprint, by which a reader tells whether it still does what the file's body does.

use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use ungoto_ir::stored::{self, Document, Draft, Style};
use ungoto_ir::{Error, Inst, Result};
use ungoto_opt::{Level, Pipeline};

use crate::assembly::{Output, Progress, fits, methods, rewrite};
use crate::image::tables::Token;
use crate::ir::{Cil, Code, Function};
use crate::lift::{Lifted, lift};
use crate::metadata::{Kind, Metadata, Type};
use crate::method::Method;
use crate::optimize::{Effort, Optimizer};
use crate::outcome::{Failure, Kept};
use crate::symbols::MonoSymbols;
use crate::to_cil::Written;

/// The name of the instruction set in stored IR.
pub const SET_NAME: &str = "cil";
const BYTES_PER_LINE: usize = 48;

pub(crate) fn write_hex(bytes: &[u8], out: &mut String) {
    bytes.iter().for_each(|byte| _ = write!(out, "{byte:02x}"));
}

pub(crate) fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8)).collect()
}

/// FNV-1a of the function's text. The format fixes it.
fn fingerprint<'a>(set: &Cil<'a>, func: &Function<'a>) -> u64 {
    let text = stored::print_function(set, func, "f");
    text.bytes()
        .fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// An assembly, with the stored functions that stand for its methods if it was read from IR.
pub struct Module<'d> {
    image: Vec<u8>,
    document: Option<&'d Document<'d>>,
    drafts: FxHashMap<Token, &'d Draft<'d>>,
    fingerprints: FxHashMap<Token, u64>,
}

impl<'d> Module<'d> {
    /// An assembly whose methods are yet to be lifted.
    pub fn new(image: &[u8]) -> Self {
        Module {
            image: image.to_vec(),
            document: None,
            drafts: FxHashMap::default(),
            fingerprints: FxHashMap::default(),
        }
    }

    /// Reads the declarations of what [`Module::to_ir`] wrote.
    pub fn read(document: &'d Document<'d>) -> Result<Self> {
        let (mut module, mut start) = (Module { document: Some(document), ..Module::new(&[]) }, 0);
        for line in document.declarations().split(|&byte| byte == b'\n') {
            let place = || document.locate_declaration(start..start + line.len());
            module
                .declare(line)
                .ok_or_else(|| Error::invalid("this declaration is ill-formed").at(place()))?;
            start += line.len() + 1;
        }
        for draft in document.functions() {
            let name = stored::parse_function_name(draft.name()).unwrap_or_default();
            let token = name.split('.').next().and_then(|token| u32::from_str_radix(token, 16).ok());
            if token.is_none_or(|token| module.drafts.insert(Token(token), draft).is_some()) {
                return Err(document
                    .error_in(draft, "a function's name starts with a token of its own, as `@06000001.`"));
            }
        }
        Ok(module)
    }

    fn declare(&mut self, line: &[u8]) -> Option<()> {
        let text = std::str::from_utf8(line).ok()?.split(';').next()?;
        match text.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["image", bytes] => self.image.extend(from_hex(bytes.as_bytes())?),
            ["method", token, fingerprint] => {
                let token = Token(u32::from_str_radix(token, 16).ok()?);
                self.fingerprints.insert(token, u64::from_str_radix(fingerprint, 16).ok()?);
            }
            _ => return None,
        }
        Some(())
    }

    fn metadata(&self) -> Result<Metadata<'_>> {
        let metadata = Metadata::load(&self.image).map_err(|error| self.about_image(error))?;
        let all: rustc_hash::FxHashSet<Token> = methods(&metadata)
            .map_err(|error| self.about_image(error))?
            .iter()
            .map(|method| method.token)
            .collect();
        let stray = self.drafts.iter().filter(|(token, _)| !all.contains(token)).min_by_key(|entry| entry.0);
        match self.document.zip(stray) {
            Some((document, (_, draft))) => {
                Err(document.error_in(draft, "the image has no such method with a body"))
            }
            None => Ok(metadata),
        }
    }

    /// An offset into the image is none into the file that holds it.
    fn about_image(&self, error: Error) -> Error {
        match (self.document, error.location()) {
            (Some(document), Some(ungoto_ir::Location::Offset(offset))) => {
                let message = format!("at offset {offset:#x} of the image: {}", error.message());
                Error::new(error.kind(), message).at(document.locate_declaration(0..0))
            }
            _ => error,
        }
    }

    /// The function of `method`, and whether it is known to do what the image's body does.
    fn function<'a>(
        &self,
        optimizer: &Optimizer<'a>,
        method: &Method<'a>,
    ) -> Result<(Lifted<'a>, bool), Failure> {
        let Some((document, draft)) = self.document.zip(self.drafts.get(&method.token)) else {
            return match optimizer.lift(method) {
                Err(Failure::Error(error)) => Err(self.about_image(error).into()),
                lifted => Ok((lifted?, true)),
            };
        };
        let func = document.build(&optimizer.set, draft)?.0;
        let params = func.params(func.entry()).iter().map(|&param| func.value_type(param));
        let results: &[Type] = if method.result.kind == Kind::Void { &[] } else { &[Type::ANY] };
        let is_declared_otherwise = |&inst: &Inst| {
            let mut declared = func.params(func.entry()).iter().zip(&method.arguments);
            func.op(inst).code == Code::Argument
                && !declared.any(|(&param, &ty)| func.args(inst) == [param] && func.op(inst).ty == ty)
        };
        if func.insts(func.entry()).iter().any(is_declared_otherwise)
            || !params.eq(method.arguments.iter().map(|ty| ty.on_stack()))
            || func.result_types() != results
        {
            return Err(document.error_in(draft, "the function does not have its method's signature").into());
        }
        let is_faithful = self.fingerprints.get(&method.token) == Some(&fingerprint(&optimizer.set, &func));
        // The image's body may be what gets written, so it must be sound too.
        if is_faithful && let Err(Failure::Error(error)) = lift(&optimizer.set, method) {
            return Err(self.about_image(error).into());
        }
        Ok((Lifted { ordered_blocks: func.block_count(), func }, is_faithful))
    }

    /// Verifies every function.
    pub fn check(&self) -> Result<()> {
        let (metadata, pipeline) = (self.metadata()?, Pipeline::for_level(Level::O0).verify_each(true));
        let optimizer = Optimizer::new(&metadata, &pipeline)?;
        let verify = |method: &_| {
            pipeline.inspect(None, &self.function(&optimizer, method)?.0.func, &optimizer.context(method))?;
            Err(Kept::NotSmaller.into())
        };
        rewrite(&metadata, MonoSymbols::NotSeen, &|_, _| {}, verify).map(drop)
    }

    /// Optimizes each function, and writes a `.uirb` file or else the text of a `.uir` file.
    pub fn to_ir(&self, pipeline: &Pipeline, is_binary: bool, keeps_positions: bool) -> Result<Vec<u8>> {
        let metadata = self.metadata()?;
        let optimizer = Optimizer::new(&metadata, pipeline)?;
        let mut style = Style::default();
        style.positions = keeps_positions;
        let print = |method: &_| {
            let (lifted, is_faithful) = match self.function(&optimizer, method) {
                Ok(found) => found,
                Err(Failure::Kept(_)) => return Ok(None),
                Err(Failure::Error(error)) => return Err(error),
            };
            let mut func = lifted.func.clone();
            match optimizer.optimize(method, &mut func, Effort::Full) {
                Ok(()) => {}
                Err(Failure::Kept(_)) => func = lifted.func,
                Err(Failure::Error(error)) => return Err(error),
            }
            let name = format!("{:08x}.{}", method.token.0, metadata.name(method.token));
            let declaration =
                format!("method {:08x} {:016x}\n", method.token.0, fingerprint(&optimizer.set, &func));
            Ok(Some((
                is_faithful.then_some(declaration),
                stored::print_function_with(&optimizer.set, &func, &name, style),
            )))
        };
        let printed: Vec<_> = Method::read_all(&metadata)?.par_iter().map(print).collect();
        let (mut declarations, mut functions) = (String::new(), Vec::new());
        for (declaration, text) in printed.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            declarations.extend(declaration);
            functions.push(text);
        }
        for line in self.image.chunks(BYTES_PER_LINE) {
            declarations.push_str("image ");
            write_hex(line, &mut declarations);
            declarations.push('\n');
        }
        if is_binary {
            return stored::write_binary(SET_NAME, declarations.as_bytes(), &functions);
        }
        Ok(stored::write_text(SET_NAME, &declarations, &functions).into_bytes())
    }

    /// Optimizes each function, and writes the assembly.
    pub fn to_assembly(
        &self,
        pipeline: &Pipeline,
        mono: MonoSymbols,
        progress: Progress<'_>,
    ) -> Result<Output> {
        let metadata = self.metadata()?;
        let optimizer = Optimizer::new(&metadata, pipeline)?;
        let edited = std::sync::Mutex::new(Vec::new());
        let compile = |method: &_| {
            let (lifted, is_faithful) = self.function(&optimizer, method)?;
            if is_faithful && !pipeline.admits("rewrite", &optimizer.context(method)) {
                return Err(Kept::PastLimit.into());
            }
            let written = optimizer.compile(method, &lifted)?;
            // An equal size may still have lost a call or a null check.
            let is_better = |written: &Written| {
                fits(method, written) && (!is_faithful || written.code_size <= method.body.code.rest().len())
            };
            let written = written.and_then(|written| Some(written).filter(is_better).ok_or(Kept::NotSmaller));
            if let (false, Ok(mut edited)) = (is_faithful, edited.lock()) {
                edited.push((
                    method.token,
                    method.body.span.start,
                    written.as_ref().map(|it| it.body.clone()).map_err(|&it| it),
                ));
            }
            Ok(written?)
        };
        let output = rewrite(&metadata, mono, progress, |method| {
            optimizer.show_input(method);
            let outcome = compile(method);
            optimizer.show_output(method, &outcome);
            outcome
        })?;
        // The old bytes can't stand for a function that was edited.
        let mut edited = edited.into_inner().unwrap_or_default();
        edited.sort();
        for (token, start, body) in edited {
            let reason = match body {
                Ok(body) if output.bytes[start..].starts_with(&body) => continue,
                Ok(_) => Kept::SharedBody.to_string(),
                Err(Kept::NotSmaller) => "is longer than the body that it replaces".into(),
                Err(reason) => reason.to_string(),
            };
            let (document, draft) =
                self.document.zip(self.drafts.get(&token)).expect("only a stored function is edited");
            return Err(document.error_in(draft, format!("this edited function can't be written: {reason}")));
        }
        Ok(output)
    }
}
