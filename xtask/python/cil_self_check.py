"""Optimizes two large programs that can judge themselves: Roslyn, and Mono's compiler and libraries.

Optimized Roslyn must compile the same bytes as before. Optimized mcs, on optimized libraries, must compile
programs that print on those libraries what they printed before. Flags that are not listed here go to
`ungoto compile`.
"""

from __future__ import annotations

import argparse
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).parents[2] / "tests/cil"
ROSLYN = ["Microsoft.CodeAnalysis.dll", "Microsoft.CodeAnalysis.CSharp.dll"]
MONO = ["mscorlib.dll", "System.dll", "System.Core.dll", "System.Xml.dll", "mcs.exe"]
WHERE = "class Where { static void Main() { System.Console.Write(typeof(object).Assembly.Location); } }"


class Failed(Exception):
    pass


def output(*command: str | Path, **variables: str) -> bytes:
    # .NET then needs no ICU.
    env = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"} | variables
    ended = subprocess.run(command, capture_output=True, env=env)
    if ended.returncode != 0:
        said = (ended.stdout + ended.stderr).decode(errors="replace")[-4000:]
        raise Failed(f"`{' '.join(map(str, command[:6]))} ...` ended with status {ended.returncode}:\n{said}")
    return ended.stdout


def optimize(path: Path, folder: Path, flags: list[str]) -> None:
    start = time.monotonic()
    out = folder / path.name
    output(os.environ["UNGOTO"], "compile", path, "-o", out, *flags)
    sizes = f"{path.stat().st_size:,} -> {out.stat().st_size:,} bytes"
    print(f"{path.name}: {sizes} in {time.monotonic() - start:.0f} s", flush=True)


def shipped(folder: Path, names: list[str]) -> list[str]:
    return [f"--ships-with={folder / name}" for name in names]


def sources(folders: list[Path], seeds: int, scratch: Path) -> list[Path]:
    found = [path for folder in [TESTS / "programs", *folders] for path in sorted(folder.glob("*.cs"))]
    sys.path.append(str(TESTS))
    program = runpy.run_path(str(TESTS / "random_csharp.py"))["program"]
    for seed in range(seeds):
        found.append(scratch / f"random{seed}.cs")
        found[-1].write_text(program(seed))
    return found


def dotnet_root() -> Path:
    found = shutil.which("dotnet")
    root = os.environ.get("DOTNET_ROOT") or (found and Path(found).resolve().parent)
    if not root or not list(Path(root).glob("sdk/*/Roslyn")):
        raise Failed("there is no .NET SDK: put `dotnet` on PATH, or set DOTNET_ROOT")
    return Path(root)


def reference_pack() -> Path:
    return max(dotnet_root().glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))


def mono_libraries() -> Path:
    mono = shutil.which("mono")
    if not mono or not shutil.which("mcs"):
        raise Failed("there is no Mono: install mono-mcs and mono-runtime")
    return Path(mono).resolve().parents[1] / "lib/mono/4.5"


def check_roslyn(programs: list[Path], scratch: Path, flags: list[str]) -> None:
    root = dotnet_root()
    original = max(root.glob("sdk/*/Roslyn/bincore"))
    optimized = scratch / "roslyn"
    optimized.mkdir(exist_ok=True)
    for path in original.glob("csc.*"):
        shutil.copy(path, optimized)
    # The compiler's own copies are precompiled. Those of `dotnet format` are the same code, as CIL only.
    libraries = original.parents[1] / "DotnetTools/dotnet-format"
    pack = reference_pack()
    for name in ROSLYN:
        optimize(libraries / name, optimized, [f"--reference={pack}", *shipped(libraries, ROSLYN), *flags])

    common = ["-nologo", "-unsafe", "-warn:0", "-deterministic", "-debug:embedded", "-target:library"]
    common += [f"-r:{path}" for path in sorted(pack.glob("*.dll"))]
    out = scratch / "compiled.dll"

    def compiled(compiler: Path, source: Path, mode: str) -> bytes:
        output(root / "dotnet", compiler / "csc.dll", source, mode, f"-out:{out}", *common)
        return out.read_bytes()

    # Each start takes seconds without precompiled code, so a program gets one mode.
    for index, source in enumerate(programs):
        mode = "-optimize-" if index % 2 else "-optimize+"
        if compiled(optimized, source, mode) != compiled(original, source, mode):
            raise Failed(f"optimized Roslyn compiles {source} with {mode} to other bytes")
    print(f"Optimized Roslyn compiles {len(programs)} programs to the same bytes.", flush=True)


def check_mono(programs: list[Path], scratch: Path, flags: list[str]) -> None:
    original = mono_libraries()
    optimized = scratch / "mono"
    optimized.mkdir(exist_ok=True)
    for name in MONO:
        optimize(original / name, optimized, [f"--reference={original}", *shipped(original, MONO), *flags])

    def on_optimized(*arguments: str | Path) -> bytes:
        return output("mono", *arguments, MONO_PATH=str(optimized))

    exe = scratch / "program.exe"
    common = ["-unsafe", "-warn:0", f"-lib:{original}", f"-out:{exe}"]
    (scratch / "where.cs").write_text(WHERE)
    output("mcs", scratch / "where.cs", *common)
    if Path(os.fsdecode(on_optimized(exe))).parent != optimized:
        raise Failed("Mono does not load the optimized core library")

    for source in programs:
        output("mcs", source, *common)
        expected = output("mono", exe)
        on_optimized(optimized / "mcs.exe", source, *common)
        if on_optimized(exe) != expected:
            raise Failed(f"{source} prints something else on optimized Mono")
    print(f"Optimized Mono compiles and runs {len(programs)} programs as before.", flush=True)


def main() -> None:
    checks = {"mono": check_mono, "roslyn": check_roslyn}
    parser = argparse.ArgumentParser("cargo xtask cil-self-check", description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=list(checks), help="run one of the checks")
    parser.add_argument(
        "--sources", type=Path, action="append", default=[], metavar="DIR", help="compile these programs too"
    )
    parser.add_argument("--seeds", type=int, default=2, metavar="N", help="random programs [default: 2]")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the optimized files here")
    args, flags = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as temporary:
        scratch = (args.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        programs = sources(args.sources, args.seeds, scratch)
        try:
            for name in [args.only] if args.only else checks:
                checks[name](programs, scratch, flags)
        except Failed as failure:
            sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
