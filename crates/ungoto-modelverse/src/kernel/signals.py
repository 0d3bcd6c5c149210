"""Holds Ctrl-C and its like back until the store is whole, at no cost to compiled code.

A primitive changes the store in one batch of requests, or in one call from compiled code. So the store is
whole between two batches, while compiled code itself runs, and while the console waits. A signal that
comes anywhere else leaves a profiler behind, which stops the program as soon as it is in such a place.
"""

from __future__ import annotations

import contextlib
import re
import signal
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])

STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
# How the compiler names a function of the program, and its twin.
COMPILED_NAME = r"(deep_)?f\d"
INTERRUPTIBLE_CODE: set[CodeType] = set()


class Interrupted(BaseException):
    """Ends every task, with the store whole."""


def interruptible(function: Marked) -> Marked:
    """Marks a function that may block, and that never runs while a primitive is half done."""
    INTERRUPTIBLE_CODE.add(function.__code__)
    return function


def is_interruptible(frame: FrameType | None) -> bool:
    if frame is None:
        return False
    return frame.f_code in INTERRUPTIBLE_CODE or re.match(COMPILED_NAME, frame.f_code.co_name) is not None


class Signals:
    def __init__(self) -> None:
        # The first signal that came, or 0. A handler of requests looks at it between batches.
        self.pending = 0
        self.may_interrupt = False
        self.earlier_handlers: dict[int, Any] = {}
        self.earlier_profiler: Any = None

    def catch(self) -> None:
        """Takes over the signals that would end the process. Off the main thread, none can be."""
        self.may_interrupt = True
        self.earlier_profiler = sys.getprofile()
        for name in STOPPING_SIGNALS:
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                with contextlib.suppress(ValueError):
                    self.earlier_handlers[number] = signal.signal(number, self.receive)

    def receive(self, number: int, frame: FrameType | None) -> None:
        if self.pending:
            return
        self.pending = number
        if not self.may_interrupt:
            return
        if is_interruptible(frame):
            raise Interrupted
        sys.setprofile(self.watch)

    def watch(self, frame: FrameType, event: str, _argument: object) -> None:
        has_entered = event == "call" and frame.f_code in INTERRUPTIBLE_CODE
        has_returned = event == "return" and is_interruptible(frame.f_back)
        if has_entered or has_returned:
            raise Interrupted

    def hold(self) -> None:
        """From now on, a signal only waits for `release`."""
        self.may_interrupt = False
        if self.pending:
            sys.setprofile(self.earlier_profiler)

    def release(self) -> int:
        """Gives the signals back, and tells which one came, if any."""
        while self.earlier_handlers:
            signal.signal(*self.earlier_handlers.popitem())
        number, self.pending = self.pending, 0
        return number


signals = Signals()
