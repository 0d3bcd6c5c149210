"""Blocks of the program's own heap, for the length of a `with`."""

from __future__ import annotations

from operator import index as as_index
from typing import TYPE_CHECKING

from .errors import LinkError

if TYPE_CHECKING:
    from typing import Any

    from .memory import Memory


class _Buffer:
    def __init__(self, exports: Any, memory: Memory | None, content: Any, malloc: str, free: str) -> None:
        for name in malloc, free:
            if name not in exports or exports[name].kind != "function":
                raise LinkError(
                    f"`buffer` needs the module to export the function {name!r}: "
                    f"link it with -Wl,--export={name}, or name another with `malloc=` and `free=`"
                )
        if memory is None:
            raise LinkError("`buffer` needs a module that has a memory")
        self.memory, self.malloc, self.free = memory, exports[malloc], exports[free]
        self.addresses: list[int] = []
        self.data: bytes | None = None
        try:
            self.size = as_index(content)
        except TypeError:
            if isinstance(content, str):
                raise TypeError("`buffer` takes bytes or a size, so encode the text first") from None
            # A copy, since `malloc` may grow the memory that `content` is a view of.
            self.data = memoryview(content).tobytes()
            self.size = len(self.data)
        if self.size < 0:
            raise ValueError(f"a buffer can't have {self.size} bytes")

    def __enter__(self) -> int:
        # `malloc(0)` may give a null pointer.
        address: int = self.malloc(self.size or 1) if self.size < 1 << 31 else 0
        if not address:
            raise MemoryError(f"the module could not allocate {self.size} bytes")
        self.memory.write(address, bytes(self.size) if self.data is None else self.data)
        self.addresses.append(address)
        return address

    def __exit__(self, *raised: object) -> None:
        self.free(self.addresses.pop())
