//! Operations, types and constants as text, both ways. An immediate that has its default is left out.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use ungoto_ir::stored::{self, Notation};
use ungoto_ir::{Flow, Inst};
use wasmparser::{HeapType, RefType, UnpackedIndex};

use super::code::{ABSTRACT_TYPES, Immediate, LISTINGS};
use super::{Body, Code, Constant, Kind, Op, Type, Wasm};

static BY_NAME: LazyLock<FxHashMap<&str, Code>> =
    LazyLock::new(|| LISTINGS.iter().map(|listing| (&*listing.code.info().name, listing.code)).collect());

impl Code {
    /// The operation that has this name in the text format.
    pub fn named(name: &str) -> Option<Code> {
        BY_NAME.get(name).copied()
    }
}

/// In the order of `ABSTRACT_TYPES`.
const HEAP_NAMES: [&str; 12] =
    ["func", "extern", "any", "none", "noextern", "nofunc", "eq", "struct", "array", "i31", "exn", "noexn"];

/// The key of the immediate that `wasmparser` calls `field`.
fn key(field: &str) -> &str {
    match field {
        "mem" => "memory",
        "dst_mem" | "dst_table" | "array_type_index_dst" => "to",
        "src_mem" | "src_table" | "array_type_index_src" => "from",
        "hty" | "ty" => "type",
        _ => field.trim_start_matches("struct_").trim_start_matches("array_").trim_end_matches("_index"),
    }
}

fn natural_alignment(code: Code) -> u8 {
    code.info().width.max(1).ilog2() as u8
}

fn heap_name(heap_type: HeapType) -> String {
    match heap_type {
        HeapType::Abstract { ty, .. } => {
            ABSTRACT_TYPES.iter().position(|&other| other == ty).map_or("?", |at| HEAP_NAMES[at]).into()
        }
        HeapType::Concrete(index) | HeapType::Exact(index) => {
            index.as_module_index().unwrap_or(u32::MAX).to_string()
        }
    }
}

pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Ref(ty) if !ty.is_nullable() => format!("ref[{}]", heap_name(ty.heap_type())),
        Type::Ref(ty) if ty.is_concrete_type_ref() => format!("ref[null {}]", heap_name(ty.heap_type())),
        _ => ty.to_string(),
    }
}

/// The type as the WebAssembly text format spells it, from ours.
pub fn standard_type_name(text: &str) -> String {
    bracketed(text, "ref").map_or(text.into(), |inner| format!("(ref {inner})"))
}

fn bracketed<'a>(text: &'a str, head: &str) -> Option<&'a str> {
    Some(text.strip_prefix(head)?.strip_prefix('[')?.strip_suffix(']')?.trim())
}

/// Decimal or hexadecimal; signed or unsigned.
pub fn parse_integer(text: &str, bits: u32) -> Option<u128> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let size =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16)).ok()?;
    let mask = u128::MAX >> (128 - bits);
    match text.starts_with('-') {
        true => (size <= 1 << (bits - 1)).then_some(size.wrapping_neg() & mask),
        false => (size <= mask).then_some(size),
    }
}

pub(super) fn write_constant(constant: Constant, out: &mut String) {
    let _ = match constant {
        Constant::I32(bits) => write!(out, "{}", bits as i32),
        Constant::I64(bits) => write!(out, "{}i64", bits as i64),
        Constant::F32(bits) if constant.is_nan() => write!(out, "f32[{bits:#x}]"),
        Constant::F64(bits) if constant.is_nan() => write!(out, "f64[{bits:#x}]"),
        Constant::F32(bits) => write!(out, "{:?}f32", f32::from_bits(bits)),
        Constant::F64(bits) => write!(out, "{:?}f64", f64::from_bits(bits)),
        Constant::V128(bytes) => write!(out, "v128[{:#034x}]", u128::from_le_bytes(bytes)),
        Constant::Null(ty) => write!(out, "null[{}]", heap_name(ty.heap_type())),
    };
}

