"""Calls that pause.

A function that may run for long has a twin, its attribute `resumable`. That is a generator, which yields
`None` to pause, and `(callee, *args)` to call what may pause too. One loop runs them all, so that a deep call
takes no stack.
"""

from __future__ import annotations

import operator
from itertools import cycle
from types import CoroutineType
from typing import TYPE_CHECKING

from .errors import Trap
from .functions import Function, _results_to_host, _results_to_wasm, _to_host, _Type
from .tail_calls import _TailCall

if TYPE_CHECKING:
    from collections.abc import Generator, Sequence
    from typing import Any

    from .linker import _Linker

# A call pauses after this many turns of loops, or this many calls.
_PAUSE_EVERY = 1024
_MAX_TASK_DEPTH = 100_000


class _Task:
    def __init__(self, function: Function, args: Sequence[Any]) -> None:
        self.function = function
        self.stack: list[Generator[Any, Any, Any]] = []
        # What comes next: a call; or else an exception, or a value, for the top of the stack.
        self.call: Any = (function._call, *function._arguments(args))
        self.error: Exception | None = None
        self.value: Any = None
        # What a host function returned that has to be awaited, with the function and its type.
        self.pending: tuple[Any, Any, _Type] | None = None
        meter, run = function._meter, self.run
        deadline = meter and meter.new_deadline()
        # As a function, it gets room on the stack, and its errors become traps.
        self.step = Function((lambda: meter.run(run, (), deadline)) if meter else run, _Type("", "i32"))

    def run(self) -> bool:
        """Says whether the call has finished."""
        stack, call, error, value = self.stack, self.call, self.error, self.value
        for _ in range(2 * _PAUSE_EVERY):
            try:
                if call:
                    callee, args, call, value = call[0], call[1:], None, None
                    if hasattr(callee, "resolve"):
                        callee = callee.resolve()
                    if hasattr(callee, "resumable"):
                        if len(stack) >= _MAX_TASK_DEPTH:
                            raise Trap("call stack exhausted")
                        stack.append(callee.resumable(*args))
                    elif hasattr(callee, "host_parts"):
                        value = self._call_host(args, *callee.host_parts)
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

    def _call_host(self, args: Sequence[Any], host: Any, first: Sequence[Any], type: _Type) -> Any:
        result = host(*first, *map(_to_host, type.params, args))
        holds_anything = len(type.results) == 1 and type.results[0].startswith(("externref", "anyref"))
        if isinstance(result, CoroutineType) or (hasattr(result, "__await__") and not holds_anything):
            self.pending = result, host, type
            return None
        return _results_to_wasm(host, type.results, result)

    def generate(self) -> Generator[None, None, Any]:
        while not self.step():
            if self.pending:
                getattr(self.pending[0], "close", bool)()
                raise TypeError(f"{self.pending[1]!r} is async, so use `call_async`")
            yield
        return _results_to_host(self.function.results, self.value)

    async def complete(self) -> Any:
        import asyncio

        while not self.step():
            if not self.pending:
                await asyncio.sleep(0)
                continue
            (awaitable, host, type), self.pending = self.pending, None
            try:
                self.value = _results_to_wasm(host, type.results, await awaitable)
            except Exception as raised:
                if not self.stack or getattr(raised, "_wasm_type", None) != "exnref":
                    raise
                self.error = raised
        return _results_to_host(self.function.results, self.value)


def _install_tasks(linker: _Linker) -> None:
    instance: Any = linker.instance
    instance._task = _Task
    pauses, ticks = cycle([False] * (_PAUSE_EVERY - 1) + [True]), linker.names.get("TICKS")
    linker.names["PAUSES"] = pauses if ticks is None else map(operator.or_, ticks, pauses)
