"""One instance on wasmtime: calling what is in its slots, and putting Python functions there.

At this level a reference is wasmtime's own number for it, and 0 is null.
"""

from __future__ import annotations

from struct import Struct
from typing import TYPE_CHECKING

from .hosts import _NativeHosts
from .traps import _native_trap

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .library import _NativeLibrary

# Each value takes 16 bytes.
_NATIVE_FORMATS = {"i64": "Q8x", "f32": "f12x", "f64": "d8x", "v128": "16s", "funcref": "Q8x"}


class _NativeSignature:
    def __init__(self, params: Sequence[str], results: Sequence[str]) -> None:
        self.params, self.results = (
            Struct("<" + "".join([_NATIVE_FORMATS.get(kind, "I12x") for kind in kinds]))
            for kinds in (params, results)
        )
        self.count = max(len(params), len(results), 1)


class _NativeThrown(Exception):
    """The module threw the exception that the store now holds."""


class _NativeMachine:
    """Holds the store, which is freed with it."""

    def __init__(
        self, library: _NativeLibrary, store: Any, exports: Any, get_module: Callable[[], bytes]
    ) -> None:
        self.library = library
        self.store = store
        self.exports = exports
        self.context = library.store_context(store.ptr())
        self.hosts = _NativeHosts(library)
        self.get_module = get_module
        self.callback = self.hosts.callback()
        # The store calls this one as it is deleted.
        store.drop_object = library.drop_object

        pointer = library.ctypes.pointer
        self.get_slot = self._caller(pointer(exports["get"]._func), _NativeSignature(["i32"], ["funcref"]))
        self.set_slot = self._caller(pointer(exports["set"]._func), _NativeSignature(["i32", "funcref"], []))

    def caller(self, function: int, signature: _NativeSignature) -> Callable[..., tuple[Any, ...]]:
        """What calls a function of this store."""
        call = self._caller(self._handle(function), signature)
        call.__dict__["machine"] = self
        return call

    def service(self, slot: int, params: str, results: str) -> Callable[..., tuple[Any, ...]]:
        return self.caller(self.get_slot(slot)[0], _NativeSignature(params.split(), results.split()))

    def host_function(
        self, slot: int, signature: _NativeSignature, action: Callable[..., Sequence[Any] | int]
    ) -> int:
        """A new function of the type of that in `slot`. `action` gives the results, or a trap."""
        library = self.library
        at_address = (library.ctypes.c_char * (16 * signature.count)).from_address
        unpack, pack = signature.params.unpack_from, signature.results.pack_into

        def run(address: int) -> int:
            values = at_address(address)
            results = action(*unpack(values))
            if isinstance(results, int):
                return results
            pack(values, 0, *results)
            return 0

        index = len(self.hosts.functions)
        self.hosts.functions.append(run)
        made = library.handle()
        type = library.func_type(self.context, self._handle(self.get_slot(slot)[0]))
        library.func_new_unchecked(self.context, type, self.callback, index, None, made)
        library.wasm_functype_delete(type)
        function: int = library.func_to_raw(self.context, made)
        return function

    def _handle(self, function: int) -> Any:
        handle = self.library.handle()
        self.library.func_from_raw(self.context, function, handle)
        return handle

    def _caller(self, handle: Any, signature: _NativeSignature) -> Callable[..., tuple[Any, ...]]:
        """It doesn't hold the machine, so that the machine can hold it without a cycle."""
        library, hosts, context, count = self.library, self.hosts, self.context, signature.count
        new_values, new_trap = library.ctypes.c_char * (16 * count), library.ctypes.c_size_t * 1
        pack, unpack = signature.params.pack_into, signature.results.unpack_from
        get_module = self.get_module

        def call(*args: Any) -> tuple[Any, ...]:
            values, trap = new_values(), new_trap()
            pack(values, 0, *args)
            hosts.prepare_call()
            hosts.error = None
            error = library.func_call_unchecked(context, handle, values, count, trap)
            if error or trap[0]:
                _native_fail(hosts, error, trap[0], get_module)
            return unpack(values)

        return call


def _native_fail(hosts: _NativeHosts, error: int | None, trap: int, get_module: Callable[[], bytes]) -> None:
    library = hosts.library
    raised, hosts.error = hosts.error, None
    if error:
        message = library.message(error, library.error_message, library.error_delete)
    else:
        message = library.message(trap, library.wasm_trap_message, library.wasm_trap_delete)
    try:
        if raised is not None:
            raise raised
        raise _NativeThrown if "thrown Wasm exception" in message else _native_trap(message, get_module)
    finally:
        # Its traceback holds this frame, and a cycle would keep the instance alive.
        del raised
