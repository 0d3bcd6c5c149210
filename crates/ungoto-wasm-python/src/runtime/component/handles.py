"""Resources: the table of handles that each component instance has, and the objects that the host holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Trap

if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self

_MOST_HANDLES = (1 << 28) - 1


class _Handle:
    """`rep` is the guest's number for the resource, or the host's object."""

    __slots__ = ("is_live", "loans", "owns", "rep", "resource")

    def __init__(self, resource: int, rep: Any, owns: bool) -> None:
        self.resource = resource
        self.rep = rep
        self.owns = owns
        # How many calls have borrowed it.
        self.loans = 0
        # False once the call that it was borrowed for has ended.
        self.is_live = True


class _InnerInstance:
    """One of the component instances that the whole is made of."""

    def __init__(self, most_handles: int) -> None:
        self.handles: list[_Handle | None] = [None]
        self.free: list[int] = []
        self.most_handles = most_handles
        # How many borrowed handles the running call has yet to drop.
        self.borrows = 0
        self.is_entered = False
        self.may_leave = True

    def check_leaving(self) -> None:
        if not self.may_leave:
            raise Trap("cannot leave component instance")

    def enter(self) -> None:
        if self.is_entered:
            raise Trap("cannot enter component instance: a call of it is still running")
        self.is_entered = True

    def add(self, handle: _Handle) -> int:
        if not self.free:
            if len(self.handles) > self.most_handles:
                raise Trap("the table of handles is full")
            self.free.append(len(self.handles))
            self.handles.append(None)
        index = self.free.pop()
        self.handles[index] = handle
        return index

    def get(self, resource: int, index: int) -> _Handle:
        handle = self.handles[index] if index < len(self.handles) else None
        if handle is None:
            raise Trap(f"unknown handle index {index}")
        if handle.resource != resource:
            raise Trap(f"handle index {index} used with the wrong type")
        return handle

    def remove(self, resource: int, index: int) -> _Handle:
        handle = self.get(resource, index)
        if handle.loans:
            raise Trap("cannot remove owned resource while borrowed")
        self.handles[index] = None
        self.free.append(index)
        return handle


class _NoComponent:
    """Stands in the module's own class of a resource, which only names its type."""

    def call(self, number: int, arguments: object) -> None:
        raise TypeError("this class only names the type: use the one of an instance's `exports`")


class _Resource:
    """One that the guest implements. If it is owned, it is dropped by `with`, or when it is collected.

    Each instance has subclasses of its own, which know their `_component`.
    """

    __slots__ = ("__weakref__", "_handle")
    _component: Any = _NoComponent()
    # `None` once it has been dropped or given away.
    _handle: _Handle | None

    def __new__(cls, *arguments: object) -> Self:
        raise TypeError(f"{cls.__qualname__} has no constructor")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        if self._handle is not None and self._handle.loans:
            raise ValueError(f"this {type(self).__qualname__} can't be dropped while a call has borrowed it")
        self._let_go(is_collected=False)

    def __del__(self) -> None:
        self._let_go(is_collected=True)

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__qualname__} lives in its instance, and can't be copied")

    def _let_go(self, is_collected: bool) -> None:
        handle, self._handle = self._handle, None
        if handle is not None and handle.owns:
            self._component.drop_for_host(handle, is_collected)
