"""Mono's `.mdb` describes the old code, and gives no line to the new."""

import re
import shutil

import pytest
from runtimes import output

# The dead branch goes, so the call that throws moves to the offset of an earlier line.
SOURCE = """using System;
class Trace {
    static bool Verbose { get { return false; } }
    static void Work(string text) {
        if (Verbose) {
            Console.Write("the text is ");
            Console.Write(text);
        }
        int.Parse(text);
        Console.Write("parsed");
    }
    static void Main() {
        try { Work("x"); } catch (FormatException error) { Console.Write(error.StackTrace); }
    }
}
"""
THROWING_LINE = "9"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "Trace.cs").write_text(SOURCE)
    return tmp_path / "Trace.cs"


def lines_in(trace):
    assert "Trace.Main" in trace
    return re.findall(r"Trace\.cs:(?:line )?(\d+)", trace)


def lines_on_mono(path):
    return lines_in(output("mono", "--debug", "-O=-inline", path))


@pytest.mark.parametrize("way", ["file", "stdin", "ir"])
def test_an_mdb_is_detached(ungoto, mono, source, tmp_path, way):
    path = mono.build(source, tmp_path, "-debug")
    assert THROWING_LINE in lines_on_mono(path)
    if way == "file":
        assert b"warning: `Trace.exe.mdb` was detached" in ungoto("compile", path, "-o", path).stderr
    elif way == "stdin":
        ungoto("compile", "-", "-o", path, stdin=path.read_bytes())
    else:
        ungoto("compile", path, "-o", tmp_path / "stored.uirb")
        ungoto("compile", tmp_path / "stored.uirb", "-o", path)
    assert lines_on_mono(path) == []


def test_an_mdb_is_detached_from_an_assembly_that_does_not_tell_of_it(ungoto, mono, source, tmp_path):
    path = mono.build(source, tmp_path, "-debug")
    path.write_bytes(path.read_bytes().replace(b"DebuggableAttribute", b"DebuggableAttributx"))
    assert THROWING_LINE in lines_on_mono(path)
    ungoto("compile", path, "-o", path)
    assert lines_on_mono(path) == []


def test_symbols_stay_with_code_that_does_not_change(ungoto, mono, source, tmp_path):
    path = mono.build(source, tmp_path, "-debug")
    original = shutil.copy(path, tmp_path / "original")
    ungoto("compile", path, "-o", path, "--opt-limit=0")
    assert path.read_bytes() == original.read_bytes()
