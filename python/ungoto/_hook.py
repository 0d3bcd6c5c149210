"""Lets `import lib` find `lib.wasm`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from ._cache import default_folder
from ._loading import fill
from ._settings import Settings


class WasmImporter(MetaPathFinder, Loader):
    """It comes last among the finders, so that a module of any other kind wins."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for folder in sys.path if path is None else path:
            candidate = (
                os.path.join(folder, fullname.rpartition(".")[2] + ".wasm") if isinstance(folder, str) else ""
            )
            if os.path.isfile(candidate):
                return spec_from_file_location(fullname, os.path.abspath(candidate), loader=self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        file_name = str(module.__file__)
        fill(module, Path(file_name).read_bytes(), self.settings, file_name, default_folder())


def install(settings: Settings) -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, WasmImporter)]
    sys.meta_path.append(WasmImporter(settings))
