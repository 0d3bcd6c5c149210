"""Compiles interpreted functions once they are hot, if the `ungoto` package is installed.

Code is compiled for a function's start, or for a loop, which a running frame then enters. It is dropped
when an entry that it was made from changes. Frames that are running it go back to the interpreter.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

from .calls import Activation, Tiers, call_value, run_from
from .console import write_log
from .elements import VOID, Element, Opaque
from .handler import Requests
from .snapshot import EMPTY, UNDECLARED, Declined, Snapshot, WatchedEntries, watched_entries
from .stats import stats
from .store import count_edges_out_of, read_entry, write_entry
from .tasks import running_task_root, scheduler


class Site:
    """A place where compiled code can start. Each edit doubles its wait, so that compiling always pays."""

    def __init__(self, wait: int) -> None:
        self.wait = self.left = wait
        # None until it is hot. A graph that was declined has a unit too, without code.
        self.unit: Unit | None = None


class Unit:
    """What was compiled from one state of a function's graph."""

    def __init__(self, site: Site, function: Element) -> None:
        self.site = site
        self.code: Any = None
        # The code's globals.
        self.names: dict[str, Any] = {}
        self.function = function
        self.name = plain_name(function)
        self.params: Any = read_entry(function, "params")
        self.arity = 0 if self.params is None else count_edges_out_of(self.params)
        self.locals: list[Element] = []
        self.globals: set[Element] = set()

    def invalidate(self) -> None:
        if self.site.unit is self:
            stats.invalidations += self.code is not None
            self.names["is_stale"] = True
            self.site.unit = None
            self.site.wait = self.site.left = 2 * self.site.wait

    def exit_at(self, arity: int, *point: Any) -> Opaque:
        return Opaque("exit", arity, functools.partial(self.resume, *point))

    def resume(
        self,
        statement: Any,
        enclosing: Sequence[Any],
        calls: Sequence[tuple[Element, Sequence[Element]]],
        frame: Any,
        position: Element,
        *state: Element,
    ) -> Requests[Any]:
        """Interprets the rest of a call. `state` is each local, the operands so far, and the task root."""
        stats.resumptions += 1
        if frame is VOID:
            frame = Activation(self.name, self.function, Element(), Element(), state[-1])
        frame.position = frame.position if position is VOID else position
        frame.enclosing = [(it, it.action.name) for it in enclosing]
        for variable, content in zip(self.locals, state):
            if content is not UNDECLARED:
                cell = yield from frame.declare(variable)
                if content is not EMPTY:
                    write_entry(cell, "value", content)
        yield [("DEBUG_INFO", [frame.name, frame.source_line, "graph"])]
        values, kind = list(state[len(self.locals) : -1]), statement.action.name
        if not values:
            return run_from(frame, statement)
        for depth, (call, reached) in reversed(list(enumerate(calls))):
            operands = values[-1 - len(reached) :]
            del values[-len(operands) :]
            function, *arguments = yield from frame.further_operands(call, operands, reached)
            if depth == 0 and kind == "return":
                return (yield from frame.tail_call(function, arguments))
            values.append((yield from call_value(function, arguments, frame.task_root)))
        return run_from(frame, (yield from frame.conclude(statement, kind, values[0])))

    def enter(self, frame: Activation, loop: Element) -> Any:
        """The generator that takes over from `frame`, unless that has run a graph that differs too much."""
        enclosing, filled, position = self.names["ENTRY"]
        contents = {variable: read_entry(cell, "value") or EMPTY for variable, cell in frame.cells.items()}
        fits = (
            tuple(outer for outer, _ in frame.enclosing) == enclosing
            and all(contents.get(variable, EMPTY) is not EMPTY for variable in filled)
            and self.globals.isdisjoint(contents)
            and frame.name == self.name
            and (frame.position is position or "__debug" in loop.entries)
        )
        return self.code(frame, *(contents.get(it, UNDECLARED) for it in self.locals)) if fits else None


def plain_name(function: Element) -> object:
    name = read_entry(function, "name")
    return None if name is None else name.value


class Jit(Tiers):
    """`kernel` tells the compiler which kernel this is, and `namespace` has all its names."""

    def __init__(self, kernel: str, namespace: dict[str, Any]) -> None:
        self.kernel = kernel
        self.namespace = namespace
        self.threshold = 0

    @functools.cached_property
    def compiler(self) -> Any:
        try:
            native = importlib.import_module("ungoto._native")
        except ImportError:
            return None
        return native.compile_action_function if getattr(native, "KERNEL", None) == self.kernel else None

    def code_for(self, function: Any, count: int) -> Any:
        entries = getattr(function, "entries", None)
        site = entries.sites.get(None) if type(entries) is WatchedEntries else None
        unit = None if site is None else site.unit
        return unit.code if unit and count == unit.arity == count_edges_out_of(unit.params) else None

    def count_call(self, function: Element) -> None:
        self.warm(function, None)

    def take_over(self, frame: Activation, loop: Element) -> Any:
        unit = self.warm(frame.function, loop)
        return unit.enter(frame, loop) if unit and unit.code else None

    def warm(self, function: Element, loop: Element | None) -> Unit | None:
        sites = watched_entries(loop or function).sites
        key = loop and function
        site: Site = sites.get(key) or sites.setdefault(key, Site(self.threshold))
        site.left -= 1
        if site.left == 0 and self.compiler is not None:
            site.unit = Unit(site, function)
            self.compile(site.unit, loop)
        return site.unit

    def compile(self, unit: Unit, loop: Element | None) -> None:
        snapshot = Snapshot(unit.invalidate)
        try:
            graph = snapshot.take(unit.function, loop, running_task_root())
            source = self.compiler(graph, scheduler.is_tracing)
        except Declined:
            return
        except Exception as error:
            write_log(f"warning: the function {unit.name!r} stays interpreted: {error}")
            return
        if source is not None:
            stats.compilations += 1
            unit.locals = list(snapshot.locals)
            unit.globals = snapshot.variables.keys() - snapshot.locals.keys()
            unit.names.update(self.namespace, nodes=snapshot.nodes, exit_at=unit.exit_at, is_stale=False)
            exec(compile(source, "<jit>", "exec"), unit.names)
            unit.code = unit.names["CODE"]
