"""What a generated component offers: `instantiate`, its instances, and running as a command."""

from __future__ import annotations

from types import MethodType
from typing import TYPE_CHECKING

from ..calls import _Call
from ..errors import Exit
from ..fuel import _Meter
from ..instance import Exports, _check_settings, _chosen_engine
from .imports import _Imports
from .state import _Component, _refuse_fuel_on_wasmtime
from .values import Err

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from typing_extensions import Self

    from ..wasi.state import Wasi


class _ComponentInstance:
    """One copy of the component's state."""

    exports: Exports

    def __init__(self, component: _Component) -> None:
        self._component = component
        # It has the rules for `fuel` and `timeout`.
        self._limits = component.core.instance()

    @property
    def engine(self) -> str:
        """ "wasmtime" if that runs any of its core modules, and otherwise "python"."""
        is_native = any(instance.engine == "wasmtime" for instance in self._component.instances)
        return "wasmtime" if is_native else "python"

    @property
    def fuel(self) -> Any:
        """How much is left for the whole component, or `None` for no limit."""
        return self._limits.fuel

    @fuel.setter
    def fuel(self, fuel: int | None) -> None:
        _refuse_fuel_on_wasmtime(self.engine, fuel)
        self._limits.fuel = fuel

    @property
    def timeout(self) -> Any:
        """The seconds that each call may take, or `None` for no limit."""
        return self._limits.timeout

    @timeout.setter
    def timeout(self, seconds: float | None) -> None:
        self._limits.timeout = seconds

    def close(self) -> None:
        """Frees the memory and closes the files now. Later calls raise `ValueError`."""
        _Call(self._component.core.turn).run(self._component.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


def _instantiate_component(
    imports: Mapping[str, Any] | None = None,
    *,
    wasi: Wasi | None = None,
    max_memory: int | None = None,
    fuel: int | None = None,
    timeout: float | None = None,
    missing_imports: str = "error",
    engine: str | None = None,
) -> _ComponentInstance:
    """Makes an instance of the component.

    `imports` maps the name of each imported function to a function, and that of each interface to an object
    or a mapping with its functions and classes. WASI comes from `wasi`. The limits cover the whole component.
    """
    module = globals()
    _check_settings("component", missing_imports, fuel, timeout, module["_HAS_FUEL"])
    engine = _refuse_fuel_on_wasmtime(_chosen_engine(engine, module["_HAS_ENGINES"]), fuel)

    component = _Component(wasi, max_memory, engine)
    instance = _ComponentInstance(component)
    if module["_HAS_FUEL"]:
        meter = component.core.meter = _Meter()
        component.fuel_source = meter, meter.ticks()
        instance.fuel, instance.timeout = fuel, timeout
    found = _Imports(component, imports or {}, "", [])
    found.traps_when_missing = missing_imports == "trap"
    instance.exports = component.hold(component.run_guest, (module["_wire"], (component, found)))
    return instance


def _bound(function: Any, name: str, component: _Component) -> MethodType:
    function.__name__ = function.__qualname__ = name
    return MethodType(function, component)


def _exports_of(rows: Sequence[tuple[str, str, Any]]) -> Exports:
    """Each row has a subscript, an attribute and their value."""
    exports = Exports({name: value for name, _, value in rows})
    exports.__dict__ = {attribute: value for _, attribute, value in rows}
    return exports


def _as_command(exports: Exports, interface: str) -> Exports:
    """Adds `_start`, so that it runs as a command of preview 1 does."""

    def start() -> None:
        try:
            exports[interface]["run"]()
        except Err:
            raise Exit(1) from None

    with_start = Exports({name: exports[name] for name in exports} | {"_start": start})
    with_start.__dict__ = vars(exports)
    return with_start
