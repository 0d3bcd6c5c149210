"""Runs generators, and answers their requests.

A generator yields one of three things:

- a batch, which is a list of `(code, [arguments])`; it is sent a list of as many replies;
- None, which is a nop;
- another generator, which is a call; it is sent the result. Returning one is a tail call.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any, TypeVar

from .elements import plain_form
from .errors import ActionError, Place, as_action_error, fail, place_of_line
from .heap import heap
from .signals import Interrupted, signals
from .stats import stats
from .store import (
    count_edges_out_of,
    delete,
    delete_edges_of,
    edges_out_of,
    new_edge,
    new_node,
    pick_edges,
    read_ends,
    read_entry,
    read_entry_edge,
    read_keys,
    read_owners,
    value_in,
    write_entry,
)

Result = TypeVar("Result")
Batch = list[tuple[str, list[Any]]]
Requests = Generator["Batch | None", Any, Result]

FRAME_LIMIT = 1_000_000

STORE_REQUESTS: dict[str, Callable[..., Any]] = {
    "RR": lambda: heap.root,
    "RV": value_in,
    "RD": read_entry,
    "RDE": read_entry_edge,
    "RDN": lambda owner, key: read_entry(owner, plain_form(key)),
    "RDNE": lambda owner, key: read_entry_edge(owner, plain_form(key)),
    "RDK": read_keys,
    "RRD": read_owners,
    "RE": read_ends,
    "RO": lambda element, index=None: pick_edges(edges_out_of(element), index),
    "RI": lambda element, index=None: pick_edges(element.incoming or [], index),
    "RNO": count_edges_out_of,
    "RNE": lambda owner: len(owner.entries),
    "RNI": lambda element: len(element.incoming or ()),
    "CN": new_node,
    "CNV": new_node,
    "CE": new_edge,
    "CD": write_entry,
    "DN": delete_edges_of,
    "DE": delete,
}


class PrimitiveFinished(Exception):
    """Ends a function with a result."""

    def __init__(self, result: Any) -> None:
        self.result = result


class FrameNotes:
    """What one frame has asked for with `TRY`, `CATCH` and `DEBUG_INFO`."""

    def __init__(self) -> None:
        self.tries: list[dict[type, Callable[[Exception], Any]]] = []
        self.name = ""
        self.source_map: Callable[[], tuple[str, int] | None] | None = None


def frame_for(code: Callable[..., Any], arguments: Any) -> Any:
    """Starts a function, with a tuple or a dict of arguments. It need not be a generator."""
    try:
        started = code(**arguments) if type(arguments) is dict else code(*arguments)
    except PrimitiveFinished as finished:
        started = finished.result
    return started if type(started) is GeneratorType else finished_frame(started)


def finished_frame(result: Result) -> Requests[Result]:
    yield from ()
    return result


class Handler:
    """One stack of generators. A request costs the same at any depth."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        # The frames below, each with the replies so far to its batch, if it called from one.
        self.callers: list[tuple[Any, list[Any] | None]] = []
        self.notes: dict[int, FrameNotes] = {}
        self.result: Any = None

    def run(self) -> bool:
        """Runs to the next nop, or to the end and then returns true."""
        while True:
            try:
                return self.advance()
            except Exception as error:
                if self.catch(error):
                    continue
                mistake = as_action_error(error)
                if mistake is None:
                    raise
                self.add_frames_to(mistake)
                # A handler further out must not find the same calls in the traceback again.
                raise mistake.with_traceback(None) from None

    def advance(self) -> bool:
        callers, notes, frame = self.callers, self.notes, self.frame
        sent: Any = None
        while True:
            if signals.pending:
                raise Interrupted
            try:
                batch = frame.send(sent)
            except StopIteration as stop:
                sent = stop.value
            except PrimitiveFinished as finished:
                sent = finished.result
            else:
                if type(batch) is list:
                    stats.batches += 1
                    stats.requests += len(batch)
                    sent = []
                    for code, arguments in batch:
                        answer = STORE_REQUESTS.get(code)
                        if answer is None:
                            sent = self.control(code, arguments, sent)
                            frame = self.frame
                        else:
                            sent.append(answer(*arguments))
                    continue
                if batch is None:
                    return False
                if len(callers) >= FRAME_LIMIT:
                    fail_too_deep()
                callers.append((frame, None))
                self.frame = frame = batch
                sent = None
                continue
            if notes:
                notes.pop(len(callers), None)
            if type(sent) is GeneratorType:
                self.frame = frame = sent
                sent = None
            elif callers:
                frame, replies = callers.pop()
                self.frame = frame
                if replies is not None:
                    replies.append(sent)
                    sent = replies
            else:
                self.result = sent
                return True

    def control(self, code: str, arguments: list[Any], replies: list[Any]) -> list[Any] | None:
        """Answers a request about frames. Returns what to send to the frame that is then on top."""
        depth = len(self.callers)
        if code in ("CALL_ARGS", "CALL_KWARGS"):
            if depth >= FRAME_LIMIT:
                fail_too_deep()
            callee = frame_for(*arguments)
            self.callers.append((self.frame, replies))
            self.frame = callee
            return None
        if code in ("TAIL_CALL_ARGS", "TAIL_CALL_KWARGS"):
            self.frame = frame_for(*arguments)
            self.notes.pop(depth, None)
            return None
        notes = self.notes.setdefault(depth, FrameNotes())
        if code == "TRY":
            notes.tries.append({})
        elif code == "CATCH":
            notes.tries[-1][arguments[0]] = arguments[1]
        elif code == "END_TRY":
            notes.tries.pop()
        elif code == "DEBUG_INFO":
            notes.name, notes.source_map, _origin = arguments
        else:
            raise ValueError(f"unknown request {code}")
        return [*replies, None]

    def catch(self, error: Exception) -> bool:
        """Unwinds to the nearest frame that catches `error`, and tail-calls its handler."""
        for depth in sorted(self.notes, reverse=True):
            for handlers in reversed(self.notes[depth].tries):
                if type(error) in handlers:
                    del self.callers[depth:]
                    self.notes = {below: notes for below, notes in self.notes.items() if below < depth}
                    self.frame = frame_for(handlers[type(error)], (error,))
                    return True
        return False

    def add_frames_to(self, error: ActionError) -> None:
        """Extends the trail of `error` by each frame of a source function."""
        for depth in reversed(range(len(self.callers) + 1)):
            place = self.place_of_frame(depth)
            if place is not None:
                error.trail.append(place)

    def place_of_frame(self, depth: int) -> Place | None:
        notes = self.notes.get(depth)
        if notes is not None and notes.source_map is not None and (line := notes.source_map()):
            return (*line, notes.name)
        frame = (self.callers[depth][0] if depth < len(self.callers) else self.frame).gi_frame
        return None if frame is None else place_of_line(frame, frame.f_lineno)


def fail_too_deep() -> None:
    fail(f"the recursion is deeper than {FRAME_LIMIT} frames")


def run_to_end(frame: Any) -> Any:
    """Runs a generator from ordinary code, which cannot pass a nop on."""
    handler = Handler(frame)
    while not handler.run():
        pass
    return handler.result


# How deep ordinary calls may go before they switch to generators. Older Pythons use the C stack.
DEPTH_BUDGET = 20_000 if sys.implementation.name == "cpython" and sys.version_info >= (3, 11) else 500
