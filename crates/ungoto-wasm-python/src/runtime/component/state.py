"""The inside of an instance of a component: its core instances, its resources, and calls from the host."""

from __future__ import annotations

from contextlib import suppress
from types import FunctionType
from typing import TYPE_CHECKING

from ..calls import _Call, _join, _this_thread
from ..core import _Core, _Lease
from ..errors import LinkError, Trap, WasmException
from ..functions import _as_host
from ..instance import Instance
from ..linker import _Linker
from ..memory import _PageBudget
from ..traps import _raise_if_trap
from ..wasi.state import Wasi, _WasiState
from .checks import _instance_of
from .handles import _MOST_HANDLES, _Handle, _InnerInstance, _Resource
from .values import Err, _named

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# A generated component gives the name `Instance` to its own class.
_CoreInstance = Instance
# What lifting and lowering need, at the greatest depth of a type.
_ABI_FRAMES = 250
# About what a handle takes of the host's memory.
_HANDLE_BYTES = 128


class _CoreModule:
    """The scripts and sources of one core module."""

    def __init__(
        self,
        number: int,
        find_imports: Any,
        link: Any,
        sources: Sequence[Any],
        embedded: Any = None,
        link_native: Any = None,
    ) -> None:
        self.number = number
        self.find_imports = find_imports
        self.link = link
        self.sources = sources
        self.embedded = embedded
        self.link_native = link_native

    def start(self, linker: _Linker, engine: str) -> None:
        if self.embedded is not None and engine != "python":
            linker.machine = self.embedded.start(linker, is_required=engine == "wasmtime")
        link = self.link if linker.machine is None else self.link_native
        FunctionType(link.__code__, linker.names)(linker)


