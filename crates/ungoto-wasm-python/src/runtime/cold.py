"""Runs a huge function in pieces until it is hot, so that a short run compiles only the arms it reaches.

Pieces go through `exec`, and share a call's variables in a dictionary. That is several times slower, so once
the function has taken some steps it is compiled whole. A call that is itself long goes on in a compiled copy
of what it has left to do.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from .outlines import _continuation, _line_at, _piece

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import CodeType
    from typing import Any, NoReturn

    from .linker import _Linker

_LEAST_COLD_CHARACTERS = 6000
# A step is a call, an arm or a turn of a loop. It wastes as much time as compiling five characters takes.
_CHARACTERS_FOR_A_STEP = 16
# Each piece takes C stack. Below so many, functions are compiled whole.
_MOST_OPEN_PIECES = 100
# What the pieces may take of Python's stack: those, and the arms of one more function.
_COLD_FRAMES = 800

# One for each piece that is running. Only one instance has any.
_open_pieces: list[None] = []


class _Return(BaseException):
    """Carries a result out of the pieces."""


def _can_run_cold(source: str) -> bool:
    """Only CPython is slow to compile, and under Emscripten it has little C stack."""
    if (
        len(source) < _LEAST_COLD_CHARACTERS
        or sys.implementation.name != "cpython"
        or sys.platform == "emscripten"
    ):
        return False
    return "try:\n" not in source and "\ndef " not in source and "tail=" not in _line_at(source, 0)


class _ColdFunction:
    """`compile_piece` takes a place and what makes the source there, and `define` takes a `def`."""

    def __init__(
        self,
        source: str,
        linker: _Linker,
        compile_piece: Callable[[int, Callable[[], str]], CodeType],
        define: Callable[[str], Callable[..., Any]],
    ) -> None:
        self.source = source
        self.linker = linker
        self.compile_piece = compile_piece
        self.define = define
        self.name, _, params = _line_at(source, 0)[4:-2].partition("(")
        self.params = params.replace(",", " ").split()
        self.pieces: dict[int, CodeType] = {}
        self.most_steps = len(source) // _CHARACTERS_FOR_A_STEP
        self.steps = 0

    def is_hot(self) -> bool:
        return self.steps > self.most_steps or len(_open_pieces) > _MOST_OPEN_PIECES

    def call(self, args: Sequence[Any]) -> Any:
        variables = dict(zip(self.params, args))
        turns = 0

        def turn(place: int) -> None:
            nonlocal turns
            turns += 1
            self.steps += 1
            if turns > self.most_steps:
                self._go_on_compiled(place, variables)

        variables.update(ARM=lambda place: self._run(place, variables), TURN=turn, RETURN=_Return)
        try:
            self._run(self.source.index("\n") + 1, variables)
        except _Return as returned:
            return returned.args[0]
        finally:
            variables.clear()

    def _run(self, place: int, variables: dict[str, Any]) -> Any:
        self.steps += 1
        if place not in self.pieces:
            code = self.compile_piece(place, lambda: _piece(self.source, place))
            self.linker.provide(code)
            self.pieces[place] = code.replace(co_name=self.name)

        count = len(_open_pieces)
        try:
            _open_pieces.append(None)
            exec(self.pieces[place], self.linker.names, variables)
        finally:
            del _open_pieces[count:]
        return variables[f"_{place}"]

    def _go_on_compiled(self, place: int, variables: dict[str, Any]) -> NoReturn:
        own = {name: value for name, value in variables.items() if name[0].islower()}
        raise _Return(self.define(_continuation(self.source, place, own))(**own))
