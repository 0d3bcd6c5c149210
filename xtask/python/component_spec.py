"""The driver of `cargo xtask component-spec`: `component_spec.py FOLDER [MOST_SKIPPED]`.

Each script runs twice: through generated Python, and on wasmtime after `-O2`.
"""

from __future__ import annotations

import collections
import itertools
import json
import os
import subprocess
import sys
import types
from pathlib import Path
from typing import Any

import wasmtime
from component_values import for_wasmtime, spellings, tag_all_variants
from wasmtime import component

# What ungoto says of a valid component that it doesn't take.
LACKS = ("ungoto lacks", "feature beyond", "Python can't give")
# `wasmparser` is stricter than these two valid components: it takes `a-1` and `a1` for one name, and lets
# no component type alias an outer resource.
TOO_STRICT = {("validation-kebab.wast", 4), ("validation-outer-alias.wast", 106)}


class Refused(Exception):
    pass


class Skipped(Exception):
    pass


def compiled(path: Path, kind: str) -> bytes:
    command = [os.environ["UNGOTO"], "compile", str(path), "--verify-each", "--emit", kind, "-o", "-"]
    ended = subprocess.run(command, capture_output=True)
    message = ended.stderr.decode()
    assert ended.returncode in (0, 1), message
    if ended.returncode:
        raise (Skipped if any(sign in message for sign in LACKS) else Refused)(message)
    return ended.stdout


class OnPython:
    kind = "py"

    def define(self, path: Path) -> Any:
        module = types.ModuleType(path.stem)
        exec(compile(compiled(path, self.kind), path.name, "exec"), vars(module))
        return module

    def instantiate(self, module: Any) -> Any:
        return module, module.instantiate(missing_imports="trap").exports

    def returns(self, instance: Any, name: str, arguments: list[Any], expected: list[Any]) -> bool:
        module, exports = instance
        for spelled in itertools.product(*(spellings(module, argument) for argument in arguments)):
            try:
                result = exports[name](*spelled)
                if expected and expected[0]["type"] == "result":
                    result = module.Ok(result)
            except module.Err as error:
                result = error
            except TypeError:
                continue
            return repr(result) in map(repr, spellings(module, expected[0] if expected else None))
        raise AssertionError("no class fits the arguments")

    def is_trap(self, error: Exception) -> bool:
        return type(error).__name__ == "Trap"


class OnWasmtime:
    kind = "wasm"

    def __init__(self) -> None:
        config = wasmtime.Config()
        config.wasm_exceptions = True
        self.engine = wasmtime.Engine(config)

    def define(self, path: Path) -> Any:
        return compiled(path, self.kind)

    def instantiate(self, optimized: bytes) -> Any:
        store, linker = wasmtime.Store(self.engine), component.Linker(self.engine)
        return store, linker.instantiate(store, component.Component(self.engine, optimized))

    def returns(self, instance: Any, name: str, arguments: list[Any], expected: list[Any]) -> bool:
        store, exports = instance
        function = exports.get_func(store, name)
        kinds = [kind for _, kind in function.type(store).params]
        given = [
            b"" if value == [] and isinstance(kind.element, component.U8) else value
            for kind, value in zip(kinds, map(for_wasmtime, arguments))
        ]
        result, wanted = function(store, *given), for_wasmtime(expected[0]) if expected else None
        return bool(
            result == wanted or (result != result and wanted != wanted) or (result, wanted) == (b"", [])
        )

    def is_trap(self, error: Exception) -> bool:
        return isinstance(error, (wasmtime.Trap, wasmtime.WasmtimeError))


class Script:
    """A definition or an instance that was skipped is missing, and what needs it is skipped too."""

    def __init__(self, engine: OnPython | OnWasmtime, folder: Path) -> None:
        self.engine = engine
        self.folder = folder
        self.definitions: dict[str | None, Any] = {}
        self.instances: dict[str | None, Any] = {}

    def define(self, command: Any) -> Any:
        return self.engine.define(self.folder / command["filename"])

    def keep(self, table: dict[str | None, Any], name: str | None, make: Any) -> None:
        table[name] = table[None] = None
        table[name] = table[None] = make()

    def needed(self, table: dict[str | None, Any], name: str | None) -> Any:
        if table.get(name) is None:
            raise Skipped
        return table[name]

    def returns(self, action: Any, expected: list[Any]) -> bool:
        instance = self.needed(self.instances, action.get("module"))
        return self.engine.returns(instance, action["field"], action["args"], expected)

    def passes(self, command: Any) -> bool:
        kind, engine = command["type"], self.engine
        if kind == "module":
            self.keep(self.instances, command.get("name"), lambda: engine.instantiate(self.define(command)))
        elif kind == "module_definition":
            self.keep(self.definitions, command.get("name"), lambda: self.define(command))
        elif kind == "module_instance":
            name = command.get("module")
            self.keep(
                self.instances,
                command.get("instance"),
                lambda: engine.instantiate(self.needed(self.definitions, name)),
            )
        elif kind == "assert_return":
            return self.returns(command["action"], command["expected"])
        else:
            return self.fails(command)
        return True

    def fails(self, command: Any) -> bool:
        try:
            if command["type"] == "assert_trap":
                self.returns(command["action"], [])
            elif command["type"] == "assert_uninstantiable":
                self.engine.instantiate(self.define(command))
            else:
                compiled(self.folder / command["filename"], self.engine.kind)
        except Refused:
            return command["type"] in ("assert_invalid", "assert_malformed")
        except Exception as error:
            if not self.engine.is_trap(error):
                raise
            return True
        return False


def run(engine: OnPython | OnWasmtime, folder: Path) -> collections.Counter[str]:
    counts = collections.Counter[str]()
    script = Script(engine, folder)
    for command in json.loads((folder / "script.json").read_bytes())["commands"]:
        try:
            verdict, why = "passed" if script.passes(command) else "failed", command["type"]
        except Skipped as skip:
            verdict = "skipped"
            counts[f"  {(str(skip) or 'needs a skipped component').splitlines()[0]}"] += 1
        except Exception as error:
            verdict, why = "failed", repr(error)[:300]
        if verdict == "failed" and (folder.name, command["line"]) in TOO_STRICT:
            verdict = "skipped"
            counts["  wasmparser refuses it"] += 1
        if verdict == "failed":
            print(f"FAIL {engine.kind} {folder.name}:{command['line']}: {why}", flush=True)
        counts[verdict] += 1
    return counts


def main() -> int:
    tag_all_variants()
    most_skipped = int(sys.argv[2]) if sys.argv[2:] else sys.maxsize
    is_good = True
    for engine in OnPython(), OnWasmtime():
        counts = sum(
            (run(engine, folder) for folder in sorted(Path(sys.argv[1]).iterdir())),
            collections.Counter[str](),
        )
        print(
            f"{engine.kind}:", ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped"))
        )
        for reason in sorted(reason for reason in counts if reason.startswith(" ")):
            print(f"{counts[reason]:>6}{reason}")
        is_good &= counts["passed"] > 0 and not counts["failed"] and counts["skipped"] <= most_skipped
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