class _Component:
    def __init__(self, wasi: Wasi | None, max_memory: int | None, engine: str) -> None:
        # It has the functions that the component itself provides. All core instances share its turn.
        self.lease = _Lease()
        self.core = _Core(self.lease, _CoreInstance)
        self.core.need_frames(_ABI_FRAMES)
        self.instances: list[Instance] = []
        self.engine = engine
        self.max_memory = max_memory
        self.budget = None if max_memory is None else _PageBudget(max_memory >> 16)
        # The meter and the ticks that its Python shares, and the meters of what runs on wasmtime.
        self.fuel_source: tuple[Any, Any] | None = None
        self.native_meters: list[Any] = []
        self.wasi = wasi
        self.wasi_state: _WasiState | None = None

        self.inner: list[_InnerInstance] = []
        # By resource: the inner instance that implements it (`None` is the host), its class and destructor.
        self.implementers: Sequence[int | None] = ()
        self.classes: list[Any] = []
        self.destructors: dict[int, Any] = {}
        # Each handle that a running call has borrowed, with the handle that stands for the loan.
        self.loans: list[tuple[_Handle, _Handle]] = []
        # While values are checked: whether each handle among them is given away.
        self.claims: dict[_Handle, bool] = {}
        # What the host let go of at a time when the guest could not run.
        self.abandoned: list[_Handle] = []

        self.callable: dict[int, tuple[Any, Any]] = {}
        self.depth = 0
        self.has_trapped = False

    def prepare(self, instance_count: int, implementers: Sequence[int | None]) -> None:
        most = (
            _MOST_HANDLES if self.max_memory is None else min(_MOST_HANDLES, self.max_memory // _HANDLE_BYTES)
        )
        self.inner = [_InnerInstance(most) for _ in range(instance_count)]
        self.implementers = implementers
        self.classes = [None] * len(implementers)

    def adopt(self, resource: int, base: Any) -> None:
        self.classes[resource] = _named(base.__qualname__)(
            type("Resource", (base,), {"__slots__": (), "_component": self})
        )

    def system(self) -> _WasiState:
        if self.wasi_state is None:
            self.wasi_state = _WasiState(self.wasi or Wasi(), self.max_memory)
        return self.wasi_state

    def make_core(self, module: _CoreModule, imports: dict[str, Any]) -> Any:
        """Gives the exports of a new instance."""
        lease = _Lease()
        core = _Core(lease, _CoreInstance)
        self.instances.append(core.instance())
        _join(self.core.turn, core.turn)
        core.names["_SOURCES"] = module.sources

        linker = _Linker(core, imports, None, self.max_memory, traps_when_missing=False)
        linker.module_number, linker.budget, linker.fuel_source = module.number, self.budget, self.fuel_source
        linker.timeout = self.core.meter and self.core.meter.timeout
        FunctionType(module.find_imports.__code__, core.names)(linker)
        # Or else its start function would count as an interrupt, after which stack pointers are put back.
        _as_host(lambda _: module.start(linker, self.engine))()

        self.core.need_frames(core.frames)
        if core.meter not in (None, self.core.meter):
            self.native_meters.append(core.meter)
        return self.instances[-1].exports

    def spend(self, units: int) -> None:
        """Lists may overlap, so a small memory can ask for any amount of lifting."""
        if self.core.meter is not None:
            self.core.meter.spend(units)

    def hold(self, action: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """Runs `action` with the turn, and with room on the stack."""
        try:
            return _Call(self.core.turn, self.core).run(action, arguments)
        except WasmException as error:
            raise Trap("uncaught exception") from error
        except BaseException as error:
            _raise_if_trap(error)
            raise

    def run_guest(self, action: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """Whatever ends `action` early leaves the guest's work half done, so it is not entered again."""
        for meter in self.native_meters:
            meter.deadline = self.core.meter.deadline
        self.depth += 1
        try:
            result = action(*arguments)
            while self.depth == 1 and self.abandoned:
                self.destroy(self.abandoned.pop(0), None)
        except BaseException:
            self.has_trapped = True
            raise
        finally:
            self.depth -= 1
        return result

    def call(self, number: int, arguments: tuple[Any, ...]) -> Any:
        signature, source = self.callable[number]
        if not hasattr(source, "callee"):
            # The component exports one of its imports.
            return source.function(*arguments)

        result = self.hold(self._call, (signature, source, arguments))
        if not signature.raises:
            return result
        if isinstance(result, Err):
            raise Err(result.value)
        return result.value

    def _call(self, signature: Any, side: Any, arguments: tuple[Any, ...]) -> Any:
        if self.has_trapped:
            raise Trap("cannot enter component instance: it has trapped before")
        if side.instance.is_entered:
            raise Trap("cannot enter component instance: a call of it is still running")
        return self.run_guest(signature.call, (side, *signature.check_arguments(self, arguments)))

    def class_of(self, resource: int) -> Any:
        if self.classes[resource] is None:
            self.adopt(resource, _Resource)
        return self.classes[resource]

    def for_host(self, handle: _Handle) -> Any:
        if self.implementers[handle.resource] is None:
            return handle.rep
        made = object.__new__(self.class_of(handle.resource))
        made._handle = handle
        return made

    def claim(self, resource: int, value: Any, takes: bool) -> Any:
        """Checks a resource that the host gives away, or lends."""
        if self.implementers[resource] is None:
            wanted = self.classes[resource]
            return _instance_of(value, wanted) if isinstance(wanted, type) else value

        if isinstance(value, _Resource) and value._component is not self:
            raise ValueError(f"this {type(value).__qualname__} belongs to another instance")
        handle = _instance_of(value, self.class_of(resource))._handle
        name = type(value).__qualname__
        if handle is None or not handle.is_live:
            raise ValueError(f"this {name} has been dropped or given away, or its loan has ended")
        if self.claims.get(handle) or (takes and (handle in self.claims or handle.loans or not handle.owns)):
            raise ValueError(f"this {name} can't be given away, since it is borrowed or is given twice")
        self.claims[handle] = takes
        return value

    def lend(self, handle: _Handle) -> _Handle:
        borrowed = _Handle(handle.resource, handle.rep, owns=False)
        handle.loans += 1
        self.loans.append((handle, borrowed))
        return borrowed

    def end_loans(self, mark: int) -> None:
        while len(self.loans) > mark:
            handle, borrowed = self.loans.pop()
            handle.loans -= 1
            borrowed.is_live = False

    def destroy(self, handle: _Handle, dropper: int | None) -> None:
        """Runs the guest's destructor. `dropper` is the inner instance that asks, or `None` for the host."""
        destructor, implementer = self.destructors.get(handle.resource), self.implementers[handle.resource]
        if destructor is None or implementer is None:
            return
        if implementer == dropper:
            destructor._call(handle.rep)
            return
        self.inner[implementer].enter()
        destructor._call(handle.rep)
        self.inner[implementer].is_entered = False

    def drop_for_host(self, handle: _Handle, is_collected: bool) -> None:
        """A collection can come at any time, so then the drop may have to wait for the end of a call."""
        if self.has_trapped or self.core.is_closed or not self.core.names.get("__instance__"):
            return
        self.abandoned.append(handle)
        if not is_collected:
            self.hold(self.run_guest, (tuple, ()))
        elif not self.core.turn.root().queue and not _this_thread().calls:
            # The next call tells of a trap.
            with suppress(Trap):
                self.hold(self.run_guest, (tuple, ()))

    def close(self) -> None:
        if self.depth:
            raise RuntimeError("an instance can't be closed from inside a call of it")
        for instance in reversed(self.instances):
            instance._core.close()
        self.core.close()
        if self.wasi_state is not None:
            self.wasi_state.close()
        # The host's files among these close as they are freed.
        for inner in self.inner:
            inner.handles = [None]


def _refuse_fuel_on_wasmtime(engine: str, fuel: int | None) -> str:
    """The engine to use. Only Python can take the fuel of several core instances from one tank."""
    if fuel is not None and engine == "wasmtime":
        raise LinkError('a component that has fuel can\'t run on wasmtime, so use engine="python"')
    return engine if fuel is None else "python"
