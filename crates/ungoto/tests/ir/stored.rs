//! The text and binary forms: golden files, round trips, and errors.

use std::fs;

use ungoto::ir::stored::{self, Document};
use ungoto::{Error, ErrorKind, Location, Target};

use crate::toy::{self, Toy};
use crate::{is_updating, plain, test_path};

fn convert(input: &[u8], target: Target) -> Result<Vec<u8>, Error> {
    ungoto::compile(input, &plain(target).keep_names(true).file_name("input.uir"))
}

/// A released version's files never change, so they are written only when they are missing.
fn golden(extension: &str, target: Target) -> Vec<u8> {
    let path = test_path(&format!("golden/version{}.{extension}", stored::VERSION));
    if is_updating() && !path.exists() {
        fs::write(&path, convert(include_bytes!("golden/source.wat"), target).unwrap()).unwrap();
    }
    fs::read(path).unwrap()
}

#[test]
fn each_golden_file_gives_the_other() {
    let (text, binary) = (golden("uir", Target::TextIr), golden("uirb", Target::BinaryIr));
    assert_eq!(convert(&text, Target::BinaryIr).unwrap(), binary);
    assert_eq!(convert(&binary, Target::TextIr).unwrap(), text);
    let wasm = convert(&binary, Target::Wasm).unwrap();
    for kept in [&b"hello\0\xff"[..], b"\x05notes", b"odd \"name\""] {
        assert!(wasm.windows(kept.len()).any(|window| window == kept));
    }
}

#[test]
fn line_ends_a_mark_tabs_and_blank_lines_change_nothing() {
    let text = String::from_utf8(golden("uir", Target::TextIr)).unwrap();
    let variants = [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace("    ", "\t"),
        text.replace('\n', " \n\n"),
        text.trim_end().into(),
    ];
    for variant in variants {
        assert_eq!(convert(variant.as_bytes(), Target::TextIr).unwrap(), text.as_bytes());
    }
}

#[test]
fn regions_positions_names_and_odd_switches_survive() {
    let text = "func @f(%a: i32) -> i32 in r0 {
    region r0 = protected 3
    region r1 = handler 4 in r0
    do throw tag=0 undefined i32 !12
    switch %a, 1 7 => b1(2), => b1(2), 3 => else else last
last:
    unreachable
b2(%0: i32) in r1:
    return %0
}
"
    .replace("b1", "b2");
    let binary = stored::write_binary("toy", b"", std::slice::from_ref(&text)).unwrap();
    let document = Document::read(&binary).unwrap();
    let (func, names) = document.build(&Toy, &document.functions()[0]).unwrap();
    assert_eq!(toy::print(&func, &names), text);
}

#[test]
fn an_error_in_text_points_at_its_cause() {
    let cases = [
        ("%x = i32.ad %a, 1\nreturn %x", "i32.ad", "there is no operation `i32.ad`"),
        ("%x = i32.add %a, 1i64\nreturn %x", "i32.add", "takes (i32, i32), not (i32, i64)"),
        ("return %sum", "%sum", "`%sum` is used where it is not defined"),
        (
            "if %a then l else r\nl:\n%s = i32.eqz %a\njump r\nr:\nreturn %s",
            "%s",
            "`%s` is used where it may not be defined",
        ),
        ("%a = i32.eqz 1\nreturn %a", "%a", "`%a` is defined twice"),
        ("jump nowhere", "nowhere", "there is no block `nowhere`"),
        ("jump l(1, 2)\nl(%x: i32):\nreturn %x", "jump l(1, 2)", "2 values where 1 are expected"),
        ("return 4294967296", "4294967296", "is no constant"),
        ("return 1.5f32", "return 1.5f32", "type f32 where i32 is expected"),
        ("%x = i32.eqz %a", "}", "the block's last line"),
        ("switch %a, 1 1 => l else l\nl:\nreturn 0", "switch %a, 1 1 => l else l", "cases repeat"),
        ("%x = i32.load %a\nreturn %x", "i32.load", "does not fit the module's declarations"),
        (
            "%x = i32x4.extract_lane lane=4 v128[0]\nreturn %x",
            "i32x4.extract_lane lane=4",
            "can't take `lane=4`",
        ),
        ("tail i32.eqz %a", "i32.eqz", "only a call"),
        ("try %r = call @f 1 then l(0) catch %e l(%r)\nl(%x: i32):\nreturn %x", "%r", "on the wrong branch"),
    ];
    for (body, culprit, message) in cases {
        let error = convert(format!("func @f(%a: i32) -> i32 {{\n{body}\n}}\n").as_bytes(), Target::TextIr)
            .unwrap_err();
        let Some(Location::Text { column, width, text, .. }) = error.location() else { panic!("{error}") };
        assert!(error.message().contains(message) && text[column - 1..][..*width] == *culprit, "{error}");
    }
}

#[test]
fn a_newer_version_is_refused_as_such() {
    for input in [&b"uir 2 wasm\nwhat comes next"[..], b"\0uir\x02\xff"] {
        let error = convert(input, Target::TextIr).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("version 2"), "{error}");
    }
}

#[test]
fn damage_gets_an_error_with_a_place() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (file, is_binary) in
        [(golden("uir", Target::TextIr), false), (golden("uirb", Target::BinaryIr), true)]
    {
        for _ in crate::random::seeds(1500) {
            let (mut damaged, at, mut may_pass) = (file.clone(), rng.usize(5..file.len() - 4), !is_binary);
            match rng.u8(..4) {
                0 => damaged.truncate(at),
                1 => _ = damaged.remove(at),
                _ => {
                    damaged[at] =
                        if is_binary { file[at] ^ rng.u8(1..) } else { file[rng.usize(..file.len())] }
                }
            }
            if is_binary && rng.bool() {
                // With its checksum mended, the damage gets past the reader.
                let end = damaged.len() - 4;
                let sum = damaged[..end]
                    .iter()
                    .fold(0x811C_9DC5u32, |sum, &byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193));
                damaged[end..].copy_from_slice(&sum.to_le_bytes());
                may_pass = true;
            }
            match convert(&damaged, Target::Wasm) {
                Ok(_) => assert!(may_pass),
                Err(error) => assert!(
                    error.kind() != ErrorKind::Internal && error.location().is_some(),
                    "{error}\n{}",
                    String::from_utf8_lossy(&damaged)
                ),
            }
        }
    }
}
