"""Runs a script's modules as generated Python."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import generated
from spec_runner import Thrown, Trapped, Unlinkable


class PythonRunner:
    def __init__(self) -> None:
        self.modules: dict[str, Any] = {}

    def instantiate(self, path: str, imports: dict[str, dict[str, Any]]) -> dict[str, Any]:
        if path not in self.modules:
            self.modules[path] = generated.load(Path(path))
        exports = self.translate_errors(lambda: self.modules[path].instantiate(imports=imports)).exports
        return {name: exports[name] for name in exports}

    def call(self, function: Any, arguments: list[Any]) -> list[Any]:
        results = self.translate_errors(lambda: function(*arguments))
        if len(function.results) == 1:
            return [results]
        return [] if results is None else list(results)

    def read_global(self, variable: Any) -> Any:
        return variable.value

    def read_memory(self, memory: Any) -> bytes:
        return bytes(memory.read(0, len(memory)))

    def is_reference(self, value: Any, kind: str) -> bool:
        # The interface of generated modules tells only functions from other references.
        return callable(value) == (kind == "funcref")

    def translate_errors(self, action: Callable[[], Any]) -> Any:
        """Each module has its own exception classes, and a call can end in any module."""
        try:
            return action()
        except Exception as error:
            for module in self.modules.values():
                classes = (
                    (module.Trap, Trapped),
                    (module.LinkError, Unlinkable),
                    (module.WasmException, Thrown),
                )
                for theirs, ours in classes:
                    if isinstance(error, theirs):
                        raise ours(str(error)) from None
            raise
