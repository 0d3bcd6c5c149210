"""The inside of an instance, and how long it lives.

An instance's functions and their globals form a cycle, which only a full collection would free. So all that
the host is given of it holds one `_Lease`, and nothing inside does. The cycle is broken when the lease dies.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING
from weakref import ref

from .stack import _MOST_FRAMES
from .turns import _Turn

if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from typing import Any


def _new_globals() -> dict[str, Any]:
    """PyPy's JIT takes globals for constants only in the kind of dictionary that modules have."""
    if sys.implementation.name != "pypy":
        return {}
    names: dict[str, Any] = __import__("__pypy__").newdict("module")
    return names


class _Lease:
    """Its end must come after any finalizer of the host's that might still call in.

    On CPython a weak reference's callback does that: it is not called if the core is garbage too. PyPy runs
    finalizers in the order of their references.
    """

    core: Callable[[], _Core | None]

    if sys.implementation.name != "cpython":

        def __del__(self) -> None:
            core = self.core()
            if core is not None:
                core.drop()


class _StackPointer:
    """The global in which C keeps the top of its stack. Once its instance is closed, it stays 0."""

    def __init__(self, names: dict[str, Any], name: str) -> None:
        self.names = names
        self.name = name

    def get(self) -> int:
        held = self.names.get(self.name, 0)
        return held if isinstance(held, int) else held._raw

    def set(self, value: int) -> None:
        held = self.names.get(self.name)
        if isinstance(held, int):
            self.names[self.name] = value
        elif held is not None:
            held._raw = value


class _Holder:
    """A dictionary of one instance that others write to. Unlike that, it can be held weakly."""

    def __init__(self, entries: dict[Any, Any], core: _Core) -> None:
        self.entries = entries
        self.core = core


class _Core:
    def __init__(self, lease: _Lease, make_instance: Callable[[_Core], Any]) -> None:
        self.turn = _Turn()
        self.turn.core = ref(self)
        # The globals of its code.
        self.names = _new_globals()
        self.names.update(globals(), __instance__=True)
        self.holder = _Holder(self.names, self)
        self.exports: dict[str, Any] = {}
        self.engine = "python"
        self.is_closed = False
        # Whether another instance has imported one of its functions.
        self.is_imported = False

        # How deep its calls can go, and the C stacks that they can move, with those of what it imports.
        self.frames = 0
        self.stack_pointers: list[_StackPointer] = []
        # The C function pointers that the host has made.
        self.pointers: dict[Any, int] = {}
        # Only if indirect calls pass some integers signed: the keys of the types whose results are.
        self.signed_results: Container[str] | None = None
        # What `--fuel` and `--resumable` add.
        self.meter: Any = None
        self.make_task: Any = None

        # What others hold only weakly for it, and the imports that must outlive it.
        self.kept: list[object] = []
        # What lets go of its memories and files. Each is told whether the instance was closed.
        self.releases: list[Callable[[bool], None]] = []
        # Whether its functions can leave inside other values, and so without the lease.
        self.leaks_functions = False
        lease.core = self.turn.core
        self.lease = ref(lease, self.drop if sys.implementation.name == "cpython" else None)

        self.attributes: dict[str, Any] = {}
        self._make_instance = make_instance
        self._instance: Callable[[], Any] | None = None

    def instance(self) -> Any:
        """What the host knows it as. If the host has kept only some exports, that is made again."""
        instance = None if self._instance is None else self._instance()
        if instance is None:
            instance = self._make_instance(self)
            if self._instance is not None:
                self.kept.append(instance)
            self._instance = ref(instance)
        return instance

    def export(self, exports: dict[str, Any]) -> None:
        self.exports = exports
        self.instance()._find_exports()

    def depend_on(self, provider: _Core) -> None:
        """Notes that its code calls the provider's."""
        if provider not in self.kept:
            provider.is_imported = True
            self.kept += provider, provider.lease()
            self.need_frames(provider.frames)
            self.stack_pointers += [
                each for each in provider.stack_pointers if each not in self.stack_pointers
            ]

    def need_frames(self, frames: int) -> None:
        self.frames = min(self.frames + frames, _MOST_FRAMES)

    def read_stack_pointers(self) -> list[tuple[_StackPointer, int]]:
        pointers, sharers = self.stack_pointers, self.turn.root().sharers
        if sharers:
            cores = filter(None, [sharer() for sharer in sharers.copy()])
            pointers = pointers + [pointer for core in cores for pointer in core.stack_pointers]
        return [(pointer, pointer.get()) for pointer in pointers]

    def may_run_in(self, call: Any) -> bool:
        """Whether its code may be on the stack of a call from the host."""
        turn = self.turn.root()
        if call.core is None or call.turn.root() is not turn:
            return False
        return call.core is self or self.is_imported or self.turn.core in turn.sharers

    def close(self) -> None:
        """The thread must hold the turn."""
        self.is_closed = True
        for task in self.turn.root().tasks[::-1]:
            if task.core is self:
                task.end()
        self._release()

    def drop(self, _: object = None) -> None:
        if not self.leaks_functions and self.turn.core not in self.turn.root().sharers:
            self._release()
            self.attributes = {}

    def _release(self) -> None:
        for release in self.releases:
            release(self.is_closed)
        self.releases, self.kept, self.exports, self.stack_pointers = [], [], {}, []
        self.pointers = {}
        self.names.clear()
        self.names["__instance__"] = False
