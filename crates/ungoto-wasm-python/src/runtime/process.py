"""What all the generated modules of a process have to know of each other.

Each module has its own copy of the runtime, so this is kept in `sys.modules`. It is plain data, which keeps
no module alive.
"""

from __future__ import annotations

import _thread
import gc
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING
from weakref import ref

if TYPE_CHECKING:
    from typing import Any

# The number changes with the meaning of anything here, or of a call or a turn.
_PROCESS_NAME = "_ungoto_process_1"
# Memories smaller than this in all are not worth a collection.
_NOTABLE_BYTES = 16 << 20

_process_found: list[Any] = []


class _Thread:
    ident: int
    pid: int
    # Its calls from the host that have not ended, the outermost first.
    calls: list[Any]
    # It sleeps on this lock while it waits for a turn.
    bell: _thread.LockType
    waits_for: Any
    # For `stack.py`, which works them out.
    counts: Any
    most_hidden: int
    highest_limit: int


def _process() -> Any:
    if not _process_found:
        made = ModuleType(_PROCESS_NAME)
        vars(made).update(threads=_thread._local(), memory_sizes={}, surviving_bytes=0)
        _process_found.append(sys.modules.setdefault(_PROCESS_NAME, made))
    return _process_found[0]


def _is_gone(thread: _Thread) -> bool:
    """Whether another thread will never run again: a fork has left it behind, or Python is exiting."""
    if thread.pid == os.getpid():
        return sys.is_finalizing()
    import threading

    return thread.ident != threading.main_thread().ident


def _note_memory_size(memory: object, size: int) -> None:
    sizes = _process().memory_sizes
    sizes[ref(memory, sizes.pop)] = size


def _make_room_for_memory(size: int) -> None:
    """Runs the collector if the memories' bytes have doubled. It counts objects, so they don't bring it on.

    Growth doesn't do this: the program is then inside `malloc`, and a finalizer might call `free`.
    """
    process = _process()
    held = sum(process.memory_sizes.copy().values())
    process.surviving_bytes = min(process.surviving_bytes, held)
    if held >= _NOTABLE_BYTES and held + size > 2 * (process.surviving_bytes + _NOTABLE_BYTES):
        gc.collect()
        process.surviving_bytes = sum(process.memory_sizes.copy().values())
