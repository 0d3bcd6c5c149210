"""Takes seeded modules from a generator through every level to both targets, and counts the verdicts."""

from __future__ import annotations

import argparse
import faulthandler
import itertools
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import generated

SECONDS_FOR_A_SEED = 900
TARGETS = ["wasm", "py"]

# Says what is wrong with an output, which is a `.py` or a `.wasm` file.
Check = Callable[[Path], "str | None"]
# Writes a seed's module to a path, in a folder of its own.
Generator = Callable[[int, Path], Check]


class Skipped(Exception):
    """The seed's module can't serve, as when it runs for too long."""


def argument_parser(task: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"cargo xtask {task} [--ungoto EXE]", description=description)
    parser.add_argument("count", type=int, nargs="?", default=20, help="how many modules (default: 20)")
    parser.add_argument("--minutes", type=float, help="instead, go on for this much CPU time")
    parser.add_argument("--seed", type=int, default=0, help="the first module's seed")
    parser.add_argument(
        "-O", dest="levels", metavar="LEVEL", action="append", help="repeatable (default: all)"
    )
    parser.add_argument("--target", dest="targets", choices=TARGETS, action="append", help="(default: both)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save the modules that fail in this folder")
    return parser


def cpu_minutes() -> float:
    times = os.times()
    return (times.user + times.system + times.children_user + times.children_system) / 60


def fault_of(module: Path, output: Path, level: str, flags: list[str], check: Check) -> str | None:
    command = [*generated.compile_command(module, output, level), "--verify-each", *flags]
    compiled = subprocess.run(command, capture_output=True, text=True)
    if compiled.returncode:
        return compiled.stderr.strip()
    try:
        return check(output)
    except Exception as error:
        return repr(error)


def passes(generate: Generator, seed: int, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, f"{seed}.wasm")
        check = generate(seed, module)

        flags = ["--closed-world"] if seed % 2 else []
        is_right = True
        for level, suffix in itertools.product(
            options.levels or generated.LEVELS, options.targets or TARGETS
        ):
            if fault := fault_of(module, Path(folder, f"O{level}.{suffix}"), level, flags, check):
                print(
                    f"FAIL seed {seed}, {' '.join([f'-O{level}', *flags])} to .{suffix}: {fault}", flush=True
                )
                is_right = False

        if options.keep and not is_right:
            options.keep.mkdir(parents=True, exist_ok=True)
            shutil.copy(module, options.keep)
        return is_right


def run(task: str, generate: Generator, options: argparse.Namespace) -> int:
    """Gives the exit status. A run that skips most of its seeds has shown too little, and fails."""
    verdicts: Counter[bool] = Counter()
    skips: Counter[str] = Counter()
    for done, seed in enumerate(itertools.count(options.seed)):
        if cpu_minutes() >= options.minutes if options.minutes else done >= options.count:
            break
        faulthandler.dump_traceback_later(SECONDS_FOR_A_SEED, exit=True)
        try:
            verdicts[passes(generate, seed, options)] += 1
        except Skipped as why:
            skips[str(why)] += 1

    for reason, count in sorted(skips.items()):
        print(f"skipped {count}: {reason}")
    print(f"{task}: {verdicts[True]} passed, {verdicts[False]} failed, {skips.total()} skipped")
    return 1 if verdicts[False] or skips.total() > verdicts[True] else 0
