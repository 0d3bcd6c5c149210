"""A huge function runs in pieces until it is hot. Here every function counts as huge."""

import random

import pytest
from runtime_guest import GUEST, make, on_cpython

pytestmark = on_cpython


def in_pieces(module, characters_for_a_step):
    module._LEAST_COLD_CHARACTERS = module._LEAST_ARM_CHARACTERS = 0
    module._CHARACTERS_FOR_A_STEP = characters_for_a_step
    return module


def statements(chance, depth):
    """Loops, choices and ways out of both, with a hash of the way that is taken."""
    text = ""
    for _ in range(chance.randrange(1, 4)):
        bits = chance.choice([1, 2, 3])
        condition = f"(i32.and (i32.shr_u (global.get $hash) (i32.const 9)) (i32.const {bits}))"
        text += "(global.set $hash (i32.mul (global.get $hash) (i32.const 1103515245)))"
        text += f"(global.set $hash (i32.add (global.get $hash) (local.get {depth % 2})))"
        text += f"(local.set {bits % 2} (i32.add (local.get {bits % 2}) (i32.const {chance.randrange(99)})))"
        inner = (lambda: statements(chance, depth + 1)) if depth < 5 else str
        text += chance.choice([
            lambda: f"(if {condition} (then {inner()}) (else {inner()}))",  # noqa: B023
            lambda: f"(block {inner()})",  # noqa: B023
            lambda: f"(loop (call $spend) {inner()} (br_if 0 {condition}))",  # noqa: B023
            lambda: f"(br_if {chance.randrange(depth + 1)} (i32.eqz {condition}))",  # noqa: B023
        ])()  # fmt: skip
    return text


def outcome(module, name):
    exports = module.instantiate().exports
    results = []
    for number in range(6):
        try:
            results.append(exports[name](number, 1))
        except module.Trap as trap:
            results.append(str(trap))
    return results, exports.hash.value


@pytest.mark.slow(quick_cases=4)
@pytest.mark.parametrize("seed", range(25))
def test_pieces_do_what_the_whole_does(ungoto, wat, load, seed):
    path = wat(f"""(module (global $hash (export "hash") (mut i32) (i32.const {seed}))
      (global $turns (mut i32) (i32.const 3000))
      (func $spend (global.set $turns (i32.sub (global.get $turns) (i32.const 1)))
        (drop (i32.div_u (i32.const 1) (i32.gt_s (global.get $turns) (i32.const 0)))))
      (func (export "f") (param i32 i32) (result i32 i32)
        (loop (call $spend) (block {statements(random.Random(seed), 0)})
          (br_if 0 (i32.and (global.get $hash) (i32.const 0x7000))))
        (local.get 0) (local.get 1)))""")
    expected = outcome(load(path, "--eager"), "f")
    for characters in 0.001, 50, 300, 1000, 10**9:
        assert outcome(in_pieces(load(path, "--lazy"), characters), "f") == expected, characters


def test_an_arm_that_is_not_reached_is_not_compiled(load):
    module = in_pieces(load(GUEST, "--lazy"), 0.001)
    compiled = []
    module.compile = lambda source, *args, **options: (
        compiled.append(source) or compile(source, *args, **options)
    )
    exports = make(module).exports
    exports.grow_at(0)
    assert len(compiled) == 2 and not any("grow_at(" in source for source in compiled)


def test_deep_recursion_leaves_the_pieces_behind(load):
    assert make(in_pieces(load(GUEST, "--lazy"), 0.001)).exports.deep(5000) == 5000
