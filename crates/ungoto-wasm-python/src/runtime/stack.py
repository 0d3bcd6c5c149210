"""Room for deep recursion while WebAssembly runs.

The recursion limit belongs to the process, and on CPython 3.10 and 3.11 it is all that keeps a runaway in
any thread from overflowing the C stack. So the limit is left alone. CPython counts depth for each thread,
and a call hides some frames from its own thread's count, which it reaches through `ctypes`.

Where there is no such count, the limit is raised, if that harms nobody: the process has one thread, and
this Python guards its C stack in another way.
"""

from __future__ import annotations

import _thread
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .process import _Thread

_MOST_FRAMES = 110_000
# Until 3.10 a thread counts up to the limit, and each call takes C stack. Later it counts down from the
# limit, of which it has a copy in the next word.
_COUNTS_UP = sys.version_info < (3, 11)
# Measured at 450 for a plain call on 3.10. The host's own frames come on top of the hidden ones.
_BYTES_FOR_A_FRAME = 640
_HOST_FRAMES = 2000
# PyPy's limit is a size of C stack, at 786 bytes for a unit. This leaves a fifth of the stack spare.
_BYTES_FOR_A_PYPY_UNIT = 1000
# The count is among these first words of a `PyThreadState`.
_STATE_WORDS = 24


def _descend(frames: int, words: Any = ()) -> list[int]:
    """Raises `RecursionError` unless there is room for `frames`. Returns `words` as they are down there."""
    return _descend(frames - 1, words) if frames else list(words)


def _find_counts(thread: _Thread) -> None:
    """Finds this thread's count by how it behaves, so that no layout is assumed."""
    thread.counts, thread.most_hidden = None, 0
    if sys.implementation.name != "cpython":
        return
    try:
        import ctypes

        state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
        words = memoryview((ctypes.c_int * _STATE_WORDS).from_address(state)).cast("B").cast("i")
        most_hidden = _frames_that_fit(ctypes) if _COUNTS_UP else _MOST_FRAMES
    except RecursionError:
        raise
    except Exception:  # An audit hook may refuse ctypes with any exception.
        return

    near, far = _descend(0, words), _descend(3, words)
    places = [at for at in range(_STATE_WORDS - 1) if far[at] - near[at] == (3 if _COUNTS_UP else -3)]
    if not _COUNTS_UP:
        places = [at for at in places if near[at + 1] == sys.getrecursionlimit()]
    if len(places) == 1 and most_hidden > 0:
        thread.counts, thread.most_hidden = words[places[0] : places[0] + 2], most_hidden


def _frames_that_fit(ctypes: Any) -> int:
    """How many frames this thread's C stack can take besides the host's."""
    if sys.platform != "linux":
        return 0
    libc, attributes, size = ctypes.CDLL(None), (ctypes.c_uint64 * 32)(), ctypes.c_size_t()
    if libc.pthread_getattr_np(ctypes.c_ulong(_thread.get_ident()), attributes):
        return 0
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    return min(int(size.value) // _BYTES_FOR_A_FRAME - _HOST_FRAMES, _MOST_FRAMES)


def _highest_limit() -> int:
    """How far this thread may raise the recursion limit while it is the only one."""
    import threading

    if _thread.get_ident() != threading.main_thread().ident:
        return 0
    if sys.implementation.name == "cpython":
        return _MOST_FRAMES if sys.version_info >= (3, 12) else 0
    if sys.implementation.name != "pypy" or sys.platform == "win32":
        return 0
    import resource

    return max(resource.getrlimit(resource.RLIMIT_STACK)[0], 0) // _BYTES_FOR_A_PYPY_UNIT


class _Spreaders(dict[int, "Callable[..., Any]"]):
    """For each count, what does `call(*args)` without the C stack, which that takes on CPython 3.11."""

    def __missing__(self, count: int) -> Callable[[Callable[..., Any], Sequence[Any]], Any]:
        listed = ", ".join([f"args[{index}]" for index in range(count)])
        spread: Callable[..., Any] = eval(f"lambda call, args: call({listed})", {})
        self[count] = spread
        return spread


_SPREADERS = _Spreaders()
