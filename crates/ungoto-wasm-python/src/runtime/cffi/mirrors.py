"""Python's buffers that stand for a part of the module's memory.

The two can't share bytes: the module reaches only its own memory, and a view of that would keep it from
growing. So each side's changes are copied to the other whenever Python or C may be about to look.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _CMirror:
    """`get_buffer` gives Python's side, or `None` once that is gone. It starts out the same as `content`."""

    def __init__(self, address: int, content: Any, get_buffer: Callable[[], Any]) -> None:
        self.address = address
        self.end = address + len(content)
        self.get_buffer = get_buffer
        # What both had when they last agreed. Only a side that has changed since is copied.
        self.agreed = bytearray(content)

    def push(self, memory: Any, start: int, end: int) -> None:
        """From Python's side to the memory, between two addresses."""
        own, theirs = self._spans(start, end)
        buffer = self.get_buffer()
        if buffer is not None:
            with memoryview(buffer)[own] as content:
                if self._agreed_in(own) != content:
                    memory[theirs] = self.agreed[own] = content

    def pull(self, memory: Any, start: int, end: int) -> None:
        own, theirs = self._spans(start, end)
        buffer, content = self.get_buffer(), memory[theirs]
        if buffer is not None and self._agreed_in(own) != content:
            with memoryview(buffer) as view:
                if not view.readonly:
                    view[own] = self.agreed[own] = content

    def _spans(self, start: int, end: int) -> tuple[slice, slice]:
        start, end = max(start, self.address), min(end, self.end)
        return slice(start - self.address, end - self.address), slice(start, end)

    def _agreed_in(self, span: slice) -> bytearray:
        return self.agreed if span.stop - span.start == len(self.agreed) else self.agreed[span]
