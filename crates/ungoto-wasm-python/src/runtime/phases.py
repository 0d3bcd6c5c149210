"""Fast accesses to memory on a CPython that can't make views with a stride of one byte.

A plain `memoryview` sees only the numbers at every fourth byte, say. So a view becomes a tuple of four, one
for each phase of the address, and `U32_8[p]` becomes `PU32_8[p&3][p>>2]`. That serves loads and stores alike.

Which form is right is known only when the module runs, so a lazy function is rewritten as it is compiled.
"""

from __future__ import annotations

from .views import _has_plain_views, _strider

# A string, a comment, a bracket, or a wide view with its bracket and perhaps all of a plain index.
_ACCESS_TOKENS = r""""(?:[^"\\\n]|\\.)*"|#.*|\b([USF](16|32|64)(?:_\d+)*)\[(?:(\w+)\])?|\[|\]"""
_SHIFTS = {"16": 1, "32": 2, "64": 3}


def _needs_phases() -> bool:
    return _has_plain_views() and _strider() is None


def _with_phases(source: str) -> str:
    import re

    # What to write for each bracket that is yet to close.
    closers: list[str] = []

    def rewrite(token: re.Match[str]) -> str:
        text, (view, bits, index) = token[0], token.groups()
        if view is None:
            if text == "[":
                closers.append("]")
            return closers.pop() if text == "]" else text

        shift = _SHIFTS[bits]
        mask = (1 << shift) - 1
        if index is not None:
            return f"P{view}[{index}&{mask}][{index}>>{shift}]"
        # Nothing runs between the two uses of `a`, so nested accesses can share it.
        closers.append(f")&{mask}][a>>{shift}]")
        return f"P{view}[(a:="

    return re.sub(_ACCESS_TOKENS, rewrite, source)
