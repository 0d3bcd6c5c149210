//! Puts calls that unwind all over a module, and asyncifies it.

use ungoto::opt::Pipeline;
use ungoto::{Error, Level};
use ungoto_wasm::{Asyncify, Module, SourceMap, WasmOptions};

/// `module` as text, with a call of `env.pause` before some instructions, and a hint on some branches.
///
/// The call takes and gives nothing, so it fits anywhere, whatever is on the stack.
fn with_pauses(seed: u64, module: &[u8]) -> String {
    let mut text = String::new();
    let printed = wasmprinter::Config::new()
        .name_unnamed(true)
        .print(module, &mut wasmprinter::PrintFmtWrite(&mut text));
    printed.expect("the module is valid");

    let mut random = fastrand::Rng::with_seed(seed);
    let rarity = random.choice([3, 10, 40]).expect("there are choices");
    let mut out = String::from("(module (import \"env\" \"pause\" (func $pause))\n");
    for line in text.lines().skip(1).take_while(|line| *line != ")") {
        let is_instruction = line.starts_with("    ") && !line.trim_start().starts_with('(');
        if is_instruction && random.u32(..rarity) == 0 {
            out += "call $pause\n";
        }
        if matches!(line.split_whitespace().next(), Some("if" | "br_if")) && random.u32(..rarity) == 0 {
            out += &format!("(@metadata.code.branch_hint \"\\0{}\")\n", random.u8(..2));
        }
        out += line;
        out.push('\n');
    }
    out + "(memory (export \"saved stacks\") 2))"
}

/// Some seeds also trace lines, or lower what can be lowered.
pub fn asyncified(seed: u64, module: &[u8], level: Level) -> Result<Vec<u8>, Error> {
    let module = Module::decode(with_pauses(seed, module).as_bytes())?;
    let mut options = WasmOptions::default();
    options.skips_optimizing = level == Level::O0;
    options.required.asyncify = Some(Asyncify { memory: Some("saved stacks".into()), ..Asyncify::default() });
    if seed % 4 == 1 {
        options.source_map =
            Some(SourceMap::read(br#"{"version": 3, "sources": ["a"], "mappings": "CAAA"}"#)?);
    }
    if seed % 5 < 2 {
        options.features.forbid("sign-ext");
        options.features.forbid("nontrapping-float-to-int");
    }
    let pipeline = Pipeline::for_level(level).verify_each(true);
    Ok(module.to_wasm(&pipeline, &options, &|_, _| {})?.bytes)
}
