"""The WebAssembly target beside wasm-opt, in one run: size, time, memory, and how the outputs run. Unix only.

Each output of the corpus must print what the manifest says.
"""

from __future__ import annotations

import argparse
import gzip
import os
import tempfile
from pathlib import Path
from statistics import geometric_mean

import brotli
from bench_compile import measure
from bench_wasm_runs import Runner
from manifests import Program, read_corpus, read_published

COLUMNS = "gzip", "brotli", "raw", "CPU s", "wall s", "peak MiB", "fuel", "run ms"
# For a module of the corpus, which has no `target_features` section.
PEER_FEATURES = ["--enable-bulk-memory", "--enable-nontrapping-float-to-int", "--enable-sign-ext"]

# By column. A module that is not run has no figures for the last two.
Row = dict[str, float]


def print_row(label: str, row: Row) -> None:
    cells = (
        f"{row[column]:.3f}" if row[column] < 1000 else f"{row[column]:.0f}" for column in COLUMNS[: len(row)]
    )
    print(f"{label:<28}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def commands(program: Program, options: argparse.Namespace) -> dict[str, list[str]]:
    flags = [f"-O{options.level}", *(["--closed-world"] if options.closed_world else [])]
    tools = {"ungoto": [os.environ["UNGOTO"], "compile", *flags]}
    if options.wasm_opt:
        tools["wasm-opt"] = [options.wasm_opt, *flags, *(program.features or PEER_FEATURES)]
    return tools


def compiled(command: list[str], module: Path, output: Path, repeats: int) -> Row:
    cpu, wall, peak = measure([*command, str(module), "-o", str(output)], repeats)
    made = output.read_bytes()
    sizes = {"gzip": len(gzip.compress(made, 9)), "brotli": len(brotli.compress(made)), "raw": len(made)}
    return {**sizes, "CPU s": cpu, "wall s": wall, "peak MiB": peak}


def add_runs(rows: dict[str, Row], program: Program, folder: Path, options: argparse.Namespace) -> None:
    """Adds each tool's fuel, over the input's in the run where that is highest, and its least time."""
    before = Runner(program.module, program, folder, counts_fuel=True).fuels()
    for tool, row in rows.items():
        after = Runner(folder / f"{tool}.wasm", program, folder, counts_fuel=True).fuels()
        row["fuel"] = max(new / old for new, old in zip(after, before))

    if options.seconds:
        runners = [Runner(folder / f"{tool}.wasm", program, folder, counts_fuel=False) for tool in rows]
        # The tools take turns, so that a busy spell of the machine hits both.
        rounds = [[runner.seconds(options.seconds) for runner in runners] for _ in range(options.repeats)]
        for row, times in zip(rows.values(), zip(*rounds)):
            row["run ms"] = 1000 * min(times)


def compare(program: Program, options: argparse.Namespace) -> Row | None:
    """Prints each tool's figures, and gives ours over the peer's, if there is one."""
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for tool, command in commands(program, options).items():
            repeats = options.repeats if tool == "ungoto" else 1
            rows[tool] = compiled(command, program.module, folder / f"{tool}.wasm", repeats)
        if program.runs:
            add_runs(rows, program, folder, options)

    for tool, row in rows.items():
        print_row(f"{program.name} {tool}", row)
    if "wasm-opt" not in rows:
        return None
    ratios = {column: ours / rows["wasm-opt"][column] for column, ours in rows["ungoto"].items()}
    print_row(f"{program.name} over peer", ratios)
    return ratios


def means(rows: list[Row]) -> Row:
    columns = {column: [row[column] for row in rows if column in row] for column in COLUMNS}
    return {column: geometric_mean(figures) for column, figures in columns.items() if figures}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("cargo xtask bench-wasm [--ungoto EXE]", description=__doc__)
    root = Path(__file__).resolve().parents[2]
    parser.add_argument("manifest", type=Path, nargs="?", default=root / "benches" / "corpus.json")
    parser.add_argument(
        "modules", type=Path, nargs="?", default=root / "examples", help="the folder of built modules"
    )
    parser.add_argument(
        "--published", type=Path, metavar="FOLDER", help="with published.json and the installed packages"
    )
    parser.add_argument("--only", help="the modules to measure, between commas")
    parser.add_argument("--wasm-opt", metavar="EXE", help="the peer (default: none)")
    parser.add_argument("--closed-world", action="store_true", help="give both tools this flag")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--seconds", type=float, default=1, help="how long a timed round lasts; 0 for none (default: 1)"
    )
    parser.add_argument("-O", dest="level", default="2")
    return parser.parse_intermixed_args()


def main() -> None:
    options = parse_arguments()
    groups = {
        "published": read_published(options.published) if options.published else [],
        "corpus": read_corpus(options.manifest, options.modules),
    }
    print(f"{'fuel: most, over input':<28}" + "".join(f"{column:>10}" for column in COLUMNS))

    summary = {}
    for group, programs in groups.items():
        chosen = [each for each in programs if not options.only or each.name in options.only.split(",")]
        summary[group] = [ratios for program in chosen if (ratios := compare(program, options))]
    for group, rows in summary.items():
        if rows:
            print_row(f"mean over peer, {group}", means(rows))


if __name__ == "__main__":
    main()
