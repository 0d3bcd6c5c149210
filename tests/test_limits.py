"""What is past a limit of docs/limits.md is refused, and large inputs below the limits work."""

import os
import subprocess

import pytest
from large_inputs import ACTION_CODE, WEBASSEMBLY, each, exporting, program

SIZE = int(os.environ.get("LARGE_INPUT_SIZE", "3000"))


def number(value):
    """As LEB128, padded to five bytes."""
    return bytes(value >> shift & 0x7F | (0x80 if shift < 28 else 0) for shift in range(0, 35, 7))


def section(kind, count, item):
    return bytes([kind]) + number(5 + count * len(item)) + number(count) + item * count


def binary(*sections):
    return b"\0asm\1\0\0\0" + b"".join(sections)


ONE_TYPE = section(1, 1, b"\x60\0\0")


def functions(count, body):
    return binary(ONE_TYPE, section(3, count, b"\0"), section(10, count, number(len(body)) + body))


def module(text):
    return f"(module {text})"


def calling(count):
    return program(f"Element f = input()\nf({', '.join(['x'] * count)})")


def taking(count):
    return program("x = 1", f"Void function f({each(count, 'p{i} : Integer', ', ')}):\n\treturn!")


# Each has the most that is allowed, an input of any size, and the refusal of one more.
LIMITS = {
    "types": (1_000_000, lambda n: binary(section(1, n, b"\x5f\0")), "types count exceeds limit"),
    "functions": (1_000_000, lambda n: functions(n, b"\0\x0b"), "functions count exceeds limit"),
    "globals": (1_000_000, lambda n: binary(section(6, n, b"\x7f\0\x41\0\x0b")), "globals count exceeds"),
    "tags": (1_000_000, lambda n: binary(ONE_TYPE, section(13, n, b"\0\0")), "tags count exceeds limit"),
    "imports": (999_998, lambda n: binary(section(2, n, b"\0\0\3\x7f\0")), "exceeds the limit"),
    "tables": (100_000, lambda n: binary(section(4, n, b"\x70\0\0")), "tables count exceeds limit"),
    "memories": (100, lambda n: binary(section(5, n, b"\0\0")), "memories count exceeds limit"),
    "data segments": (100_000, lambda n: binary(section(11, n, b"\1\0")), "segments count exceeds limit"),
    "element segments": (100_000, lambda n: binary(section(9, n, b"\1\0\0")), "segments count exceeds limit"),
    "name": (100_000, lambda n: module(f'(func (export "{"a" * n}"))'), "string size out of bounds"),
    "body": (7_654_321, lambda n: functions(1, b"\0" + b"\1" * (n - 2) + b"\x0b"), "body size"),
    "locals": (50_000, lambda n: module(f"(func (local {'i32 ' * n}))"), "too many locals"),
    "parameters": (1_000, lambda n: module(f"(func (param {'i32 ' * n}))"), "params size is out of bounds"),
    "results": (1_000, lambda n: module(f"(type (func (result {'i32 ' * n})))"), "size is out of bounds"),
    "fields": (10_000, lambda n: module(f"(type (struct (field {'i32 ' * n})))"), "size is out of bounds"),
    "catches": (
        10_000,
        lambda n: module(f"(func (try_table {'(catch_all 0)' * n}))"),
        "size is out of bounds",
    ),
    "supertypes": (
        63,
        lambda n: module("(type (sub (struct)))" + each(n, "(type (sub {i} (struct)))")),
        "hierarchy too deep",
    ),
    "array items": (
        65_535,
        lambda n: module(f"(type (array i8)) (func {'i32.const 0 ' * n} array.new_fixed 0 {n} drop)"),
        "at most 65,535 operands",
    ),
    "IR arguments": (
        65_535,
        lambda n: (
            "uir 1 modelverse\nmodule {\ninitializer 0\n}\nfunc @f() -> element {\n"
            + f"tail call_value.element {', '.join(['void'] * n)}\n}}\n"
        ),
        "at most 65,535 arguments",
    ),
    "brackets": (199, lambda n: program(f"x = {'(' * n}x{')' * n}"), "nested over 200 deep"),
    "arguments": (255, calling, "at most 255 arguments"),
    "action parameters": (255, taking, "at most 255 parameters"),
    "source": (16 << 20, lambda n: program("x = 1").ljust(n), "larger than 16 MiB"),
}

