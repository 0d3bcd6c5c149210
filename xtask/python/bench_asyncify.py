"""`--asyncify` beside wasm-opt's: size, and instructions run when a program is unwound at every import.

Each output must print what the manifest says.
"""

from __future__ import annotations

import argparse
import gzip
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import wasmtime
from bench_wasm import PEER_FEATURES
from bench_wasm_runs import Runner
from manifests import Program, read_corpus
from unwinding import Unwinder

COLUMNS = "raw", "gzip", "fuel"


def forwarder(module: wasmtime.Module) -> str:
    """A module that exports each of these imports. WASI needs a caller that has the memory."""
    imports, exports = [], []
    for index, entry in enumerate(module.imports):
        assert isinstance(entry.type, wasmtime.FuncType)
        params, results = (" ".join(map(str, types)) for types in (entry.type.params, entry.type.results))
        signature = f"(param {params}) (result {results})"
        arguments = " ".join(f"(local.get {param})" for param in range(len(entry.type.params)))
        imports.append(f'(import "{entry.module}" "{entry.name}" (func {signature}))')
        exports.append(f'(func (export "{index}") {signature} (call {index} {arguments}))')
    memory = '(import "main" "memory" (memory 0)) (export "memory" (memory 0))'
    return f"(module {' '.join(imports)} {memory} {' '.join(exports)})"


class UnwindingRunner(Runner):
    def entry_point(self, store: wasmtime.Store) -> Callable[[], object]:
        unwinder = Unwinder(store)
        wasi: dict[str, Any] = {}

        def forward(index: int, *arguments: int) -> Any:
            return wasi[str(index)](store, *arguments)

        types: list[Any] = [entry.type for entry in self.module.imports]
        imports = [unwinder.pausing(ty, partial(forward, index)) for index, ty in enumerate(types)]
        exports: dict[str, Any] = dict(wasmtime.Instance(store, self.module, imports).exports(store).items())
        memory = exports["memory"]
        linker = wasmtime.Linker(self.engine)
        linker.define_wasi()
        linker.define(store, "main", "memory", memory)
        wasi.update(
            linker.instantiate(store, wasmtime.Module(self.engine, forwarder(self.module))).exports(store)
        )

        unwinder.attach(exports, memory)
        return lambda: unwinder.finish(lambda: exports["_start"](store))


def measured(command: list[str], program: Program, folder: Path) -> list[int]:
    output = folder / "out.wasm"
    subprocess.run([*command, program.module, "-o", output], check=True, stderr=subprocess.DEVNULL)
    runner = UnwindingRunner(output, program, folder, counts_fuel=True)
    made = output.read_bytes()
    return [len(made), len(gzip.compress(made, 9)), sum(runner.fuels())]


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:<24}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench-asyncify [--ungoto EXE]", description=__doc__)
    parser.add_argument("manifest", type=Path, help="corpus.json")
    parser.add_argument("modules", type=Path, help="the folder of built modules")
    parser.add_argument("names", nargs="*", default=[], help="the programs to measure (default: all)")
    parser.add_argument("--wasm-opt", metavar="EXE", help="the peer (default: none)")
    parser.add_argument("-O", dest="level", default="2")
    options = parser.parse_intermixed_args()
    flags = ["--asyncify", f"-O{options.level}", "--strip-dwarf", *PEER_FEATURES]

    print_row("", list(COLUMNS))
    ratios = []
    for program in read_corpus(options.manifest, options.modules):
        if not program.runs or (options.names and program.name not in options.names):
            continue
        with tempfile.TemporaryDirectory() as folder:
            ours = measured([os.environ["UNGOTO"], "wasm-opt", *flags], program, Path(folder))
            print_row(f"{program.name} ungoto", list(map(str, ours)))
            if options.wasm_opt:
                theirs = measured([options.wasm_opt, *flags], program, Path(folder))
                ratios.append([one / other for one, other in zip(ours, theirs)])
                print_row(f"{program.name} over peer", [f"{ratio:.3f}" for ratio in ratios[-1]])
    if ratios:
        print_row("mean over peer", [f"{geometric_mean(column):.3f}" for column in zip(*ratios)])


if __name__ == "__main__":
    main()
