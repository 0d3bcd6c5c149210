# Type stubs of a component that ungoto has compiled.

import builtins as _builtins
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass as _dataclass
from enum import Enum as _Enum
from enum import Flag as _Flag
from os import PathLike
from typing import IO, Any, Generic, Literal, TypeVar
from typing import TypeAlias as _TypeAlias
from typing import overload as _overload

from typing_extensions import Self

_T_co = TypeVar("_T_co", covariant=True)

class Trap(Exception): ...
class OutOfFuel(Trap): ...
class Timeout(Trap): ...
class LinkError(Exception): ...

class Exit(Exception):
    code: int

class Ok(Generic[_T_co]):
    __match_args__ = ("value",)
    def __init__(self, value: _T_co = ...) -> None: ...
    @property
    def value(self) -> _T_co: ...

class Err(Exception, Generic[_T_co]):
    __match_args__ = ("value",)
    def __init__(self, value: _T_co = ...) -> None: ...
    @property
    def value(self) -> _T_co: ...

class Some(Generic[_T_co]):
    __match_args__ = ("value",)
    def __init__(self, value: _T_co) -> None: ...
    @property
    def value(self) -> _T_co: ...

class _Resource:
    def __enter__(self) -> Self: ...
    def __exit__(self, *raised: object) -> None: ...

class _ExportNames:
    def __contains__(self, name: object) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def __len__(self) -> int: ...

class Instance:
    exports: Exports
    fuel: int | None
    timeout: float | None
    @property
    def engine(self) -> Literal["python", "wasmtime"]: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *raised: object) -> None: ...

def instantiate(
    imports: Mapping[str, Any] | None = None,
    *,
    wasi: Wasi | None = None,
    max_memory: int | None = None,
    fuel: int | None = None,
    timeout: float | None = None,
    missing_imports: Literal["error", "trap"] = "error",
    engine: Literal["auto", "python", "wasmtime"] | None = None,
) -> Instance: ...

# The compiler replaces the rest. It uses the imports that the rest will, so that this file can be checked.

class Wasi:
    args: Iterable[str]
    dirs: MutableMapping[str, PathLike[str]]
    stdin: IO[Any]

@_dataclass
class _Record:
    members: _builtins.tuple[_Enum, _Flag]

    @_overload
    def __getitem__(self, name: int) -> int: ...
    @_overload
    def __getitem__(self, name: str) -> str: ...

Exports: _TypeAlias = _ExportNames
