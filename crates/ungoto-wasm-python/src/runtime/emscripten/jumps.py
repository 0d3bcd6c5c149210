"""Emscripten's `setjmp` and `longjmp`, and the unwinding that its C++ exceptions share with them.

A function that calls `setjmp` makes its other calls through an import `invoke_*(pointer, *args)`. `longjmp`
notes its target with the export `setThrew`, and has the host unwind to the nearest of those. The caller then
reads the note, and either goes to its `setjmp` or jumps again. An `int` here is an index of a function.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ..errors import Trap
from ..functions import _Type
from ..stack import _MOST_FRAMES, _SPREADERS
from ..tables import _not_callable
from ..traps import _shorten_traceback
from .state import _Emscripten

if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, NoReturn

    from ..linker import _Linker


class _Unwinding(Trap):
    # It unwinds as an exception with an unknown tag does, through a resumable call too.
    _wasm_type = "exnref"
    tag = None
    linker: object = None


def _unwinding(em: _Emscripten, if_uncaught: str) -> _Unwinding:
    unwinding = _Unwinding(if_uncaught)
    unwinding.linker = em.linker
    return unwinding


def _em_throw_longjmp(em: _Emscripten) -> NoReturn:
    raise _unwinding(em, "longjmp without a matching setjmp")


def _em_longjmp(em: _Emscripten, target: int, value: int) -> NoReturn:
    em.call("setThrew", target, value or 1)
    _em_throw_longjmp(em)


def _emscripten_invoke(
    linker: _Linker, type: _Type, set_threw: int, stack: tuple[int, int] | None, dispatcher: int | None
) -> Callable[..., Any]:
    """`stack` has the functions that read and set the C stack pointer.

    `dispatcher` is the module's own function that makes the call, where it has to join halves of an `i64`.
    """
    functions, callee_type = linker.functions, _Type(" ".join(type.params[1:]), " ".join(type.results))
    zero = None if not type.results else 0.0 if type.results[0].startswith("f") else 0
    callees: dict[int, Any] | None = None
    # The compiler doesn't see the recursion that goes through here.
    linker.core.need_frames(_MOST_FRAMES)

    def prepare(pointer: int, args: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...], Any]:
        nonlocal callees
        stack_pointer = stack and functions[stack[0]]._call()
        if dispatcher is not None:
            return functions[dispatcher]._call, (pointer, *args), stack_pointer
        if callees is None:
            # The table is made after the imports.
            callees = linker.names["T0"]._dispatcher(callee_type, linker.core)
        return callees.get(pointer) or _not_callable(linker.names["T0"], pointer), args, stack_pointer

    def land(unwinding: _Unwinding, stack_pointer: Any) -> Any:
        if sys.platform == "emscripten":
            _shorten_traceback(unwinding)
        if stack:
            functions[stack[1]]._call(stack_pointer)
        if unwinding.linker is not linker:
            raise unwinding
        # This keeps the target if `longjmp` has noted one.
        functions[set_threw]._call(1, 0)
        return zero

    def invoke(pointer: int, *args: Any) -> Any:
        callee, args, stack_pointer = prepare(pointer, args)
        try:
            return _SPREADERS[len(args)](callee, args)
        except _Unwinding as unwinding:
            return land(unwinding, stack_pointer)

    def invoke_resumably(pointer: int, *args: Any) -> Generator[Any, Any, Any]:
        callee, args, stack_pointer = prepare(pointer, args)
        try:
            return (yield (callee, *args))
        except _Unwinding as unwinding:
            return land(unwinding, stack_pointer)

    invoke.__dict__["resumable"] = invoke_resumably
    return invoke
