"""Emscripten's imports for memory, failing and signals."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..errors import Trap
from ..functions import _Type
from ..memory import _memory_copy
from ..tables import _not_callable
from ..wasi.memory import _guest_span
from .state import _Emscripten

if TYPE_CHECKING:
    from typing import NoReturn

_ENOSYS_RESULT = 2**32 - 52


def _em_resize_heap(em: _Emscripten, size: int) -> int:
    """Growing is costly and `malloc` asks for little at a time, so this adds a fifth if it can."""
    memory = em.memory
    needed = max((size + 0xFFFF >> 16) - memory.size, 0)
    generous = min(max(needed, memory.size // 5), memory._limit - memory.size)
    return int((generous >= needed and memory._grow(generous) >= 0) or memory._grow(needed) >= 0)


def _em_get_heap_max(em: _Emscripten) -> int:
    return em.memory._limit << 16


def _em_memcpy_js(em: _Emscripten, target: int, source: int, size: int) -> None:
    _memory_copy(em.memory, em.memory, target, source, size)


def _em_memcpy_big(em: _Emscripten, target: int, source: int, size: int) -> int:
    _em_memcpy_js(em, target, source, size)
    return target


def _em_abort(em: _Emscripten) -> NoReturn:
    raise Trap("the program called abort()")


_em_abort_js = _em_abort


def _em_assert_fail(em: _Emscripten, condition: int, file: int, line: int, function: int) -> NoReturn:
    place = f"{em.text_at(file)}:{line}, in {em.text_at(function)}"
    raise Trap(f"assertion failed: {em.text_at(condition)}, at {place}")


def _em_handle_stack_overflow(em: _Emscripten, pointer: int) -> NoReturn:
    raise Trap("the C stack overflowed; link with a larger -sSTACK_SIZE")


def _em_segfault(em: _Emscripten) -> NoReturn:
    raise Trap("out of bounds memory access")


def _em_alignfault(em: _Emscripten) -> NoReturn:
    raise Trap("unaligned memory access")


def _em_call_sighandler(em: _Emscripten, handler: int, signal: int) -> None:
    table = em.linker.names["T0"]
    callee = table._callee(handler, _Type("i32", ""), em.linker.core)
    (callee or _not_callable(table, handler))(signal)


def _em_ignore(em: _Emscripten, *args: object) -> None:
    """For what only concerns JavaScript's views of memory, or its event loop."""


_em_notify_memory_growth = _em_ignore
_em_runtime_keepalive_clear = _em_ignore
_em_runtime_keepalive_push = _em_ignore
_em_runtime_keepalive_pop = _em_ignore
_em_check_blocking_allowed = _em_ignore


def _em_setitimer_js(em: _Emscripten, which: int, milliseconds: float) -> int:
    """The C library also checks its timers whenever it sleeps, so they fire there."""
    return 0


def _em_system(em: _Emscripten, command: int) -> int:
    """With a null command, it asks whether there is a shell."""
    return _ENOSYS_RESULT if command else 0


def _em_getentropy(em: _Emscripten, buffer: int, size: int) -> int:
    span = _guest_span(em.memory._data, buffer, size)
    em.memory._data[span] = os.urandom(size)
    return 0


def _em_random(em: _Emscripten) -> float:
    return int.from_bytes(os.urandom(3), "little") / (1 << 24)


def _em_num_logical_cores(em: _Emscripten) -> int:
    return 1
