"""The WebAssembly target beside wasm-opt, in one run: time, memory, size, and how the outputs run. Unix only.

Each output must print what the manifest says.
"""

from __future__ import annotations

import argparse
import gzip
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import wasmtime
from bench_compile import measure
from manifests import Program, read_corpus

COLUMNS = "wall s", "CPU s", "peak MiB", "code", "total", "gzip", "fuel", "run s"
CODE_SECTION = 10
# For a module without a `target_features` section.
PEER_FEATURES = "--enable-bulk-memory", "--enable-nontrapping-float-to-int", "--enable-sign-ext"


def code_size(module: bytes) -> int:
    at = 8
    while at < len(module):
        kind, size, shift = module[at], 0, 0
        while shift == 0 or module[at] & 0x80:
            at += 1
            size, shift = size | (module[at] & 0x7F) << shift, shift + 7
        if kind == CODE_SECTION:
            return size
        at += size + 1
    return 0


def run(module_path: Path, program: Program, folder: Path, repeats: int) -> tuple[list[int], float]:
    """The fuel of each of the program's runs, and their least CPU seconds in all."""
    config = wasmtime.Config()
    config.consume_fuel = True
    engine = wasmtime.Engine(config)
    module, linker = wasmtime.Module.from_file(engine, str(module_path)), wasmtime.Linker(engine)
    linker.define_wasi()
    fuels, seconds = [], 0.0
    for case in program.runs:
        (folder / "in").write_bytes(case.stdin)
        times = []
        for _ in range(repeats):
            store, wasi, status = wasmtime.Store(engine), wasmtime.WasiConfig(), 0
            wasi.argv, wasi.stdin_file, wasi.stdout_file = (
                [program.name, *case.args],
                folder / "in",
                folder / "out",
            )
            store.set_wasi(wasi)
            store.set_fuel(1 << 60)
            start = linker.instantiate(store, module).exports(store)["_start"]
            assert isinstance(start, wasmtime.Func)
            began = time.process_time()
            try:
                start(store)
            except wasmtime.ExitTrap as end:
                status = end.code
            times.append(time.process_time() - began)
            if fault := case.fault((folder / "out").read_bytes(), status):
                sys.exit(f"error: {program.name} {case.args}, from {module_path.name}: {fault}")
        fuels.append((1 << 60) - store.get_fuel())
        seconds += min(times)
    return fuels, seconds


def print_row(label: str, figures: list[float]) -> None:
    cells = (f"{figure:.4f}" if figure < 1000 else f"{figure:.0f}" for figure in figures)
    print(f"{label:<24}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def compare(program: Program, commands: dict[str, list[str]], repeats: int) -> dict[str, list[float]]:
    """Prints and returns each tool's figures."""
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        before = run(program.module, program, folder, 1)[0] if program.runs else []
        for tool, command in commands.items():
            output = folder / f"{tool}.wasm"
            cpu, wall, peak = measure(
                [*command, str(program.module), "-o", str(output)], repeats if tool == "ungoto" else 1
            )
            made = output.read_bytes()
            rows[tool] = [wall, cpu, peak, code_size(made), len(made), len(gzip.compress(made))]
            if program.runs:
                fuels, seconds = run(output, program, folder, repeats)
                rows[tool] += [max(after / first for after, first in zip(fuels, before)), seconds]
            print_row(f"{program.name} {tool}", rows[tool])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench-wasm [--ungoto EXE]", description=__doc__)
    root = Path(__file__).resolve().parents[2]
    parser.add_argument("manifest", type=Path, nargs="?", default=root / "benches" / "corpus.json")
    parser.add_argument(
        "modules", type=Path, nargs="?", default=root / "examples", help="the folder of built modules"
    )
    parser.add_argument("--only", help="the programs to measure, between commas")
    parser.add_argument("--wasm-opt", metavar="EXE", help="the peer (default: none)")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("-O", dest="level", default="2")
    options = parser.parse_intermixed_args()
    commands = {"ungoto": [os.environ["UNGOTO"], "compile", f"-O{options.level}"]}
    if options.wasm_opt:
        commands["wasm-opt"] = [options.wasm_opt, f"-O{options.level}", *PEER_FEATURES]
    print(f"{'fuel: most, over input':<24}" + "".join(f"{column:>11}" for column in COLUMNS))
    groups: dict[str, list[list[float]]] = {}
    for program in read_corpus(options.manifest, options.modules):
        if not options.only or program.name in options.only.split(","):
            rows = compare(program, commands, options.repeats)
            for group in (
                ("all", "-O0 inputs" if program.name.endswith("-O0") else "optimized")
                if options.wasm_opt
                else ()
            ):
                groups.setdefault(group, []).append([ours / peers for ours, peers in zip(*rows.values())])
    for group, ratios in groups.items():
        columns = ([row[index] for row in ratios if index < len(row)] for index in range(len(COLUMNS)))
        print_row(f"over peer, {group}", [geometric_mean(column) for column in columns if column])


if __name__ == "__main__":
    main()
