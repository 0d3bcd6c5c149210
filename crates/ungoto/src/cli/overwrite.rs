//! Keeps an output from taking the place of an input that can't be had back from it.

use std::path::Path;

use same_file::Handle;
use ungoto_ir::{Error, ErrorKind, Result};

use super::files;
use crate::Target;
use crate::input::{InputKind, wasm};

/// Refuses `output` if it is the file `input`, which holds `content`, or a file that this includes.
///
/// Only a `target` of the input's own form may replace it. `None` is an output that no input is, such as a page.
pub(super) fn check(input: &Path, content: &[u8], output: &Path, target: Option<Target>) -> Result<()> {
    let Some(replaced) = regular_file(output) else { return Ok(()) };
    let name = files::input_name(input);
    let kind = InputKind::detect(content, Some(name)).map_err(|error| error.in_file(name))?;

    let source = if files::is_standard_stream(input) { Handle::stdin().ok() } else { regular_file(input) };
    let keeps_form = target.is_some_and(|target| form(kind, content) == Some(target));
    if source.as_ref() == Some(&replaced) && !keeps_form {
        return Err(refusal(output, name));
    }

    if kind == InputKind::ActionCode {
        for included in ungoto_modelverse::included_files(name, content)? {
            if regular_file(&included).as_ref() == Some(&replaced) {
                return Err(refusal(output, &included));
            }
        }
    }
    Ok(())
}

pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    regular_file(one).is_some_and(|one| Some(one) == regular_file(other))
}

/// The file's identity, which no link or spelling changes. Anything else is not opened, since a pipe would block.
fn regular_file(path: &Path) -> Option<Handle> {
    if files::is_standard_stream(path) || !path.is_file() {
        return None;
    }
    Handle::from_path(path).ok()
}

/// The target that writes what `content` is. There is none for source text.
fn form(kind: InputKind, content: &[u8]) -> Option<Target> {
    match kind {
        InputKind::Wasm | InputKind::Component if wasm::is_binary(content) => Some(Target::Wasm),
        InputKind::Wasm | InputKind::Component | InputKind::ActionCode => None,
        InputKind::Assembly => Some(Target::Assembly),
        // Only the binary form starts with a zero.
        InputKind::WasmIr | InputKind::ActionIr | InputKind::CilIr => {
            Some(if content.starts_with(b"\0") { Target::BinaryIr } else { Target::TextIr })
        }
    }
}

fn refusal(output: &Path, input: &Path) -> Error {
    let message = format!(
        "writing `{}` would replace the input `{}` with a file of another kind",
        output.display(),
        input.display()
    );
    Error::new(ErrorKind::Usage, message).with_help("give `-o` another name")
}
