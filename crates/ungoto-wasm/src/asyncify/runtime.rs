//! The state, the exports that change it, and the helpers that push and pop a frame.
//!
//! The host gives the address of two pointers: the top of the saved frames, which grow upwards, and their limit.
//! A frame is the number of the call that unwound, in four bytes, and then the function's live locals.

use ungoto_ir::{Error, Result};
use wasmparser::{ExternalKind, MemoryType};

use super::{Asyncify, control_imports};
use crate::encoded::Program;
use crate::ir::{Export, Type, type_name};

const NORMAL: u32 = 0;
const UNWINDING: u32 = 1;
const REWINDING: u32 = 2;

const MAX_PAGES: u64 = 1 << 16;

pub(crate) struct Runtime {
    /// The global that is 0 while code runs normally.
    pub state: u32,
    pub memory: u32,
    pub pointer: Type,
    /// Takes a call's number and a frame's size, and gives the address of a new frame that has that number.
    pub push_frame: u32,
    /// Takes a frame's size, and gives the address of the top frame, which it takes off.
    pub pop_frame: u32,
}

impl Runtime {
    pub(super) fn add(program: &mut Program, options: &Asyncify) -> Result<Self> {
        if program.set.exports.iter().any(|export| export.name == "asyncify_start_unwind") {
            return Err(
                Error::invalid("the module has been asyncified before").with_help("leave `--asyncify` out")
            );
        }
        let memory = choose_memory(program, options)?;
        let pointer = program.set.memories[memory as usize].index_type();

        let from = options.imports_globals.then_some("env");
        let state = program.add_global("__asyncify_state", Type::I32, from);
        let data = program.add_global("__asyncify_data", pointer, from);
        if options.exports_globals {
            export(program, "__asyncify_state", ExternalKind::Global, state)?;
            export(program, "__asyncify_data", ExternalKind::Global, data)?;
        }

        let (ty, width) = (type_name(pointer), if pointer == Type::I64 { 8 } else { 4 });
        let top = format!("({ty}.load {memory} (global.get {data}))");
        let limit = format!("({ty}.load {memory} offset={width} (global.get {data}))");
        let check = format!("(if ({ty}.gt_u {top} {limit}) (then unreachable))");
        let start = |new| {
            format!(
                "(param {ty}) (global.set {state} (i32.const {new})) (global.set {data} (local.get 0)) {check}"
            )
        };
        let stop = format!("(global.set {state} (i32.const {NORMAL})) {check}");
        for (name, text) in [
            ("asyncify_start_unwind", &start(UNWINDING)),
            ("asyncify_stop_unwind", &stop),
            ("asyncify_start_rewind", &start(REWINDING)),
            ("asyncify_stop_rewind", &stop),
            ("asyncify_get_state", &format!("(result i32) (global.get {state})")),
        ] {
            let function = program.add_function(name, text);
            export(program, name, ExternalKind::Func, function)?;
        }

        let push = format!(
            "(param $call i32) (param $size {ty}) (result {ty}) (local $frame {ty})
             ({ty}.store {memory} (global.get {data}) ({ty}.add (local.tee $frame {top}) (local.get $size)))
             (i32.store {memory} (local.get $frame) (local.get $call))
             (local.get $frame)"
        );
        let pop = format!(
            "(param {ty}) (result {ty})
             ({ty}.store {memory} (global.get {data}) (local.tee 0 ({ty}.sub {top} (local.get 0))))
             (local.get 0)"
        );
        let push_frame = program.add_function("__asyncify_push_frame", &push);
        let pop_frame = program.add_function("__asyncify_pop_frame", &pop);
        Ok(Runtime { state, memory, pointer, push_frame, pop_frame })
    }
}

fn export(program: &mut Program, name: &str, kind: ExternalKind, index: u32) -> Result<()> {
    if program.set.exports.iter().any(|export| export.name == name) {
        return Err(
            Error::invalid(format!("the module already exports `{name}`")).with_help("rename that export")
        );
    }
    program.set.exports.push(Export { name: name.into(), kind, index });
    Ok(())
}

fn choose_memory(program: &mut Program, options: &Asyncify) -> Result<u32> {
    let set = &mut program.set;
    if options.uses_secondary_memory || set.memories.is_empty() {
        let pages = options.secondary_pages.map_or(1, u64::from).min(MAX_PAGES);
        set.memories.push(MemoryType {
            memory64: false,
            shared: false,
            initial: pages,
            maximum: Some(pages),
            page_size_log2: None,
        });
        return Ok(set.memories.len() as u32 - 1);
    }
    if set.memories.len() == 1 {
        return Ok(0);
    }
    let name = options.memory.as_deref().unwrap_or("memory");
    set.export(name, ExternalKind::Memory).ok_or_else(|| {
        Error::invalid(format!("the module has several memories, and exports none as {name:?}"))
            .with_help("name the one for saved stacks with `--pass-arg=asyncify-memory@EXPORT`")
    })
}

/// Makes all that names an import from `asyncify` name the export of that name instead.
pub(super) fn provide_imports(program: &mut Program) -> Result<()> {
    let set = &program.set;
    let mut replacements: Vec<u32> = (0..program.code.len() as u32).collect();
    for (import, name) in control_imports(set) {
        let own = set.export(&format!("asyncify_{name}"), ExternalKind::Func);
        replacements[import as usize] = own.filter(|&own| set.signature_of(own) == set.signature_of(import)).ok_or_else(|| {
            Error::invalid(format!("the module imports {name:?} from \"asyncify\", which has no such function of that type"))
                .with_help("`start_unwind` and `start_rewind` take a pointer, `stop_unwind` and `stop_rewind` take nothing, and `get_state` gives an i32")
        })?;
    }
    program.redirect(&replacements);
    Ok(())
}
