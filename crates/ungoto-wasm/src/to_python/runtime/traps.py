"""Generated code checks nothing that Python checks for it. This turns what Python raises into traps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .errors import OutOfFuel, Timeout, Trap, WasmException

if TYPE_CHECKING:
    from types import FrameType


def _is_generated(frame: FrameType) -> bool:
    return "__instance__" in frame.f_globals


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
        # Whoever used most of the stack is to blame.
        if not hosts or 2 * hosts[-1] > len(frames):
            return Trap("call stack exhausted")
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
