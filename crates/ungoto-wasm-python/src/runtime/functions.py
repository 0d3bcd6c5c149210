"""Functions, and how values cross between the host and WebAssembly.

Inside, an integer is unsigned, and several results are a tuple.
"""

from __future__ import annotations

from itertools import repeat
from operator import index as as_index
from types import CoroutineType
from typing import TYPE_CHECKING
from weakref import ref

from .calls import _Call, _share_functions, _this_thread
from .numbers import _f32_round
from .references import _is_a
from .stack import _SPREADERS
from .traps import _raise_if_trap

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    from .core import _Core, _Holder
    from .turns import _Turn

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


def _to_wasm(kind: str, value: Any, turn: _Turn | None = None) -> Any:
    """`turn` is that of the instance, table or global that gets the value."""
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
    if kind.startswith("funcref") and value is not None:
        return _function_to_wasm(kind, value, turn)
    if not _is_a(value, kind):
        raise TypeError(f"{value!r} is not of the type {kind}")
    return value


def _function_to_wasm(kind: str, value: Any, turn: _Turn | None) -> Any:
    if getattr(value, "kind", None) != "function":
        if kind not in ("funcref", "funcref!"):
            raise TypeError(f"{value!r} is not of the type {kind}")
        if not callable(value):
            raise TypeError(f"a funcref must be callable or None, not {type(value).__name__}")
        return _Callback(value)

    function = value._function
    if not _is_a(function, kind):
        raise TypeError(f"{value!r} is not of the type {kind}")
    if function.core.turn is not turn:
        _share_functions(turn or function.core.turn, function.core.turn)
    return function


def _to_host(kind: str, value: Any) -> Any:
    sign = _INTEGER_SIGNS.get(kind)
    if sign:
        return (value ^ sign) - sign
    return value.for_host() if kind.startswith("funcref") and value is not None else value


def _results_to_host(results: tuple[str, ...], result: Any) -> Any:
    if len(results) == 1:
        return _to_host(results[0], result)
    return tuple(map(_to_host, results, result)) if results else None


def _results_to_wasm(host: object, results: tuple[str, ...], result: Any, turn: _Turn) -> Any:
    if type(result) is CoroutineType:
        result.close()
        raise TypeError(f"{host!r} is async, so compile with --resumable and use `call_async`")
    if len(results) < 2:
        return _to_wasm(results[0], result, turn) if results else None
    if len(result) != len(results):
        raise TypeError(f"{host!r} must return {len(results)} values, not {len(result)}")
    return tuple([_to_wasm(kind, value, turn) for kind, value in zip(results, result)])


class _Function:
    """A function as generated code holds it."""

    __slots__ = ("_call", "core", "handle", "holders", "type")

    def __init__(self, call: Callable[..., Any], type: _Type, core: _Core) -> None:
        self._call = call
        self.type = type
        self.core = core
        self.handle: Callable[[], Function | None] | None = None
        # While `_call` is a thunk: a weak reference to each holder that has it, with the keys.
        self.holders: dict[Callable[[], _Holder | None], set[Any]] | None = None

    @property
    def _wasm_type(self) -> str:
        return self.type.key

    def for_host(self) -> Function:
        handle = None if self.handle is None else self.handle()
        if handle is None:
            handle = Function(self)
            self.handle = ref(handle)
        return handle

    def place(self, holder: _Holder, key: Any, type: _Type) -> bool:
        """Puts what generated code calls under `key`, if the function has that type."""
        if not self.type.key.startswith(type.key):
            return False
        holders = self.holders
        if holders is not None:
            holders.setdefault(ref(holder, holders.pop), set()).add(key)
        holder.entries[key] = self._call
        return True

    def replace_thunk(self, call: Callable[..., Any]) -> None:
        for reference, keys in dict(self.holders or {}).items():
            holder = reference()
            for key in [*keys]:
                if holder is not None and holder.entries.get(key) is self._call:
                    holder.entries[key] = call
        self._call, self.holders = call, None


class Function:
    """An exported function. `params` and `results` name its types."""

    __slots__ = ("__weakref__", "_function", "_lease")
    kind = "function"

    def __init__(self, function: _Function) -> None:
        self._function = function
        self._lease = function.core.lease()

    @property
    def params(self) -> tuple[str, ...]:
        return self._function.type.params

    @property
    def results(self) -> tuple[str, ...]:
        return self._function.type.results

    def __repr__(self) -> str:
        return f"<WebAssembly function {self._function.type}>"

    def _arguments(self, args: Sequence[Any]) -> list[Any]:
        params = self._function.type.params
        if len(args) != len(params):
            raise TypeError(
                f"the function takes {len(params)} arguments ({', '.join(params)}), not {len(args)}"
            )
        return [*map(_to_wasm, params, args, repeat(self._function.core.turn))]

    def __call__(self, *args: Any) -> Any:
        function, raw = self._function, self._arguments(args)
        try:
            result = _Call(function.core.turn, function.core).run(function._call, raw)
        except BaseException as error:
            _raise_if_trap(error)
            raise
        return _results_to_host(function.type.results, result)


class _Callback:
    """A Python callable in a table. It takes the type of whichever call reaches it."""

    _wasm_type = "funcref"

    def __init__(self, host: Callable[..., Any]) -> None:
        self.host = host

    def for_host(self) -> Callable[..., Any]:
        return self.host

    def place(self, holder: _Holder, key: Any, type: _Type) -> bool:
        holder.entries[key] = _from_host(self.host, type, holder.core)
        return True


def with_caller(function: _Host) -> _Host:
    """Marks a host function that gets the calling instance before its arguments."""
    from functools import wraps

    @wraps(function)
    def marked(*args: Any) -> Any:
        return function(*args)

    marked.__dict__["_wants_caller"] = True
    return marked  # type: ignore[return-value]


def _from_host(host: Callable[..., Any], type: _Type, core: _Core) -> Callable[..., Any]:
    """What generated code calls for a function of the host's."""
    params, wants_caller = type.params, getattr(host, "_wants_caller", False)

    def invoke(args: Sequence[Any], converts_result: bool = True) -> Any:
        converted = [*map(_to_host, params, args)]
        if wants_caller:
            converted.insert(0, core.instance())
        result = _SPREADERS[len(converted)](host, converted)
        return _results_to_wasm(host, type.results, result, core.turn) if converts_result else result

    imported = _as_host(invoke)
    # A resumable call may have to await the result first.
    imported.__dict__["host_parts"] = host, type, _as_host(lambda args: invoke(args, converts_result=False))
    return imported


def _as_host(action: Callable[[Sequence[Any]], Any]) -> Callable[..., Any]:
    """Wraps what may run code of the host's. `traps.py` knows the wrapper by its name."""

    def _call_host(*args: Any) -> Any:
        call = _this_thread().calls[-1]
        try:
            call.to_host()
            return action(args)
        finally:
            call.from_host()

    return _call_host
