"""Functions, and how values cross between the host and WebAssembly.

Inside, an integer is unsigned, and several results are a tuple.
"""

from __future__ import annotations

from operator import index as as_index
from types import CoroutineType
from typing import TYPE_CHECKING

from .numbers import _f32_round
from .references import _is_a
from .stack import _enter_stack, _leave_stack
from .traps import _as_trap

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    _Host = TypeVar("_Host", bound=Callable[..., Any])

_INTEGER_SIGNS = {"i32": 1 << 31, "i64": 1 << 63}


class _Type:
    """A function type. Its key is the same in every module that has the type."""

    __slots__ = ("key", "params", "results")

    def __init__(self, params: str, results: str, key: str = "") -> None:
        self.key = key or f"funcref:({params})->({results})".replace(" ", ",")
        self.params = tuple(params.split())
        self.results = tuple(results.split())

    def __str__(self) -> str:
        return f"({' '.join(self.params)}) -> ({' '.join(self.results)})"


def _to_wasm(kind: str, value: Any) -> Any:
    sign = _INTEGER_SIGNS.get(kind)
    if sign:
        number = as_index(value)
        if not -sign <= number < 2 * sign:
            raise OverflowError(f"{number} does not fit in an {kind}")
        return number & (2 * sign - 1)
    if kind == "f32" or kind == "f64":
        if not hasattr(value, "__float__"):
            raise TypeError(f"an {kind} must be a number, not {type(value).__name__}")
        return float(value) if kind == "f64" else _f32_round(float(value))
    if kind == "v128":
        if not 0 <= as_index(value) < 1 << 128:
            raise OverflowError(f"{value} does not fit in a v128")
        return int(value)
    if kind in ("funcref", "funcref!") and value is not None and getattr(value, "kind", None) != "function":
        if not callable(value):
            raise TypeError(f"a funcref must be callable or None, not {type(value).__name__}")
        return _Callback(value)
    if not _is_a(value, kind):
        raise TypeError(f"{value!r} is not of the type {kind}")
    return value


def _to_host(kind: str, value: Any) -> Any:
    sign = _INTEGER_SIGNS.get(kind)
    if sign:
        return (value ^ sign) - sign
    return value.host if kind.startswith("funcref") and hasattr(value, "host") else value


def _results_to_host(results: tuple[str, ...], result: Any) -> Any:
    if len(results) == 1:
        return _to_host(results[0], result)
    return tuple(map(_to_host, results, result)) if results else None


def _results_to_wasm(host: object, results: tuple[str, ...], result: Any) -> Any:
    if type(result) is CoroutineType:
        result.close()
        raise TypeError(f"{host!r} is async, so compile with --resumable and use `call_async`")
    if len(results) < 2:
        return _to_wasm(results[0], result) if results else None
    if len(result) != len(results):
        raise TypeError(f"{host!r} must return {len(results)} values, not {len(result)}")
    return tuple(map(_to_wasm, results, result))


class Function:
    """An exported function. `params` and `results` name its types."""

    __slots__ = ("_call", "_holders", "_meter", "_type")
    kind = "function"

    def __init__(self, call: Callable[..., Any], type: _Type) -> None:
        self._call = call
        self._type = type
        self._meter: Any = None
        # While `_call` is a thunk: each dictionary and key under which it is held.
        self._holders: list[tuple[dict[Any, Any], Any]] | None = None

    @property
    def params(self) -> tuple[str, ...]:
        return self._type.params

    @property
    def results(self) -> tuple[str, ...]:
        return self._type.results

    @property
    def _wasm_type(self) -> str:
        return self._type.key

    def __repr__(self) -> str:
        return f"<WebAssembly function {self._type}>"

    def _arguments(self, args: Sequence[Any]) -> list[Any]:
        params = self._type.params
        if len(args) != len(params):
            raise TypeError(
                f"the function takes {len(params)} arguments ({', '.join(params)}), not {len(args)}"
            )
        return [*map(_to_wasm, params, args)]

    def __call__(self, *args: Any) -> Any:
        raw = self._arguments(args)
        _enter_stack()
        try:
            result = self._call(*raw) if self._meter is None else self._meter.run(self._call, raw)
        except Exception as error:
            trap = _as_trap(error)
            if trap is None:
                raise
            raise trap from None
        finally:
            _leave_stack()
        return _results_to_host(self._type.results, result)

    def _place(self, holder: dict[Any, Any], key: Any, type: _Type, caller: object) -> bool:
        """Puts what generated code calls in `holder[key]`, if the function has that type."""
        if not self._type.key.startswith(type.key):
            return False
        holder[key] = self._call
        if self._holders is not None:
            self._holders.append((holder, key))
        return True

    def _replace_thunk(self, call: Callable[..., Any]) -> None:
        for holder, key in self._holders or ():
            if holder.get(key) is self._call:
                holder[key] = call
        self._call, self._holders = call, None


class _Callback:
    """A Python callable in a table. It takes the type of whichever call reaches it."""

    kind = "function"
    _wasm_type = "funcref"

    def __init__(self, host: Callable[..., Any]) -> None:
        self.host = host

    def _place(self, holder: dict[Any, Any], key: Any, type: _Type, caller: object) -> bool:
        holder[key] = _from_host(self.host, type, caller)
        return True


def with_caller(function: _Host) -> _Host:
    """Marks a host function that gets the calling instance before its arguments."""
    from functools import wraps

    @wraps(function)
    def marked(*args: Any) -> Any:
        return function(*args)

    marked.__dict__["_wants_caller"] = True
    return marked  # type: ignore[return-value]


def _from_host(host: Callable[..., Any], type: _Type, caller: object) -> Callable[..., Any]:
    params, results = type.params, type.results
    first = (caller,) if getattr(host, "_wants_caller", False) else ()

    def _call_host(*args: Any) -> Any:
        return _results_to_wasm(host, results, host(*first, *map(_to_host, params, args)))

    _call_host.__dict__["host_parts"] = host, first, type
    return _call_host
