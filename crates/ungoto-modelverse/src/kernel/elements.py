"""What the store is made of. An element's id is the Python object itself."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Union

Scalar = Union[int, float, str, bool]  # noqa: UP007 (PyPy 3.9 evaluates this)
SCALAR_TYPES = frozenset((int, float, str, bool))


class Action(NamedTuple):
    """The kind of an instruction."""

    name: str


# Shared by the elements that have never had an entry, so never written.
NO_ENTRIES: dict[object, Edge] = {}


class Element:
    """A node, and the base of everything else in the store."""

    __slots__ = ("entries", "incoming", "outgoing", "value")

    def __init__(self, value: Scalar | None = None) -> None:
        self.value = value
        self.entries = NO_ENTRIES
        # Every edge out, oldest first. None while that is just the entries and nobody has asked.
        self.outgoing: list[Edge] | None = None
        self.incoming: list[Edge] | None = None


edge_serials = itertools.count()


class Edge(Element):
    """A link, an entry, or the edge from an entry to its key. A deleted edge has no ends.

    An entry's key node and key edge are made when somebody first could see them.
    """

    __slots__ = ("is_link", "key", "key_node", "serial", "source", "target")

    def __init__(self, source: Element | None, target: Element | None, key: object = None) -> None:
        self.value = self.outgoing = self.incoming = None
        self.entries = NO_ENTRIES
        self.source = source
        self.target: Any = target
        self.key = key
        self.key_node: Element | None = None
        self.is_link = False
        self.serial = next(edge_serials)

    def __lt__(self, other: Edge) -> bool:
        """Lists of edges are sorted by age, so `bisect` finds one."""
        return self.serial < other.serial


class Instruction(Element):
    """A node that holds an Action."""

    __slots__ = ("action",)

    def __init__(self, action: Action) -> None:
        super().__init__()
        self.action = action


class Opaque(Element):
    """Void, or a function that cannot be edited. Programs can hold it, but not look inside."""

    __slots__ = ("arity", "code", "is_primitive", "name", "plain")

    def __init__(
        self,
        name: str,
        arity: int | None = None,
        code: Callable[..., Any] | None = None,
        plain: Callable[..., Any] | None = None,
        is_primitive: bool = False,
    ) -> None:
        super().__init__()
        self.name = name
        # None if there is nothing to call: void, or a saved function that this program lacks.
        self.arity = arity
        # In the kernel's convention. None if the body is to be interpreted.
        self.code = code
        # An ordinary function that takes a budget of depth after its arguments, if there is one.
        self.plain = plain
        self.is_primitive = is_primitive


class KeyList(Element):
    """Stands in for a `dict_keys` set that is only measured and popped, so that it can be rooted."""

    __slots__ = ("keys",)

    def __init__(self, keys: list[Element]) -> None:
        super().__init__()
        self.keys = keys[::-1]


VOID = Opaque("void")
NON_CONTAINER_TYPES = SCALAR_TYPES | {Opaque}

# An element in plain form: the scalar that it holds, or else itself.
Plain = Union[Scalar, Element]  # noqa: UP007


def plain_form(element: Element) -> Plain:
    """Drops the identity of a scalar."""
    value = element.value
    return element if value is None else value


def key_of(plain: object) -> object:
    """A key for a Python `dict`, which would take 1, 1.0 and True for the same. A key stays as it is."""
    kind = type(plain)
    return (kind, plain) if kind is float or kind is bool else plain


def key_to_plain(key: Any) -> Any:
    """Undoes `key_of`."""
    return key[1] if type(key) is tuple else key
