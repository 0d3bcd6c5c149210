"""Emscripten's `setjmp` and `longjmp`.

A function that calls `setjmp` makes its other calls through an import `invoke_*(pointer, *args)`. `longjmp`
notes its target with the export `setThrew`, and has the host unwind to the nearest of those. The caller then
reads the note, and either goes to its `setjmp` or jumps again. An `int` here is an index of a function.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from .errors import Trap
from .functions import _Type
from .stack import _MOST_FRAMES, _SPREADERS
from .tables import _not_callable
from .traps import _shorten_traceback

if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, NoReturn

    from .linker import _Linker


class _Longjmp(Trap):
    # It unwinds as an exception with an unknown tag does, through a resumable call too.
    _wasm_type = "exnref"
    tag = None
    linker: object = None


def _emscripten_throw(linker: _Linker) -> Callable[[], NoReturn]:
    def throw() -> NoReturn:
        jump = _Longjmp("longjmp without a matching setjmp")
        jump.linker = linker
        raise jump

    return throw


def _emscripten_longjmp(linker: _Linker, set_threw: int) -> Callable[[int, int], NoReturn]:
    throw = _emscripten_throw(linker)

    def longjmp(target: int, value: int) -> NoReturn:
        linker.functions[set_threw]._call(target, value or 1)
        throw()

    return longjmp


def _emscripten_get_temporary(linker: _Linker) -> Callable[[], Any]:
    return lambda: linker.names.get("TEMPORARY", 0)


def _emscripten_set_temporary(linker: _Linker) -> Callable[[int], None]:
    return lambda value: linker.names.update(TEMPORARY=value)


def _emscripten_invoke(
    linker: _Linker, type: _Type, set_threw: int, stack: tuple[int, int] | None
) -> Callable[..., Any]:
    """`stack` has the functions that read and set the C stack pointer."""
    functions, callee_type = linker.functions, _Type(" ".join(type.params[1:]), " ".join(type.results))
    zero = None if not type.results else 0.0 if type.results[0].startswith("f") else 0
    callees: dict[int, Any] | None = None
    # The compiler doesn't see the recursion that goes through here.
    linker.core.need_frames(_MOST_FRAMES)

    def prepare(pointer: int) -> tuple[Any, Any]:
        nonlocal callees
        if callees is None:
            # The table is made after the imports.
            callees = linker.names["T0"]._dispatcher(callee_type, linker.core)
        callee = callees.get(pointer) or _not_callable(linker.names["T0"], pointer)
        return callee, stack and functions[stack[0]]._call()

    def land(jump: _Longjmp, stack_pointer: Any) -> Any:
        if sys.platform == "emscripten":
            _shorten_traceback(jump)
        if stack:
            functions[stack[1]]._call(stack_pointer)
        if jump.linker is not linker:
            raise jump
        # This keeps the target if `longjmp` has noted one.
        functions[set_threw]._call(1, 0)
        return zero

    def invoke(pointer: int, *args: Any) -> Any:
        callee, stack_pointer = prepare(pointer)
        try:
            return _SPREADERS[len(args)](callee, args)
        except _Longjmp as jump:
            return land(jump, stack_pointer)

    def invoke_resumably(pointer: int, *args: Any) -> Generator[Any, Any, Any]:
        callee, stack_pointer = prepare(pointer)
        try:
            return (yield (callee, *args))
        except _Longjmp as jump:
            return land(jump, stack_pointer)

    invoke.__dict__["resumable"] = invoke_resumably
    return invoke