impl Wasm {
    /// The functions that text can call by name. The others go by their index.
    fn named_functions(&self) -> &FxHashMap<String, Option<u32>> {
        self.functions_by_name.get_or_init(|| {
            let mut named = FxHashMap::default();
            for (&function, name) in &self.function_names {
                let is_odd = name.starts_with('#') || name.bytes().all(|byte| byte.is_ascii_digit());
                if !is_odd && (function as usize) < self.functions.len() {
                    named.entry(name.clone()).and_modify(|clash| *clash = None).or_insert(Some(function));
                }
            }
            named
        })
    }

    /// What follows the `@` of a function.
    pub fn function_label(&self, function: u32) -> String {
        let is_unique = |name: &&String| self.named_functions().get(*name) == Some(&Some(function));
        self.function_names
            .get(&function)
            .filter(is_unique)
            .map_or_else(|| function.to_string(), String::clone)
    }

    pub fn parse_function(&self, word: &str) -> Result<u32, String> {
        let find =
            |name: String| self.named_functions().get(&name).copied().unwrap_or_else(|| name.parse().ok());
        let function = stored::parse_function_name(word).and_then(find);
        function
            .filter(|&index| (index as usize) < self.functions.len())
            .ok_or(format!("there is no function `{word}`"))
    }

    pub(super) fn write_operation(&self, op: Op, out: &mut String) {
        let info = op.code.info();
        out.push_str(&info.name);
        for (&field, index) in info.immediates.iter().zip([op.index(), op.second_index()]) {
            let mut write = |key: &str, value: u64, default: Option<u64>| {
                if Some(value) != default {
                    let _ = write!(out, " {key}={value}");
                }
            };
            match field {
                "memarg" => {
                    write("memory", op.memory().into(), Some(0));
                    write("offset", op.offset(), Some(0));
                    write("align", 1 << op.alignment(), Some(1 << natural_alignment(op.code)));
                }
                "lane" => write("lane", op.lane().into(), None),
                "lanes" => _ = write!(out, " lanes={}", format!("{:?}", op.lanes()).replace(',', "")),
                "hty" => _ = write!(out, " type={}", heap_name(op.heap_type())),
                "ty" => _ = write!(out, " type={}", type_name(op.value_type())),
                "function_index" => {
                    _ = write!(out, " {}", stored::function_name(&self.function_label(index)))
                }
                "ordering" => {}
                _ => write(
                    key(field),
                    index.into(),
                    (field.ends_with("mem") || field.contains("table")).then_some(0),
                ),
            }
        }
    }

    fn parse_heap_type(&self, text: &str) -> Option<HeapType> {
        match HEAP_NAMES.iter().position(|&name| name == text) {
            Some(at) => Some(HeapType::Abstract { shared: false, ty: ABSTRACT_TYPES[at] }),
            None => {
                let index = text.parse().ok().filter(|&index: &u32| (index as usize) < self.types.len())?;
                Some(HeapType::Concrete(UnpackedIndex::Module(index)))
            }
        }
    }

    /// `op` with one more immediate, if it has such a one and the value is in range.
    fn with_immediate(&self, mut op: Op, name: &str, value: &str) -> Option<Op> {
        let info = op.code.info();
        let is_access = info.immediates.contains(&"memarg");
        match name {
            "memory" if is_access => return op.with_memory(value.parse().ok()?),
            "offset" if is_access => return Some(op.with_offset(value.parse().ok()?)),
            "align" if is_access => {
                let least = if info.kind == Kind::Atomic { natural_alignment(op.code) } else { 0 };
                let alignment =
                    (least..=natural_alignment(op.code)).find(|log| value.parse() == Ok(1u32 << log))?;
                return Some(op.with_alignment(alignment));
            }
            _ => {}
        }
        let place = info.immediates.iter().position(|field| key(field) == name)?;
        match info.immediates[place] {
            "lane" => {
                let shape = info.name.split(['x', '.']).nth(1).and_then(|count| count.parse().ok());
                let count = shape.or(16u32.checked_div(info.width))?;
                value.parse::<u8>().ok().filter(|&lane| u32::from(lane) < count)?.pack(&mut op, place)
            }
            "lanes" => {
                let lanes: Option<Vec<u8>> =
                    bracketed(value, "")?.split_whitespace().map(|lane| lane.parse().ok()).collect();
                <[u8; 16]>::try_from(lanes?).ok()?.pack(&mut op, place)
            }
            "hty" => self.parse_heap_type(value)?.pack(&mut op, place),
            "ty" => self.parse_type(value).ok()?.pack(&mut op, place),
            "memarg" | "ordering" => None,
            _ => value.parse::<u32>().ok()?.pack(&mut op, place),
        }?;
        Some(op)
    }
}

