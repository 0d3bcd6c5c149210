"""Times generated code beside pwasm, dewasm and plain Python, and times the compiler.

With no inputs given, it uses those in benches/.
"""

from __future__ import annotations

import argparse
import gc
import importlib.util
import platform
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

import bench_compile
from bench_contenders import Contender, Dewasm, PlainPython, Pwasm, Resumable, Ungoto, WithFuel, WithoutCtypes
from manifests import Kernel, Program, read_corpus, read_kernels

OWN_INPUTS = Path(__file__).resolve().parents[2] / "benches"
USUAL_CONTENDERS = ("ungoto", "pwasm", "dewasm", "plain")
CONTENDERS = (*USUAL_CONTENDERS, "embedded", "noctypes", "fuel", "resumable")
TABLES = ("kernels", "corpus", "compile")

Makers = dict[str, Callable[[Path], Contender]]
Input = TypeVar("Input", Kernel, Program)


class WrongResult(Exception):
    pass


def time_kernel(contender: Contender, kernel: Kernel) -> list[float]:
    run = contender.kernel()
    start = time.process_time()
    result = run(kernel.n)
    seconds = time.process_time() - start
    if (result - kernel.expected) % 2**32:
        raise WrongResult(f"{type(contender).__name__} on {kernel.name}: {result}, not {kernel.expected}")
    return [seconds]


def time_program(contender: Contender, program: Program) -> list[float]:
    times = []
    for run in program.runs:
        command = contender.command([program.name, *run.args], run.stdin)
        status = 0
        start = time.process_time()
        try:
            command.start()
        except command.exit_error as stop:
            status = stop.code
        times.append(time.process_time() - start)
        if fault := run.fault(command.read_stdout(), status):
            raise WrongResult(f"{type(contender).__name__} on {program.name} {run.args}: {fault}")
    return times


def race(
    subject: Input, timer: Callable[[Contender, Input], list[float]], makers: Makers, repeats: int
) -> dict[str, float]:
    """Each contender's least time for each run, summed over the runs. The contenders take turns."""
    contenders = {name: make(subject.module) for name, make in makers.items()}
    for contender in contenders.values():
        timer(contender, subject)
    # No contender should pay for the collector's walks over another's syntax trees.
    gc.collect()
    getattr(gc, "freeze", gc.collect)()
    samples: dict[str, list[list[float]]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            gc.collect()
            samples[name].append(timer(contender, subject))
    getattr(gc, "unfreeze", gc.collect)()
    return {name: sum(map(min, zip(*rounds))) for name, rounds in samples.items()}


def print_races(
    title: str,
    subjects: Sequence[Input],
    timer: Callable[[Contender, Input], list[float]],
    makers: Makers,
    repeats: int,
) -> None:
    pairs = [(other, "ungoto") for other in ("pwasm", "dewasm", "other", "noctypes", "fuel", "resumable")]
    pairs += ("ungoto", "plain"), ("ungoto", "embedded")
    ratios = [(over, under) for over, under in pairs if over in makers and under in makers]

    def print_row(label: str, times: dict[str, float]) -> None:
        cells = [f"{seconds:>12.3f}" for seconds in times.values()]
        cells += [f"{times[over] / times[under]:>17.2f}" for over, under in ratios]
        print(f"{label:<12}" + "".join(cells), flush=True)

    titles = [f"{name + ' s':>12}" for name in makers] + [f"{'/'.join(pair):>17}" for pair in ratios]
    print(f"\n{title:<12}" + "".join(titles))
    rows = []
    for subject in subjects:
        rows.append(race(subject, timer, makers, repeats))
        print_row(subject.name, rows[-1])
    print_row("geomean", {name: geometric_mean(row[name] for row in rows) for name in makers})


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return text.split(",")

    return parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("cargo xtask bench [--ungoto EXE] [--python EXE]", description=__doc__)
    parser.add_argument("--kernels", type=Path, metavar="DIR", help="a folder with kernels.json")
    parser.add_argument("--corpus", type=Path, nargs=2, metavar=("MANIFEST", "MODULES"))
    parser.add_argument(
        "--only", type=lambda text: text.split(","), metavar="A,B", help="kernels or programs"
    )
    parser.add_argument(
        "--contenders", type=some_of(CONTENDERS), default=USUAL_CONTENDERS, metavar=",".join(CONTENDERS)
    )
    parser.add_argument("--tables", type=some_of(TABLES), default=TABLES, metavar=",".join(TABLES))
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="after one warm-up (default: 3)")
    parser.add_argument("--other", metavar="EXE", help="another build of ungoto, as one more contender")
    parser.add_argument("--dewasm", default="dewasm", metavar="EXE")
    parser.add_argument("-O", dest="level", default="2")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not options.kernels and not options.corpus:
        options.kernels, options.corpus = (
            OWN_INPUTS,
            (OWN_INPUTS / "corpus.json", OWN_INPUTS.parent / "examples"),
        )
    return options


def available_makers(options: argparse.Namespace) -> Makers:
    flags = [f"-O{options.level}"]
    makers: Makers = {
        "ungoto": lambda module: Ungoto(module, flags),
        "embedded": lambda module: Ungoto(module, [*flags, "--embed-wasm"]),
        "noctypes": lambda module: WithoutCtypes(module, flags),
        "fuel": lambda module: WithFuel(module, flags),
        "resumable": lambda module: Resumable(module, flags),
        "pwasm": Pwasm,
        "dewasm": lambda module: Dewasm(module, options.dewasm),
        "plain": PlainPython,
    }
    makers = {name: make for name, make in makers.items() if name in options.contenders}
    if options.other:
        makers["other"] = lambda module: Ungoto(module, flags, options.other)
    if "pwasm" in makers and not importlib.util.find_spec("pwasm"):
        del makers["pwasm"]
        print("pwasm is left out: `pip install pwasm==0.2a0` for this Python")
    if "dewasm" in makers and not shutil.which(options.dewasm):
        del makers["dewasm"]
        print("dewasm is left out: `cargo install dewasm`, or give --dewasm EXE")
    return makers


def print_tables(options: argparse.Namespace) -> None:
    def chosen(subjects: list[Input]) -> list[Input]:
        return [subject for subject in subjects if not options.only or subject.name in options.only]

    kernels = chosen(read_kernels(options.kernels)) if options.kernels else []
    programs = chosen(read_corpus(*options.corpus)) if options.corpus else []
    if (
        unknown := set(options.only or ())
        - {each.name for each in kernels}
        - {each.name for each in programs}
    ):
        sys.exit(f"error: there is no kernel or program {', '.join(sorted(unknown))}")
    python = f"{platform.python_implementation()} {platform.python_version()}"
    print(f"{python}, -O{options.level}, CPU time, least of {options.repeats}")
    # First, since a child's peak memory is never reported as less than its parent's size.
    if programs and "compile" in options.tables:
        bench_compile.print_table(programs, options.level, options.repeats)
    makers = available_makers(options)
    if kernels and "kernels" in options.tables:
        print_races("kernels", kernels, time_kernel, makers, options.repeats)
    makers.pop("plain", None)
    runnable = [program for program in programs if program.runs]
    if runnable and "corpus" in options.tables:
        print_races("corpus", runnable, time_program, makers, options.repeats)


def main() -> None:
    options = parse_options()
    # The peers leave the depth of calls to their embedder.
    sys.setrecursionlimit(100_000)
    threading.stack_size(256 << 20)
    with ThreadPoolExecutor(1) as deep_stack:
        try:
            deep_stack.submit(print_tables, options).result()
        except (WrongResult, OSError) as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
