"""What a generated module offers: `instantiate`, and running as a command."""

from __future__ import annotations

import os
import sys
from operator import index as as_index
from types import FunctionType
from typing import TYPE_CHECKING

from .buffers import _Buffer
from .calls import _Call, _this_thread
from .core import _Core, _Lease
from .errors import Exit, LinkError, Trap
from .linker import _Linker
from .pointers import _pointer_to
from .wasi.state import Wasi, _command_wasi

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
    from typing import Any

    def _import(linker: _Linker) -> None:
        """The compiler writes this, which finds the imports."""

    def _link(linker: _Linker) -> None:
        """The compiler writes this, which makes the rest and starts it."""


class Exports:
    """An instance's exports, by subscript or as attributes."""

    __slots__ = ("__by_name", "__dict__")

    def __init__(self, by_name: dict[str, Any]) -> None:
        self.__by_name = by_name
        self.__dict__.update(
            item for item in by_name.items() if not item[0].startswith("__") or item[0][-2:] != "__"
        )

    def __getitem__(self, name: str) -> Any:
        return self.__by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self.__by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self.__by_name)

    def __len__(self) -> int:
        return len(self.__by_name)

    def __repr__(self) -> str:
        return f"<exports {list(self.__by_name)}>"

    def keys(self) -> Iterable[str]:
        return self.__by_name.keys()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self.__by_name.items()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Instance:
    """One copy of the module's state."""

    __slots__ = ("__dict__", "__weakref__", "_core", "_lease", "exports")

    def __init__(self, core: _Core) -> None:
        self.__dict__ = core.attributes
        self._core = core
        self._lease = core.lease()
        self._find_exports()

    def _find_exports(self) -> None:
        self.exports = _exports_for_host(self._core)

    @property
    def engine(self) -> str:
        """What runs it: "python" or "wasmtime"."""
        return self._core.engine

    def close(self) -> None:
        """Frees the memory and closes the files now. Later calls raise `ValueError`."""
        core = self._core
        if any(map(core.may_run_in, _this_thread().calls)):
            raise RuntimeError("an instance can't be closed from inside a call of it")
        _Call(core.turn).run(core.close)

    def __enter__(self) -> Instance:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def buffer(self, content: Any, *, malloc: str = "malloc", free: str = "free") -> _Buffer:
        """For `with`: the address of a copy of some bytes, or of that many zeros. It is freed at the end."""
        if self._core.is_closed:
            raise ValueError("the instance is closed")
        return _Buffer(self.exports, self._core.names.get("M0"), content, malloc, free)

    def callback(self, function: Callable[..., Any]) -> int:
        """A C function pointer to `function`. It lasts as long as the instance."""
        if not callable(function):
            raise TypeError(f"a callback must be callable, not {type(function).__name__}")
        if self._core.is_closed:
            raise ValueError("the instance is closed")
        pointer: int = _Call(self._core.turn).run(_pointer_to, (self._core, function))
        return pointer

    def _metered(self) -> Any:
        if self._core.meter is None:
            raise AttributeError("fuel and timeouts need a module compiled with --fuel")
        return self._core.meter

    @property
    def fuel(self) -> Any:
        """How much is left, or `None` for no limit."""
        return self._metered().level()

    @fuel.setter
    def fuel(self, fuel: int | None) -> None:
        if fuel is not None and fuel < 0:
            raise ValueError(f"fuel can't be negative, as {fuel} is")
        self._metered().set_level(None if fuel is None else as_index(fuel))

    @property
    def timeout(self) -> Any:
        """The seconds that each call may take, or `None` for no limit."""
        return self._metered().timeout

    @timeout.setter
    def timeout(self, seconds: float | None) -> None:
        if seconds is not None and not seconds >= 0:
            raise ValueError(f"a timeout must be 0 seconds or more, not {seconds}")
        self._metered().timeout = seconds

    def _new_task(self, name: str, args: tuple[Any, ...]) -> Any:
        if self._core.make_task is None:
            raise ValueError(
                '`start` and `call_async` need a module compiled with --resumable, and engine="python"'
            )
        if self.exports[name].kind != "function":
            raise TypeError(f"the export {name!r} is not a function")
        return self._core.make_task(self.exports[name], args)

    def start(self, name: str, *args: Any) -> Generator[None, None, Any]:
        """A call of an export, as a generator that yields now and then and returns the result."""
        steps: Generator[None, None, Any] = self._new_task(name, args).generate()
        return steps

    async def call_async(self, name: str, *args: Any) -> Any:
        """Calls an export, lets other tasks run now and then, and awaits the imports that are async."""
        return await self._new_task(name, args).complete()


