"""Calls between the runtime and wasmtime, with values and exceptions as generated Python holds them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Trap
from ..exceptions import _exception
from ..functions import _Function, _Type
from ..stack import _SPREADERS
from .machine import _NativeSignature, _NativeThrown

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..core import _Core
    from .machine import _NativeMachine

_NATIVE_NUMBERS = frozenset(("i32", "i64", "f32", "f64"))
# The slot of a function whose type no call has, and that of the one which finds a function's type.
_NATIVE_PLACEHOLDER = 3
_NATIVE_TYPE_FINDER = 4


class _NativeValues:
    def __init__(self, machine: _NativeMachine, core: _Core) -> None:
        self.open_machine: _NativeMachine | None = machine
        self.library = machine.library
        self.core = core
        # What each of wasmtime's functions is to the runtime, and the other way round.
        self.items: dict[int, Any] = {}
        self.numbers: dict[Any, int] = {}
        # The first slot of each tag.
        self.tags: dict[Any, int] = {}
        # If the module has handlers: a tag that it doesn't know, which carries the exceptions of any other.
        self.foreign_tag: Any = None
        # What calls each function that has been called. Nothing else holds these, so closing frees the store.
        self.callers: dict[int, Callable[..., tuple[Any, ...]]] = {}

    @property
    def machine(self) -> _NativeMachine:
        if self.open_machine is None:
            raise Trap("the instance is closed")
        return self.open_machine

    def close(self) -> None:
        self.machine.hosts.functions.clear()
        self.open_machine = None
        self.items, self.numbers, self.tags, self.callers = {}, {}, {}, {}

    def service(self, slot: int, params: str, results: str) -> Callable[..., Any]:
        """What calls the function in `slot`."""
        return self.caller(self.machine.get_slot(slot)[0], _Type(params, results))

    def function(self, number: int, type: _Type) -> Any:
        if number not in self.items:
            function = self.items[number] = _Function(self.caller(number, type), type, self.core)
            self.numbers[function] = number
        return self.items[number]

    def caller(self, number: int, type: _Type) -> Callable[..., Any]:
        params, results = type.params, type.results
        is_plain = _NATIVE_NUMBERS.issuperset(params + results)

        def call(*args: Any) -> Any:
            if number not in self.callers:
                self.callers[number] = self.machine.caller(number, _NativeSignature(params, results))
            try:
                if is_plain:
                    values = self.callers[number](*args)
                else:
                    values = self.lifted(results, self.callers[number](*self.lowered(params, args)))
            except _NativeThrown:
                raise self._caught() from None
            return values[0] if len(values) == 1 else values or None

        return call

    def host_function(self, slot: int, type: _Type, host: Callable[..., Any]) -> int:
        """A new function of wasmtime's that calls `host`. The function in `slot` has its type."""
        params, results = type.params, type.results
        is_plain = _NATIVE_NUMBERS.issuperset(params + results)
        spread = _SPREADERS[len(params)]

        def action(*args: Any) -> Sequence[Any] | int:
            if self.core.meter is not None:
                self.core.meter.check_time()
            try:
                result = spread(host, args if is_plain else self.lifted(params, args))
            except Exception as error:
                if getattr(error, "_wasm_type", None) != "exnref" or self.foreign_tag is None:
                    raise
                return self._throw(error)
            values = (result,) if len(results) == 1 else result if results else ()
            return values if is_plain else self.lowered(results, values)

        return self.machine.host_function(slot, _NativeSignature(params, results), action)

    def lowered(self, kinds: Sequence[str], values: Sequence[Any]) -> list[Any]:
        """The result is to be used at once: the next collection may free its `externref`s."""
        lowered, roots = [*values], {}
        for place, (kind, value) in enumerate(zip(kinds, values)):
            if kind == "v128":
                lowered[place] = value.to_bytes(16, "little")
            elif value is None:
                lowered[place] = 0
            elif kind == "funcref":
                lowered[place] = self.number_of(value)
            elif kind == "externref":
                roots[place] = self._new_root(value)
        for place, root in roots.items():
            lowered[place] = self.library.externref_to_raw(self.machine.context, root)
            self.library.externref_unroot(root)
        return lowered

    def lifted(self, kinds: Sequence[str], values: Sequence[Any]) -> tuple[Any, ...]:
        lifted = [*values]
        for place, (kind, value) in enumerate(zip(kinds, values)):
            if kind == "v128":
                lifted[place] = int.from_bytes(value, "little")
            elif kind == "externref":
                lifted[place] = self._object_of(value) if value else None
        # These come last, since they may call the module.
        for place, kind in enumerate(kinds):
            if kind == "funcref":
                lifted[place] = self.item_of(values[place])
        return tuple(lifted)

    def number_of(self, item: Any) -> int:
        """A function from elsewhere is a placeholder until a call gives it a type."""
        host = getattr(item, "host", None)
        key = item if host is None else id(host)
        if key not in self.numbers:
            number = self.machine.host_function(_NATIVE_PLACEHOLDER, _NativeSignature((), ()), tuple)
            self.items[number], self.numbers[key] = item, number
        return self.numbers[key]

    def item_of(self, number: int) -> Any:
        if number and number not in self.items:
            (type,) = self.machine.service(_NATIVE_TYPE_FINDER, "funcref", "i32")(number)
            return self.function(number, self.core.names["Y"][type])
        return self.items.get(number)

    def _new_root(self, value: object) -> Any:
        library, key, root = self.library, next(self.library.keys), self.library.handle()
        for _ in range(2):
            library.objects[key] = value
            if library.externref_new(self.machine.context, key, library.drop_object, root):
                return root
            self.machine.store.gc()
        raise MemoryError("wasmtime has no room for another `externref`")

    def _object_of(self, number: int) -> object:
        library, root = self.library, self.library.handle()
        library.externref_from_raw(self.machine.context, number, root)
        found = library.objects[library.externref_data(self.machine.context, root)]
        library.externref_unroot(root)
        return found

    def _caught(self) -> Any:
        """The exception that has left the module."""
        library, machine, root = self.library, self.machine, self.library.handle()
        library.context_take_exception(machine.context, root)
        try:
            for tag, slot in self.tags.items():
                has_tag = machine.service(slot + 1, "exnref", "i32")
                if has_tag(library.exnref_to_raw(machine.context, root))[0]:
                    unpack = machine.service(slot + 2, "exnref", " ".join(tag.params))
                    values = self.lifted(tag.params, unpack(library.exnref_to_raw(machine.context, root)))
                    return values[0] if tag is self.foreign_tag else _exception(tag, *values)
            raise AssertionError("an exception has one of the module's tags")
        finally:
            library.exnref_unroot(root)

    def _throw(self, thrown: Any) -> int:
        """What a host function gives wasmtime, for it to throw `thrown`."""
        if thrown.tag not in self.tags:
            thrown = _exception(self.foreign_tag, thrown)
        library, machine, root = self.library, self.machine, self.library.handle()
        make = machine.service(self.tags[thrown.tag], " ".join(thrown.tag.params), "exnref")
        library.exnref_from_raw(machine.context, make(*self.lowered(thrown.tag.params, thrown._raw))[0], root)
        # It takes the handle over.
        trap: int = library.context_set_exception(machine.context, root)
        return trap
