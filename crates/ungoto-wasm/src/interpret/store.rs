//! All that the interpreter's instances own, and the host's way in.

use std::rc::Rc;

use ungoto_ir::interpret;
use wasmparser::{ExternalKind, FuncType, GlobalType, MemoryType, TableType};

use super::heap::Heap;
use super::machine::Running;
use super::types::Registry;
use super::{Bits, Reference, Stop, Val, Wasi};
use crate::ir::{Body, Type, Wasm, type_name};
use crate::wasi_calls::Call;

/// Something that an instance exports, by its address in the [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extern {
    pub(super) kind: ExternalKind,
    pub(super) address: usize,
}

/// The exports of an instantiated module.
#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub(super) exports: Vec<(String, Extern)>,
}

impl Instance {
    /// The export of this name.
    pub fn export(&self, name: &str) -> Option<Extern> {
        self.exports.iter().find(|export| export.0 == name).map(|export| export.1)
    }

    /// The names of the functions among the exports.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.exports.iter().filter(|export| export.1.kind == ExternalKind::Func).map(|export| &*export.0)
    }
}

/// For each index of one instance, its address in the store.
#[derive(Default)]
pub(super) struct Addresses {
    pub set: Wasm,
    pub types: Vec<u32>,
    pub functions: Vec<usize>,
    pub tables: Vec<usize>,
    pub memories: Vec<usize>,
    pub globals: Vec<usize>,
    pub tags: Vec<usize>,
    pub first_data: usize,
    pub first_elements: usize,
}

/// A function that is ready to run.
pub(super) struct Compiled {
    pub(super) instance: Rc<Addresses>,
    pub(super) body: Body,
}

pub(super) enum Callable {
    Compiled(Rc<Compiled>),
    /// A call of WASI, with the address of the memory that its pointers are into.
    Wasi(Call, Option<usize>),
}

pub(super) struct Function {
    pub ty: u32,
    pub code: Callable,
}

pub(super) struct Table {
    pub ty: TableType,
    pub items: Vec<Bits>,
}

pub(super) struct Memory {
    pub ty: MemoryType,
    pub bytes: Vec<u8>,
}

pub(super) struct Global {
    pub ty: GlobalType,
    pub bits: Bits,
}

/// Functions, memories and the rest, for any number of instances that may import from each other.
#[derive(Default)]
pub struct Store {
    /// How many more blocks may run; `None` for no limit.
    pub fuel: Option<u64>,
    /// What gives the imports from `wasi_snapshot_preview1` and `wasi_unstable`, if anything does.
    pub wasi: Option<Wasi>,
    pub(super) types: Registry,
    /// The types of these are in the registry's numbering.
    pub(super) functions: Vec<Function>,
    pub(super) tables: Vec<Table>,
    pub(super) memories: Vec<Memory>,
    pub(super) globals: Vec<Global>,
    pub(super) tags: Vec<u32>,
    pub(super) data: Vec<Vec<u8>>,
    pub(super) elements: Vec<Vec<Bits>>,
    pub(super) heap: Heap,
    /// The objects that the host has been given, and may pass back at any time.
    pub(super) pinned: Vec<Bits>,
}

impl Store {
    /// Calls an exported function.
    pub fn call(&mut self, function: Extern, args: &[Val]) -> Result<Vec<Val>, Stop> {
        let ty = self.signature(function)?.clone();
        let fits = |(&arg, &ty): (&Val, &Type)| match (arg, ty) {
            (Val::Ref(reference), Type::Ref(ty)) => self.is_instance(reference, ty),
            _ => Val::of(ty, arg.bits()) == arg,
        };
        if args.len() != ty.params().len() || !args.iter().zip(ty.params()).all(fits) {
            return Err(takes(&ty, format!("{args:?} are not its arguments")));
        }
        let results = self.call_address(function.address, args.iter().map(|arg| arg.bits()).collect())?;
        Ok(ty.results().iter().zip(results).map(|(&ty, bits)| self.hand_out(ty, bits)).collect())
    }

    /// The arguments for a function, from a command line.
    pub fn parse_arguments(&self, function: Extern, texts: &[&str]) -> Result<Vec<Val>, Stop> {
        let ty = self.signature(function)?;
        if texts.len() != ty.params().len() {
            return Err(takes(ty, format!("the number of arguments given is {}", texts.len())));
        }
        let parse = |(&text, &param): (&&str, &Type)| {
            Val::parse(param, text)
                .ok_or_else(|| takes(ty, format!("{text:?} is not a value of type {}", type_name(param))))
        };
        texts.iter().zip(ty.params()).map(parse).collect()
    }

    /// The value of an exported global.
    pub fn global(&mut self, global: Extern) -> Option<Val> {
        if global.kind != ExternalKind::Global {
            return None;
        }
        let &Global { ty, bits } = self.globals.get(global.address)?;
        Some(self.hand_out(ty.content_type, bits))
    }

    /// The bytes of an exported memory.
    pub fn memory(&self, memory: Extern) -> Option<&[u8]> {
        if memory.kind != ExternalKind::Memory {
            return None;
        }
        Some(&self.memories.get(memory.address)?.bytes)
    }

    fn hand_out(&mut self, ty: Type, bits: Bits) -> Val {
        if Reference::of(bits).object().is_some() {
            self.pinned.push(bits);
        }
        Val::of(ty, bits)
    }

    fn signature(&self, function: Extern) -> Result<&FuncType, Stop> {
        if function.kind == ExternalKind::Func
            && let Some(found) = self.functions.get(function.address)
            && let Some(ty) = self.types.all.func_type(found.ty)
        {
            return Ok(ty);
        }
        Err(Stop::Mismatch("the export is no function".into()))
    }

    pub(super) fn call_address(&mut self, address: usize, args: Vec<Bits>) -> Result<Vec<Bits>, Stop> {
        let mut passed = Vec::new();
        match self.start_call(address, &args, &mut passed)? {
            interpret::Step::Call(code) => interpret::call(&mut Running(self), code, passed),
            _ => Ok(passed),
        }
    }
}

fn takes(ty: &FuncType, but: String) -> Stop {
    let params: Vec<_> = ty.params().iter().copied().map(type_name).collect();
    Stop::Mismatch(format!("the function takes ({}), but {but}", params.join(", ")))
}
