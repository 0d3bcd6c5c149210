"""DWARF, source maps, branch hints and names, through optimizing. LLVM's tools read the DWARF."""

import bisect
import collections
import json
import re
import shutil
import string
import subprocess

import pytest
import wasmtime

TRAP = """__attribute__((noinline)) int at(int *row, int index) {
  if (index < 0)
    __builtin_trap();
  if (index > 7)
    __builtin_trap();
  return row[index];
}
int row[8];
int both(int index) { return at(row, index) + at(row, index + 1); }
"""
BARE = "-nostdlib", "-Wl,--no-entry,--export=both"
BASE64 = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
ZEROS = "\\00" * 99


def tool(name, *args, stdin=""):
    if not shutil.which(name):
        pytest.skip(f"there is no {name}")
    return subprocess.run([name, *args], input=stdin, capture_output=True, text=True, check=True).stdout


def code_start(module):
    """Where the contents of the code section start."""
    at = 8
    while True:
        kind, size, shift = module[at], 0, 0
        while True:
            at += 1
            size, shift = size | (module[at] & 127) << shift, shift + 7
            if module[at] < 128:
                break
        if kind == 10:
            return at + 1
        at += 1 + size


def trap_frames(module, argument):
    """The offset of each frame, when `both` traps."""
    # An optimizing engine blames a trap on the branch that leads to it.
    config = wasmtime.Config()
    config.cranelift_opt_level = "none"
    store = wasmtime.Store(wasmtime.Engine(config))
    exports = wasmtime.Instance(store, wasmtime.Module(store.engine, module), []).exports(store)
    with pytest.raises(wasmtime.Trap) as trapped:
        exports["both"](store, argument)
    return [frame.module_offset for frame in trapped.value.frames]


def places(path, addresses):
    """The function, line and column of each address of the code section, by the DWARF."""
    printed = tool(
        "llvm-symbolizer", "--output-style=JSON", f"--obj={path}", stdin="\n".join(map(str, addresses))
    )
    innermost = [json.loads(line)["Symbol"][0] for line in printed.splitlines()]
    return [(place["FunctionName"], place["Line"], place["Column"]) for place in innermost]


def trap_places(path, argument):
    module = path.read_bytes()
    return places(path, [offset - code_start(module) for offset in trap_frames(module, argument)])


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Oz"])
def test_a_trap_keeps_its_line(ungoto, clang, tmp_path, version, level):
    built, output = clang(TRAP, version, *BARE), tmp_path / "out.wasm"
    assert ungoto("compile", built, level, "-g", "-o", output).stderr == b""
    for argument, line in (-1, 3), (7, 5):
        assert trap_places(output, argument) == trap_places(built, argument)
        assert trap_places(output, argument)[0][:2] == ("at", line)
    tool("llvm-dwarfdump", "--verify", output)


def test_only_static_variables_keep_a_location(ungoto, clang, tmp_path):
    built = clang(TRAP, "-g", *BARE)
    ungoto("compile", built, "-g", "-o", tmp_path / "out.wasm")
    before, after = (
        re.findall(r"DW_AT_(?:location|frame_base).*", tool("llvm-dwarfdump", path))
        for path in (built, tmp_path / "out.wasm")
    )
    assert after == [location for location in before if "DW_OP_addr" in location] != before and after


def calls(path):
    """How many calls each function has at each place."""
    found = re.findall(
        r"^ *([0-9a-f]+):.*\tcall(?:_indirect)?\b", tool("llvm-objdump", "-d", path), re.MULTILINE
    )
    return collections.Counter(places(path, [int(address, 16) for address in found]))


def test_the_calls_of_a_real_program_keep_their_lines(ungoto, clang, tmp_path):
    source = (
        '#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **a) { printf("%g", strtod(*a, 0)); }'
    )
    built = clang(source, "-g", "-O1")
    ungoto("compile", built, "-g", "-o", tmp_path / "out.wasm")
    before, after = calls(built), calls(tmp_path / "out.wasm")
    assert after.total() > 100 and (after & before).total() >= 0.99 * after.total()


@pytest.mark.parametrize("section", [b".debug_info", b".debug_line", b".debug_abbrev"])
def test_damaged_dwarf_is_an_error(ungoto, clang, tmp_path, section):
    module = bytearray(clang(TRAP, "-g", *BARE).read_bytes())
    start = module.index(section) + len(section)
    module[start : start + 12] = b"\xfe" * 12
    (tmp_path / "in.wasm").write_bytes(module)
    ended = ungoto("wasm-opt", tmp_path / "in.wasm", "-O2", "-g", "-o", tmp_path / "out.wasm", status=1)
    assert b"DWARF" in ended.stderr and b"damaged" in ended.stderr and not (tmp_path / "out.wasm").exists()


