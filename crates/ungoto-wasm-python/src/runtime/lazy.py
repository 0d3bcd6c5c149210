"""Functions that are byte-compiled at their first call."""

from __future__ import annotations

import marshal
from types import CodeType
from typing import TYPE_CHECKING

from .code_cache import _CodeCache, _open_cache
from .errors import Trap
from .functions import _Function
from .linker import _Linker
from .phases import _needs_phases, _with_phases
from .stack import _SPREADERS

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# Shared by all instances.
_compiled: dict[int, CodeType] = {}
# The module's one cache, or `None`, from the first instance on.
_code_caches: list[_CodeCache | None] = []


def _compile_function(source: str) -> CodeType:
    return compile(
        _with_phases(source) if _needs_phases() else source, f"<{__name__}>", "exec", dont_inherit=True
    )


def _byte_code(place: int, source: str | CodeType) -> CodeType:
    if isinstance(source, CodeType):
        return source
    cache = _code_caches[0]
    stored = None if cache is None else cache.find(place, source.encode())
    code: CodeType = _compile_function(source) if stored is None else marshal.loads(stored)
    if cache is not None and stored is None:
        cache.add(place, source.encode(), lambda: marshal.dumps(code))
    return code


def _define_lazily(
    linker: _Linker, functions: Sequence[tuple[str, int] | None], source_of: Callable[[int], str | CodeType]
) -> None:
    """Takes each function's name and type. `source_of` gets its place in that list."""
    names, types = linker.names, linker.names["Y"]
    if not _code_caches:
        _code_caches.append(_open_cache(".phased-functions" if _needs_phases() else ".functions"))

    def with_thunk(place: int, name: str, type: int) -> _Function:
        def resolve() -> Callable[..., Any]:
            if function._call is first_call:
                if linker.core.is_closed:
                    raise Trap("the instance is closed")
                if place not in _compiled:
                    _compiled[place] = _byte_code(place, source_of(place))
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
