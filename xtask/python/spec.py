"""The driver of `cargo xtask spec`: `spec.py RUNNER SPECTEST.json SCRIPT.json`.

Prints a line of JSON for each command of the script.
"""

from __future__ import annotations

import faulthandler
import json
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spec_values
from spec_node import NodeRunner
from spec_python import PythonRunner
from spec_runner import Runner, Thrown, Trapped, Unlinkable


def wasmtime_runner() -> Runner:
    # Imported late, since the other runners also work on a Python without the package.
    from spec_wasmtime import WasmtimeRunner

    return WasmtimeRunner()


def runner_without_ctypes() -> Runner:
    sys.modules["ctypes"] = None  # type: ignore[assignment]
    return PythonRunner()


RUNNERS: dict[str, Callable[[], Runner]] = {
    "python": PythonRunner,
    "no-ctypes": runner_without_ctypes,
    "wasmtime": wasmtime_runner,
    "node": NodeRunner,
}
SECONDS_FOR_A_SCRIPT = 600
# The scripts of a proposal that forked from WebAssembly 1.0 still call these invalid.
LIFTED_LIMITS = ("multiple tables", "multiple memories")

Json = dict[str, Any]


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


@dataclass
class Instance:
    exports: dict[str, Any]
    # Why it could not be made, which is then the outcome of all that uses it.
    obstacle: Failed | Skipped | None = None
    # Why its state may be behind: a module that would have written to it was skipped.
    missed_writes: str | None = None


