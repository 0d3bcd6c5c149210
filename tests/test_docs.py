"""The examples in the docs and in `--help` run, and the links lead somewhere.

Those of c-library.md and package.md run with their subjects' tests, and those in Rust as doctests.
"""

import ast
import asyncio
import contextlib
import importlib
import inspect
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import wasmtime
from documented import ROOT, blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "CONTRIBUTING.md"]
SUBCOMMANDS = ["compile", "run", "check", "inspect", "explain", "completions", "man"]

# What the docs call `lib.wasm`.
LIBRARY = """
  (memory (export "memory") 1)
  (func $add (export "add") (export "sum") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "odd name") (export "_start"))
  (func (export "run") (loop (br 0)))
  (func (export "render") (param i32 i32)
    (local.set 0 (i32.mul (local.get 0) (local.get 1)))
    (loop (i32.store (i32.const 0) (local.get 0))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
"""
FETCHES = (
    '(import "env" "fetch" (func $fetch (param i32))) (func (export "main") (call $fetch (i32.const 1)))'
)


@pytest.fixture
def shell(executable, tmp_path):
    """Runs commands in a folder with the files that the docs speak of."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples/hello.wat", tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / "fibonacci.alc").write_text(blocks("docs/action-language.md", "alc")[0])
    for name in ("lib.wasm", "in.wasm", "prog.wasm", "app.wasm"):
        (tmp_path / name).write_bytes(wasmtime.wat2wasm(f"(module {LIBRARY})"))
    (tmp_path / "app.wasm.map").write_text('{"version": 3, "sources": ["app.c"], "mappings": "AAAA"}')
    # A version manager's `python3` may need the real home.
    path = os.pathsep.join(
        [str(Path(executable).parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    )

    def run(script):
        env = os.environ | {"PATH": path, "HOME": str(tmp_path)}
        ended = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=env, capture_output=True
        )
        assert ended.returncode == 0, ended.stderr.decode()
        return ended.stdout.decode()

    return run


def commands(page):
    """Without those that build or test ungoto itself."""
    return "".join(block for block in blocks(page, "sh") if not block.startswith(("cargo ", "pip ")))


def readme_job(word: str) -> str:
    """The one block of commands in the README that has this word."""
    (block,) = (block for block in blocks("README.md", "sh") if word in block)
    return block


def test_the_first_screen_of_the_readme(shell, tmp_path):
    needing_tools = [readme_job("clang"), readme_job("App.exe")]
    script = commands("README.md")
    for job in needing_tools:
        script = script.replace(job, "")
    assert shell(script).lower().startswith("hello")
    (tmp_path / "example.py").write_text(blocks("README.md", "python")[0])
    assert shell("python3 example.py").strip() == blocks("README.md", "python")[0].split("# ")[-1].strip()
    for smaller in ("primes.wasm", "smaller.wasm"):
        assert shell(f"ungoto run {smaller}") == shell("ungoto run examples/primes.wat")


@pytest.mark.usefixtures("clang")
def test_the_c_library_of_the_readme(shell):
    shell(readme_job("clang"))
    assert "scan_words" in shell("python3 -c 'import words; print(dir(words.lib))'")


def test_the_assembly_of_the_readme(shell, squares_exe, tmp_path):
    shutil.copy(squares_exe, tmp_path / "App.exe")
    shell(readme_job("App.exe"))
    assert shell("mono Fast.exe") == shell("mono Small.exe") == shell("mono App.exe")


def test_the_file_test_of_the_guide_is_a_real_one():
    real = ROOT / "crates/ungoto/tests/ir/passes/cse-reuses-a-division.uir"
    assert real.read_text("utf-8").startswith(blocks("CONTRIBUTING.md", "text")[0])


@pytest.mark.slow(quick_cases=2)
@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("command.md", "-1\n"),
        ("ir.md", "4\n"),
        ("wasm-target.md", ""),
        ("wasm-opt.md", ""),
        ("embed-wasm.md", ""),
        ("action-language.md", "832040\n832040\n"),
        ("debugging.md", ""),
    ],
)
def test_the_commands_of_a_page_run(shell, page, printed):
    assert commands(f"docs/{page}") and printed in shell(commands(f"docs/{page}"))


def test_the_recipes_run(shell, tmp_path):
    shell(commands("docs/recipes.md"))
    (tmp_path / "recipes.py").write_text("".join(blocks("docs/recipes.md", "python")))
    assert shell("python3 recipes.py") == "None\n3\n"


def test_the_program_that_edits_itself_prints_what_it_says(shell, tmp_path):
    source = blocks("docs/action-language.md", "alc")[-1]
    (tmp_path / "edits.alc").write_text('include "primitives.alh"\n' + source)
    assert shell("ungoto run edits.alc").strip() == source.split("// ")[-1].strip()


@pytest.mark.parametrize("page", ["generated-modules.md", "security.md"])
def test_the_python_of_a_page_runs(ungoto, wat, tmp_path, monkeypatch, page):
    source = wat(f"(module {FETCHES} {LIBRARY})")
    ungoto("compile", source, "-o", tmp_path / "lib_wasm.py", "--fuel", "--resumable")
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lib_wasm", raising=False)
    module = importlib.import_module("lib_wasm")
    # One module serves all the examples, so each lacks the imports of the others.
    instantiate = module.instantiate
    module.instantiate = lambda **options: instantiate(**options, missing_imports="trap")
    frames = []
    names = {"io": io, "draw_progress": lambda: frames.append(1)}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for block in blocks(f"docs/{page}", "python"):
            outcome = eval(compile(block, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            if inspect.iscoroutine(outcome):
                asyncio.run(outcome)
            names["instance"].fuel = None
    assert frames if page == "generated-modules.md" else printed.getvalue().startswith("stopped")


@pytest.mark.parametrize("subcommand", ["", *SUBCOMMANDS])
def test_the_examples_of_help_run(shell, subcommand):
    examples = shell(f"ungoto {subcommand} --help").split("\nExamples:\n")[1]
    assert "ungoto " in examples
    shell(examples)


def test_bash_completes_subcommands_and_flags(shell):
    def completions(*words):
        state = f"COMP_WORDS=(ungoto {' '.join(words)}); COMP_CWORD={len(words)}"
        call = f"_ungoto ungoto {words[-1]} {('ungoto', *words)[-2]}"
        return shell(f'source <(ungoto completions bash); {state}; {call}; echo "${{COMPREPLY[@]}}"').split()

    assert completions("ex") == ["explain"]
    assert completions("compile", "--opt") == ["--opt-limit"]


@pytest.mark.parametrize("name", ["zsh", "fish", "powershell", "elvish"])
def test_other_shells_have_completions(ungoto, name):
    assert b"opt-limit" in ungoto("completions", name).stdout


@pytest.mark.skipif(not shutil.which("groff"), reason="there is no groff")
def test_the_manual_page_has_every_flag(shell):
    page = shell("ungoto man | groff -man -ww -Tascii -P-cbou 2>&1")
    assert "warning" not in page and "EXIT STATUS" in page
    for subcommand in SUBCOMMANDS:
        section = re.search(rf"^UNGOTO {subcommand.upper()}\n((\s.*\n|\n)*)", page, re.MULTILINE)[1]
        assert all(flag in section for flag in re.findall(r"--[a-z-]+", shell(f"ungoto {subcommand} --help")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / link if link else page
        assert target.exists(), link
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    tables = PAGES[0].read_text("utf-8").split("## Documentation")[1]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in tables] == []


def test_the_assembly_of_its_page_is_optimized(shell, squares_exe, tmp_path):
    shutil.copy(squares_exe, tmp_path / "App.exe")
    shell(commands("docs/cil.md"))
    assert shell("mono Out.exe") == shell("mono App.exe")
