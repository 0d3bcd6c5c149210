"""Tail calls in constant space.

A function that can make one has a last parameter `tail=None`, and ends in `(tail or _bounce)((callee, ...))`.
So the first in a chain starts the loop, and each later one hands its call back to it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .stack import _SPREADERS

if TYPE_CHECKING:
    from typing import Any


class _TailCall(tuple["Any", ...]):
    __slots__ = ()


def _bounce(call: tuple[Any, ...]) -> Any:
    while getattr(call[0], "__defaults__", None):
        result = _SPREADERS[len(call)](call[0], (*call[1:], _TailCall))
        if type(result) is not _TailCall:
            return result
        call = result
    return _SPREADERS[len(call) - 1](call[0], call[1:])
