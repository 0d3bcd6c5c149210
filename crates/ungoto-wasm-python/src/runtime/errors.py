"""The exceptions that a generated module raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any


class Trap(Exception):
    """The program did something that WebAssembly forbids. The message is the specification's."""


class OutOfFuel(Trap):
    """The instance used up its fuel."""


class Timeout(Trap):
    """A call ran for longer than the instance's timeout."""


class LinkError(Exception):
    """An import is missing or has the wrong type."""


class Exit(Exception):
    """The program called `proc_exit` with the status `code`."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return f"the program exited with status {self.code}"


class WasmException(Exception):
    """An exception that the program did not catch, or that a host function raises for it to catch."""

    _wasm_type = "exnref"

    def __init__(self, tag: Any, *values: Any) -> None:
        super().__init__()
        self.tag = tag
        self._raw = tag._to_wasm(values)

    @property
    def values(self) -> Any:
        return self.tag._to_host(self._raw)

    def __str__(self) -> str:
        return f"uncaught exception with the values {self.values}"
