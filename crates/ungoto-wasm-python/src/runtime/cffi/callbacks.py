"""`ffi.callback`."""

from __future__ import annotations

import gc
import sys
from typing import TYPE_CHECKING

from ..calls import _Call
from ..errors import Trap
from ..functions import _Callback, _Type
from ..pointers import _add_pointer
from .calls import _CFunctionType
from .heap import _C_HEAP, _report_ignored
from .owners import _CFindable, _find_registered

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..core import _Holder


class _CSlot(_Callback):
    """An element of the table that stands for one callback after another. wasmtime never frees a function."""

    def __init__(self, wasm_type: _Type) -> None:
        super().__init__(self.run)
        self.wasm_type = wasm_type
        self.pointer = 0

    def place(self, holder: _Holder, key: Any, type: _Type) -> bool:
        return type.key == self.wasm_type.key and super().place(holder, key, type)

    def run(self, *words: Any) -> Any:
        callback = _find_registered(_C_CALLBACKS, self.pointer)
        if callback is None:
            raise Trap("a callback was called after its cdata had been collected")
        _C_HEAP.to_python()
        was_collecting = _C_HEAP.was_collecting
        try:
            if was_collecting:
                gc.enable()
            return callback.run(words)
        finally:
            if was_collecting:
                gc.disable()
            _C_HEAP.to_c()


_C_CALLBACKS: dict[int, tuple[Callable[[], Any], int]] = {}
# By the key of their type: the slots whose callbacks have been finalized.
_C_FREED_SLOTS: dict[str, list[int]] = {}


class _CCallback(_CFindable):
    def __init__(self, type: _CFunctionType, function: Any, error: Any, on_error: Any) -> None:
        if type.ellipsis:
            raise NotImplementedError(f"'{type.cname}': a callback can't take `...`")
        self.signature = signature = type._signature()
        self.function = function
        self.on_error = on_error
        has_default = error is None and signature.result is not None
        self.error_image = bytes(type.result._size or 0) if has_default else signature.result_image(error)
        self.freed = _C_FREED_SLOTS.setdefault(signature.wasm_type.key, [])
        _Call(_C_HEAP.start()._core.turn).run(self._take_slot)

    def _take_slot(self) -> None:
        if self.freed and _find_registered(_C_CALLBACKS, self.freed[0]) is None:
            pointer = self.freed.pop(0)
        else:
            slot = _CSlot(self.signature.wasm_type)
            pointer = slot.pointer = _add_pointer(_C_HEAP.core, slot)
        self.register(_C_CALLBACKS, pointer)

    def __del__(self) -> None:
        super().__del__()
        if hasattr(self, "number"):
            self.freed.append(self.number)

    def describe(self) -> str:
        return f"calling {self.function!r}"

    def run(self, words: Sequence[Any]) -> Any:
        signature = self.signature
        try:
            image = signature.result_image(self.function(*signature.arguments_from(words)))
        except Trap:
            raise
        except Exception:
            image = self._recover()
        return signature.give_result(words, image)

    def _recover(self) -> bytes | bytearray:
        """C can't be unwound, so it gets the value that was given for errors."""
        try:
            if self.on_error is None:
                raise
            kind, error, traceback = sys.exc_info()
            value = self.on_error(kind, error, traceback and traceback.tb_next)
            return self.error_image if value is None else self.signature.result_image(value)
        except Exception:
            _report_ignored(f"the cffi callback {self.function!r}")
            return self.error_image
