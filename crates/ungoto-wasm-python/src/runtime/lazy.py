"""Functions that are byte-compiled at their first call."""

from __future__ import annotations

from types import CodeType
from typing import TYPE_CHECKING

from .errors import Trap
from .functions import _Function
from .linker import _Linker
from .stack import _SPREADERS

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# Shared by all instances.
_compiled: dict[int, CodeType] = {}


def _define_lazily(
    linker: _Linker, functions: Sequence[tuple[str, int] | None], source_of: Callable[[int], str | CodeType]
) -> None:
    """Takes each function's name and type. `source_of` gets its place in that list."""
    names, types = linker.names, linker.names["Y"]

    def with_thunk(place: int, name: str, type: int) -> _Function:
        def resolve() -> Callable[..., Any]:
            if function._call is first_call:
                if linker.core.is_closed:
                    raise Trap("the instance is closed")
                if place not in _compiled:
                    code = source_of(place)
                    _compiled[place] = (
                        code
                        if isinstance(code, CodeType)
                        else compile(code, f"<{__name__}>", "exec", dont_inherit=True)
                    )
                for constant in _compiled[place].co_consts:
                    if isinstance(constant, CodeType):
                        linker.provide(constant)
                # Only a function that `def` makes gets its calls specialized.
                exec(_compiled[place], names)
                function.replace_thunk(names[name])
            return function._call

        def first_call(*args: Any) -> Any:
            return _SPREADERS[len(args)](resolve(), args)

        first_call.__dict__["resolve"] = resolve
        function = _Function(first_call, types[type], linker.core)
        function.holders = {}
        names[name] = first_call
        return function

    linker.functions += [row and with_thunk(place, *row) for place, row in enumerate(functions)]
