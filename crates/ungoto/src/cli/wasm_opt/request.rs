//! What a command line of wasm-opt asks for.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use ungoto_ir::Result;
use ungoto_wasm::{Asyncify, EmscriptenModule, Required, WasmOptions};

use super::flags::{self, Kind, Takes};
use super::usage;
use crate::Level;
use crate::cli::source_map;

/// What is printed in place of any work.
#[derive(Clone, Copy)]
pub(super) enum Answer {
    Version,
    Help,
}

#[derive(Default)]
pub(super) struct Request {
    pub answer: Option<Answer>,
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub input_map: Option<PathBuf>,
    pub output_map: Option<PathBuf>,
    pub emits_text: bool,
    pub is_quiet: bool,

    pub function_map: Option<PathBuf>,
    pub prints_module: bool,
    pub prints_features: bool,

    /// By the last `-O`.
    pub given_level: Option<Level>,
    /// The least that does the work of the passes that were named.
    pub implied_level: Option<Level>,
    pub optimize_level: u32,
    pub shrink_level: u32,

    pub wasm: WasmOptions,
    /// Features that no later flag can allow again.
    pub lowered: Vec<&'static str>,
    pub asyncifies: bool,
    pub asyncify: Asyncify,
    pub is_side_module: bool,
}

/// How much work a level is.
fn rank(level: Level) -> Option<usize> {
    [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os, Level::Oz]
        .iter()
        .position(|&other| other == level)
}

fn higher(one: Level, other: Level) -> Level {
    if rank(other) > rank(one) { other } else { one }
}

impl Request {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let mut request = Request::default();
        let mut words = words.into_iter();
        while request.answer.is_none()
            && let Some(word) = words.next()
        {
            if word.as_encoded_bytes().starts_with(b"-") && word != "-" {
                request.flag(&word.to_string_lossy(), &mut words)?;
            } else if request.input.replace(word.clone().into()).is_some() {
                return Err(usage(format!("{word:?} is a second input")));
            }
        }
        Ok(request)
    }

    fn flag(&mut self, word: &str, rest: &mut impl Iterator<Item = OsString>) -> Result<()> {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let row =
            flags::find(name).ok_or_else(|| usage(format!("ungoto knows no wasm-opt flag {name:?}")))?;
        if row.kind == Kind::Refused {
            return Err(usage(format!("ungoto cannot honour the wasm-opt flag {name:?}"))
                .with_help("leave it out, or run Binaryen's own wasm-opt for that step"));
        }

        let value: OsString = match (row.takes, attached) {
            (Takes::Nothing, Some(_)) => return Err(usage(format!("`{name}` takes no value"))),
            (_, Some(value)) => value.into(),
            (Takes::Value(what), None) => {
                rest.next().ok_or_else(|| usage(format!("`{name}` needs a value: {what}")))?
            }
            (_, None) => OsString::new(),
        };
        (row.apply)(self, Given { name, value: &value })
    }

    pub fn imply(&mut self, level: Level) {
        self.implied_level = Some(higher(self.implied_level.unwrap_or(level), level));
    }

    /// `--optimize-level` and `--shrink-level` start no work by themselves.
    pub fn level(&self) -> Level {
        let tuned = match (self.shrink_level, self.optimize_level) {
            (2.., _) => Level::Oz,
            (1, _) => Level::Os,
            (0, 3..) => Level::O3,
            (0, 2) => Level::O2,
            _ => Level::O0,
        };
        match (self.given_level, self.implied_level) {
            (None | Some(Level::O0), Some(implied)) => higher(tuned, implied),
            (Some(Level::O1), Some(implied)) => implied,
            (given, _) => given.unwrap_or(Level::O0),
        }
    }

    pub fn prints(&self) -> bool {
        self.function_map.is_some() || self.prints_module || self.prints_features
    }

    pub fn wasm_options(&self) -> Result<WasmOptions> {
        let mut wasm = self.wasm.clone();
        wasm.skips_optimizing = self.level() == Level::O0;
        wasm.required.asyncify = self.asyncifies.then(|| self.asyncify.clone());
        if self.is_side_module
            && let Some(module) = &mut wasm.required.post_emscripten
        {
            *module = EmscriptenModule::Side;
        }
        for feature in &self.lowered {
            wasm.features.forbid(feature);
        }

        // `emcc` counts on `--print-function-map` to take the names out.
        let runs_no_pass = wasm.skips_optimizing
            && wasm.required == Required::default()
            && self.lowered.is_empty()
            && self.function_map.is_none();
        if runs_no_pass {
            wasm.keep_names = true;
        } else if !wasm.keep_names && (self.emits_text || self.prints_module && self.output.is_none()) {
            wasm.keep_names = true;
            wasm.stripped_sections.push(".debug_info".into());
        }

        if self.output_map.is_some() && (self.input_map.is_none() || self.output.is_none() || self.emits_text)
        {
            return Err(usage("`--output-source-map` needs `--input-source-map`, and a binary output"));
        }
        let map = self.input_map.as_deref().map(source_map::read).transpose()?;
        wasm.source_map = map.filter(|_| self.output_map.is_some());
        Ok(wasm)
    }
}

/// A flag as it was written, and its value, which is empty if it has none.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub name: &'a str,
    pub value: &'a OsStr,
}

impl Given<'_> {
    pub fn text(self) -> String {
        self.value.to_string_lossy().into_owned()
    }

    pub fn path(self) -> Option<PathBuf> {
        Some(self.value.into())
    }

    pub fn number(self) -> Result<u32> {
        self.text()
            .parse()
            .map_err(|_| usage(format!("`{}` needs a number, not {:?}", self.name, self.value)))
    }
}
