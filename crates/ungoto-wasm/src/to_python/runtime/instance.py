"""What a generated module offers: `instantiate`, and running as a command."""

from __future__ import annotations

import sys
from operator import index as as_index
from types import FunctionType
from typing import TYPE_CHECKING

from .buffers import _Buffer
from .errors import Exit, LinkError, Trap
from .linker import _Linker
from .wasi import Wasi, _bind_wasi, _command_wasi, _WasiState

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
    from typing import Any

    def _link(linker: _Linker) -> None:
        """The compiler writes this."""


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

    def __init__(self) -> None:
        self.exports = Exports({})
        self._meter: Any = None
        self._task: Any = None
        self._memory: Any = None

    def buffer(self, content: Any, *, malloc: str = "malloc", free: str = "free") -> _Buffer:
        """For `with`: the address of a copy of some bytes, or of that many zeros. It is freed at the end."""
        return _Buffer(self.exports, self._memory, content, malloc, free)

    def _metered(self) -> Any:
        if self._meter is None:
            raise AttributeError("fuel and timeouts need a module compiled with --fuel")
        return self._meter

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
        if self._task is None:
            raise ValueError("`start` and `call_async` need a module compiled with --resumable")
        if self.exports[name].kind != "function":
            raise TypeError(f"the export {name!r} is not a function")
        return self._task(self.exports[name], args)

    def start(self, name: str, *args: Any) -> Generator[None, None, Any]:
        """A call of an export, as a generator that yields now and then and returns the result."""
        steps: Generator[None, None, Any] = self._new_task(name, args).generate()
        return steps

    async def call_async(self, name: str, *args: Any) -> Any:
        """Calls an export, lets other tasks run now and then, and awaits the imports that are async."""
        return await self._new_task(name, args).complete()


def _export(linker: _Linker, exports: dict[str, Any]) -> None:
    assert isinstance(linker.instance, Instance)
    linker.instance.exports = Exports(exports)
    linker.instance._memory = linker.names.get("M0")


def _from_wasi(function: Callable[..., int | None]) -> Callable[[_Linker], Any]:
    def bind(linker: _Linker) -> Any:
        if not isinstance(linker.wasi, _WasiState):
            linker.wasi = _WasiState(linker.wasi or Wasi())  # type: ignore[arg-type]
        names, no_memory = linker.names, bytearray()
        return _bind_wasi(function, linker.wasi, lambda: names["M0"]._data if "M0" in names else no_memory)

    return bind


def instantiate(
    imports: Mapping[str, Any] | None = None,
    *,
    wasi: Wasi | None = None,
    max_memory: int | None = None,
    fuel: int | None = None,
    timeout: float | None = None,
    missing_imports: str = "error",
) -> Instance:
    """Makes an instance, and runs its start function and `_initialize`.

    `imports` maps each module name to a mapping of names, such as another instance's exports. `max_memory`
    is in bytes. With `missing_imports="trap"`, a function that isn't given fails only when it is called.
    """
    if missing_imports not in ("error", "trap"):
        raise ValueError(f'missing_imports must be "error" or "trap", not {missing_imports!r}')
    if (fuel, timeout) != (None, None) and "_install_meter" not in _link.__code__.co_names:
        raise ValueError(f"{'timeout' if fuel is None else 'fuel'} needs a module compiled with --fuel")
    instance = Instance()
    linker = _Linker(instance, imports or {}, wasi, max_memory, missing_imports == "trap")
    linker.fuel, linker.timeout = fuel, timeout
    FunctionType(_link.__code__, linker.names)(linker)
    return instance


def _main() -> None:
    import os

    try:
        instantiate(wasi=_command_wasi(sys.argv)).exports["_start"]()
    except Exit as done:
        sys.exit(done.code)
    except LinkError as error:
        sys.exit(f"error: {error}")
    except Trap as trap:
        print(f"error: wasm trap: {trap}", file=sys.stderr)
        sys.exit(134)
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr, flush=True)
        os._exit(130)
