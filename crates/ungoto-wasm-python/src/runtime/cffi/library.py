"""`lib`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..calls import _Call
from ..pointers import _add_pointer
from .data import _CFunctionPointer, _set_slot
from .heap import _C_HEAP
from .names import _CTypes

if TYPE_CHECKING:
    from typing import Any


class _CFunction:
    def __init__(self, name: str, type: Any, parameters: tuple[str, ...], borrowed: tuple[int, ...]) -> None:
        self._borrowed = borrowed
        self.__name__ = self.__qualname__ = name
        self._type = type
        self._parameters = parameters
        self._export: Any = None
        self._address = 0
        declared = [_declaration(each, parameter) for each, parameter in zip(type.args, parameters)]
        listed = ", ".join(declared + ["..."] * type.ellipsis)
        self.__doc__ = _declaration(type.result, f"{name}({listed or 'void'})") + ";"

    def __repr__(self) -> str:
        return f"<C function {self.__name__}>"

    def __call__(self, *args: Any, **named: Any) -> Any:
        if named:
            rest = self._parameters[len(args) :]
            if sorted(named) != sorted(rest):
                raise TypeError(f"{self.__name__} takes the arguments {', '.join(self._parameters)}")
            args += tuple(named[name] for name in rest)
        export = self._export or self._find_export()
        return self._signature.call(export._call, args, self.__name__, self._borrowed)

    def _find_export(self) -> Any:
        self._signature = self._type._signature()
        export = _C_HEAP.start().exports[self.__name__]._function
        if export.type.key != self._signature.wasm_type.key:
            raise NotImplementedError(
                f"`{self.__doc__}` should by the C ABI be {self._signature.wasm_type}, "
                f"and it is {export.type}. Call it through `ffi.instance.exports`"
            )
        self._export = export
        return export

    def _cffi_pointer(self) -> _CFunctionPointer:
        export = self._export or self._find_export()
        if not self._address:
            self._address = _Call(_C_HEAP.core.turn).run(_pointer_to_export, (export,))
        return _CFunctionPointer(self._type, self._address)


def _pointer_to_export(function: Any) -> int:
    """C may compare it with the pointer that it has itself."""
    table = _C_HEAP.core.names.get("T0")
    items = [] if table is None else table._items[0 : len(table._items)]
    return items.index(function) if function in items[1:] else _add_pointer(_C_HEAP.core, function)


def _declaration(type: Any, name: str) -> str:
    before, after = map(str, type._spelling())
    if name.startswith("*") and after.startswith("["):
        name = f"({name})"
    return before + (" " if name and name[0] not in "[(" and before[-1] != "*" else "") + name + after


class _CSymbols:
    """A function's row is for `_CFunction`. A variable has its type, address and mutability."""

    def __init__(
        self,
        types: _CTypes,
        functions: dict[str, tuple[int, tuple[str, ...], tuple[int, ...]]],
        variables: dict[str, tuple[int, int, bool]],
        untyped: tuple[str, ...],
    ) -> None:
        self.types = types
        self.functions = functions
        self.variables = variables
        # The exports that the DWARF says nothing of.
        self.untyped = untyped

    def absence(self, name: str) -> AttributeError:
        if name in self.untyped:
            return AttributeError(f"the module exports {name!r}, but has no DWARF for it: compile it with -g")
        return AttributeError(
            f"the library has no function, variable or constant {name!r}. A function or a variable must be "
            "exported, a macro needs -fdebug-macro, and an unused enum -fno-eliminate-unused-debug-types"
        )


class _CLib:
    """The library's exported functions and variables, its enumerators, and its integer macros."""

    __slots__ = ("__dict__", "__weakref__", "_cffi_symbols")
    _cffi_symbols: _CSymbols

    def __init__(self, symbols: _CSymbols) -> None:
        _set_slot(self, "_cffi_symbols", symbols)

    def __getattr__(self, name: str) -> Any:
        symbols = self._cffi_symbols
        if name in symbols.variables:
            place, address, _ = symbols.variables[name]
            return symbols.types.at(place)._load(address, None)
        if name in symbols.functions:
            place, parameters, borrowed = symbols.functions[name]
            found: Any = _CFunction(name, symbols.types.at(place)._pointer(), parameters, borrowed)
        elif name in symbols.types.constants:
            found = symbols.types.constants[name]
        else:
            raise symbols.absence(name)
        return vars(self).setdefault(name, found)

    def __setattr__(self, name: str, value: object) -> None:
        symbols = self._cffi_symbols
        place, address, is_mutable = symbols.variables.get(name, (0, 0, False))
        if not is_mutable:
            getattr(self, name)
            raise AttributeError(f"cannot write to function or constant {name!r}")
        symbols.types.at(place)._assign(address, value)

    def __dir__(self) -> list[str]:
        symbols = self._cffi_symbols
        return [*symbols.functions, *symbols.variables, *symbols.types.constants]

    def __repr__(self) -> str:
        return f"<Lib object for {__name__!r}>"
