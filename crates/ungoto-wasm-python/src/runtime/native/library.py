"""The `wasmtime` package, and the few functions of its C library that are called directly.

The package's own calls take ten times as long, lack some types, and crash if Ctrl-C comes as a callback
starts. Only pointers and numbers are passed, so no layout of a struct is assumed.
"""

from __future__ import annotations

import _thread
import sys
from itertools import count as count_from
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# How much of a thread's C stack WebAssembly may use. Only on Linux is it known how much there is.
_NATIVE_STACK_BYTES = 2 << 20 if sys.platform == "linux" else 512 << 10
# Any of the library's handles fits in this.
_NATIVE_HANDLE_BYTES = 64

# Each result and parameter is `p` for a pointer or a size, `i` for 32 bits, `b` for a boolean, or `v` for
# nothing.
_NATIVE_PROTOTYPES = """
    p wasmtime_func_call_unchecked ppppp
    v wasmtime_func_new_unchecked pppppp
    p wasmtime_func_type pp
    v wasmtime_func_from_raw ppp
    p wasmtime_func_to_raw pp
    v wasm_functype_delete p
    p wasmtime_trap_new pp
    v wasm_trap_message pp
    v wasm_trap_delete p
    v wasmtime_error_message pp
    v wasmtime_error_delete p
    v wasm_byte_vec_delete p
    b wasmtime_externref_new pppp
    p wasmtime_externref_data pp
    v wasmtime_externref_unroot p
    v wasmtime_externref_from_raw pip
    i wasmtime_externref_to_raw pp
    p wasmtime_store_context p
    v wasmtime_exnref_from_raw pip
    i wasmtime_exnref_to_raw pp
    v wasmtime_exnref_unroot p
    p wasmtime_context_set_exception pp
    b wasmtime_context_take_exception pp
"""


class _NativeLibrary:
    """Has each of those functions under its name, without `wasmtime_`."""

    def __init__(self, callback: Callable[..., int]) -> None:
        """`callback` is the function through which wasmtime calls Python."""
        import ctypes

        import wasmtime

        self.callback = callback
        self.ctypes: Any = ctypes
        self.package: Any = wasmtime
        self.handle = ctypes.c_char * _NATIVE_HANDLE_BYTES
        types: Any = {"p": ctypes.c_void_p, "i": ctypes.c_uint32, "b": ctypes.c_bool, "v": None}
        words = iter(_NATIVE_PROTOTYPES.split())
        for result, name, params in zip(words, words, words):
            prototype = ctypes.CFUNCTYPE(types[result], *map(types.get, params))
            setattr(self, name.removeprefix("wasmtime_"), prototype((name, self.package._ffi.dll)))

        # The host's objects that `externref`s stand for. No Python code runs as one is dropped.
        self.objects: dict[int, object] = {}
        self.keys = count_from(1)
        self.drop_object = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.objects.pop)
        self.engine = wasmtime.Engine(self._config())

    def _config(self) -> Any:
        config = self.package.Config()
        config.wasm_gc = config.wasm_function_references = config.wasm_exceptions = True
        config.wasm_relaxed_simd_deterministic = True
        config.max_wasm_stack = _NATIVE_STACK_BYTES
        # The host keeps views of memory.
        config.memory_may_move = False
        # A fork loses the pool of threads, and the child would then wait for it for ever.
        config.parallel_compilation = False
        return config

    def message(self, failure: int, read: Any, delete: Any) -> str:
        """The text of a trap or an error, which is then deleted."""
        text = (self.ctypes.c_size_t * 2)()
        read(failure, text)
        message: str = self.ctypes.string_at(text[1], text[0]).decode(errors="replace").rstrip("\0")
        self.wasm_byte_vec_delete(text)
        delete(failure)
        return message

    def stack_extent(self) -> tuple[int, int] | None:
        """The lowest and highest address of this thread's C stack, if that is known."""
        if sys.platform != "linux":
            return None
        ctypes = self.ctypes
        libc, attributes = ctypes.CDLL(None), (ctypes.c_uint64 * 32)()
        if libc.pthread_getattr_np(ctypes.c_ulong(_thread.get_ident()), attributes):
            return None
        low, size = ctypes.c_size_t(), ctypes.c_size_t()
        libc.pthread_attr_getstack(attributes, ctypes.byref(low), ctypes.byref(size))
        libc.pthread_attr_destroy(attributes)
        return low.value, low.value + size.value

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
