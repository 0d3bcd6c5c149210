"""Calls that pause.

A function that may run for long has a twin, its attribute `resumable`. That is a generator, which yields
`None` to pause, and `(callee, *args)` to call what may pause too. One loop runs them all, so that a deep call
takes no stack.
"""

from __future__ import annotations

import operator
from contextvars import ContextVar
from itertools import cycle
from math import inf
from types import CoroutineType
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from .calls import _Call, _this_thread
from .errors import Trap
from .functions import Function, _results_to_host, _results_to_wasm, _Type
from .tail_calls import _TailCall
from .traps import _raise_if_trap
from .turns import _Busy

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Sequence
    from typing import Any

    from .linker import _Linker

# A call pauses after this many turns of loops, or this many calls.
_PAUSE_EVERY = 1024
_MAX_TASK_DEPTH = 100_000
# The seconds for which a call may hold up its event loop, or else sleeps, to wait for the instance.
_ASYNC_PATIENCE = 0.002

# The calls whose imports the current asyncio task is part of.
_awaiting_calls: ContextVar[tuple[_Task, ...]] = ContextVar("awaiting_calls", default=())


class _Task:
    def __init__(self, function: Function, args: Sequence[Any]) -> None:
        self.function = function
        self.core = function._function.core
        self.stack: list[Generator[Any, Any, Any]] = []
        # What comes next: a call; or else an exception, or a value, for the top of the stack.
        self.call: Any = (function._function._call, *function._arguments(args))
        self.error: Exception | None = None
        self.value: Any = None
        # What a host function returned that has to be awaited, with the function and its type.
        self.pending: tuple[Any, Any, _Type] | None = None

        self.thread = _this_thread()
        self.patience = inf
        self.deadline: float | None = None
        self.has_begun = False
        self.is_running = False
        self.is_awaiting = False
        # Each C stack pointer that is to be put back, with its value.
        self.pointers: Sequence[tuple[Any, int]] = ()

    def admits_calls(self) -> bool:
        """Whether the caller, who holds the turn, is one of this call's imports."""
        return self.is_running or (self.is_awaiting and self in _awaiting_calls.get())

    def step(self) -> bool:
        """Runs to the next pause, and says whether the call has finished."""
        try:
            return bool(_Call(self.core.turn, self.core, self).run(self._step_in_turn))
        except BaseException as error:
            _raise_if_trap(error)
            raise

    def _step_in_turn(self) -> bool:
        self.thread = _this_thread()
        if not self.has_begun:
            self.has_begun = True
            self.deadline = self.core.meter and self.core.meter.new_deadline()
            self.pointers = self.core.read_stack_pointers()
            self.core.turn.root().tasks.append(self)

        try:
            self.is_running = True
            has_finished = self.run()
        finally:
            self.is_running = False
        if has_finished:
            self.pointers = ()
            self.end()
        return has_finished

    def end(self) -> None:
        """Lets other calls in. It needs no turn, since until now none but its own imports could run."""
        tasks = self.core.turn.root().tasks
        if self in tasks:
            # A call that one of its imports began may still be using the C stack.
            if tasks[-1] is self:
                for pointer, value in self.pointers:
                    pointer.set(value)
            tasks.remove(self)

    def run(self) -> bool:
        """Says whether the call has finished."""
        stack, call, error, value = self.stack, self.call, self.error, self.value
        for _ in range(2 * _PAUSE_EVERY):
            try:
                if call:
                    callee, args, call, value = call[0], call[1:], None, None
                    if hasattr(getattr(callee, "__self__", None), "resolve"):
                        callee = callee.__self__.resolve()
                    if hasattr(callee, "resumable"):
                        if len(stack) >= _MAX_TASK_DEPTH:
                            raise Trap("call stack exhausted")
                        stack.append(callee.resumable(*args))
                    elif hasattr(callee, "host_parts"):
                        value = self._invoke_import(args, *callee.host_parts)
                        if self.pending:
                            break
                    else:
                        value = callee(*args)
                if not stack:
                    self.value = value
                    return True
                top = stack.pop()
                try:
                    thrown, error = error, None
                    call, value = top.send(value) if thrown is None else top.throw(thrown), None
                except StopIteration as stop:
                    call, value = (stop.value, None) if type(stop.value) is _TailCall else (None, stop.value)
                    continue
                stack.append(top)
                if call is None:
                    break
            except Exception as raised:
                if not stack or getattr(raised, "_wasm_type", None) != "exnref":
                    raise
                error = raised.with_traceback(None)
        self.call, self.error, self.value = call, error, value
        return False

    def _invoke_import(self, args: Sequence[Any], host: Any, type: _Type, invoke: Callable[..., Any]) -> Any:
        result = invoke(*args)
        holds_anything = len(type.results) == 1 and type.results[0].startswith(("externref", "anyref"))
        if isinstance(result, CoroutineType) or (hasattr(result, "__await__") and not holds_anything):
            self.pending = result, host, type
            return None
        return _results_to_wasm(host, type.results, result, self.core.turn)

    def generate(self) -> Generator[None, None, Any]:
        try:
            while not self.step():
                if self.pending:
                    getattr(self.pending[0], "close", bool)()
                    raise TypeError(f"{self.pending[1]!r} is async, so use `call_async`")
                yield
        finally:
            self.end()
        return _results_to_host(self.function.results, self.value)

    async def complete(self) -> Any:
        import asyncio

        self.patience = _ASYNC_PATIENCE
        turn, loop = self.core.turn.root(), asyncio.get_running_loop()
        if any(task.admits_calls() for task in turn.tasks[:]):
            return await self._complete_in_line()
        if turn.lines is None:
            turn.lines = WeakValueDictionary()
        async with turn.lines.setdefault(loop, asyncio.Lock()):
            return await self._complete_in_line()

    async def _complete_in_line(self) -> Any:
        import asyncio

        try:
            while True:
                try:
                    if self.step():
                        return _results_to_host(self.function.results, self.value)
                except _Busy:
                    await asyncio.sleep(_ASYNC_PATIENCE)
                    continue
                await (self._await_import(*self.pending) if self.pending else asyncio.sleep(0))
        finally:
            self.end()

    async def _await_import(self, awaitable: Any, host: Any, type: _Type) -> None:
        outer = _awaiting_calls.get()
        try:
            _awaiting_calls.set((*outer, self))
            self.pending, self.is_awaiting = None, True
            self.value = _results_to_wasm(host, type.results, await awaitable, self.core.turn)
        except Exception as raised:
            if not self.stack or getattr(raised, "_wasm_type", None) != "exnref":
                raise
            self.error = raised
        finally:
            self.is_awaiting = False
            _awaiting_calls.set(outer)


def _install_tasks(linker: _Linker) -> None:
    linker.core.make_task = _Task
    pauses, ticks = cycle([False] * (_PAUSE_EVERY - 1) + [True]), linker.names.get("TICKS")
    linker.names["PAUSES"] = pauses if ticks is None else map(operator.or_, ticks, pauses)
