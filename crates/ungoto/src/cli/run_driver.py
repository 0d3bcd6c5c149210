"""The Python half of `ungoto run`: `driver.py PROGRAM.py KEY=VALUE...`, in a folder of their own.

The keys are `arg` (the first is the program's name), `env`, `dir` and `invoke`; `script` for a program
that has a `main` of its own; and `cache` for how the names of the files of compiled code start.
"""

from __future__ import annotations

import contextlib
import importlib.util
import marshal
import math
import os
import signal
import struct
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

FAILURE = 1
BAD_USAGE = 2
TRAPPED = 134

INTEGER_BITS = {"i32": 32, "i64": 64, "v128": 128}
MOST_EXPORTS_LISTED = 12
DIGEST_BYTES = 8


def fail(status: int, message: str, advice: str = "") -> NoReturn:
    with contextlib.suppress(OSError):
        print(f"error: {message}" + (f"\n  = help: {advice}" if advice else ""), file=sys.stderr)
    sys.exit(status)


def exit_status(code: int) -> int:
    """A process has only eight bits of status, and a failure must not look like success."""
    return FAILURE if code != 0 and code % 256 == 0 else code % 256


def die_of_interruption() -> None:
    """A shell stops its script only if the command died of the signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with contextlib.suppress(OSError):
        os.write(2, b"error: interrupted\n")
    signal.raise_signal(signal.SIGINT)


def byte_code(source: bytes, prefix: str | None) -> types.CodeType:
    """The file starts with a digest of the source and the code, so one that is half written is a miss."""
    if prefix is None:
        return compile(source, "<program>", "exec")

    def digest(code: bytes) -> bytes:
        return importlib.util.source_hash(importlib.util.source_hash(source) + code)

    with contextlib.suppress(OSError), open(prefix + ".module", "rb") as file:
        expected, stored = file.read(DIGEST_BYTES), file.read()
        if expected == digest(stored):
            found: types.CodeType = marshal.loads(stored)
            return found

    code = compile(source, "<program>", "exec")
    with contextlib.suppress(OSError), open(prefix + ".module", "wb") as output:
        stored = marshal.dumps(code)
        output.write(digest(stored) + stored)
    return code


def load_program(path: str, cache: str | None) -> Any:
    """Also deletes the folder, since the command that made it is no longer running."""
    with open(path, "rb") as file:
        source = file.read()
    os.remove(path)
    os.remove(__file__)
    os.rmdir(os.path.dirname(path))
    program = sys.modules["program"] = types.ModuleType("program")
    prefix = cache and f"{cache}.{sys.implementation.cache_tag}.{sys.flags.optimize}"
    if prefix:
        vars(program)["_CACHE_PREFIX"] = prefix
    exec(byte_code(source, prefix), vars(program))
    return program


def make_wasi(program: Any, settings: dict[str, list[str]]) -> Any:
    env = {}
    for variable in settings["env"]:
        name, has_value, value = variable.partition("=")
        if has_value or name in os.environ:
            env[name] = value if has_value else os.environ[name]
    grants = (grant.partition("::") for grant in settings["dir"])
    dirs = {guest or host: host for host, _, guest in grants}
    stdin = getattr(getattr(sys.stdin, "buffer", None), "raw", None)
    return program.Wasi(args=settings["arg"], env=env, dirs=dirs, stdin=stdin)


def round_to_f32(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def parse_value(text: str, kind: str) -> int | float | None:
    if kind in INTEGER_BITS:
        number = int(text, 16 if text.lstrip("+-").lower().startswith("0x") else 10)
        if -(1 << INTEGER_BITS[kind] - 1) <= number < 1 << INTEGER_BITS[kind]:
            return number
    elif kind == "f32":
        return round_to_f32(float(text))
    elif kind == "f64":
        return float(text)
    elif text == "null":
        return None
    raise ValueError(text)


def parse_arguments(name: str, kinds: tuple[str, ...], texts: list[str]) -> list[int | float | None]:
    usage = f"{name!r} takes ({', '.join(kinds)})"
    if len(texts) != len(kinds):
        fail(BAD_USAGE, f"{usage}, but the number of arguments given is {len(texts)}", "put them after `--`")
    values = []
    for text, kind in zip(texts, kinds):
        try:
            values.append(parse_value(text, kind))
        except ValueError:
            fail(BAD_USAGE, f"{text!r} is not a value of type {kind}", usage)
    return values


def format_value(value: Any, kind: str) -> str:
    """As wasmtime does: a float has the fewest digits that tell it from its neighbours, and no exponent."""
    if kind in INTEGER_BITS:
        return str(value)
    if kind not in ("f32", "f64"):
        return f"<null {kind}>" if value is None else f"<{kind}>"
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    from decimal import Decimal

    text = repr(value)
    if kind == "f32":
        candidates = (f"{value:.{digits}e}" for digits in range(9))
        text = next((short for short in candidates if round_to_f32(float(short)) == value), text)
    return format(Decimal(text).normalize(), "f")


def print_results(results: Any, kinds: tuple[str, ...]) -> None:
    values = [results] if len(kinds) == 1 else results or []
    data = "".join(format_value(value, kind) + "\n" for value, kind in zip(values, kinds)).encode()
    try:
        while data:
            data = data[os.write(1, data) :]
    except OSError as error:
        fail(FAILURE, f"cannot write the results: {error.strerror}")


def parse_literal(text: str) -> Any:
    import ast

    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def call_component(program: Any, exports: Any, invoked: str | None, arguments: list[str]) -> None:
    """Each argument is a Python literal, or else a string."""
    function = exports["_start"] if invoked is None and "_start" in exports else exports
    for name in invoked.split(".") if invoked else ():
        function = getattr(function, name.replace("-", "_"), None)
    if not callable(function):
        what = f"no function {invoked!r}" if invoked else "no `wasi:cli/run`"
        fail(FAILURE, f"the component exports {what}", "`--invoke` takes FUNCTION or INTERFACE.FUNCTION")
    try:
        result = function(*map(parse_literal, arguments if invoked else ()))
    except program.Err as error:
        fail(FAILURE, f"the function failed with {error.value!r}")
    except (TypeError, ValueError) as error:
        fail(BAD_USAGE, str(error), "each argument is a Python literal; quote a string that looks like one")
    if result is not None:
        print(result)


def call_export(exports: Any, invoked: str | None, arguments: list[str]) -> None:
    name = "_start" if invoked is None else invoked
    functions = [export for export in exports if hasattr(exports[export], "params")]
    if invoked is None and not functions:
        return  # Its start function, if any, was the whole program.
    if name not in functions:
        listed = ", ".join(map(repr, functions[:MOST_EXPORTS_LISTED])) or "none"
        more = ", ..." if len(functions) > MOST_EXPORTS_LISTED else ""
        fail(FAILURE, f"the module exports no function {name!r}", f"`--invoke NAME` can call: {listed}{more}")
    function = exports[name]
    values = parse_arguments(name, function.params, [] if invoked is None else arguments)
    print_results(function(*values), function.results)


def main() -> None:
    settings: dict[str, list[str]] = {key: [] for key in ("arg", "env", "dir", "invoke", "script", "cache")}
    for setting in sys.argv[2:]:
        key, _, value = setting.partition("=")
        settings[key].append(value)
    program = load_program(sys.argv[1], next(iter(settings["cache"]), None))
    if settings["script"]:
        sys.exit(program.main(settings["arg"][1:]))
    try:
        instance = program.instantiate(wasi=make_wasi(program, settings))
        call = instance.exports, next(iter(settings["invoke"]), None), settings["arg"][1:]
        if hasattr(program, "Err"):
            call_component(program, *call)
        else:
            call_export(*call)
    except program.Exit as stop:
        sys.exit(exit_status(stop.code))
    except program.Trap as trap:
        fail(TRAPPED, f"wasm trap: {trap}")
    except program.WasmException:
        fail(TRAPPED, "the program threw an exception that it did not catch")
    except program.LinkError as error:
        fail(FAILURE, str(error), "`run` gives only the built-in imports; compile the module and pass yours")
    except MemoryError:
        fail(FAILURE, "Python ran out of memory")
    except OSError as error:
        fail(FAILURE, str(error))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        die_of_interruption()
