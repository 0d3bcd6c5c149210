"""Operations on the graph. Requests and directly compiled code both end up here.

A `key` is in plain form. Nothing here fails: what is not found is None.
"""

from __future__ import annotations

import bisect
import collections
from typing import Any

from .elements import (
    NO_ENTRIES,
    Action,
    Edge,
    Element,
    Instruction,
    Plain,
    Scalar,
    key_of,
    key_to_plain,
    plain_form,
)
from .heap import heap, reachable_from


def new_node(value: Scalar | Action | None = None) -> Element:
    node = Instruction(value) if isinstance(value, Action) else Element(value)
    heap.adopt(node)
    return node


def value_in(element: Element) -> Scalar | Action | None:
    return element.action if type(element) is Instruction else element.value


def edges_out_of(element: Element) -> list[Edge]:
    """The store's own list. Pass an edge through `expose` before handing it out."""
    if element.outgoing is None:
        element.outgoing = list(element.entries.values())
    return element.outgoing


def count_edges_out_of(element: Element) -> int:
    return len(element.entries if element.outgoing is None else element.outgoing)


def hook(edge: Edge, source: Element) -> None:
    """Makes `edge` the newest edge out of `source`."""
    if edge.key is None:
        edges_out_of(source).append(edge)
    else:
        if source.entries is NO_ENTRIES:
            source.entries = {}
        source.entries[edge.key] = edge
        if source.outgoing is not None:
            source.outgoing.append(edge)
    if edge.is_link:
        if edge.target.incoming is None:
            edge.target.incoming = []
        edge.target.incoming.append(edge)


def new_edge(source: Element, target: Element, is_link: bool = False) -> Edge:
    """A second edge that is no link gives the first its key, which makes that an entry."""
    edge = Edge(source, target)
    edge.is_link = is_link
    heap.adopt(edge)
    hook(edge, source)
    if not is_link and type(source) is Edge and not source.is_link and source.key is None:
        owner, key = source.source, key_of(plain_form(target))
        if owner is not None and key not in owner.entries:
            source.key, source.key_node = key, target
            if owner.entries is NO_ENTRIES:
                owner.entries = {}
            owner.entries[key] = source
    return edge


def key_node_of(entry: Edge) -> Element:
    if entry.key_node is None:
        entry.key_node = new_node(key_to_plain(entry.key))
    return entry.key_node


def expose(edge: Edge) -> Edge:
    """Gives an entry the edge to its key, now that a program may look."""
    if edge.key is not None and edge.outgoing is None:
        new_edge(edge, key_node_of(edge))
    return edge


def read_entry(owner: Element, key: Plain) -> Element | None:
    entry = owner.entries.get(key_of(key))
    return None if entry is None else entry.target


def read_entry_edge(owner: Element, key: Plain) -> Edge | None:
    entry = owner.entries.get(key_of(key))
    return None if entry is None else expose(entry)


def write_entry(owner: Element, key: Plain, value: Element) -> None:
    index = key_of(key)
    old = owner.entries.get(index)
    if old is not None and old.outgoing is None:
        # Nobody has seen the old edge, so nobody can tell it from a new one.
        old.target = value
        return
    entry = Edge(owner, value, index)
    heap.adopt(entry)
    if old is None:
        if isinstance(key, Element):
            entry.key_node = key
        hook(entry, owner)
        return
    entry.serial, entry.key_node = old.serial, old.key_node
    owner.entries[index] = entry
    if owner.outgoing is not None:
        owner.outgoing[bisect.bisect_left(owner.outgoing, old)] = entry
    old.source = old.target = old.key = old.key_node = None
    delete_edges_of(old)


def first_entry(owner: Element) -> Edge | None:
    if not owner.entries:
        return None
    if type(owner.entries) is dict:
        # A plain dict scans the gap that earlier deletions left at its front.
        owner.entries = collections.OrderedDict(owner.entries)
    return next(iter(owner.entries.values()))


def read_keys(owner: Element, only_first: bool = False) -> list[Element]:
    if only_first:
        entry = first_entry(owner)
        return [] if entry is None else [key_node_of(entry)]
    return [key_node_of(entry) for entry in owner.entries.values()]


def read_owners(value: Element, key: Plain) -> list[Element]:
    """Those with an entry `key` that is `value`. Searches the whole store."""
    return [owner for owner in reachable_from(heap.pinned) if read_entry(owner, key) is value]


def read_ends(element: Element) -> list[Element | None]:
    return [element.source, element.target] if type(element) is Edge else [None, None]


def pick_edges(edges: list[Edge], index: int | None) -> Any:
    """All of `edges`, or just the one at `index`."""
    if index is None:
        return [expose(edge) for edge in edges]
    return expose(edges[index]) if 0 <= index < len(edges) else None


def unhook(edge: Edge) -> None:
    source = edge.source
    if source is None:
        return
    if source.outgoing is not None:
        del source.outgoing[bisect.bisect_left(source.outgoing, edge)]
    if edge.is_link:
        del edge.target.incoming[bisect.bisect_left(edge.target.incoming, edge)]
    elif edge.key is not None:
        del source.entries[edge.key]
    elif type(source) is Edge and source.key_node is edge.target and source.source is not None:
        # Without its key the entry is a bare edge, which keeps its place.
        edges_out_of(source.source)
        del source.source.entries[source.key]
        source.key = source.key_node = None
    edge.source = edge.target = edge.key = edge.key_node = None


def delete_edges_of(element: Element) -> None:
    """Deletes every edge out of `element` and every link into it, then the same for each of those."""
    pending = [element]
    while pending:
        element = pending.pop()
        edges = [*(element.outgoing or element.entries.values()), *(element.incoming or ())]
        for edge in reversed(edges):
            unhook(edge)
        pending += edges


def delete(element: Element) -> None:
    if type(element) is Edge:
        unhook(element)
    if element.outgoing or element.entries or element.incoming:
        delete_edges_of(element)
