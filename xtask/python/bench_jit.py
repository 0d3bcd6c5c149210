"""Makes every function of each program mutable, and times it interpreted and with run-time compiling."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from bench_modelverse import Stats, parse_options, print_row, run_once


def race(source: Path, repeats: int) -> tuple[Stats, Stats]:
    """The fastest run of the interpreter, and of the JIT. They take turns."""
    with tempfile.TemporaryDirectory() as folder:
        mutable, compiled = Path(folder, source.name), Path(folder, "program.py")
        mutable.write_bytes(re.sub(rb"(?m)^(\w+) function ", rb"\1 mutable function ", source.read_bytes()))
        subprocess.run([sys.executable, "-m", "ungoto", "compile", mutable, "-o", compiled], check=True)
        rounds = [
            (run_once(compiled, source, "--jit-after=0"), run_once(compiled, source)) for _ in range(repeats)
        ]
    interpreted, jitted = (min(runs, key=lambda run: run["task_seconds"]) for runs in zip(*rounds))
    return interpreted, jitted


def main() -> None:
    options, sources = parse_options(argparse.ArgumentParser("cargo xtask bench-jit", description=__doc__))
    heads = ["program", "interpreted, ms", "JIT, ms", "compilations", "interpreted / JIT"]
    print_row(heads)
    print_row(["---"] * len(heads))
    ratios = []
    for source in sources:
        interpreted, jitted = race(source, options.repeats)
        times = [run["task_seconds"] * 1e3 for run in (interpreted, jitted)]
        ratios.append(times[0] / times[1])
        figures = [*times, jitted.get("compilations", 0), ratios[-1]]
        print_row([source.stem.removeprefix("bench_"), *(f"{figure:,.0f}" for figure in figures)])
    print_row(["geometric mean", "", "", "", f"{geometric_mean(ratios):,.0f}"])


if __name__ == "__main__":
    main()
