"""Threads take turns at an instance.

A turn is a queue whose first thread may run. Joining and leaving it are single operations on a list, and
either can be repeated. So, unlike with a lock, there is no moment at which an interrupt, a signal handler
or a fork can lose track of who holds it. Instances that are linked to each other come to share one turn.
"""

from __future__ import annotations

from math import inf
from time import monotonic
from typing import TYPE_CHECKING
from weakref import ref

from .process import _is_gone

if TYPE_CHECKING:
    from typing import Any

    from .process import _Thread

# How often a waiting thread looks whether its wait can ever end.
_LOOK_EVERY = 0.05


class _Busy(Exception):
    """The turn did not come in time."""


class _Turn:
    def __init__(self) -> None:
        self.queue: list[_Thread] = []
        self.merged_into: _Turn | None = None
        # The resumable calls that have begun and not ended, the outermost first.
        self.tasks: list[Any] = []
        # For each event loop, the lock at which its calls line up.
        self.lines: Any = None
        # A weak reference to the instance that it was made for, if any.
        self.core: Any = None
        # Weak references to the instances whose functions may be held by the others.
        self.sharers: dict[Any, None] = {}

    def root(self) -> _Turn:
        """The turn that now stands for this one."""
        turn = self
        while turn.merged_into is not None:
            turn = turn.merged_into
        return turn

    def take(self, thread: _Thread, patience: float = inf) -> _Turn:
        """Waits until `thread` is first, and returns the root. Even if this raises, `release` must follow."""
        turn = self.root()
        while True:
            if thread not in turn.queue:
                turn.queue.append(thread)
            if turn.queue[0] is not thread:
                turn._wait(thread, monotonic() + patience)
            if turn.merged_into is None:
                return turn
            turn = turn.root()

    def release(self, thread: _Thread) -> None:
        queue = self.queue
        while thread in queue:
            try:
                queue.remove(thread)
            except ValueError:  # A signal handler was quicker.
                break
        if queue:
            _ring(queue[:1])

    def merge(self, other: _Turn) -> None:
        """From now on this root stands for the other too. The thread must hold both."""
        if other is not self:
            self.tasks += other.tasks
            for sharer in [*other.sharers]:
                self.add_sharer(sharer())
            other.merged_into = self
            _ring(other.queue[:])

    def add_sharer(self, core: Any) -> None:
        if core is not None:
            self.sharers.setdefault(ref(core, self.sharers.pop))

    def _wait(self, thread: _Thread, deadline: float) -> None:
        outer, thread.waits_for = thread.waits_for, self
        try:
            while self.merged_into is None and (first := self.queue[0]) is not thread:
                if _is_gone(first):
                    self._evict(first)
                elif monotonic() > deadline:
                    raise _Busy
                elif not thread.bell.acquire(timeout=min(_LOOK_EVERY, max(deadline - monotonic(), 0))):
                    # The threads move on while they are looked at, so one sight proves nothing.
                    circle = _circle_of_waits(thread)
                    if circle and circle == _circle_of_waits(thread):
                        raise RuntimeError(
                            "deadlock: this call waits for an instance whose thread waits for this one"
                        )
        finally:
            thread.waits_for = outer

    def _evict(self, thread: _Thread) -> None:
        """Ends the calls of a thread that is gone, as an exception would have."""
        for call in thread.calls[::-1]:
            if call.turn.root() is self:
                call.unwind()
        self.release(thread)


def _ring(threads: list[_Thread]) -> None:
    for thread in threads:
        try:
            thread.bell.release()
        except RuntimeError:  # It has been rung already.
            continue


def _circle_of_waits(start: _Thread) -> list[_Thread]:
    """The threads that `start` waits for, one through the other, if the last is itself."""
    circle: list[_Thread] = []
    thread = start
    while thread is not start or not circle:
        turn = thread.waits_for
        firsts = [] if turn is None else turn.root().queue[:1]
        if not firsts or firsts[0] is thread or firsts[0] in circle:
            return []
        thread = firsts[0]
        circle.append(thread)
    return circle
