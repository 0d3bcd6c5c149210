"""Reading `corpus.json`, `published.json` and `kernels.json`, whose forms the docs give."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Run:
    args: list[str]
    stdin: bytes
    stdout_sha256: str
    status: int

    def fault(self, stdout: bytes, status: int) -> str | None:
        if status != self.status:
            return f"the status is {status}, not {self.status}"
        if hashlib.sha256(stdout).hexdigest() != self.stdout_sha256:
            return f"the output is wrong; it has {len(stdout)} bytes and starts {stdout[:80]!r}"
        return None


@dataclass
class Program:
    name: str
    module: Path
    runs: list[Run]
    # The flags that wasm-opt needs to read it.
    features: list[str] = field(default_factory=list)


@dataclass
class Kernel:
    name: str
    module: Path
    n: int
    expected: int


def module_path(folder: Path, name: str) -> Path:
    text = folder / f"{name}.wat"
    return text if text.exists() else folder / f"{name}.wasm"


def read_corpus(manifest: Path, modules: Path) -> list[Program]:
    programs = []
    for name, program in json.loads(manifest.read_bytes())["programs"].items():
        runs = []
        for run in program["runs"]:
            stdin = (manifest.parent / run["stdin"]).read_bytes() if run["stdin"] else b""
            runs.append(Run(run["args"], stdin, run["stdout_sha256"], run["exit"]))
        programs.append(Program(name, module_path(modules, name), runs))
    return programs


def read_published(folder: Path) -> list[Program]:
    """Without those whose `features` are null, which are too large for wasm-opt."""
    modules = json.loads((folder / "published.json").read_bytes())
    return [
        Program(name, folder / module["path"], [], module["features"])
        for name, module in modules.items()
        if module.get("features") is not None
    ]


def read_kernels(folder: Path) -> list[Kernel]:
    kernels = json.loads((folder / "kernels.json").read_bytes())
    return [
        Kernel(name, module_path(folder, name), each["n"], each["expected"]) for name, each in kernels.items()
    ]
