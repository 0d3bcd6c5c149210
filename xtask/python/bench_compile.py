"""The compiler's time and memory, beside Python's time to byte-compile all that it wrote. Unix only."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import generated
from manifests import Program

# `ru_maxrss` is in bytes on macOS, and in KiB elsewhere.
RSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


def measure(command: list[str], repeats: int) -> tuple[float, float, float]:
    """The least CPU seconds, the least wall seconds, and the most resident MiB."""
    # A child's peak starts at its parent's size, so a small process starts it.
    starter = [sys.executable, "-S", "-I", str(Path(__file__).with_name("measure.py")), *command]
    samples = [tuple(map(float, subprocess.check_output(starter).split()[-3:])) for _ in range(repeats)]
    cpu, wall, resident = zip(*samples)
    return min(cpu), min(wall), max(resident) / RSS_PER_MIB


def print_table(programs: list[Program], level: str, repeats: int) -> None:
    titles = "input KB", "output KB", "CPU s", "wall s", "peak MiB", "byte-comp. s", "CPU / that"
    print(f"\n{'compiling':<12}" + "".join(f"{title:>13}" for title in titles))
    for program in programs:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "program.py")
            cpu, wall, peak = measure(
                [*generated.compile_command(program.module, output, level), "--eager"], repeats
            )
            sizes = (f"{path.stat().st_size / 1e3:.0f}" for path in (program.module, output))
            cells = [*sizes, f"{cpu:.3f}", f"{wall:.3f}", f"{peak:.0f}"]
            # A program that is never run may be too big for Python to byte-compile.
            if program.runs:
                byte_compile, _, _ = measure([sys.executable, "-S", "-m", "py_compile", str(output)], repeats)
                cells += [f"{byte_compile:.3f}", f"{cpu / byte_compile:.2f}"]
        print(f"{program.name:<12}" + "".join(f"{cell:>13}" for cell in cells), flush=True)
