"""What code compiled at `-O2` calls instead of sending requests.

The `direct_` functions work on the store, as their namesakes in `requested` do. The `native_` ones
work on containers that never reach the store, and are Python's own. Keys come as `key_of`
gives them, since the compiler mostly knows that it would change nothing.
"""

from __future__ import annotations

import collections
from typing import Any

from .elements import SCALAR_TYPES, VOID, Edge, Element, KeyList, key_of, key_to_plain
from .errors import fail_empty_set, fail_index, fail_missing_key, fail_no_value, fail_present_key
from .requested import fail_not_an_edge
from .scalars import as_graph_element, as_new_key
from .stats import stats
from .store import (
    count_edges_out_of,
    delete,
    edges_out_of,
    expose,
    first_entry,
    new_edge,
    read_keys,
    write_entry,
)


def direct_box(plain: Any) -> Any:
    return Element(plain) if type(plain) in SCALAR_TYPES else plain


def direct_create_node() -> Element:
    stats.direct_accesses += 1
    return Element()


def direct_dict_read(owner: Element, key: Any) -> Any:
    stats.direct_accesses += 1
    entry = owner.entries.get(key)
    return fail_missing_key(key) if entry is None else entry.target


def direct_dict_in(owner: Element, key: Any) -> bool:
    stats.direct_accesses += 1
    return key in owner.entries


def direct_dict_len(owner: Element) -> int:
    stats.direct_accesses += 1
    return count_edges_out_of(owner)


def direct_dict_overwrite(owner: Element, key: Any, value: Element) -> None:
    stats.direct_accesses += 1
    write_entry(owner, key, value)


def direct_dict_add(owner: Element, key: Any, value: Element) -> None:
    if key in owner.entries:
        fail_present_key(key)
    stats.direct_accesses += 1
    write_entry(owner, key, value)


def direct_dict_delete(owner: Element, key: Any) -> None:
    stats.direct_accesses += 1
    delete(owner.entries.get(key) or fail_missing_key(key))


def direct_key_list(owner: Element) -> KeyList:
    stats.direct_accesses += 1
    return KeyList(read_keys(owner))


def direct_list_len(owner: Element) -> int:
    stats.direct_accesses += 1
    return len(owner.entries)


def direct_list_append(owner: Element, value: Element) -> None:
    direct_dict_add(owner, len(owner.entries), value)


def direct_set_add(owner: Element, key: Any, value: Element) -> None:
    stats.direct_accesses += 1
    if key not in owner.entries:
        write_entry(owner, key, value)


def direct_set_pop(owner: Element) -> Any:
    stats.direct_accesses += 1
    entry = first_entry(owner) or fail_empty_set()
    value = entry.target
    delete(entry)
    return value


def direct_is_edge(element: Element) -> bool:
    stats.direct_accesses += 1
    return type(element) is Edge and element.source is not None


def direct_create_edge(source: Element, target: Element) -> Edge:
    stats.direct_accesses += 1
    return new_edge(as_graph_element(source), as_graph_element(target), True)


def direct_read_edge_src(edge: Element) -> Any:
    stats.direct_accesses += 1
    return (type(edge) is Edge and edge.source) or fail_not_an_edge(edge)


def direct_read_edge_dst(edge: Element) -> Any:
    stats.direct_accesses += 1
    return (type(edge) is Edge and edge.target) or fail_not_an_edge(edge)


def direct_read_nr_out(element: Element) -> int:
    stats.direct_accesses += 1
    return len(element.outgoing or as_graph_element(element).entries)


def direct_read_nr_in(element: Element) -> int:
    stats.direct_accesses += 1
    return len(as_graph_element(element).incoming or ())


def direct_read_out(element: Element, index: int) -> Edge:
    stats.direct_accesses += 1
    edges = element.outgoing or edges_out_of(as_graph_element(element))
    if not 0 <= index < len(edges):
        fail_index(index, len(edges))
    edge = edges[index]
    return edge if edge.is_link else expose(edge)


def direct_read_in(element: Element, index: int) -> Edge:
    stats.direct_accesses += 1
    edges = as_graph_element(element).incoming or []
    return edges[index] if 0 <= index < len(edges) else fail_index(index, len(edges))


def direct_delete_element(element: Element) -> None:
    stats.direct_accesses += 1
    delete(as_graph_element(element))


def direct_global_cell(task_root: Element, name: str) -> Any:
    stats.direct_accesses += 1
    entry = task_root.entries["globals"].target.entries.get(name)
    return fail_no_value(name) if entry is None else entry.target


def direct_has_global(task_root: Element, name: str) -> bool:
    return "value" in direct_global_cell(task_root, name).entries


def direct_peek_global(task_root: Element, name: str) -> Any:
    content = direct_global_cell(task_root, name).entries.get("value")
    return VOID if content is None else content.target


def direct_load_global(task_root: Element, name: str) -> Any:
    content = direct_global_cell(task_root, name).entries.get("value")
    return fail_no_value(name) if content is None else content.target


def direct_store_global(task_root: Element, name: str, value: Element) -> None:
    write_entry(direct_global_cell(task_root, name), "value", value)


class Table(collections.OrderedDict[Any, Any]):
    """A native container that is popped from the front, or is itself a key."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


def new_key_of(plain: object) -> object:
    return key_of(as_new_key(plain))


def native_keys(owner: Any) -> list[Any]:
    """The keys in plain form, the first one last."""
    if type(owner) is list:
        return list(reversed(range(len(owner))))
    return [key_to_plain(key) for key in reversed(owner)]


def native_key_pairs(owner: Any) -> list[tuple[object, object]]:
    """The entries of the set that `dict_keys` gives."""
    return [(key_of(key), key) for key in reversed(native_keys(owner))]


def native_tail(owner: dict[Any, Any], start: int) -> list[Any]:
    return [owner[key] if key in owner else fail_missing_key(key) for key in range(start, len(owner))]


def native_list_insert(owner: Any, value: object, index: int) -> None:
    length = len(owner)
    if not 0 <= index <= length:
        fail_index(index, length)
    if type(owner) is list:
        owner.insert(index, value)
        return
    values = [value, *native_tail(owner, index)]
    if length in owner:
        fail_present_key(length)
    owner.update(enumerate(values, index))


def native_list_delete(owner: Any, index: int) -> None:
    length = len(owner)
    if not 0 <= index < length:
        fail_index(index, length)
    if type(owner) is list:
        del owner[index]
        return
    owner.update(enumerate(native_tail(owner, index)[1:], index))
    del owner[length - 1]
