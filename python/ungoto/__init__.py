"""Compiles WebAssembly to fast, pure Python, ahead of time or on demand."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from types import ModuleType
from typing import Literal, overload

from . import _native
from ._cache import default_folder
from ._loading import fill
from ._native import CompileError
from ._settings import Settings

__all__ = ["CompileError", "compile", "install_import_hook", "load"]
__version__ = _native.VERSION

_Input = bytes | bytearray | memoryview | str | os.PathLike[str]


def _read(source: _Input) -> tuple[bytes, str | None]:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source), None
    return Path(source).read_bytes(), os.fsencode(source).decode(errors="replace")


@overload
def compile(
    source: _Input,
    target: Literal["python"] = ...,
    opt: str | int = ...,
    *,
    fuel: bool = ...,
    resumable: bool = ...,
    embed_wasm: bool = ...,
    cffi: bool = ...,
    keep_names: bool = ...,
) -> str: ...
@overload
def compile(
    source: _Input,
    target: Literal["wasm", "assembly"],
    opt: str | int = ...,
    *,
    keep_names: bool = ...,
    closed_world: bool = ...,
) -> bytes: ...
def compile(
    source: _Input,
    target: str = "python",
    opt: str | int = "2",
    *,
    fuel: bool = False,
    resumable: bool = False,
    embed_wasm: bool = False,
    cffi: bool = False,
    keep_names: bool = False,
    closed_world: bool = False,
) -> str | bytes:
    """Compiles a module, given as bytes or by its path, to Python source, WebAssembly or a .NET assembly.

    `opt` is one of 0, 1, 2, 3, "s" and "z". Bad input raises `CompileError`.
    """
    wasm, file_name = _read(source)
    settings = Settings(str(opt), fuel, resumable, keep_names, closed_world, embed_wasm, cffi)
    output, notes = _native.compile(wasm, target, settings, file_name)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return output.decode() if target == "python" else output


def load(
    source: _Input,
    *,
    opt: str | int = "2",
    fuel: bool = False,
    resumable: bool = False,
    embed_wasm: bool = False,
    cffi: bool = False,
    cache: bool | str | os.PathLike[str] = True,
) -> ModuleType:
    """A module with `instantiate`, from WebAssembly given as bytes or by its path.

    The whole is validated now, and each function is compiled at its first call. `cache` is the folder that
    keeps the results, `True` for the user's own, or `False` for none.
    """
    wasm, file_name = _read(source)
    folder = default_folder() if cache is True else Path(cache) if cache else None
    module = ModuleType(f"{Path(file_name).stem}_wasm" if file_name else "wasm")
    fill(
        module, wasm, Settings(str(opt), fuel, resumable, embed_wasm=embed_wasm, cffi=cffi), file_name, folder
    )
    return module


def install_import_hook(
    *,
    opt: str | int = "2",
    fuel: bool = False,
    resumable: bool = False,
    embed_wasm: bool = False,
    cffi: bool = False,
) -> None:
    """From now on `import lib` loads `lib.wasm`, if nothing else has the name."""
    from ._hook import install

    install(Settings(str(opt), fuel, resumable, embed_wasm=embed_wasm, cffi=cffi))