impl Notation for Wasm {
    fn parse_op(&self, text: &str) -> Result<Op, String> {
        let mut words = stored::words(text);
        let name = words.next().unwrap_or_default();
        let code = *BY_NAME.get(name).ok_or_else(|| format!("there is no operation `{name}`"))?;
        let mut op = Op::from(code).with_alignment(natural_alignment(code));
        for word in words {
            op = match code {
                Code::Call | Code::RefFunc => Op::indexed(code, self.parse_function(word)?),
                _ => (word.split_once('=').and_then(|(name, value)| self.with_immediate(op, name, value)))
                    .ok_or_else(|| format!("`{name}` can't take `{word}`"))?,
            };
        }
        if code.info().immediates == ["function_index"] && text == name {
            return Err(format!("`{name}` needs a function, like `@main`"));
        }
        Ok(op)
    }

    fn parse_type(&self, text: &str) -> Result<Type, String> {
        let reference = |is_nullable, heap: &str| {
            RefType::new(is_nullable, self.parse_heap_type(heap.trim())?).map(Type::Ref)
        };
        let ty = match text {
            "i32" => Some(Type::I32),
            "i64" => Some(Type::I64),
            "f32" => Some(Type::F32),
            "f64" => Some(Type::F64),
            "v128" => Some(Type::V128),
            _ if let Some(inner) = bracketed(text, "ref") => inner
                .strip_prefix("null")
                .map_or_else(|| reference(false, inner), |heap| reference(true, heap)),
            _ => HEAP_NAMES.iter().filter_map(|heap| reference(true, heap)).find(|ty| ty.to_string() == text),
        };
        ty.ok_or_else(|| format!("there is no type `{text}`"))
    }

    fn parse_constant(&self, text: &str) -> Result<Constant, String> {
        let parse = || {
            Some(match text {
                _ if let Some(bits) = parse_integer(text, 32) => Constant::I32(bits as u32),
                _ if let Some(number) = text.strip_suffix("i64") => {
                    Constant::I64(parse_integer(number, 64)? as u64)
                }
                _ if let Some(number) = text.strip_suffix("f32") => {
                    Constant::F32(number.parse::<f32>().ok()?.to_bits())
                }
                _ if let Some(number) = text.strip_suffix("f64") => {
                    Constant::F64(number.parse::<f64>().ok()?.to_bits())
                }
                _ if let Some(bits) = bracketed(text, "f32") => {
                    Constant::F32(parse_integer(bits, 32)? as u32)
                }
                _ if let Some(bits) = bracketed(text, "f64") => {
                    Constant::F64(parse_integer(bits, 64)? as u64)
                }
                _ if let Some(bits) = bracketed(text, "v128") => {
                    Constant::V128(parse_integer(bits, 128)?.to_le_bytes())
                }
                _ => Constant::null(self.parse_heap_type(bracketed(text, "null")?)?)?,
            })
        };
        parse().ok_or_else(|| {
            format!("`{text}` is no constant; those look like 7, 7i64, 0.5f32, 0.5f64 or null[func]")
        })
    }

    fn check_inst(&self, func: &Body, inst: Inst) -> Result<(), String> {
        let code = func.op(inst).code;
        match *func.flow(func.block_of(inst)) {
            Flow::TailCall(last)
                if last == inst && !matches!(code, Code::Call | Code::CallIndirect | Code::CallRef) =>
            {
                Err("only a call can follow `tail`".into())
            }
            Flow::Throw(last) if last == inst && !matches!(code, Code::Throw | Code::ThrowRef) => {
                Err("only `throw` or `throw_ref` can follow `throw`".into())
            }
            _ => Ok(()),
        }
    }
}
