"""Times action code on the graph interpreter, the baseline and a level, and counts their requests."""

from __future__ import annotations

import argparse
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from generated import ungoto_command

OWN_PROGRAMS = Path(__file__).resolve().parents[2] / "benches/modelverse"

Stats = dict[str, float]


def run_once(compiled: Path, source: Path, *flags: str) -> Stats:
    command = [sys.executable, str(compiled), "--stats", *flags]
    ended = subprocess.run(command, input=source.with_suffix(".in").read_bytes(), capture_output=True)
    if ended.returncode or ended.stdout.splitlines() != source.with_suffix(".out").read_bytes().splitlines():
        sys.exit(f"error: {compiled.name} gave the wrong output\n{ended.stderr.decode(errors='replace')}")
    lines = (line.split(": ") for line in ended.stderr.decode().splitlines())
    return {name: float(value) for name, value in lines}


def race(source: Path, engines: dict[str, list[str]], repeats: int) -> dict[str, Stats]:
    """Each engine's fastest run. The engines take turns."""
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{source.stem}.{name}.py") for name in engines}
        for name, flags in engines.items():
            subprocess.run([ungoto_command(), "compile", source, "-o", files[name], *flags], check=True)
        rounds = [{name: run_once(file, source) for name, file in files.items()} for _ in range(repeats)]
    return {
        name: min((runs[name] for runs in rounds), key=lambda run: run["task_seconds"]) for name in engines
    }


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def parse_options(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[Path]]:
    """Adds the flags that choose the programs, and gives those too."""
    parser.add_argument(
        "folder", nargs="?", type=Path, default=OWN_PROGRAMS, help="has bench_NAME.alc, .in and .out files"
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    options = parser.parse_args()
    sources = sorted(options.folder.glob("bench_*.alc"))
    if not sources or options.repeats < 1:
        parser.error(f"there is nothing to run in {options.folder}")
    return options, sources


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-modelverse", description=__doc__)
    parser.add_argument("-O", dest="level", default="2")
    options, sources = parse_options(parser)
    level = f"-O{options.level}"
    engines = {"graph": ["--engine", "graph"], "baseline": ["--baseline"], level: [level]}
    rivals = ("graph", "baseline")
    heads = [
        "program",
        *(f"{name}, ms" for name in engines),
        *(f"{name}, requests" for name in engines),
        f"{level}, direct",
        *(f"{name} / {level}" for name in rivals),
    ]
    print(f"{platform.python_implementation()} {platform.python_version()}\n")
    print_row(heads)
    print_row(["---"] * len(heads))
    ratios = []
    for source in sources:
        runs = race(source, engines, options.repeats)
        if not runs[level]["task_seconds"]:
            sys.exit(
                f"error: {source.name} is too quick for this system's clock; raise the sizes in its input"
            )
        ratios.append([runs[name]["task_seconds"] / runs[level]["task_seconds"] for name in rivals])
        times = [f"{run['task_seconds'] * 1e3:,.1f}" for run in runs.values()]
        counts = [*(run["requests"] for run in runs.values()), runs[level]["direct_accesses"], *ratios[-1]]
        print_row([source.stem.removeprefix("bench_"), *times, *(f"{count:,.0f}" for count in counts)])
    means = [f"{geometric_mean(column):,.0f}" for column in zip(*ratios)]
    print_row(["geometric mean", *[""] * (len(heads) - 3), *means])


if __name__ == "__main__":
    main()
