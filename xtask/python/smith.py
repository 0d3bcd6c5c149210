"""The driver of `cargo xtask smith`: runs pairs of modules, and prints a line of JSON for each.

The original runs on wasmtime. Each exported function is called on both, and then all memories and globals
are compared.
"""

from __future__ import annotations

import json
import random
import struct
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from spec_python import PythonRunner
from spec_runner import Thrown, Trapped
from spec_wasmtime import WasmtimeRunner, make_engine

WIDTHS = {"i32": 32, "i64": 64, "v128": 128}


def argument(kind: str, chance: random.Random) -> Any:
    if kind in WIDTHS:
        half = 1 << WIDTHS[kind] - 1
        number = chance.choice(
            [0, 1, chance.randrange(-9, 99), -half, half - 1, chance.randrange(-half, half)]
        )
        return number % (2 * half) if kind == "v128" else number
    return chance.choice([0.0, -0.0, 1.5, -3e9, float("inf"), 0.25]) if kind in ("f32", "f64") else None


def comparable(value: Any) -> object:
    if isinstance(value, float):
        return "nan" if value != value else struct.pack("<d", value)
    return value if value is None or isinstance(value, int) else "a reference"


def behaviour(runner: Any, path: str, case: dict[str, Any], names_traps: bool) -> list[object]:
    seen: list[object] = []

    def attempt(action: Callable[[], Any]) -> Any:
        try:
            return action()
        except (Trapped, Thrown) as error:
            seen.append(
                type(error).__name__ + (f": {error}" if names_traps and isinstance(error, Trapped) else "")
            )
            return None

    exports = attempt(lambda: runner.instantiate(path, {}))
    chance = random.Random(case["seed"])
    for name, params in case["functions"] if exports else []:
        arguments = [argument(kind, chance) for kind in params]
        results = attempt(partial(runner.call, exports[name], arguments))
        seen.append([comparable(result) for result in results or []])
    for name in case["globals"] if exports else []:
        seen.append(comparable(runner.read_global(exports[name])))
    for name in case["memories"] if exports else []:
        seen.append(hash(runner.read_memory(exports[name])))
    return seen


def main() -> None:
    engine = make_engine()
    for case in map(json.loads, sys.stdin):
        is_wasm = case["output"].endswith(".wasm")
        try:
            expected = behaviour(WasmtimeRunner(engine), case["input"], case, is_wasm)
        except Exception as error:
            print(json.dumps({"skipped": f"wasmtime refused the original: {error}"}), flush=True)
            continue
        try:
            actual = behaviour(
                WasmtimeRunner(engine) if is_wasm else PythonRunner(), case["output"], case, is_wasm
            )
        except Exception as error:
            actual = [repr(error)]
        differences = [f"expected {one}, got {other}" for one, other in zip(expected, actual) if one != other]
        # How deep a stack goes is no part of a module's behaviour.
        if any("stack exhausted" in str(entry) for entry in expected):
            print(json.dumps({"skipped": "the original runs out of stack"}), flush=True)
        else:
            print(json.dumps({"failed": differences[0]} if differences else "passed"), flush=True)


if __name__ == "__main__":
    main()
