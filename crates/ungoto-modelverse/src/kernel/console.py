"""The process's input and output: one JSON value a line."""

from __future__ import annotations

import collections
import json
import os
import queue
import sys
import threading
import time
from typing import Any

from .elements import Scalar
from .errors import EndOfInput, fail, quote
from .scalars import cast_v2s
from .signals import interruptible

FLUSH_SECONDS = 0.05


@interruptible
def read_chunk() -> bytes:
    """Not through `sys.stdin`, whose lock a daemon thread must not hold when Python shuts down."""
    try:
        return os.read(0, 1 << 16)
    except OSError:
        return b""


def refuse_constant(name: str) -> None:
    raise ValueError(name)


def parse_input(line: bytes) -> Scalar:
    value: Any = None
    try:
        text = line.decode("utf-8-sig")
        if not text.startswith(("[", "{")):
            value = json.loads(text, parse_constant=refuse_constant)
    except ValueError:
        pass
    if not isinstance(value, (int, float, str)):
        fail(f"the input {quote(line.decode(errors='replace'))} is not a JSON number, string or Boolean")
    return value


class Console:
    """Shared by all tasks."""

    def __init__(self) -> None:
        self.lines: collections.deque[bytes] = collections.deque()
        self.unfinished_line = bytearray()
        self.is_at_end = False
        # A read that runs in the background, so that other tasks need not wait for it.
        self.pending_read: queue.SimpleQueue[bytes] | None = None
        self.waiting_tasks = 0
        # When the oldest output that has not been flushed was written.
        self.unflushed_since: float | None = None

    def is_ready(self) -> bool:
        """Whether `take` would answer."""
        return bool(self.lines) or self.is_at_end

    def take(self) -> Scalar:
        if not self.lines:
            raise EndOfInput
        return parse_input(self.lines.popleft())

    @interruptible
    def wait(self) -> None:
        """Blocks the process until some input comes."""
        self.flush()
        self.accept(read_chunk() if self.pending_read is None else self.pending_read.get())

    def poll(self) -> None:
        """Asks for input without waiting for it."""
        if self.pending_read is None:
            self.flush()
            replies = self.pending_read = queue.SimpleQueue()
            threading.Thread(target=lambda: replies.put(read_chunk()), daemon=True).start()
        elif not self.pending_read.empty():
            self.accept(self.pending_read.get())

    def accept(self, chunk: bytes) -> None:
        self.pending_read = None
        self.is_at_end = not chunk
        finished, newline, rest = (chunk or b"\n").rpartition(b"\n")
        if newline:
            lines = (bytes(self.unfinished_line) + finished).split(b"\n")
            self.lines += filter(None, (line.strip(b" \t\r") for line in lines))
            self.unfinished_line.clear()
        self.unfinished_line += rest

    @interruptible
    def flush(self) -> None:
        if self.unflushed_since is not None:
            self.unflushed_since = None
            sys.stdout.flush()

    def flush_if_stale(self) -> None:
        """A task that never ends must not hold back what the others wrote."""
        if self.unflushed_since is not None and time.monotonic() - self.unflushed_since > FLUSH_SECONDS:
            self.flush()


console = Console()


def read_input() -> Scalar:
    """For a program with one task, which has nothing to do while it waits."""
    while not console.is_ready():
        console.wait()
    return console.take()


@interruptible
def write_output(value: Scalar) -> None:
    sys.stdout.write(cast_v2s(value) + "\n")
    if console.unflushed_since is None:
        console.unflushed_since = time.monotonic()


@interruptible
def write_log(line: str) -> None:
    console.flush()
    sys.stderr.write(line + "\n")


def write_trace(file: object, line: object, function: object) -> None:
    write_log(f"TRACE: {file}:{line} ({function})")