WIDE = f"(type $wide (func (param {'i32 ' * 1000}) (result {'i32 ' * 1000})))"
# Small inputs whose SSA form is huge.
QUADRATIC = {
    "calls": module(f"{WIDE} (func (type $wide) {'local.get 0 ' * 1000} {'call 0 ' * 11_000})"),
    "table": module(f"{WIDE} (func (type $wide) {'local.get 0 ' * 1001} br_table {'0 ' * 11_000})"),
    "loops": exporting(
        f"(local {'i32 ' * 4000}) {'loop ' * 4000}"
        + each(4000, "(local.set {i} (i32.add (local.get {i}) (i32.const 1)))")
        + " local.get 0 br_if 0 end" * 4000
        + " local.get 0"
    ),
    "elifs": program(
        each(4000, "Integer v{i} = 0", "\n")
        + "\nif x < 0:\n\tx = 0\n"
        + each(4000, "elif x == {i}:\n\tv{i} = x", "\n")
        + "\nx = 0"
        + each(4000, " + v{i}")
    ),
}


def check(ungoto, content, status):
    given = content.encode() if isinstance(content, str) else content
    return ungoto("check", "-", stdin=given, status=status).stderr.decode()


@pytest.mark.slow(quick_cases=5)
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_where_it_is_said_to_be(ungoto, name):
    most, make, refusal = LIMITS[name]
    check(ungoto, make(most), 0)
    message = check(ungoto, make(most + 1), 1)
    assert refusal in message and "not valid" not in message and len(message) < 1000


@pytest.mark.slow
@pytest.mark.parametrize("name", QUADRATIC)
def test_a_function_that_is_too_large_in_ssa_form_is_refused(ungoto, name):
    assert "more than 10000000 values" in check(ungoto, QUADRATIC[name], 1)


def test_a_large_file_is_refused_unread(ungoto, tmp_path):
    with open(tmp_path / "large.wasm", "wb") as file:
        file.truncate((1 << 30) + 1)
    assert b"larger than 1024 MiB" in ungoto("check", tmp_path / "large.wasm", status=1).stderr


@pytest.mark.slow
def test_an_endless_input_is_refused(executable):
    with subprocess.Popen([executable, "check", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.writelines([bytes(1 << 20)] * 1024 + [b"\0"])
        child.stdin.flush()
        assert child.wait(60) == 1 and b"larger than 1024 MiB" in child.stderr.read()


def test_includes_count_towards_the_source(ungoto, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.alh").write_text(" " * (8 << 20))
    (tmp_path / "main.alc").write_text(program("x = 1", 'include "a.alh"\ninclude "b.alh"'))
    message = ungoto("check", tmp_path / "main.alc", status=1).stderr.decode()
    assert "larger than 16 MiB" in message and "main.alc:3" in message


def test_binary_ir_counts_as_its_text(ungoto):
    strings = b"\1" + number(1 << 20) + b"a" * (1 << 20)
    one_function = b"\1\1" + number(1025) + b"\1" * 1025
    assert "as text, is larger" in check(ungoto, b"\0uir\1\4wasm\0" + strings + one_function, 1)


@pytest.mark.slow(quick_cases=7)
@pytest.mark.parametrize("through", ["wat", "wasm", "uir", "uirb"])
@pytest.mark.parametrize("name", WEBASSEMBLY)
def test_large_webassembly_runs(ungoto, load, wat, tmp_path, name, through):
    text, expected = WEBASSEMBLY[name](SIZE)
    path = wat(text)
    if through != "wat":
        ungoto(
            "compile",
            path,
            "-o",
            path := tmp_path / f"large.{through}",
            "-O2" if through == "wasm" else "-O0",
        )
    assert load(path).instantiate().exports.run() == expected


@pytest.mark.slow(quick_cases=2)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", ACTION_CODE)
def test_large_action_code_runs(ungoto, tmp_path, name, level):
    text, expected = ACTION_CODE[name](SIZE)
    (tmp_path / "large.alc").write_text(text)
    assert ungoto("run", tmp_path / "large.alc", level, stdin=b"1\n").stdout == b"%d\n" % expected