def decoded(mappings):
    """Each segment's offset and line."""
    sums, segments = [0] * 5, []
    for segment in mappings.split(","):
        number, shift, field = 0, 0, 0
        for digit in map(BASE64.index, segment):
            number, shift = number | (digit & 31) << shift, shift + 5
            if digit < 32:
                sums[field] += -(number >> 1) if number & 1 else number >> 1
                number, shift, field = 0, 0, field + 1
        segments.append((sums[0], sums[2] if field > 1 else None))
    return segments


@pytest.fixture
def mapped(clang, tmp_path):
    """A module, and a map that gives each byte a line of its own: its offset."""
    built = clang(TRAP, *BARE)
    mappings = ",".join(["AAAA"] + ["CACA"] * (built.stat().st_size - 1))
    fields = {"version": 3, "sources": ["a.c"], "sourcesContent": ["é"], "names": [], "mappings": mappings}
    (tmp_path / "in.map").write_bytes(b"\xef\xbb\xbf" + json.dumps(fields, indent=1).encode() + b"\r\n")
    return built


@pytest.mark.parametrize(
    "command", ["compile -O2", "compile -Oz", "wasm-opt", "wasm-opt -O3 --converge --asyncify"]
)
def test_a_source_map_is_carried_through(ungoto, mapped, tmp_path, command):
    maps = "--input-source-map", "in.map", "--output-source-map", "out.map"
    ungoto(*command.split(), mapped, "-o", "out.wasm", *maps, cwd=tmp_path)
    module, fields = (tmp_path / "out.wasm").read_bytes(), json.loads((tmp_path / "out.map").read_bytes())
    segments = decoded(fields["mappings"])
    for argument in -1, 7:
        offset = trap_frames(module, argument)[0]
        _, line = segments[bisect.bisect(segments, offset, key=lambda segment: segment[0]) - 1]
        assert line == trap_frames(mapped.read_bytes(), argument)[0]
    assert fields["sourcesContent"] == ["é"]
    assert module.endswith(b"sourceMappingURL\x07out.map") == command.startswith("compile")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"version": 3, "sources": ["a.c"], "mappings": "AAAA',
        *(
            f'{{"version": 3, "sources": ["a.c"], "mappings": "{bad}"}}'
            for bad in ("A!AA", "AA", "ACAA", "D", "g", "ggggggB", "A;A", "g" * 99)
        ),
    ],
)
def test_a_damaged_source_map_is_an_error(ungoto, mapped, tmp_path, text):
    (tmp_path / "in.map").write_text(text)
    maps = "--input-source-map", "in.map", "--output-source-map", "out.map"
    ended = ungoto("compile", mapped, "-o", "out.wasm", *maps, cwd=tmp_path, status=1)
    assert b"the source map is damaged" in ended.stderr and not list(tmp_path.glob("out.*"))


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Oz"])
@pytest.mark.parametrize("hint", [0, 1])
def test_a_branch_hint_is_turned_round_with_its_branch(ungoto, wat, level, hint):
    source = wat(f"""(module (import "env" "rare" (func $rare)) (func $f (export "f") (param i32)
      (drop (i64.const 0x123456789abcdef)) (drop (f64.const 1))
      (block (local.get 0) (i32.eqz) (@metadata.code.branch_hint "\\0{hint}") (br_if 0) (call $rare))
      (call $rare)))""")
    text = " ".join(ungoto("compile", source, level, "-o", "-", "--emit", "wat").stdout.decode().split())
    assert f'local.get 0 (@metadata.code.branch_hint "\\0{1 - hint}") if' in text


def test_fields_globals_and_segments_keep_their_names(ungoto, wat):
    source = wat(f"""(module (type $pair (struct (field $unread i64) (field $second i32)))
      (memory 1) (data $text (i32.const 8) "a{ZEROS}b") (data $more (i32.const 109) "c")
      (table (export "table") 1 funcref) (elem $entries (i32.const 0) func $get)
      (global $unused i32 (i32.const 1)) (global $kept (mut (ref null $pair)) (ref.null $pair))
      (func (export "set") (param i32) (global.set $kept (struct.new $pair (i64.const 1) (local.get 0))))
      (func $get (result i32) (struct.get $pair $second (global.get $kept))))""")
    text = ungoto("compile", source, "-g", "--closed-world", "-o", "-", "--emit", "wat").stdout.decode()
    assert re.findall(r"\((?:field|global|elem|data) \$([\w.]+)", text) == [
        "second",
        "kept",
        "entries",
        "text",
        "text.1",
        "more",
    ]
