"""Generated code checks nothing that Python checks for it. This turns what Python raises into traps."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from .errors import OutOfFuel, Timeout, Trap, WasmException

if TYPE_CHECKING:
    from types import FrameType


# A host function that has gone this deep by itself is to blame for running out of stack.
_DEEP_IN_THE_HOST = 200
_LONGEST_TRACEBACK = 500


def _is_generated(frame: FrameType) -> bool:
    return "__instance__" in frame.f_globals


def _shorten_traceback(error: BaseException) -> None:
    """Python frees a traceback by recursion, and under Emscripten can't see that stack run out."""
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    if len(entries) > _LONGEST_TRACEBACK:
        for entry in entries[_LONGEST_TRACEBACK - 1 :]:
            entry.tb_next = None
        # The innermost goes first, since each frame holds its caller's.
        entry = None
        while entries:
            entries.pop()


def _raise_if_trap(error: BaseException) -> None:
    trap = _as_trap(error) if isinstance(error, Exception) else None
    if sys.platform == "emscripten":
        _shorten_traceback(error)
    if trap is not None:
        try:
            raise trap from None
        finally:
            # Its traceback holds this frame, and a cycle would keep the instance alive.
            del trap


def _as_trap(error: Exception) -> Exception | None:
    """The trap that `error` stands for; `None` if it is the host's own, or a trap of this module already."""
    frames = []
    entry = error.__traceback__
    while entry is not None:
        frames.append(entry.tb_frame)
        entry = entry.tb_next
    hosts = [index for index, frame in enumerate(frames) if frame.f_code.co_name == "_call_host"]
    trap: Exception | None = None
    if isinstance(error, RecursionError):
        if not hosts or len(frames) - hosts[-1] < min(hosts[-1], _DEEP_IN_THE_HOST):
            return Trap("call stack exhausted")
    elif frames[-1].f_globals.get("__instance__") is False:
        trap = Trap("the instance is closed")
    elif _is_generated(frames[-1]) and isinstance(error, IndexError):
        trap = Trap("out of bounds memory access")
    elif _is_generated(frames[-1]) and isinstance(error, ZeroDivisionError):
        trap = Trap("integer divide by zero")
    elif _is_generated(frames[-1]) and isinstance(error, KeyError):
        trap = Trap(frames[-1].f_globals["T0"]._why_not_callable(error.args[0]))
    elif not hosts and not isinstance(error, (Trap, WasmException)):
        # It may be from a function imported from another generated module, which has classes of its own.
        for own in Trap, OutOfFuel, Timeout, WasmException:
            if type(error).__name__ == own.__name__:
                trap = own.__new__(own, *error.args)
                trap.args, trap.__dict__ = error.args, error.__dict__
    return None if trap is None else trap.with_traceback(error.__traceback__)
