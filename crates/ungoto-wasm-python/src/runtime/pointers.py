"""C function pointers to the host's functions. Such a pointer is an index in the first table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .functions import _INTEGER_SIGNS, _Callback, _from_host, _to_host, _to_wasm
from .tables import Table

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .core import _Core, _Holder
    from .functions import _Type


class _Pointee(_Callback):
    """Calls through a table that only its module can see may pass integers as signed numbers."""

    def place(self, holder: _Holder, key: Any, type: _Type) -> bool:
        core, host = holder.core, self.host
        if core.signed_results is None:
            return super().place(holder, key, type)
        masks = [2 * _INTEGER_SIGNS[kind] - 1 if kind in _INTEGER_SIGNS else None for kind in type.params]
        unsigned, has_signed_result = _from_host(host, type, core), type.key in core.signed_results

        def call(*args: Any) -> Any:
            result = unsigned(*[arg if mask is None else arg & mask for arg, mask in zip(args, masks)])
            return _to_host(type.results[0], result) if has_signed_result else result

        holder.entries[key] = call
        return True


def _add_pointer(core: _Core, item: Any) -> int:
    """The table grows past its maximum, which the linker sets to its size unless it is told otherwise."""
    if "T0" not in core.names:
        core.names["T0"] = Table(0)
    table: Table = core.names["T0"]
    if table.type != "funcref":
        raise TypeError(f"a C function pointer needs a first table of funcref, not of {table.type}")
    if not len(table._items):
        # That is the null pointer.
        table._extend(None, 1)
    return table._extend(item, 1)


def _pointer_to(core: _Core, function: Callable[..., Any]) -> int:
    # Each look at a method makes a new object, which equals the others.
    key = function if type(function).__hash__ is not None else id(function)
    if key not in core.pointers:
        is_wasm = getattr(function, "kind", None) == "function" and core.signed_results is None
        item = _to_wasm("funcref", function, core.turn) if is_wasm else _Pointee(function)
        core.pointers[key] = _add_pointer(core, item)
    return core.pointers[key]
