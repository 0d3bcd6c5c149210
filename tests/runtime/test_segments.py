"""Data and element segments, however many and however large."""

import random

import pytest


def quoted(data):
    return '"' + "".join(f"\\{byte:02x}" for byte in data) + '"'


@pytest.mark.parametrize(("alphabet", "most"), [(256, 1.4), (4, 0.6)])
def test_data_is_stored_compactly(ungoto, wat, load, alphabet, most):
    data = bytes(random.Random(1).choices(range(alphabet), k=1 << 20))
    path = wat(f'(module (memory (export "memory") 17) (data (i32.const 3) {quoted(data)}))')
    sizes = [len(ungoto("compile", each, "-o-", "--emit=py").stdout) for each in (path, wat("(module)"))]
    assert sizes[0] - sizes[1] < most * len(data)
    assert load(path).instantiate().exports.memory.read(0, len(data) + 3) == b"\0\0\0" + data


def test_many_segments_take_no_statement_each(ungoto, wat, load):
    count = 3000
    offset = "(offset (i32.add (global.get 0) (i32.const {})))".format
    segments = "".join(
        f'(data {offset(4 * n)} "{n:04}") (elem {offset(n)} func {n % 2})' for n in range(count)
    )
    path = wat(f"""(module (import "env" "base" (global i32)) (memory (export "memory") 1)
      (table (export "table") {count + 8} funcref)
      (func (result i32) (i32.const 10)) (func (result i32) (i32.const 11)) {segments})""")
    assert ungoto("compile", path, "-o-", "--emit=py").stdout.count(b"(") < count

    exports = load(path).instantiate({"env": {"base": 8}}).exports
    assert exports.memory.read(8, 4 * count) == "".join(f"{n:04}" for n in range(count)).encode()
    assert [exports.table.get(8 + n)() for n in range(count)] == [10, 11] * (count // 2)


def test_a_computed_offset_wraps(load):
    module = load("""(module (import "env" "base" (global i32)) (memory (export "memory") 1)
      (data (offset (i32.add (global.get 0) (i32.const -2))) "x"))""")
    assert module.instantiate({"env": {"base": 3}}).exports.memory.read(1, 1) == b"x"
    with pytest.raises(module.Trap, match="out of bounds"):
        module.instantiate({"env": {"base": 1}})