def _exports_for_host(core: _Core) -> Exports:
    """Whatever can run the instance's code comes with its lease."""
    by_name: dict[str, Any] = {}
    leased_tables: dict[Any, Any] = {}
    for name, export in core.exports.items():
        if hasattr(export, "for_host"):
            export = export.for_host()
        elif export.kind == "table" and export._turn is core.turn:
            export = leased_tables.setdefault(export, export._leased(core.lease()))
        by_name[name] = export
    return Exports(by_name)


def _chosen_engine(engine: str | None, has_choice: bool) -> str:
    """The variable `UNGOTO_ENGINE` is for the modules that have a choice."""
    source = "engine" if engine is not None else "UNGOTO_ENGINE"
    if engine is None:
        engine = (has_choice and os.environ.get("UNGOTO_ENGINE")) or "auto"
    if engine not in ("auto", "python", "wasmtime"):
        raise ValueError(f'{source} must be "auto", "python" or "wasmtime", not {engine!r}')
    if engine == "wasmtime" and not has_choice:
        raise ValueError('engine="wasmtime" needs a module compiled with --embed-wasm')
    return engine if has_choice else "python"


def _check_settings(
    kind: str, missing_imports: str, fuel: int | None, timeout: float | None, has_fuel: bool
) -> None:
    """Those of `instantiate`. `kind` is "module" or "component"."""
    if missing_imports not in ("error", "trap"):
        raise ValueError(f'missing_imports must be "error" or "trap", not {missing_imports!r}')
    if (fuel, timeout) != (None, None) and not has_fuel:
        raise ValueError(f"{'timeout' if fuel is None else 'fuel'} needs a {kind} compiled with --fuel")


def _link_on(engine: str, linker: _Linker) -> None:
    if engine != "python":
        linker.machine = globals()["_EMBEDDED"].start(linker, is_required=engine == "wasmtime")
    link = _link if linker.machine is None else globals()["_link_native"]
    FunctionType(link.__code__, linker.names)(linker)


def instantiate(
    imports: Mapping[str, Any] | None = None,
    *,
    wasi: Wasi | None = None,
    max_memory: int | None = None,
    fuel: int | None = None,
    timeout: float | None = None,
    missing_imports: str = "error",
    engine: str | None = None,
) -> Instance:
    """Makes an instance, and runs its start function and `_initialize`.

    `imports` maps each module name to a mapping of names, such as another instance's exports. `max_memory`
    is in bytes. With `missing_imports="trap"`, a function that isn't given fails only when it is called.
    `engine` is "auto", "python" or "wasmtime"; the last needs a module compiled with --embed-wasm.
    """
    _check_settings("module", missing_imports, fuel, timeout, "_install_meter" in _link.__code__.co_names)
    engine = _chosen_engine(engine, "_EMBEDDED" in globals())
    lease = _Lease()
    core = _Core(lease, Instance)
    instance: Instance = core.instance()
    linker = _Linker(core, imports or {}, wasi, max_memory, missing_imports == "trap")
    linker.fuel, linker.timeout = fuel, timeout

    FunctionType(_import.__code__, core.names)(linker)
    linker.imports, linker.offered = {}, {}
    _Call(core.turn).run(_link_on, (engine, linker))
    return instance


def _main() -> None:
    try:
        instantiate(wasi=_command_wasi(sys.argv)).exports["_start"]()
    except Exit as done:
        # A process has only eight bits of status, and a failure must not look like success.
        sys.exit(done.code % 256 or int(done.code != 0))
    except LinkError as error:
        sys.exit(f"error: {error}")
    except Trap as trap:
        print(f"error: wasm trap: {trap}", file=sys.stderr)
        sys.exit(134)
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr, flush=True)
        os._exit(130)
