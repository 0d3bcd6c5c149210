"""The passes over a whole module, on the way to Python."""

import pytest

# Long enough not to be inlined.
WORK = "(local.set 0 (i32.mul (local.get 0) (i32.xor (local.get 0) (i32.const 5))))" * 30 + "(local.get 0)"

MODULE = f"""(module
  (import "env" "unused" (func $unused (param i32)))
  (func $dead (call $unused (i32.const 1)))
  (func $small (param i32) (result i32) (i32.add (local.get 0) (i32.const 1)))
  (func $original (param i32) (result i32) {WORK})
  (func $copy (param i32) (result i32) {WORK})
  (func (export "run") (param i32) (result i32)
    (i32.sub (call $original (local.get 0)) (call $copy (call $small (local.get 0))))))"""
NAMES = ["dead", "small", "original", "copy"]
IMPORTS = {"env": {"unused": print}}


@pytest.fixture(scope="module")
def python(ungoto, wat):
    return lambda text, *flags: ungoto("compile", wat(text), "-o-", "--emit=py", *flags).stdout.decode()


@pytest.mark.parametrize("mode", ["--eager", "--lazy"])
@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["-O0"], NAMES),
        (["--passes", "prune"], ["small", "original", "copy"]),
        (["--passes", "prune,merge-duplicates"], ["small", "original"]),
        (["-O2"], ["original"]),
    ],
)
def test_functions_are_pruned_and_merged(python, load, mode, flags, kept):
    text = python(MODULE, mode, *flags)
    assert [name for index, name in enumerate(NAMES, 1) if f"def f{index}_{name}(" in text] == kept
    expected = load(MODULE, "-O0").instantiate(IMPORTS).exports.run(3)
    assert load(MODULE, mode, *flags).instantiate(IMPORTS).exports.run(3) == expected


def test_an_unused_import_is_still_checked(load):
    module = load(MODULE)
    with pytest.raises(module.LinkError, match="unused"):
        module.instantiate()


def test_a_function_that_merging_makes_recursive_pays_fuel(load):
    body = "(call $second) (call $second)"
    module = load(f'(module (func (export "first") {body}) (func $second {body}))', "--fuel")
    with pytest.raises(module.OutOfFuel):
        module.instantiate(fuel=100).exports.first()
