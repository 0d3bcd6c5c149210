//! An assembly as `.uir` and `.uirb`.
//!
//! The declarations hold the whole file, so nothing is lost. A method that the IR can't say is only there.
//! Each function has a fingerprint, by which a reader tells whether it still does what the file's body does.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::stored::{self, Document, Draft, Style};
use ungoto_ir::{Error, Inst, Result};
use ungoto_opt::{NO_PROGRESS, for_each_function};

use crate::image::tables::Token;
use crate::ir::hex::{from_hex, write_hex};
use crate::ir::{Cil, Code, Function};
use crate::metadata::Metadata;
use crate::method::{Method, Methods};
use crate::references::{Reference, References};

/// The name of the instruction set in stored IR.
pub const SET_NAME: &str = "cil";
const BYTES_PER_LINE: usize = 48;

/// FNV-1a of the function's text. The format fixes it.
fn fingerprint<'a>(set: &Cil<'a>, func: &Function<'a>) -> u64 {
    let text = stored::print_function(set, func, "f");
    text.bytes()
        .fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// An assembly, with the stored functions that stand for its methods if it was read from IR.
pub struct Module<'d> {
    image: Cow<'d, [u8]>,
    references: References,
    document: Option<&'d Document<'d>>,
    drafts: FxHashMap<Token, &'d Draft<'d>>,
    fingerprints: FxHashMap<Token, u64>,
}

impl<'d> Module<'d> {
    /// An assembly whose methods are yet to be lifted.
    pub fn new(image: &'d [u8]) -> Self {
        Module {
            image: Cow::Borrowed(image),
            references: References::default(),
            document: None,
            drafts: FxHashMap::default(),
            fingerprints: FxHashMap::default(),
        }
    }

    /// Reads the declarations of what [`Module::to_ir`] wrote.
    pub fn read(document: &'d Document<'d>) -> Result<Self> {
        let mut module = Module { document: Some(document), ..Module::new(&[]) };
        let mut start = 0;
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

    /// Reads those of `references` that the assembly needs, for their types and their code.
    pub fn with_references(self, references: &[Reference]) -> Result<Self> {
        Ok(Module { references: References::read(&self.image, references)?, ..self })
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.document.is_some()
    }

    fn declare(&mut self, line: &[u8]) -> Option<()> {
        let text = std::str::from_utf8(line).ok()?.split(';').next()?;
        match text.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["image", bytes] => self.image.to_mut().extend(from_hex(bytes.as_bytes())?),
            ["method", token, fingerprint] => {
                let token = Token(u32::from_str_radix(token, 16).ok()?);
                self.fingerprints.insert(token, u64::from_str_radix(fingerprint, 16).ok()?);
            }
            _ => return None,
        }
        Some(())
    }

    pub(crate) fn metadata(&self) -> Result<Metadata<'_>> {
        Metadata::load(&self.image, &self.references).map_err(|error| self.about_image(error))
    }

    /// The image's methods, among which each stored function must have its own.
    pub(crate) fn methods<'a>(&self, metadata: &'a Metadata<'a>) -> Result<Methods<'a>> {
        let methods = Methods::read(metadata).map_err(|error| self.about_image(error))?;
        if self.document.is_some() {
            let known: FxHashSet<Token> = methods.iter().map(|method| method.token).collect();
            if let Some(&stray) = self.drafts.keys().filter(|token| !known.contains(token)).min() {
                return Err(self.error_in(stray, "the image has no such method with a body"));
            }
        }
        Ok(methods)
    }

    /// Tells `metadata` which methods no longer do what their bodies do, so that those are not inlined.
    pub(crate) fn mark_edits<'a>(&self, metadata: &'a Metadata<'a>, methods: &Methods<'a>) -> Result<()> {
        let stored = methods.iter().filter(|method| self.drafts.contains_key(&method.token));
        let find_edit = |method: &Method<'a>| {
            let is_edited = matches!(self.stored(&Cil { metadata }, method)?, Some((_, Origin::Edited)));
            Ok(is_edited.then_some(method.token))
        };
        let edited = for_each_function(stored, |method| method.body.span.len(), NO_PROGRESS, find_edit)?;
        metadata.edited.get_or_init(|| edited.into_iter().flatten().collect());
        Ok(())
    }

    /// An error in the stored function of `method`.
    pub(crate) fn error_in(&self, method: Token, message: &str) -> Error {
        self.document.expect("the function is stored").error_in(self.drafts[&method], message)
    }

    /// An offset into the image is none into the file that holds it.
    pub(crate) fn about_image(&self, error: Error) -> Error {
        match (self.document, error.location()) {
            (Some(document), Some(ungoto_ir::Location::Offset(offset))) => {
                let message = format!("at offset {offset:#x} of the image: {}", error.message());
                Error::new(error.kind(), message).at(document.locate_declaration(0..0))
            }
            _ => error,
        }
    }

    /// The stored function of `method`, if it has one.
    pub(crate) fn stored<'a>(
        &self,
        set: &Cil<'a>,
        method: &Method<'a>,
    ) -> Result<Option<(Function<'a>, Origin)>> {
        let Some((document, draft)) = self.document.zip(self.drafts.get(&method.token)) else {
            return Ok(None);
        };
        let func = document.build(set, draft)?.0;
        if !has_signature_of(&func, method) {
            return Err(document.error_in(draft, "the function does not have its method's signature"));
        }

        let is_edited = self.fingerprints.get(&method.token) != Some(&fingerprint(set, &func));
        Ok(Some((func, if is_edited { Origin::Edited } else { Origin::Image })))
    }

    /// A `.uirb` file, or else the text of a `.uir` file.
    pub(crate) fn write(&self, functions: Vec<Printed>, is_binary: bool) -> Result<Vec<u8>> {
        let mut declarations = String::new();
        let mut texts = Vec::new();
        for Printed { declaration, text } in functions {
            declarations.extend(declaration);
            texts.push(text);
        }
        for line in self.image.chunks(BYTES_PER_LINE) {
            declarations.push_str("image ");
            write_hex(line, &mut declarations);
            declarations.push('\n');
        }

        if is_binary {
            return stored::write_binary(SET_NAME, declarations.as_bytes(), &texts);
        }
        Ok(stored::write_text(SET_NAME, &declarations, &texts).into_bytes())
    }
}

/// Whether a function is known to do what the image's body does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Image,
    /// The old bytes can't stand for it.
    Edited,
}

/// One function, ready to be stored.
pub(crate) struct Printed {
    /// The line with its fingerprint.
    declaration: Option<String>,
    text: String,
}

impl Printed {
    pub fn new<'a>(set: &Cil<'a>, token: Token, func: &Function<'a>, origin: Origin, style: Style) -> Self {
        let declaration = match origin {
            Origin::Image => Some(format!("method {:08x} {:016x}\n", token.0, fingerprint(set, func))),
            Origin::Edited => None,
        };
        let name = format!("{:08x}.{}", token.0, set.metadata.name(token));
        Printed { declaration, text: stored::print_function_with(set, func, &name, style) }
    }
}

fn has_signature_of<'a>(func: &Function<'a>, method: &Method<'a>) -> bool {
    let params = func.params(func.entry());
    let is_declared_otherwise = |&inst: &Inst| {
        let mut declared = params.iter().zip(&method.arguments);
        func.op(inst).code == Code::Argument
            && !declared.any(|(&param, &ty)| func.args(inst) == [param] && func.op(inst).ty == ty)
    };
    params.iter().map(|&param| func.value_type(param)).eq(method.param_types())
        && func.result_types() == method.result_types()
        && !func.insts(func.entry()).iter().any(is_declared_otherwise)
}
