"""Functions that are byte-compiled at their first call."""

from __future__ import annotations

import marshal
from types import CodeType
from typing import TYPE_CHECKING

from .code_cache import _CodeCache, _open_cache
from .cold import _COLD_FRAMES, _can_run_cold, _ColdFunction
from .errors import Trap
from .functions import _Function
from .linker import _Linker
from .phases import _needs_phases, _with_phases
from .stack import _SPREADERS

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# A module has at most a million functions, and a component a thousand modules.
_BITS_OF_A_PLACE = 20
# Shared by all instances.
_compiled: dict[int, CodeType] = {}
# The module's one cache, or `None`, from the first instance on.
_code_caches: list[_CodeCache | None] = []


def _compile_function(source: str) -> CodeType:
    source = _with_phases(source) if _needs_phases() else source
    return compile(source, f"<{__name__}>", "exec", dont_inherit=True)


def _kept_code(key: int, origin: bytes, make_source: Callable[[], str]) -> CodeType:
    """`origin` stands for all that the source is made from."""
    cache = _code_caches[0]
    stored = None if cache is None else cache.find(key, origin)
    code: CodeType = _compile_function(make_source()) if stored is None else marshal.loads(stored)
    if cache is not None and stored is None:
        cache.add(key, origin, lambda: marshal.dumps(code))
    return code


class _LazyFunction:
    """In the cache, a piece's key has the piece's place above the function's `key`."""

    __slots__ = ("cold", "function", "key", "linker", "may_run_cold", "name", "place", "source_of")

    def __init__(
        self,
        linker: _Linker,
        place: int,
        name: str,
        source_of: Callable[[int], str | CodeType],
        may_run_cold: bool,
    ) -> None:
        self.linker = linker
        self.place = place
        self.key = linker.module_number << _BITS_OF_A_PLACE | place
        self.name = name
        self.source_of = source_of
        self.may_run_cold = may_run_cold
        self.cold: _ColdFunction | None = None
        self.function: _Function

    def thunk(self, *args: Any) -> Any:
        if self.may_run_cold and not self.linker.core.is_closed:
            self.cold, self.may_run_cold = self._in_pieces(), False
        if self.cold is None or self.cold.is_hot() or self.linker.core.is_closed:
            return _SPREADERS[len(args)](self.resolve(), args)

        cold = self.cold
        result = cold.call(args)
        if cold.is_hot():
            # The next start is to find it whole, even if this was the only call.
            self.resolve()
        return result

    def resolve(self) -> Callable[..., Any]:
        if self.function.holders is not None:
            if self.linker.core.is_closed:
                raise Trap("the instance is closed")
            if self.key not in _compiled:
                source = self.source_of(self.place)
                _compiled[self.key] = (
                    source
                    if isinstance(source, CodeType)
                    else _kept_code(self.key, source.encode(), lambda: source)
                )
            self.function.replace_thunk(self._define(_compiled[self.key], self.linker.names))
            self.cold = None
        return self.function._call

    def _define(self, code: CodeType, scope: dict[str, Any]) -> Callable[..., Any]:
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.linker.provide(constant)
        # Only a function that `def` makes gets its calls specialized.
        exec(code, self.linker.names, scope)
        defined: Callable[..., Any] = scope[self.name]
        return defined

    def _in_pieces(self) -> _ColdFunction | None:
        cache = _code_caches[0]
        if self.key in _compiled or (cache is not None and self.key in cache.records):
            return None
        source = self.source_of(self.place)
        if not isinstance(source, str) or not _can_run_cold(source):
            return None

        origin = b"" if cache is None else cache.hash(source.encode())
        return _ColdFunction(
            source,
            self.linker,
            lambda place, make_source: _kept_code(place << 32 | self.key, origin, make_source),
            lambda text: self._define(_compile_function(text), {}),
        )


def _define_lazily(
    linker: _Linker, functions: Sequence[tuple[str, int] | None], source_of: Callable[[int], str | CodeType]
) -> None:
    """Takes each function's name and type. `source_of` gets its place in that list."""
    names, types = linker.names, linker.names["Y"]
    # A process that makes a second instance is there to stay.
    is_first = not _code_caches
    if is_first:
        _code_caches.append(_open_cache(".phased-functions" if _needs_phases() else ".functions"))
        linker.core.need_frames(_COLD_FRAMES)

    def with_thunk(place: int, name: str, type: int) -> _Function:
        lazy = _LazyFunction(linker, place, name, source_of, is_first)
        thunk = names[name] = lazy.thunk
        function = lazy.function = _Function(thunk, types[type], linker.core)
        function.holders = {}
        return function

    linker.functions += [row and with_thunk(place, *row) for place, row in enumerate(functions)]
