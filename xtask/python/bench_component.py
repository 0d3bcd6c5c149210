"""Times passing 1 MB into a component and out of it, beside a plain copy, encode or decode of the same."""

from __future__ import annotations

import os
import subprocess
import timeit
import types
from collections.abc import Callable
from functools import partial

SIZE = 1 << 20
OPTIONS = '(memory (core memory $guest "memory")) (realloc (core func $guest "realloc"))'
# `give` gives back what `take` was last given.
COMPONENT = f"""(component
  (core module $guest (memory (export "memory") 20)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 8))
    (func (export "take") (param i32 i32) (i32.store (i32.const 0) (local.get 0))
      (i32.store (i32.const 4) (local.get 1)))
    (func (export "give") (result i32) (i32.const 0)))
  (core instance $guest (instantiate $guest))
  (func (export "take-bytes") (param "value" (list u8)) (canon lift (core func $guest "take") {OPTIONS}))
  (func (export "take-str") (param "value" string) (canon lift (core func $guest "take") {OPTIONS}))
  (func (export "give-bytes") (result (list u8)) (canon lift (core func $guest "give") {OPTIONS}))
  (func (export "give-str") (result string) (canon lift (core func $guest "give") {OPTIONS})))"""


def microseconds(action: Callable[[], object]) -> float:
    return min(timeit.repeat(action, number=50, repeat=20)) / 50 * 1e6


def compare(label: str, ours: Callable[[], object], plain: Callable[[], object]) -> None:
    times = microseconds(ours), microseconds(plain)
    print(f"{label:<20}{times[0]:>10.1f}{times[1]:>10.1f}{times[0] / times[1]:>10.2f}")


def main() -> None:
    command = [os.environ["UNGOTO"], "compile", "-", "--emit", "py", "-o", "-"]
    module = types.ModuleType("guest")
    exec(
        subprocess.run(command, input=COMPONENT.encode(), capture_output=True, check=True).stdout,
        vars(module),
    )
    exports = module.instantiate().exports

    print(f"{'':<20}{'call, µs':>10}{'plain':>10}{'ratio':>10}")
    data = os.urandom(SIZE)
    compare("bytes in", partial(exports.take_bytes, data), partial(bytearray, data))
    compare("bytes out", exports.give_bytes, partial(bytearray, data))
    for label, text in ("ASCII", "a" * SIZE), ("other text", "Zoë☃a" * (SIZE // 8)):
        compare(f"{label} in", partial(exports.take_str, text), text.encode)
        compare(f"{label} out", exports.give_str, text.encode().decode)
        assert exports.give_str() == text


if __name__ == "__main__":
    main()
