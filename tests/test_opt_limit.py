"""`--opt-limit`: every prefix of the steps gives a right program, and the last step is named."""

import re
import subprocess
import sys

import pytest
import wasmtime

SUMS = """
(module
  (func $scale (param i32 i32) (result i32) (i32.mul (local.get 0) (local.get 1)))
  (func $twin (param i32 i32) (result i32) (i32.mul (local.get 0) (local.get 1)))
  (func $unused (result i32) (i32.const 1))
  (func $folded (export "folded") (result i32) (i32.add (i32.const 4000) (i32.const 321)))
  (func $total (export "total") (param i32) (result i32) (local i32)
    (loop
      (local.set 1 (i32.add (local.get 1) (call $scale (local.get 0) (i32.const -3))))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (call $twin (local.get 1) (i32.const 2))))
"""


def limited(ungoto, source, kind, steps, *flags):
    ended = ungoto("compile", source, "-o-", "--emit", kind, f"--opt-limit={steps}", "--verify-each", *flags)
    return ended.stdout, re.sub(r"warning: .*\n", "", ended.stderr.decode())


def count_steps(ungoto, source, kind, *flags):
    output, note = limited(ungoto, source, kind, 10**12, *flags)
    assert output == ungoto("compile", source, "-o-", "--emit", kind, *flags).stdout
    return int(re.fullmatch(r"note: all (\d+) steps ran\n", note)[1])


def total_of_ten(kind, output):
    if kind == "py":
        namespace = {"__name__": "sums"}
        exec(output, namespace)
        return namespace["instantiate"]().exports.total(10)
    store = wasmtime.Store()
    instance = wasmtime.Instance(store, wasmtime.Module(store.engine, output), [])
    return instance.exports(store)["total"](store, 10)


@pytest.mark.slow(quick_cases=1)
@pytest.mark.parametrize(("kind", "level"), [("py", "-O2"), ("wasm", "-Oz")])
def test_every_limit_gives_a_right_module(ungoto, wat, kind, level):
    source = wat(SUMS)
    outcomes = [
        limited(ungoto, source, kind, n, level) for n in range(count_steps(ungoto, source, kind, level))
    ]
    assert {total_of_ten(kind, output) for output in {output for output, _ in outcomes}} == {-330}
    assert outcomes[0][1] == "note: stopped before the first step\n"
    notes = "".join(note for _, note in outcomes)
    assert "on the whole module" in notes
    assert '`licm` on function 4 "total"' in notes


@pytest.mark.parametrize("kind", ["py", "uir"])
def test_a_bisection_names_the_pass_and_the_function(ungoto, wat, kind):
    source = wat(SUMS)
    good, bad = 0, count_steps(ungoto, source, kind)
    assert (
        limited(ungoto, source, kind, good)[0]
        == ungoto("compile", source, "-o-", "--emit", kind, "-O0").stdout
    )
    while bad - good > 1:
        middle = (good + bad) // 2
        is_folded = re.search(rb"\b4321\b", limited(ungoto, source, kind, middle)[0])
        good, bad = (good, middle) if is_folded else (middle, bad)
    note = limited(ungoto, source, kind, bad)[1]
    assert note == f'note: stopped after step {bad}: `simplify` on function 3 "folded"\n'


def test_the_steps_are_the_same_for_any_number_of_threads(ungoto, wat):
    functions = "".join(
        f'(func (export "f{n}") (param i32) (result i32)'
        f"(i32.add (call {n // 2} (local.get 0)) (i32.const {n})))"
        for n in range(200)
    )
    source = wat(f"(module {functions})")
    for kind in ("py", "wasm"):
        assert len({limited(ungoto, source, kind, 1234, f"-j{jobs}") for jobs in (1, 2, 7)}) == 1


def test_action_code_is_right_after_each_kind_of_step(ungoto, root):
    source = root / "tests/modelverse/programs/building.alc"
    by_step = {}
    for steps in range(0, count_steps(ungoto, source, "py"), 3):
        output, note = limited(ungoto, source, "py", steps)
        by_step.setdefault(output, note)
    assert len(by_step) > 3
    for output, note in by_step.items():
        ended = subprocess.run([sys.executable, "-"], input=output, capture_output=True)
        assert ended.stdout == source.with_suffix(".out").read_bytes(), note


def test_an_assembly_is_right_after_each_kind_of_step(ungoto, squares_exe, tmp_path):
    assert limited(ungoto, squares_exe, "dll", 0)[0] == squares_exe.read_bytes()
    outcomes = dict(
        limited(ungoto, squares_exe, "dll", n) for n in range(1, count_steps(ungoto, squares_exe, "dll"), 4)
    )
    assert len(outcomes) > 2 and any('"Squares.Mix"' in note for note in outcomes.values())
    expected = subprocess.check_output(["mono", squares_exe])
    for output, note in outcomes.items():
        (tmp_path / "limited.exe").write_bytes(output)
        assert subprocess.check_output(["mono", tmp_path / "limited.exe"]) == expected, note
