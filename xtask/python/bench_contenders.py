"""The contenders. Each is made from a module, and compiles it then, outside the timing."""

from __future__ import annotations

import contextlib
import functools
import importlib
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import generated


@dataclass
class Command:
    """A fresh instance of a WASI program."""

    start: Callable[[], object]
    exit_error: type[Any]
    read_stdout: Callable[[], bytes]


class Contender(Protocol):
    def kernel(self) -> Callable[[int], int]:
        """The export `run` of a fresh instance."""

    def command(self, argv: list[str], stdin: bytes) -> Command: ...


def binary_of(module: Path) -> bytes:
    data = module.read_bytes()
    return bytes(importlib.import_module("wasmtime").wat2wasm(data)) if module.suffix == ".wat" else data


class Ungoto:
    def __init__(self, module: Path, flags: list[str], executable: str | None = None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "program.py")
            command = [executable or generated.ungoto_command(), "compile", str(module), "-o", str(output)]
            subprocess.run([*command, *flags], check=True)
            self.module = generated.load(output)

    def kernel(self) -> Any:
        return self.module.instantiate().exports["run"]

    def command(self, argv: list[str], stdin: bytes) -> Command:
        stdout = io.BytesIO()
        wasi = self.module.Wasi(args=argv, stdin=stdin, stdout=stdout, stderr=io.BytesIO())
        return Command(
            self.module.instantiate(wasi=wasi).exports["_start"], self.module.Exit, stdout.getvalue
        )


class WithoutCtypes(Ungoto):
    """The other contenders need `ctypes`, so this module is told that it has looked for it in vain."""

    def __init__(self, module: Path, flags: list[str]) -> None:
        super().__init__(module, flags)
        self.module._strider_found.append(None)


class WithFuel(Ungoto):
    """Counts fuel, of which it has enough for any run."""

    def __init__(self, module: Path, flags: list[str]) -> None:
        super().__init__(module, [*flags, "--fuel"])
        self.module.instantiate = functools.partial(self.module.instantiate, fuel=1 << 60)


class Resumable(Ungoto):
    """Calls a kernel through `start`, and goes on at each pause."""

    def __init__(self, module: Path, flags: list[str]) -> None:
        super().__init__(module, [*flags, "--resumable"])

    def kernel(self) -> Any:
        instance = self.module.instantiate()

        def run(size: int) -> Any:
            call = instance.start("run", size)
            try:
                while True:
                    next(call)
            except StopIteration as end:
                return end.value

        return run

    def command(self, argv: list[str], stdin: bytes) -> Command:
        raise TypeError("only kernels are run as resumable calls")


class Pwasm:
    """It compiles a function at the first call, and keeps the code for later instances."""

    def __init__(self, module: Path) -> None:
        os.environ["PWASM_CACHE_DIR"] = ""
        self.pwasm = importlib.import_module("pwasm")
        self.module = self.pwasm.decode_module(binary_of(module))

    def instantiate(self, imports: dict[str, Any]) -> Any:
        instance = self.pwasm.instantiate(self.module, imports, mode="compile")
        # Binding the kept code to this instance is compile time too.
        for function in instance.functions:
            if hasattr(function, "tier_up") and self.pwasm.codegen.is_cached(
                self.module, function.index, False
            ):
                function.tier_up()
        return instance

    def kernel(self) -> Any:
        return self.instantiate({}).exports.run

    def command(self, argv: list[str], stdin: bytes) -> Command:
        library = importlib.import_module("pwasm.wasi")
        wasi = library.WasiLite(stdin=stdin, args=argv)
        instance = self.instantiate({"wasi_snapshot_preview1": wasi.imports(self.module)})
        wasi.bind(instance)
        return Command(instance.exports["_start"], library.Exit, lambda: bytes(wasi.stdout))


class Dewasm:
    def __init__(self, module: Path, executable: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "guest.py")
            flags = ["--target", "python", "--module-name", "Guest", "--output", str(output)]
            subprocess.run([executable, *flags, module], check=True)
            self.module = generated.load(output)

    def kernel(self) -> Any:
        return self.module.Guest().exports["run"]

    def command(self, argv: list[str], stdin: bytes) -> Command:
        # It takes the streams that `sys` has when the instance is made, and reads input by descriptor.
        stdout, source = io.BytesIO(), tempfile.TemporaryFile()  # noqa: SIM115
        source.write(stdin)
        source.seek(0)
        self.streams = [io.TextIOWrapper(data) for data in (source, stdout, io.BytesIO())]
        with contextlib.redirect_stdout(self.streams[1]), contextlib.redirect_stderr(self.streams[2]):
            real_stdin, sys.stdin = sys.stdin, self.streams[0]
            try:
                instance = self.module.Guest(args=argv)
            finally:
                sys.stdin = real_stdin
        # A module that cannot exit has no class for it.
        exit_error = getattr(self.module.GuestRt, "Exit", SystemExit)
        return Command(instance.exports["_start"], exit_error, stdout.getvalue)


class PlainPython:
    """The same algorithm, in `NAME.py` beside a kernel."""

    def __init__(self, module: Path) -> None:
        self.module = generated.load(module.with_suffix(".py"))

    def kernel(self) -> Any:
        return self.module.run

    def command(self, argv: list[str], stdin: bytes) -> Command:
        raise TypeError("only kernels have a twin in plain Python")
