"""Fills a module object with WebAssembly whose functions are compiled at their first call."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType

from . import _native
from ._cache import Cache
from ._settings import Settings


class Functions:
    """Stands in for a generated module's table of sources. With a warm cache the input is never decoded."""

    # The module, which knows how its functions are to be compiled on this Python.
    module: ModuleType

    def __init__(
        self, wasm: bytes, settings: Settings, file_name: str | None, cache_folder: Path | None
    ) -> None:
        self.arguments = wasm, settings, file_name
        self.cache = Cache(cache_folder, wasm, settings)

    @cached_property
    def compiler(self) -> _native.OnDemand:
        return _native.OnDemand(*self.arguments)

    def skeleton(self) -> CodeType:
        return self.cache.code(
            "module", lambda: compile(self.compiler.skeleton(), "<wasm>", "exec", dont_inherit=True)
        )

    def __getitem__(self, place: int) -> CodeType:
        letter = "p" if self.module._needs_phases() else "f"
        return self.cache.code(
            f"{letter}{place}", lambda: self.module._compile_function(self.compiler.function(place))
        )


def fill(
    module: ModuleType, wasm: bytes, settings: Settings, file_name: str | None, cache_folder: Path | None
) -> None:
    functions = Functions(wasm, settings, file_name, cache_folder)
    exec(functions.skeleton(), vars(module))
    functions.module = module
    vars(module)["_SOURCES"] = functions
