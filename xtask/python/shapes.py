"""Compiles very large and very deep modules to both targets under a memory cap, and checks their answers.

Python output runs on this Python, and WebAssembly on `node --liftoff`. Unix only.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import generated
from bench_compile import RSS_PER_MIB

HERE = Path(__file__).parent
COMPILER_CAP = resource.RLIMIT_AS, 2 << 30
# Node takes memory for each local at each merge, which is over 20 GiB for one shape.
RUNNER_CAP = resource.RLIMIT_DATA, 5 << 30
SECONDS_FOR_A_STEP = 1800
ARGUMENTS = ["0", "7", "-123456789"]

RUNNERS = {
    "py": [sys.executable, str(HERE / "shapes_run.py")],
    "wasm": [
        "node",
        "--liftoff",
        "--no-wasm-tier-up",
        "--no-wasm-dynamic-tiering",
        str(HERE / "shapes_run.js"),
    ],
}


class Failure(Exception):
    pass


class OutOfMemory(Failure):
    pass


def measured(command: list[str], cap: tuple[int, int]) -> tuple[list[str], str]:
    """The words that the command prints, and its CPU time and peak memory."""
    ended = subprocess.run(
        [sys.executable, "-S", "-I", str(HERE / "measure.py"), *command],
        capture_output=True,
        text=True,
        timeout=SECONDS_FOR_A_STEP,
        preexec_fn=lambda: resource.setrlimit(cap[0], (cap[1], cap[1])),
    )
    if ended.returncode:
        kind = OutOfMemory if "out of memory" in ended.stderr else Failure
        raise kind(f"{Path(command[0]).name} ended with {ended.returncode}: {ended.stderr[-500:].strip()}")
    *words, cpu, _, resident = ended.stdout.split()
    return words, f"{float(cpu):6.1f} s {float(resident) / RSS_PER_MIB:5.0f} MiB"


def check(module: Path, target: str, level: str, expected: list[str]) -> str:
    output = module.with_name(f"output.{target}")
    # The cap is on address space, of which each thread reserves some.
    _, compiling = measured([*generated.compile_command(module, output, level), "--jobs", "2"], COMPILER_CAP)
    try:
        answers, running = measured([*RUNNERS[target], str(output), *ARGUMENTS], RUNNER_CAP)
    except OutOfMemory:
        if target != "wasm":
            raise
        run = [generated.ungoto_command(), "run", str(output), "-O0", "--engine=interp", "--invoke=run"]
        answers = [measured([*run, argument], RUNNER_CAP)[0][0] for argument in ARGUMENTS]
        running = "on the IR interpreter, as node is out of memory"
    if answers != expected:
        raise Failure(f"it gives {answers}, not {expected}")
    return f"compiling {compiling}, running {running}"


def main() -> int:
    parser = argparse.ArgumentParser("cargo xtask shapes [--ungoto EXE] [--python EXE]", description=__doc__)
    parser.add_argument("names", nargs="*", help="the shapes to check (default: all)")
    parser.add_argument(
        "--generator", type=Path, default=HERE.parents[2] / "shared/shapes.py", metavar="FILE"
    )
    parser.add_argument("--size", default="100000", metavar="N")
    parser.add_argument("--target", choices=RUNNERS, action="append", help="repeatable (default: both)")
    parser.add_argument("-O", dest="levels", metavar="LEVEL", action="append", help="repeatable (default: 2)")
    options = parser.parse_intermixed_args()
    if not options.generator.is_file():
        parser.error(f"there is no {options.generator}; name one with --generator")

    def generator(*args: str) -> str:
        return subprocess.check_output([sys.executable, options.generator, *args], text=True)

    passed = failed = 0
    for name in options.names or [line.split()[0] for line in generator("--list").splitlines()]:
        expected = [generator("--expect", name, options.size, argument).strip() for argument in ARGUMENTS]
        with tempfile.TemporaryDirectory() as folder:
            module = Path(folder, "shape.wasm")
            generator(name, options.size, str(module))
            for level in options.levels or ["2"]:
                for target in options.target or RUNNERS:
                    label = f"{name:<12} -O{level} {target:<5}"
                    try:
                        print(f"ok   {label}{check(module, target, level, expected)}", flush=True)
                        passed += 1
                    except (Failure, subprocess.TimeoutExpired) as failure:
                        print(f"FAIL {label}{failure}", flush=True)
                        failed += 1
    print(f"shapes: {passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
