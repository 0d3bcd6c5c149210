//! Removes what a module carries only for `emcc` to read: the JavaScript of `EM_ASM` and `EM_JS`, and the list of
//! library functions that this needs.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wasmparser::{ExternalKind, Operator};

use crate::encoded::Program;
use crate::encoded::code::{self, Space};
use crate::ir::{Code, Mode, Term, Wasm};
use crate::to_wasm::EmscriptenModule;

pub(crate) fn run(program: &mut Program, module: EmscriptenModule) {
    let is_main = module == EmscriptenModule::Main;
    let sections: &[&str] = if is_main { &["em_asm", "em_js", "em_lib_deps"] } else { &["em_lib_deps"] };
    let starts = segment_starts(program);
    for section in sections {
        program.blanks.extend(bytes_of(&program.set, section, &starts));
    }

    program.set.exports.retain(|export| {
        let name = export.name.as_str();
        let is_spent = match name.strip_prefix("__start_").or(name.strip_prefix("__stop_")) {
            Some("em_js" | "em_lib_deps") => true,
            Some("em_asm") => is_main,
            _ => name.starts_with("__em_lib_deps_") || is_main && name.starts_with("__em_js__"),
        };
        !is_spent
    });
}

/// Where the input has the data between the section's two symbols.
fn bytes_of(set: &Wasm, section: &str, starts: &FxHashMap<u32, u64>) -> Option<Range<usize>> {
    let address = |prefix| {
        let global = set.export(&format!("{prefix}{section}"), ExternalKind::Global)?;
        set.globals[global as usize].constant()?.bits()
    };
    let (first, end) = (address("__start_")?, address("__stop_")?);
    (0..).zip(&set.data).find_map(|(index, segment)| {
        let start = starts.get(&index)?;
        let (first, end) = (first.checked_sub(*start)?, end.checked_sub(*start)?);
        let is_within = first <= end && end <= segment.range.len() as u64;
        is_within.then(|| segment.range.start + first as usize..segment.range.start + end as usize)
    })
}

/// The address of each data segment, as the symbols count it.
fn segment_starts(program: &Program) -> FxHashMap<u32, u64> {
    let mut starts = FxHashMap::default();
    for (index, segment) in (0..).zip(&program.set.data) {
        let Mode::Active(0, offset) = &segment.mode else { continue };
        match offset[..] {
            [Term::Constant(address)] => starts.extend(address.bits().map(|address| (index, address))),
            // Position-independent code counts from this global.
            [Term::Op(op)] if op.code == Code::GlobalGet => _ = starts.insert(index, 0),
            _ => {}
        }
    }

    // With threads the segments are passive, and one function copies each to a constant address.
    for (_, code) in program.functions().filter(|(_, code)| code.named(Space::Data).next().is_some()) {
        for window in code::operators(&code.bytes).collect::<Vec<_>>().windows(4) {
            use Operator::{I32Const, MemoryInit};
            if let [
                I32Const { value },
                I32Const { value: 0 },
                I32Const { .. },
                MemoryInit { data_index, mem: 0 },
            ] = *window
            {
                starts.insert(data_index, (value as u32).into());
            }
        }
    }
    starts
}
