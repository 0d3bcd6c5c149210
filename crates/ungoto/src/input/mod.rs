//! The kinds of input. Each has a file that joins its front end to the targets that it can reach.

mod action_code;
pub(crate) mod assembly;
pub(crate) mod component;
mod offers;
mod passes;
pub(crate) mod wasm;

use std::path::Path;

use ungoto_component::Component;
use ungoto_ir::limits::{MAX_INPUT_BYTES, too_large};
use ungoto_ir::stored::Document;
use ungoto_ir::{Error, ErrorKind, Location, Result, without_mark};
use ungoto_modelverse::Module as ActionModule;
use ungoto_opt::Pipeline;

#[cfg(feature = "cli")]
pub(crate) use self::offers::OFFERED_PAIRS;
use self::offers::not_offered;
use crate::{Options, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputKind {
    Wasm,
    WasmIr,
    Component,
    ActionIr,
    ActionCode,
    Assembly,
    CilIr,
}

pub(crate) fn check_size(input: &[u8]) -> Result<()> {
    if input.len() > MAX_INPUT_BYTES { Err(too_large("the input", MAX_INPUT_BYTES)) } else { Ok(()) }
}

impl InputKind {
    /// By content, then by extension.
    pub(crate) fn detect(input: &[u8], file: Option<&Path>) -> Result<Self> {
        check_size(input)?;
        if Document::is_recognized(input) {
            return Ok(match Document::read_set_name(input) {
                Some(ActionModule::SET_NAME) => InputKind::ActionIr,
                Some(ungoto_cil::SET_NAME) => InputKind::CilIr,
                _ => InputKind::WasmIr,
            });
        }
        if ungoto_cil::is_assembly(input) {
            return Ok(InputKind::Assembly);
        }
        if ungoto_component::is_component(input) {
            return Ok(InputKind::Component);
        }
        if wasm::is_binary(input) || wasm::is_text(input) {
            return Ok(InputKind::Wasm);
        }
        if action_code::is_source(without_mark(input)) {
            return Ok(InputKind::ActionCode);
        }
        let extension = file.and_then(Path::extension).map(|extension| extension.to_ascii_lowercase());
        match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("wat") if !input.is_empty() => Ok(InputKind::Wasm),
            Some("uir" | "uirb") if !input.is_empty() => Ok(InputKind::WasmIr),
            Some("alc") => Ok(InputKind::ActionCode),
            Some("dll" | "exe") if !input.is_empty() => Ok(InputKind::Assembly),
            _ => {
                let cause =
                    if input.is_empty() { "the input is empty" } else { "the input is not WebAssembly" };
                Err(Error::invalid(cause).at(Location::Offset(0)).with_help(
                    "a binary module starts with the bytes `\\0asm`, and a text module with `(module`; a .NET assembly starts with `MZ`; action code goes in a `.alc` file",
                ))
            }
        }
    }

    pub(crate) fn is_wasm(self) -> bool {
        matches!(self, InputKind::Wasm | InputKind::WasmIr | InputKind::Component)
    }

    pub(crate) fn is_cil(self) -> bool {
        matches!(self, InputKind::Assembly | InputKind::CilIr)
    }

    pub(crate) fn check(self, input: &[u8], options: &Options) -> Result<()> {
        match self {
            InputKind::Wasm | InputKind::WasmIr => wasm::read(input, self == InputKind::WasmIr)?.check(),
            InputKind::Component => Component::decode(input)?.check(),
            InputKind::ActionIr => ActionModule::read(&Document::read(input)?).map(drop),
            InputKind::ActionCode => action_code::check(input, options),
            InputKind::Assembly => ungoto_cil::Module::new(input).check(),
            InputKind::CilIr => ungoto_cil::Module::read(&Document::read(input)?)?.check(),
        }
    }

    /// Refuses limits that the output would not keep.
    pub(crate) fn check_limits(self, options: &Options) -> Result<()> {
        let python_flags = [
            ("--fuel", options.fuel),
            ("--resumable", options.resumable),
            ("--embed-wasm", options.embed_wasm),
            ("--cffi", options.cffi),
        ];
        if let Some((flag, _)) = python_flags.iter().find(|(_, is_given)| *is_given)
            && !(self.is_wasm() && options.target == Target::Python)
        {
            let message = format!("`{flag}` applies only when WebAssembly is compiled to Python");
            return Err(Error::new(ErrorKind::Usage, message));
        }
        if !options.references.is_empty() && !self.is_cil() {
            let message = "`--reference` and `--ships-with` apply only to .NET assemblies";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        if options.on_stats.is_some() && options.target != Target::Assembly {
            let message = "`--stats` applies only to action code (.alc), and when an assembly is written";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        if options.key.is_some() && options.target != Target::Assembly {
            return Err(Error::new(ErrorKind::Usage, "a key applies only when an assembly is written"));
        }
        Ok(())
    }

    pub(crate) fn compile(self, input: &[u8], options: &Options, pipeline: &Pipeline) -> Result<Vec<u8>> {
        self.check_limits(options)?;
        match self {
            InputKind::Wasm | InputKind::WasmIr => {
                wasm::compile(&mut wasm::read(input, self == InputKind::WasmIr)?, options, pipeline)
            }
            InputKind::Component => component::compile(&Component::decode(input)?, options, pipeline),
            InputKind::ActionIr => {
                action_code::compile_module(ActionModule::read(&Document::read(input)?)?, options, pipeline)
            }
            InputKind::ActionCode => action_code::compile(input, options, pipeline),
            InputKind::Assembly | InputKind::CilIr => {
                Ok(assembly::compile(input, self == InputKind::CilIr, None, options, pipeline)?.0)
            }
        }
    }
}
