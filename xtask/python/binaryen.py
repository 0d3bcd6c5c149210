"""Compares the modules of `wasm-opt -ttf` with what they compile to, with wasmtime as the oracle."""

from __future__ import annotations

import ctypes
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import campaign
import generated
import wasmtime
from behaviour import Event, Interface, first_difference, meets_a_limit, observe
from spec_python import PythonRunner
from spec_runner import Trapped
from spec_wasmtime import NUMBER_FIELDS, V128, WasmtimeRunner, ffi, make_engine

PLAIN = ["sign-ext", "mutable-globals", "nontrapping-float-to-int", "bulk-memory"]
REFERENCES = [*PLAIN, "reference-types", "multivalue", "tail-call"]
# A seed takes one of these, so that the plain features get deep coverage too.
FEATURE_SETS = [
    [],
    PLAIN,
    [*PLAIN, "simd", "threads"],
    [*REFERENCES, "memory64", "multimemory", "extended-const"],
    [*REFERENCES, "exception-handling"],
    [*REFERENCES, "gc"],
    [*REFERENCES, "gc", "exception-handling", "simd"],
]
SUPPORT = Path(__file__).with_name("binaryen_support.wat")
NUMBER_TYPES = {**NUMBER_FIELDS, V128: "v128"}


def parameter_types(ty: wasmtime.FuncType) -> list[str]:
    """Through the C API, since the Python one has no `v128`."""
    params = ffi.wasm_functype_params(ty.ptr()).contents
    names = []
    for index in range(params.size):
        described = ffi.wasmtime_valtype_t()
        ffi.wasmtime_valtype_new(params.data[index], ctypes.byref(described))
        names.append(NUMBER_TYPES.get(described.kind, "ref"))
    return names


def interface_of(module: wasmtime.Module) -> Interface:
    """A function that takes references is left to the module's own invokers."""
    interface = Interface([], [], [])
    for export in module.exports:
        ty = export.type
        if isinstance(ty, wasmtime.FuncType) and "ref" not in parameter_types(ty):
            interface.functions.append((export.name, parameter_types(ty)))
        elif isinstance(ty, wasmtime.MemoryType):
            interface.memories.append(export.name)
    return interface


def as_untranslated(events: list[Event]) -> list[Event]:
    """Binaryen writes `unreachable` for an access through a reference that can only be null."""
    for event in events:
        if isinstance(event.outcome, Trapped) and str(event.outcome) == "unreachable":
            event.outcome = Trapped("unreachable | null reference")
    return events


class Source:
    def __init__(self, wasm_opt: str, mixes: list[list[str]]) -> None:
        self.wasm_opt = wasm_opt
        self.mixes = mixes
        self.engine = make_engine()

    def generate(self, seed: int, module: Path) -> campaign.Check:
        chance = random.Random(seed)
        features = self.mixes[seed % len(self.mixes)]
        entropy = module.with_name("entropy")
        entropy.write_bytes(chance.randbytes(chance.choice([2000, 6000, 15000])))
        # The bits of a NaN are an engine's to choose, so there must be none.
        self.binaryen(features, entropy, module, "-ttf", "--denan")
        if "exception-handling" in features:
            # Even without the translation it is written again: the first writing may read a
            # non-nullable local that is not set, and wasmtime can't check legacy exceptions.
            translation = ["--translate-to-exnref"] if chance.random() < 0.5 else []
            self.binaryen(features, module, module, *translation)

        try:
            original = self.runnable(features, module)
            interface = interface_of(wasmtime.Module.from_file(self.engine, str(original)))
        except wasmtime.WasmtimeError:
            raise campaign.Skipped("wasmtime refused the original") from None
        expected = self.events(original, interface, seed)
        if meets_a_limit(expected):
            raise campaign.Skipped("the original meets a limit of wasmtime's")

        def check(output: Path) -> str | None:
            runnable = self.runnable(features, output)
            events = self.events(runnable, interface, seed)
            return first_difference(expected, events if runnable == output else as_untranslated(events))

        return check

    def binaryen(self, features: list[str], source: Path, output: Path, *flags: str) -> None:
        enabled = [f"--enable-{feature}" for feature in features]
        command = [self.wasm_opt, "--mvp-features", *enabled, str(source), "-o", str(output), *flags]
        subprocess.run(command, check=True, capture_output=True)

    def runnable(self, features: list[str], module: Path) -> Path:
        """wasmtime has no legacy exceptions."""
        if module.suffix == ".py" or "exception-handling" not in features:
            return module
        try:
            wasmtime.Module.validate(self.engine, module.read_bytes())
        except wasmtime.WasmtimeError as error:
            if "legacy" in str(error):
                translated = module.with_suffix(".exnref.wasm")
                self.binaryen(features, module, translated, "--translate-to-exnref")
                return translated
        return module

    def events(self, module: Path, interface: Interface, seed: int) -> list[Event]:
        runner: Any = WasmtimeRunner(self.engine)
        support = SUPPORT
        if module.suffix == ".py":
            runner = PythonRunner()
            support = module.with_name(f"{SUPPORT.stem}_wasm.py")
            if not support.exists():
                generated.compile_to_python(SUPPORT, module.parent, "0")

        imports = runner.instantiate(str(support), {})
        events = observe(runner, str(module), {"fuzzing-support": imports}, interface, seed)
        return [*events, Event("what it logged", runner.read_global(imports["digest"]))]


def main() -> int:
    parser = campaign.argument_parser("binaryen", __doc__)
    parser.add_argument("--wasm-opt", default="wasm-opt", metavar="EXE", help="Binaryen's own")
    parser.add_argument("--gc", action="store_true", help="take only the mixes with GC or exceptions")
    options = parser.parse_args()
    if not shutil.which(options.wasm_opt):
        parser.error(f"there is no {options.wasm_opt}; install Binaryen")
    mixes = [mix for mix in FEATURE_SETS if not options.gc or "gc" in mix or "exception-handling" in mix]
    return campaign.run("binaryen", Source(options.wasm_opt, mixes).generate, options)


if __name__ == "__main__":
    sys.exit(main())
