"""The classes of a component's values, and the module's names for them."""

from __future__ import annotations

from dataclasses import make_dataclass
from enum import Enum as _Enum
from enum import Flag as _Flag
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Wrapper:
    __match_args__ = ("value",)

    def __init__(self, value: Any = None) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.value == other.value

    def __hash__(self) -> int:
        return hash((type(self), self.value))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


class Ok(_Wrapper):
    """The success of a `result` that is not a function's own."""


class Some(_Wrapper):
    """The value of an `option` of an `option`."""


class Err(_Wrapper, Exception):
    """The error of a `result`. A function raises it."""

    def __init__(self, value: Any = None) -> None:
        self.value = value
        self.args = (value,)


def _named(name: str) -> Callable[[Any], Any]:
    """Gives a class the dotted name under which the module has it."""

    def rename(made: Any) -> Any:
        made.__name__, made.__qualname__, made.__module__ = name.rpartition(".")[2], name, __name__
        return made

    return rename


def _record_class(name: str, fields: str) -> Any:
    return _named(name)(make_dataclass("Record", [(field, object) for field in fields.split()]))


def _enum_class(name: str, cases: str) -> Any:
    make: Any = _Enum
    return _named(name)(make("Enum", cases, start=0, module=__name__))


def _flags_class(name: str, flags: str) -> Any:
    make: Any = _Flag
    return _named(name)(make("Flags", flags, module=__name__))


def _union_of(cases: tuple[Any, ...]) -> Any:
    # It takes long to import, and only variants need it.
    import typing

    return vars(typing)["Union"][cases]


def _namespace(name: str, members: dict[str, Any]) -> Any:
    return type(name, (), {"__module__": __name__, **members})


def _wit_name(name: str) -> Any:
    """The module's `__getattr__`. As globals, these names could hide Python's own from the runtime."""
    try:
        return globals()["_WIT_NAMES"][name]
    except KeyError:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}") from None


def _wit_names() -> list[str]:
    return [*globals(), *globals()["_WIT_NAMES"]]