class Session:
    """Has a method `do_TYPE` for each type of command."""

    def __init__(self, runner: Runner, spectest: Json) -> None:
        self.runner = runner
        # The latest definition and the latest instance are under None.
        self.definitions: dict[str | None, Json] = {}
        self.instances: dict[str | None, Instance] = {}
        self.registered: dict[str, Instance] = {}
        self.spectest: dict[str, Any] = {}
        for part in spectest["modules"].values():
            # An engine may lack what a later part needs.
            with suppress(Skipped, Unlinkable):
                self.spectest |= self.instantiate(part)

    def outcome(self, command: Json) -> tuple[str, str]:
        try:
            getattr(self, "do_" + command["type"])(command)
            return "passed", ""
        except Skipped as skip:
            return "skipped", str(skip)
        except Failed as failure:
            reason = str(failure)
        except (Trapped, Unlinkable, Thrown) as error:
            reason = f"unexpected {error!r}"
        except Exception:
            reason = traceback.format_exc(limit=-2).rstrip()
        action = command.get("action")
        if action is None:
            return "failed", reason
        instance = self.instances.get(action.get("module"))
        if instance and instance.missed_writes:
            return "skipped", instance.missed_writes
        arguments = ", ".join(map(spec_values.describe_constant, action.get("args", [])))
        return "failed", f"{action['field']!r}({arguments}): {reason}"

    def translation(self, module: Json) -> str:
        if module["status"] == "unsupported":
            raise Skipped(module["detail"])
        if module["status"] != "compiled":
            raise Failed(f"the module was refused: {module['detail']}")
        return str(module["detail"])

    def instantiate(self, module: Json) -> dict[str, Any]:
        sources = [
            (self.registered[entry["module"]], entry["is_state"])
            for entry in module["imports"]
            if entry["module"] in self.registered
        ]
        try:
            path = self.translation(module)
            for source, _ in sources:
                if source.obstacle:
                    raise source.obstacle
        except Skipped as skip:
            for source, is_state in sources:
                if is_state:
                    source.missed_writes = f"shares state with a skipped module: {skip}"
            raise
        imports = {name: instance.exports for name, instance in self.registered.items()}
        try:
            return self.runner.instantiate(path, {"spectest": self.spectest, **imports})
        except Unlinkable as error:
            # A memory or table that a skipped module would have grown is too small.
            for source, _ in sources:
                if source.missed_writes:
                    error.__cause__ = Skipped(source.missed_writes)
            raise

    def perform(self, action: Json) -> list[Any]:
        instance = self.instances[action.get("module")]
        if instance.obstacle:
            raise instance.obstacle.with_traceback(None)
        export = instance.exports[action["field"]]
        if action["type"] == "get":
            return [self.runner.read_global(export)]
        return self.runner.call(export, [spec_values.to_argument(argument) for argument in action["args"]])

    def add_instance(self, name: str | None, module: Json) -> None:
        instance = Instance({}, Failed("its module did not instantiate"))
        self.instances[None] = self.instances[name] = instance
        try:
            instance.exports, instance.obstacle = self.instantiate(module), None
        except (Skipped, Unlinkable) as error:
            skip = error.__cause__ or error
            if isinstance(skip, Skipped):
                instance.obstacle = skip
                raise skip from None
            raise

    def do_module(self, command: Json) -> None:
        self.definitions[None] = self.definitions[command.get("name")] = command["compiled"]
        self.add_instance(command.get("name"), command["compiled"])

    def do_module_definition(self, command: Json) -> None:
        self.definitions[None] = self.definitions[command.get("name")] = command["compiled"]
        self.translation(command["compiled"])

    def do_module_instance(self, command: Json) -> None:
        self.add_instance(command.get("instance"), self.definitions[command.get("module")])

    def do_register(self, command: Json) -> None:
        instance = self.registered[command["as"]] = self.instances[command.get("name")]
        if instance.obstacle:
            raise instance.obstacle

    def do_action(self, command: Json) -> None:
        self.perform(command["action"])

    def do_assert_return(self, command: Json) -> None:
        results, expected = self.perform(command["action"]), command["expected"]
        if len(results) == len(expected) and all(
            spec_values.matches(result, wanted, self.runner) for result, wanted in zip(results, expected)
        ):
            return
        if spec_values.needs_signalling_nan(command["action"].get("args", []), expected):
            raise Skipped("a signalling NaN crosses the host boundary as a Python float")
        got = ", ".join(map(spec_values.describe, results))
        raise Failed(f"got [{got}], expected [{', '.join(map(spec_values.describe_constant, expected))}]")

    def do_assert_trap(self, command: Json) -> None:
        expect_trap(command["text"], lambda: self.perform(command["action"]))

    do_assert_exhaustion = do_assert_trap

    def do_assert_uninstantiable(self, command: Json) -> None:
        expect_trap(command["text"], lambda: self.instantiate(command["compiled"]))

    def do_assert_exception(self, command: Json) -> None:
        expect_error(Thrown, lambda: self.perform(command["action"]))

    def do_assert_unlinkable(self, command: Json) -> None:
        if command["compiled"]["lost_imports"]:
            raise Skipped("the import that would not link is unused, and was removed")
        expect_error(Unlinkable, lambda: self.instantiate(command["compiled"]))

    def do_assert_invalid(self, command: Json) -> None:
        if command["compiled"]["status"] not in ("invalid", "unsupported"):
            self.translation(command["compiled"])
            if command["text"] in LIFTED_LIMITS:
                raise Skipped(f"the script predates {command['text']}, which are now valid")
            raise Failed(f"the module was accepted, despite {command['text']!r}")

    do_assert_malformed = do_assert_invalid

    def do_thread(self, command: Json) -> None:
        raise Skipped("the script starts threads")

    do_wait = do_thread


def expect_error(kind: type[Exception], action: Callable[[], object]) -> str:
    try:
        action()
    except kind as error:
        return str(error)
    raise Failed(f"expected {kind.__name__}, but it succeeded")


def expect_trap(text: str, action: Callable[[], object]) -> None:
    message = expect_error(Trapped, action)
    # A few scripts add the index at fault, as in "uninitialized element 2".
    if not any(wording.startswith(text.rstrip("0123456789 ")) for wording in message.split(" | ")):
        raise Failed(f"trapped with {message!r}, expected {text!r}")


def main() -> None:
    faulthandler.dump_traceback_later(SECONDS_FOR_A_SCRIPT, exit=True)
    spectest, script = (json.loads(Path(path).read_bytes()) for path in sys.argv[2:])
    session = Session(RUNNERS[sys.argv[1]](), spectest)
    for command in script["commands"]:
        if "filename" in command:
            command["compiled"] = script["modules"][command["filename"]]
        verdict, reason = session.outcome(command)
        print(json.dumps({"line": command["line"], "verdict": verdict, "reason": reason}), flush=True)


if __name__ == "__main__":
    main()
