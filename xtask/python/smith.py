"""The driver of `cargo xtask smith`: runs pairs of modules, and prints a line of JSON for each.

The original runs on wasmtime.
"""

from __future__ import annotations

import json
import sys
from functools import partial
from typing import Any

import wasmtime
from behaviour import Interface, first_difference, meets_a_limit, observe
from spec_python import PythonRunner
from spec_wasmtime import WasmtimeRunner, make_engine
from unwinding import Unwinder


class UnwindingRunner(WasmtimeRunner):
    """For a module that got calls of `env.pause` and a memory for its stacks, and was asyncified."""

    def instantiate(self, path: str, imports: dict[str, dict[str, Any]]) -> dict[str, Any]:
        self.unwinder = Unwinder(self.store)
        pause = self.unwinder.pausing(wasmtime.FuncType([], []), lambda: None)
        exports = super().instantiate(path, {"env": {"pause": pause}})
        self.unwinder.attach(exports, exports["saved stacks"])
        return exports

    def call(self, function: Any, arguments: list[Any]) -> list[Any]:
        return self.unwinder.finish(partial(super().call, function, arguments))


def verdict(engine: wasmtime.Engine, case: dict[str, Any]) -> object:
    interface = Interface(case["functions"], case["globals"], case["memories"])
    try:
        expected = observe(WasmtimeRunner(engine), case["input"], {}, interface, case["seed"])
    except Exception as error:
        return {"skipped": f"wasmtime refused the original: {error}"}
    if meets_a_limit(expected):
        return {"skipped": "the original meets a limit of wasmtime's"}

    engine_runner = UnwindingRunner if case["unwinds"] else WasmtimeRunner
    runner = engine_runner(engine) if case["output"].endswith(".wasm") else PythonRunner()
    try:
        actual = observe(runner, case["output"], {}, interface, case["seed"])
    except Exception as error:
        return {"failed": repr(error)}
    difference = first_difference(expected, actual)
    return {"failed": difference} if difference else "passed"


def main() -> None:
    engine = make_engine()
    for line in sys.stdin:
        print(json.dumps(verdict(engine, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
