"""Builds one instance: the generated `_import` and `_link` call these methods, in the specification's order.

An instance's code has a dictionary of globals to itself, whose names say what they hold:

    f7, g0          a function, a global's value     R, Y        all functions, all types
    M0, T0, G0      a Memory, a Table, a Global      D, E        data and element segments
    U32_8, U32_8_1  a view: kind, offset, memory     t0_3        table 0's functions of type 3
    X0              a Tag                            PU32_8      the phases of a view
"""

from __future__ import annotations

from types import CodeType
from typing import TYPE_CHECKING

from .calls import _join, _share_functions
from .core import _Core, _StackPointer
from .errors import LinkError, Trap
from .functions import _from_host, _Function, _Type
from .memory import Memory, _PageBudget
from .references import _is_subtype
from .tables import Global, Table
from .views import _VIEW_FORMATS, _Bindings

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from .turns import _Turn

_NOT_GIVEN = object()


class _Linker:
    def __init__(
        self,
        core: _Core,
        imports: Mapping[str, Any],
        wasi: Any,
        max_memory: int | None,
        traps_when_missing: bool,
    ) -> None:
        self.core = core
        self.imports = imports
        self.offered: dict[tuple[str, str], object] = {}
        self.wasi = wasi
        # The state of each built-in host, once it is needed.
        self.wasi_state: Any = None
        self.emscripten: Any = None
        # A line for each import that is missing or wrong.
        self.faults: list[str] = []
        self.max_memory = max_memory
        self.traps_when_missing = traps_when_missing
        self.fuel: int | None = None
        self.timeout: float | None = None
        # Only in a component: which of its modules this is, and the pages and the fuel that they all share.
        self.module_number = 0
        self.budget: _PageBudget | None = None
        self.fuel_source: tuple[Any, Any] | None = None
        # The instance on wasmtime, if that is the engine.
        self.machine: Any = None
        # A function that the compiler has dropped is `None`.
        self.functions: list[Any] = []
        self.names = core.names
        self.names["R"] = self.functions
        # One for each memory.
        self.bindings: list[_Bindings] = []
        core.releases.append(lambda _: self.functions.clear())

    def provide(self, code: CodeType) -> None:
        """Makes the views and dispatchers that `code` names."""
        names = self.names
        for name in code.co_names:
            if name not in names:
                head, *numbers = name.split("_")
                if head.removeprefix("P") in _VIEW_FORMATS:
                    offset, memory, *_ = *numbers, "0", "0"
                    names["M" + memory]._bind(self.bindings[int(memory)], name, (head, int(offset)))
                elif head[:1] == "t" and head[1:].isdigit():
                    names[name] = names["T" + head[1:]]._dispatcher(names["Y"][int(numbers[0])], self.core)

    def _find(self, module: str, name: str) -> Any:
        try:
            return self.imports[module][name]
        except KeyError:
            return self.offered.get((module, name), _NOT_GIVEN)

    def _accepts(self, module: str, name: str, given: Any, fits: bool, wanted: str) -> bool:
        if given is _NOT_GIVEN:
            self.faults.append(f"unknown import {module!r} {name!r}: pass {wanted} for it in `imports`")
        elif not fits:
            self.faults.append(f"incompatible import type for {module!r} {name!r}: it must be {wanted}")
        return fits

    def check_imports(self, advice: str) -> None:
        if self.faults:
            count = [f"{len(self.faults)} imports are missing or wrong:"] if len(self.faults) > 1 else []
            raise LinkError("\n  ".join(count + self.faults) + "\n" + advice)

    def import_function(
        self,
        module: str,
        name: str,
        local: str,
        type: _Type,
        built_in: Callable[[_Linker], Any] | None = None,
    ) -> None:
        given = self._find(module, name)
        function = None
        if given is _NOT_GIVEN and built_in is not None:
            given = function = _Function(built_in(self), type, self.core)
        elif given is _NOT_GIVEN and self.traps_when_missing:

            def missing(*args: object) -> None:
                raise Trap(f"the import {module!r} {name!r} was not given")

            given = function = _Function(missing, type, self.core)
        elif getattr(given, "kind", None) == "function":
            function = given._function
        elif callable(given):
            function = _Function(_from_host(given, type, self.core), type, self.core)
        fits = function is not None and function.type.key.startswith(type.key)
        if not self._accepts(module, name, given, fits, f"a function {type}"):
            return

        assert function is not None
        if function.core is not self.core:
            self._link_to(function.core.turn, type.params + type.results)
            self.core.depend_on(function.core)
        function.place(self.core.holder, local, type)
        self.functions.append(function)

    def _link_to(self, turn: _Turn, types: Sequence[str]) -> None:
        """Notes that values of `types` pass between this instance and what has `turn`."""
        if any("ref" in type for type in types):
            _share_functions(self.core.turn, turn)
        else:
            _join(self.core.turn, turn)

    def import_limited(
        self, module: str, name: str, kind: str, minimum: int, maximum: int | None, **details: object
    ) -> Any:
        """Imports a memory or a table, whose attributes must equal `details`."""
        given = self._find(module, name)
        fits = (
            getattr(given, "kind", None) == kind
            and given.size >= minimum
            and (maximum is None or (given.maximum is not None and given.maximum <= maximum))
            and all(getattr(given, key) == value for key, value in details.items())
        )
        arguments = "".join(f", {key}={value!r}" for key, value in details.items())
        if not self._accepts(module, name, given, fits, f"a {kind.title()}({minimum}, {maximum}{arguments})"):
            return None
        self._link_to(given._turn, () if kind == "memory" else (given.type,))
        return self._use_memory(given) if kind == "memory" else self._capped_table(given)

    def offer(self, module: str, name: str, make: Callable[[], object]) -> None:
        """Provides an import that is no function, unless the host gives it."""
        if self._find(module, name) is _NOT_GIVEN:
            self.offered[module, name] = make()

    def import_global(self, module: str, name: str, type: str, mutable: bool) -> Any:
        given = self._find(module, name)
        if not mutable and isinstance(given, int if type[0] == "i" else (int, float)) and type[1:].isdigit():
            given = Global(type, given)
        fits = getattr(given, "kind", None) == "global" and given.mutable == mutable
        fits = fits and (given.type == type if mutable else _is_subtype(given.type, type))
        if not self._accepts(module, name, given, fits, f"a Global({type!r}, ..., mutable={mutable})"):
            return self.shared_global(type, mutable, None)
        if mutable or "ref" in type:
            self._link_to(given._turn, (type,))
        return given

    def _use_memory(self, memory: Memory) -> Memory:
        if self.max_memory is not None:
            self._check_size(memory.size)
            memory._limit = min(memory._limit, self.max_memory >> 16)
        self.bindings.append(memory._add_user(self.core))
        return memory

    def most_items(self, otherwise: int) -> int:
        """How long a table or an array may be: each item takes a pointer."""
        return otherwise if self.max_memory is None else min(otherwise, self.max_memory // 8)

    def _capped_table(self, table: Table) -> Table:
        table._limit = self.most_items(table._limit)
        return table

    def _check_size(self, pages: int) -> None:
        if self.max_memory is not None and pages << 16 > self.max_memory:
            raise LinkError(
                f"the module needs {pages << 16} bytes of memory, and max_memory is {self.max_memory}"
            )

    def take_pages(self, pages: int) -> None:
        self._check_size(pages)
        if self.budget is not None:
            if pages > self.budget.pages:
                raise LinkError(f"the component's memories need more than max_memory, {self.max_memory}")
            self.budget.pages -= pages

    def memory(self, minimum: int, maximum: int | None, **details: Any) -> Memory:
        self.take_pages(minimum)
        memory = Memory(minimum, maximum, **details)
        memory._budget = self.budget
        memory._turn = self.core.turn
        return self._use_memory(memory)

    def table(self, minimum: int, maximum: int | None, first: object, **details: Any) -> Table:
        if self.most_items(minimum) < minimum:
            raise LinkError(f"a table of {minimum} elements needs more than max_memory, {self.max_memory}")
        table = self._capped_table(Table(minimum, maximum, **details))
        table._turn = self.core.turn
        table._write(0, [first] * minimum)
        return table

    def shared_global(self, type: str, mutable: bool, raw: object) -> Global:
        made = Global.__new__(Global)
        made.type, made.mutable, made._raw, made._turn = type, mutable, raw, self.core.turn
        return made

    def stack_pointer(self, name: str) -> None:
        self.core.stack_pointers.append(_StackPointer(self.names, name))

    def define(self, functions: Sequence[tuple[Callable[..., Any], int] | None]) -> None:
        """Takes each compiled function with its type."""
        self.functions += [row and _Function(row[0], self.names["Y"][row[1]], self.core) for row in functions]

    def provide_all(self, first: int) -> None:
        for function in filter(None, self.functions[first:]):
            self.provide(function._call.__code__)
