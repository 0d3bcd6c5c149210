"""What the spec driver needs of whatever runs the modules."""

from __future__ import annotations

from typing import Any, Protocol


class Trapped(Exception):
    """The message is the specification's wording, or several that it may be, between bars."""


class Unlinkable(Exception):
    pass


class Thrown(Exception):
    """A WebAssembly exception was not caught."""


class Runner(Protocol):
    """Values are as in generated modules: signed ints, floats, unsigned ints for v128, None for null."""

    def instantiate(self, path: str, imports: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """A new instance's exports, which can be given as imports, to `call` and to `read_global`."""

    def call(self, function: Any, arguments: list[Any]) -> list[Any]: ...

    def read_global(self, variable: Any) -> Any: ...

    def is_reference(self, value: Any, kind: str) -> bool:
        """Whether a value other than null is of an abstract type, such as `funcref` or `i31ref`."""
