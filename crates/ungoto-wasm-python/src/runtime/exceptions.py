"""Tags, and throwing and catching across modules."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from .errors import WasmException
from .functions import _to_host, _to_wasm, _Type
from .traps import _shorten_traceback

if TYPE_CHECKING:
    from typing import Any

    from .linker import _Linker


class Tag:
    """A kind of exception, whose values have the types `params`, such as "i32"."""

    kind = "tag"

    def __init__(self, *params: str) -> None:
        self.params = params
        self._key = _Type(" ".join(params), "").key

    def _to_wasm(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(values) != len(self.params):
            raise TypeError(f"the tag takes {len(self.params)} values, not {len(values)}")
        return tuple(map(_to_wasm, self.params, values))

    def _to_host(self, raw: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(map(_to_host, self.params, raw))


def _define_tag(type: _Type) -> Tag:
    tag = Tag(*type.params)
    tag._key = type.key
    return tag


def _import_tag(linker: _Linker, module: str, name: str, type: _Type) -> Any:
    given = linker._find(module, name)
    fits = getattr(given, "kind", None) == "tag" and given._key == type.key
    linker._accepts(module, name, given, fits, f"a Tag({', '.join(map(repr, type.params))})")
    return given


def _exception(tag: Tag, *raw: object) -> WasmException:
    made = WasmException.__new__(WasmException)
    made.tag, made._raw = tag, raw
    return made


def _catchable() -> Any:
    """What to put after `except`. Each generated module has a `WasmException` of its own."""
    raised = sys.exc_info()[1]
    if raised is None or getattr(type(raised), "_wasm_type", None) != "exnref":
        return ()
    if sys.platform == "emscripten":
        _shorten_traceback(raised)
    return type(raised)
