"""The embedded module: whether wasmtime can run it here, compiling it, and instantiating it."""

from __future__ import annotations

import sys
from binascii import a2b_base64
from typing import TYPE_CHECKING

from ..code_cache import _open_cache
from ..errors import LinkError
from ..functions import _to_host
from ..tables import _MAX_TABLE_SIZE
from .hosts import _native_callback, _native_guarded, _native_has_room
from .library import _NativeLibrary
from .machine import _NativeMachine
from .traps import _native_trap

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..linker import _Linker


class _NativeModule:
    """`imports` has the name, among an instance's globals, of each import that is no function."""

    def __init__(
        self,
        compressed: bytes = b"",
        imports: Sequence[str] = (),
        *,
        uses_gc: bool = False,
        has_tail_calls: bool = False,
        prefers_python: bool = False,
        obstacle: str = "",
    ) -> None:
        self.compressed = compressed
        self.imports = imports
        self.uses_gc = uses_gc
        self.has_tail_calls = has_tail_calls
        self.prefers_python = prefers_python
        # Why wasmtime can't be used in this process, once that is known.
        self.obstacle = obstacle and f"the module has {obstacle}"
        self.compiled: tuple[_NativeLibrary, Any] | None = None

    def start(self, linker: _Linker, is_required: bool) -> _NativeMachine | None:
        """The instance, before any of its code has run. `None` if it is better left to Python."""
        if not is_required and self._is_better_in_python(linker):
            return None
        obstacle = self.obstacle or self._obstacle_in(linker) or self._load(linker.module_number)
        if self.compiled is not None and not obstacle:
            library, module = self.compiled
            if not _native_has_room(library):
                obstacle = "this thread's stack is too small"
            else:
                try:
                    return self._instantiate(library, module, linker)
                except (library.package.Trap, library.package.WasmtimeError) as error:
                    obstacle = str(error)
                if is_required and "wasm trap: " in obstacle:
                    raise _native_trap(obstacle, self._bytes)
        if is_required:
            raise LinkError(f'the module can\'t run on wasmtime, so use engine="python": {obstacle}')
        return None

    def _is_better_in_python(self, linker: _Linker) -> bool:
        """Only there is fuel the same on every machine, and do tail calls between instances take no stack."""
        calls_others = any(function.core is not linker.core for function in linker.functions)
        return self.prefers_python or linker.fuel is not None or (self.has_tail_calls and calls_others)

    def _bytes(self) -> bytes:
        import zlib

        return zlib.decompress(a2b_base64(self.compressed))

    def _obstacle_in(self, linker: _Linker) -> str:
        if self.uses_gc and linker.max_memory is not None:
            return "`max_memory` would not hold for its arrays"
        given = [linker.names[name] for name in self.imports]
        for each in given:
            is_shared = each.kind != "global" or each.mutable
            is_in_use = type(each).__name__.startswith("_Native") or given.count(each) > 1
            if each.kind == "memory":
                is_in_use = is_in_use or len(each._users) > 1 or any(map(_native_is_open, [*each._windows]))
            elif each.kind == "table":
                is_in_use = is_in_use or each._turn.core is not None or len(each._turn.root().sharers) > 1
            if is_shared and is_in_use:
                return f"it imports a {each.kind} that is already in use"
        return ""

    def _load(self, key: int) -> str:
        if self.compiled is None and sys.implementation.name != "cpython":
            self.obstacle = "it needs CPython"
        elif self.compiled is None:
            try:
                library = _NativeLibrary(_native_guarded(_native_callback))
                self.compiled = library, self._compile(library, key)
            except (RecursionError, MemoryError):
                raise
            except Exception as error:  # An audit hook or another release of the package may raise anything.
                self.obstacle = f"{type(error).__name__}: {error}"
        return self.obstacle

    def _compile(self, library: _NativeLibrary, key: int) -> Any:
        """wasmtime itself refuses code that another release or another processor has made."""
        wasmtime, cache = library.package, _open_cache(".wasmtime")
        stored = None if cache is None else cache.find(key, self.compressed)
        if cache is not None and stored is not None:
            try:
                return wasmtime.Module.deserialize(library.engine, stored)
            except wasmtime.WasmtimeError:
                cache.discard()
        module = wasmtime.Module(library.engine, self._bytes())
        if cache is not None:
            cache.add(key, self.compressed, lambda: bytes(module.serialize()))
        return module

    def _instantiate(self, library: _NativeLibrary, module: Any, linker: _Linker) -> _NativeMachine:
        store = library.package.Store(library.engine)
        store.set_limits(table_elements=linker.most_items(_MAX_TABLE_SIZE))
        types = [each.type for each in module.imports]
        given = [linker.names[name] for name in self.imports]
        copies = [_native_copy(library.package, store, *pair) for pair in zip(given, types)]
        return _NativeMachine(
            library, store, library.package.Instance(store, module, copies).exports(store), self._bytes
        )


def _native_is_open(reference: Any) -> bool:
    """Whether the host still uses a view."""
    try:
        return reference() is not None and len(reference()) >= 0
    except ValueError:
        return False


def _native_copy(wasmtime: Any, store: Any, given: Any, type: Any) -> Any:
    """wasmtime's own object for an import."""
    if given.kind == "global":
        return wasmtime.Global(store, type, _to_host(given.type, given._raw))
    if given.kind == "tag":
        return wasmtime.Tag(store, type)
    if given.kind == "table":
        limits = wasmtime.Limits(given.size, given.maximum)
        return wasmtime.Table(store, wasmtime.TableType(type.element, limits), None)
    memory = wasmtime.Memory(store, type)
    memory.grow(store, given.size - memory.size(store))
    if given.size:
        memory.write(store, given._data, 0)
    return memory
