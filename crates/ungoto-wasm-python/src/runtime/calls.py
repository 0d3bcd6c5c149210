"""A call from the host: all that it borrows, and giving that back however it ends.

Ctrl-C can raise at any bytecode. So each thing is noted before it is changed, `leave` can be repeated, and
an exception from `leave` itself repeats it.
"""

from __future__ import annotations

import _thread
import gc
import os
import sys
from math import inf
from time import sleep
from typing import TYPE_CHECKING

from .errors import Trap
from .process import _is_gone, _process, _process_found, _Thread
from .stack import _COUNTS_UP, _MOST_FRAMES, _SPREADERS, _descend, _find_counts, _highest_limit
from .turns import _Busy, _Turn

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# Each call from the host takes C stack. Under Emscripten that is the JavaScript engine's, which is small.
_MOST_NESTED_CALLS = 100 if sys.platform == "emscripten" else 500
# The runtime's own, on the way in and back out to a host function. They don't count against the host.
_ENTRY_FRAMES = 4
# What the runtime itself needs, to do its work without failing halfway.
_RUNTIME_FRAMES = 12
# For a module that needs fewer frames than this, the process's limit is never raised.
_NOTABLE_FRAMES = 300
# A C function that calls no other may use this many bytes below the stack pointer without moving it.
_RED_ZONE = 128


def _this_thread() -> _Thread:
    try:
        thread: _Thread = _process_found[0].threads.current
    except (IndexError, AttributeError):
        thread = _new_thread()
    return thread


def _new_thread() -> _Thread:
    thread = _Thread()
    thread.ident, thread.pid = _thread.get_ident(), os.getpid()
    thread.calls, thread.bell, thread.waits_for = [], _thread.allocate_lock(), None
    _find_counts(thread)
    thread.highest_limit = _highest_limit() if thread.counts is None else 0
    # A signal handler, or another module, may have made one by now.
    first: _Thread = vars(_process().threads).setdefault("current", thread)
    return first


