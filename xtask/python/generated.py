"""Calling the command, and loading what it writes."""

from __future__ import annotations

import os
import subprocess
import types
from pathlib import Path
from typing import Any

LEVELS = ["0", "1", "2", "3", "s", "z"]


def ungoto_command() -> str:
    return os.environ.get("UNGOTO", "ungoto")


def compile_command(source: Path, output: Path, level: str) -> list[str]:
    return [ungoto_command(), "compile", str(source), "-o", str(output), f"-O{level}"]


def compile_to_python(source: Path, folder: Path, level: str) -> Path:
    output = folder / f"{source.stem}_wasm.py"
    subprocess.run(compile_command(source, output, level), check=True)
    return output


def load(path: Path) -> Any:
    """Imports a file without writing its byte code beside it."""
    module = types.ModuleType(path.stem)
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module
