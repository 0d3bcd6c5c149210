"""Room for deep recursion while WebAssembly runs.

The recursion limit belongs to the process, and other generated modules change it too. So it is raised and
lowered by a fixed amount, each in one step that no thread can interrupt, and never saved and restored.
"""

from __future__ import annotations

import _thread
import os
import sys
from _thread import allocate_lock, get_ident

from .errors import Trap

# Before 3.11, and on PyPy, each Python call also takes C stack.
_STACK_FRAMES = 6000 if sys.implementation.name == "pypy" else 25000 if sys.version_info >= (3, 11) else 11000
# Each call from the host takes C stack on every version.
_MAX_REENTRIES = 500
# PyPy gets this many more where the C stack can grow to this size.
_EXTRA_FRAMES = 24000
_GROWN_STACK_BYTES = 64 << 20
_MAY_GROW_STACK = sys.implementation.name == "pypy" and sys.platform == "linux"

_stack_lock = allocate_lock()
_entries_by_thread: dict[int, int] = {}
_raise_limit = map(sys.setrecursionlimit, map(_STACK_FRAMES.__add__, iter(sys.getrecursionlimit, None)))
_lower_limit = map(sys.setrecursionlimit, map(_STACK_FRAMES.__rsub__, iter(sys.getrecursionlimit, None)))
# While the extra frames are granted: the size that new threads' stacks had.
_thread_stack_sizes: list[int] = []


def _grow_stack() -> None:
    """Only the first thread's stack can grow, and the limit is for all: any other must start after this."""
    import resource

    if _thread._count() or _thread.get_native_id() != os.getpid() or sys.getrecursionlimit() > _EXTRA_FRAMES:
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if 0 <= soft < _GROWN_STACK_BYTES:
        try:
            resource.setrlimit(resource.RLIMIT_STACK, (_GROWN_STACK_BYTES, hard))
        except (OSError, ValueError):
            return
    _thread_stack_sizes.append(_thread.stack_size(_GROWN_STACK_BYTES))
    sys.setrecursionlimit(sys.getrecursionlimit() + _EXTRA_FRAMES)


def _shrink_stack() -> None:
    _thread.stack_size(_thread_stack_sizes.pop())
    if sys.getrecursionlimit() > _EXTRA_FRAMES:
        sys.setrecursionlimit(sys.getrecursionlimit() - _EXTRA_FRAMES)


def _enter_stack() -> None:
    thread = get_ident()
    with _stack_lock:
        entries = _entries_by_thread.get(thread, 0)
        if entries >= _MAX_REENTRIES:
            raise Trap("call stack exhausted")
        if not _entries_by_thread:
            if _MAY_GROW_STACK:
                _grow_stack()
            next(_raise_limit)
        _entries_by_thread[thread] = entries + 1


def _leave_stack() -> None:
    thread = get_ident()
    with _stack_lock:
        entries = _entries_by_thread.pop(thread) - 1
        if entries:
            _entries_by_thread[thread] = entries
        elif not _entries_by_thread and sys.getrecursionlimit() > _STACK_FRAMES:
            next(_lower_limit)
            if _thread_stack_sizes:
                _shrink_stack()