class _Call:
    """Holds `turn`. With a `core` it runs that instance's code, and otherwise only the runtime's."""

    __slots__ = (
        "core", "entry_depth", "guest_depth", "has_queued", "hidden", "host_depth", "is_interrupting",
        "is_over", "limits", "outer_deadline", "pointers", "task", "thread", "turn",
    )  # fmt: skip

    def __init__(self, turn: _Turn, core: Any = None, task: Any = None) -> None:
        self.thread = _this_thread()
        self.turn = turn
        self.core = core
        self.task = task
        self.has_queued = self.is_interrupting = self.is_over = False

        # The thread's count before the call, and the count at which host functions run.
        self.entry_depth: int | None = None
        self.host_depth = 0
        # The frames that the count leaves out while the module's code runs.
        self.hidden = 0
        # While a host function runs: the count that the module's code had.
        self.guest_depth: int | None = None
        # The process's limit before and after, if it was raised.
        self.limits: tuple[int, int] | None = None

        # Each C stack pointer that is to be put back, with its value.
        self.pointers: Sequence[tuple[Any, int]] = ()
        self.outer_deadline: float | None = None

    def run(self, action: Callable[..., Any], args: Sequence[Any] = ()) -> Any:
        try:
            try:
                self.enter()
                result = _SPREADERS[len(args)](action, args)
                if not self.is_interrupting:
                    self.pointers = ()
                return result
            finally:
                self.leave()
        except BaseException:
            self.leave()
            raise

    def enter(self) -> None:
        thread, core = self.thread, self.core
        frames = 2 * _RUNTIME_FRAMES
        if core is not None:
            frames += _MOST_FRAMES if self.turn.root().sharers else core.frames
        if len(thread.calls) >= _MOST_NESTED_CALLS:
            raise Trap("call stack exhausted")

        # The count is read and written here and in `leave`, which are equally deep.
        counts = thread.counts
        if counts is None:
            self._raise_limit(frames)
        else:
            depth = self.entry_depth = counts[0] if _COUNTS_UP else counts[1] - counts[0]
            depth = self._hide(depth, frames)
            counts[0] = depth if _COUNTS_UP else counts[1] - depth

        self.has_queued = True
        thread.calls.append(self)
        turn = self.turn.take(thread, inf if self.task is None else self.task.patience)
        if core is not None:
            if turn.tasks:
                turn = self._wait_for_tasks(turn)
            self._begin(core, turn)

    def leave(self) -> None:
        if self.is_over:
            return
        thread, calls = self.thread, self.thread.calls
        if self.has_queued:
            self.unwind()
            if self in calls:
                calls.remove(self)
            self._give_up_turn()

        if self.limits is not None and sys.getrecursionlimit() == self.limits[1]:
            sys.setrecursionlimit(self.limits[0])
        depth, counts = self.entry_depth, thread.counts
        if depth is not None:
            counts[0] = depth if _COUNTS_UP else counts[1] - depth
        self.is_over = True

    def unwind(self) -> None:
        """Puts back what the call changed in the instance."""
        for pointer, value in self.pointers:
            pointer.set(value)
        self.pointers = ()
        if self.outer_deadline is not None:
            self.core.meter.deadline = self.outer_deadline
            self.outer_deadline = None

    def to_host(self) -> None:
        """Gives a host function the room that the host had: no more, which is unsafe, and no less."""
        counts = self.thread.counts
        if counts is None:
            self.guest_depth = 0
        elif _COUNTS_UP:
            self.guest_depth, counts[0] = counts[0], self.host_depth
        else:
            self.guest_depth, counts[0] = counts[1] - counts[0], counts[1] - self.host_depth

    def from_host(self) -> None:
        counts, depth = self.thread.counts, self.guest_depth
        if counts is not None and depth is not None:
            counts[0] = depth if _COUNTS_UP else counts[1] - depth
        self.guest_depth = None

    def _hide(self, depth: int, frames: int) -> int:
        """The count to go on with. All the calls of a thread share its allowance."""
        thread, hidden = self.thread, 0
        self.host_depth = depth - _ENTRY_FRAMES
        if thread.calls:
            outer = thread.calls[-1]
            hidden = outer.hidden
            if outer.guest_depth is not None:
                hidden += outer.guest_depth - outer.host_depth
            self.host_depth = max(self.host_depth, outer.host_depth + 1)

        self.hidden = hidden + frames
        if self.hidden > thread.most_hidden:
            self.hidden = thread.most_hidden
        depth += hidden - self.hidden
        if depth + _RUNTIME_FRAMES > sys.getrecursionlimit():
            raise Trap("call stack exhausted")
        return depth

    def _raise_limit(self, frames: int) -> None:
        if frames > _NOTABLE_FRAMES and not _thread._count():
            limit = sys.getrecursionlimit()
            raised = min(limit + frames, self.thread.highest_limit)
            if raised > limit:
                self.limits = limit, raised
                sys.setrecursionlimit(raised)
        _descend(_RUNTIME_FRAMES)

    def _begin(self, core: Any, turn: _Turn) -> None:
        if core.is_closed:
            raise ValueError("the instance is closed")
        if core.meter is not None:
            self.outer_deadline = core.meter.deadline
            core.meter.begin(None if self.task is None else self.task.deadline)
        if self.task is not None or not (core.stack_pointers or turn.sharers):
            return

        self.pointers = core.read_stack_pointers()
        # A signal handler or a finalizer may have stopped the module anywhere. Do as a kernel does.
        for outer in self.thread.calls[:-1]:
            if outer.guest_depth is None and outer.core is not None and outer.turn.root() is turn:
                self.is_interrupting = True
                for pointer, value in self.pointers:
                    pointer.set(max(value - _RED_ZONE, 0))
                break

    def _wait_for_tasks(self, turn: _Turn) -> _Turn:
        """A paused call has frames on the C stack, so only its own imports may call in before it ends."""
        has_collected = False
        while True:
            blocker = turn.tasks[-1] if turn.tasks else None
            if blocker is None or blocker is self.task or blocker.admits_calls():
                return turn
            if blocker.thread is not self.thread and _is_gone(blocker.thread):
                blocker.end()
            elif self.task is not None and self.task.patience < inf:
                raise _Busy
            elif blocker.thread is not self.thread and self._give_up_turn():
                sleep(0.002)
                turn = self.turn.take(self.thread)
            elif not has_collected:
                # Its generator may have been dropped.
                gc.collect()
                has_collected = True
            else:
                raise RuntimeError("the instance is in a paused call: finish or close that first")

    def _give_up_turn(self) -> bool:
        """Does nothing, and says so, if another call of this thread needs it."""
        turn = self.turn.root()
        for other in self.thread.calls:
            if other is not self and other.turn.root() is turn:
                return False
        turn.release(self.thread)
        return True


def _join(turn: _Turn, other: _Turn) -> None:
    """Makes the two one."""
    if turn.root() is not other.root():
        # Taking them in one order keeps two threads that do this from waiting for each other.
        first, second = sorted((turn.root(), other.root()), key=id)
        _Call(first).run(lambda: _Call(second).run(lambda: other.root().merge(turn.root())))


def _share_functions(turn: _Turn, other: _Turn) -> None:
    """Notes that from now on the functions of either may be held and called by the other."""
    _join(turn, other)
    for each in turn, other:
        if each.core is not None:
            turn.root().add_sharer(each.core())
