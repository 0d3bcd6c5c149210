"""Compares release builds of .NET programs with what ungoto makes of them: their times, and their sizes."""

from __future__ import annotations

import argparse
import gzip
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cil_self_check import Failed, dotnet_root, mono_libraries, output, reference_pack

LIBRARIES = ["mcs.exe", "System.Xml.dll", "System.Core.dll"]
# Each runtime's scale makes a kernel take some tens of milliseconds.
MONO_SCALES = {"Mono's JIT": ([], 4000), "Mono's interpreter": (["--interpreter"], 400)}
DOTNET_SCALE = 10_000
JSON_ROUNDS = 3

Command = list[str | Path]


def newtonsoft() -> Path:
    """The build for the .NET Framework that comes with the SDK."""
    return max(dotnet_root().glob("sdk/*/Sdks/Microsoft.NET.Sdk/tools/net4*/Newtonsoft.Json.dll"))


def build(source: Path, out: Path, references: list[Path]) -> Path:
    root = dotnet_root()
    compiler = max(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
    flags = ["-nologo", "-optimize+", f"-out:{out}", *(f"-r:{path}" for path in references)]
    output(root / "dotnet", compiler, *flags, source)
    return out


def build_for_mono(source: Path, folder: Path, *more: Path) -> Path:
    references = [mono_libraries() / f"{name}.dll" for name in ("mscorlib", "System", "System.Core")]
    return build(source, folder / f"{source.stem}.exe", [*references, *more])


def optimize(path: Path, folder: Path, level: str) -> Path:
    folder.mkdir(exist_ok=True)
    output(os.environ["UNGOTO"], "compile", path, "-o", folder / path.name, level)
    return folder / path.name


def ratios(before: Command, after: Command, repeats: int) -> dict[str, float]:
    """Each line of the programs has a kernel's name, its time and its result."""
    times: dict[str, tuple[list[float], list[float]]] = {}
    results: dict[str, str] = {}
    for _ in range(repeats):
        for side, command in enumerate([before, after]):
            for line in output(*command).decode().splitlines():
                name, time, result = line.split()
                times.setdefault(name, ([], []))[side].append(float(time))
                if results.setdefault(name, result) != result:
                    raise Failed(f"{name} gives {result}, and not {results[name]}")
    return {name: min(new) / min(old) for name, (old, new) in times.items()}


def kernels(source: Path, scratch: Path, level: str, repeats: int) -> None:
    rows = {}
    exe = build_for_mono(source, scratch)
    optimized = optimize(exe, scratch / "out", level)
    for name, (flags, scale) in MONO_SCALES.items():
        rows[name] = ratios(
            ["mono", *flags, exe, str(scale)], ["mono", *flags, optimized, str(scale)], repeats
        )

    pack = reference_pack()
    dll = build(source, scratch / f"{source.stem}.dll", sorted(pack.glob("*.dll")))
    framework = {"name": "Microsoft.NETCore.App", "version": pack.name.removeprefix("net") + ".0"}
    commands: list[Command] = []
    for path in (dll, optimize(dll, scratch / "out", level)):
        path.with_suffix(".runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"framework": framework}})
        )
        commands.append([dotnet_root() / "dotnet", path, str(DOTNET_SCALE)])
    rows["CoreCLR"] = ratios(commands[0], commands[1], repeats)

    names = list(rows["CoreCLR"])
    print(f"| Runtime | {' | '.join(names)} | Mean | Geometric mean |\n|---|{'--:|' * (len(names) + 2)}")
    for runtime, row in rows.items():
        figures = [*row.values(), statistics.mean(row.values()), statistics.geometric_mean(row.values())]
        print(f"| {runtime} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")


def instructions(exe: Path) -> tuple[int, str]:
    """How many the whole process runs on Mono's interpreter, and the checksum that it prints."""
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}"]
    command = [*counter, "mono", "--interpreter", str(exe), str(JSON_ROUNDS)]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    count = re.findall(r"I +refs: +([\d,]+)", ended.stderr)[0]
    return int(count.replace(",", "")), ended.stdout.split(maxsplit=2)[2]


def round_trips(source: Path, scratch: Path, level: str) -> None:
    if not shutil.which("valgrind"):
        raise Failed("there is no valgrind")
    exe = build_for_mono(source, scratch, newtonsoft())
    shutil.copy(newtonsoft(), scratch)
    folder = optimize(newtonsoft(), scratch / "out", level).parent
    before, expected = instructions(exe)
    after, checksum = instructions(Path(shutil.copy(exe, folder)))
    if checksum != expected:
        raise Failed(f"the checksum is {checksum}, and not {expected}")
    print(f"{source.stem}: {before:,} -> {after:,} instructions ({after / before - 1:+.1%})")


def sizes(scratch: Path) -> None:
    print("| Input | Bytes | `-Os` | `-Os`, gzipped | `-O2` |\n|---|--:|--:|--:|--:|")
    for path in [*(mono_libraries() / name for name in LIBRARIES), newtonsoft()]:
        old = path.read_bytes()
        small, fast = (optimize(path, scratch / "out", level).read_bytes() for level in ("-Os", "-O2"))
        pairs = [(old, small), (gzip.compress(old), gzip.compress(small)), (old, fast)]
        changes = " | ".join(f"{len(after) / len(before) - 1:+.1%}" for before, after in pairs)
        print(f"| `{path.name}` | {len(old):,} | {changes} |")


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench-cil", description=__doc__)
    parser.add_argument("--kernels", type=Path, metavar="FILE.cs", help="time the kernels of this program")
    parser.add_argument("--json", type=Path, metavar="FILE.cs", help="count this user of Newtonsoft.Json")
    parser.add_argument("--sizes", action="store_true", help="compare the sizes of some libraries")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="timed runs [default: 5]")
    parser.add_argument("-O", dest="level", default="2", help="the level to time [default: 2]")
    args = parser.parse_args()
    if not (args.kernels or args.json or args.sizes):
        parser.error("give --kernels, --json or --sizes")

    with tempfile.TemporaryDirectory() as temporary:
        try:
            if args.kernels:
                kernels(args.kernels, Path(temporary), f"-O{args.level}", args.repeats)
            if args.json:
                round_trips(args.json, Path(temporary), f"-O{args.level}")
            if args.sizes:
                sizes(Path(temporary))
        except Failed as failure:
            sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
