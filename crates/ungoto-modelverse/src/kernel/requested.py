"""Operations on containers and on the graph, by requests.

Containers and keys come checked and in plain form. A scalar result is not put in a node. Each operation makes
all its changes in one batch, because a signal may stop it between two.
"""

from __future__ import annotations

from typing import Any, NoReturn

from .elements import SCALAR_TYPES, VOID, Element, KeyList, Plain
from .errors import fail, fail_empty_set, fail_index, fail_missing_key, fail_no_value, fail_present_key
from .handler import Requests
from .heap import heap
from .scalars import action_named, as_graph_element, as_new_key, split_string


def requested_plain(element: Element) -> Requests[Any]:
    [value] = yield [("RV", [element])]
    return value if type(value) in SCALAR_TYPES else element


def requested_box(plain: Any) -> Requests[Any]:
    if type(plain) in SCALAR_TYPES:
        [plain] = yield [("CNV", [plain])]
    return plain


def requested_create_node() -> Requests[Any]:
    return (yield [("CN", [])])[0]


def requested_create_action(name: str) -> Requests[Any]:
    return (yield [("CNV", [action_named(name)])])[0]


def requested_dict_read(owner: Element, key: Plain) -> Requests[Any]:
    [value] = yield [("RD", [owner, key])]
    return value or fail_missing_key(key)


def requested_dict_in(owner: Element, key: Plain) -> Requests[bool]:
    return (yield [("RD", [owner, key])])[0] is not None


def requested_dict_len(owner: Element) -> Requests[Any]:
    return (yield [("RNO", [owner])])[0]


def requested_dict_overwrite(owner: Element, key: Plain, value: Element) -> Requests[None]:
    yield [("CD", [owner, as_new_key(key), value])]


def requested_dict_add(owner: Element, key: Plain, value: Element) -> Requests[None]:
    if (yield [("RD", [owner, key])])[0]:
        fail_present_key(key)
    yield [("CD", [owner, as_new_key(key), value])]


def requested_dict_delete(owner: Element, key: Plain) -> Requests[None]:
    [entry] = yield [("RDE", [owner, key])]
    yield [("DE", [entry or fail_missing_key(key)])]


def requested_key_list(owner: Element) -> Requests[KeyList]:
    return KeyList((yield [("RDK", [owner])])[0])


def requested_dict_keys(owner: Element) -> Requests[Any]:
    result, keys = yield [("CN", []), ("RDK", [owner])]
    if keys:
        values = yield [("RV", [key]) for key in keys]
        plains = [value if type(value) in SCALAR_TYPES else key for key, value in zip(keys, values)]
        yield [("CD", [result, plain, key]) for plain, key in zip(plains, keys)]
    return result


def requested_list_len(owner: Element) -> Requests[Any]:
    return (yield [("RNE", [owner])])[0]


def requested_list_append(owner: Element, value: Element) -> Requests[None]:
    [length] = yield [("RNE", [owner])]
    yield from requested_dict_add(owner, length, value)


def requested_tail(owner: Element, start: int, length: int) -> Requests[Any]:
    """The values under the keys from `start` up to `length`."""
    values = yield [("RD", [owner, index]) for index in range(start, length)]
    if None in values:
        fail_missing_key(start + values.index(None))
    return values


def requested_list_insert(owner: Element, value: Element, index: int) -> Requests[None]:
    [length] = yield [("RNE", [owner])]
    if not 0 <= index <= length:
        fail_index(index, length)
    values = [value, *(yield from requested_tail(owner, index, length))]
    if (yield [("RD", [owner, length])])[0]:
        fail_present_key(length)
    yield [("CD", [owner, key, shifted]) for key, shifted in enumerate(values, index)]


def requested_list_delete(owner: Element, index: int) -> Requests[None]:
    [length] = yield [("RNE", [owner])]
    if not 0 <= index < length:
        fail_index(index, length)
    values = yield from requested_tail(owner, index, length)
    [last] = yield [("RDE", [owner, length - 1])]
    shifts = [("CD", [owner, key, shifted]) for key, shifted in enumerate(values[1:], index)]
    yield [*shifts, ("DE", [last])]


def requested_set_add(owner: Element, key: Plain, value: Element) -> Requests[None]:
    if not (yield [("RD", [owner, key])])[0]:
        yield [("CD", [owner, as_new_key(key), value])]


def requested_set_pop(owner: Element) -> Requests[Any]:
    [keys] = yield [("RDK", [owner, True])]
    if not keys:
        fail_empty_set()
    value, entry = yield [("RDN", [owner, keys[0]]), ("RDNE", [owner, keys[0]])]
    yield [("DE", [entry])]
    return value


def requested_string_split(text: str, separator: str) -> Requests[Any]:
    parts = split_string(text, separator)
    result, *nodes = yield [("CN", []), *[("CNV", [part]) for part in parts]]
    yield [("CD", [result, index, node]) for index, node in enumerate(nodes)]
    return result


def requested_is_edge(element: Element) -> Requests[bool]:
    return (yield [("RE", [element])])[0][0] is not None


def requested_create_edge(source: Element, target: Element) -> Requests[Any]:
    return (yield [("CE", [as_graph_element(source), as_graph_element(target), True])])[0]


def fail_not_an_edge(element: Element) -> NoReturn:
    as_graph_element(element)
    fail("expected an edge, found a node")


def requested_read_edge_src(edge: Element) -> Requests[Any]:
    return (yield [("RE", [edge])])[0][0] or fail_not_an_edge(edge)


def requested_read_edge_dst(edge: Element) -> Requests[Any]:
    return (yield [("RE", [edge])])[0][1] or fail_not_an_edge(edge)


def requested_read_nr_out(element: Element) -> Requests[Any]:
    return (yield [("RNO", [as_graph_element(element)])])[0]


def requested_read_nr_in(element: Element) -> Requests[Any]:
    return (yield [("RNI", [as_graph_element(element)])])[0]


def requested_read_out(element: Element, index: int) -> Requests[Any]:
    edge, count = yield [("RO", [as_graph_element(element), index]), ("RNO", [element])]
    return edge or fail_index(index, count)


def requested_read_in(element: Element, index: int) -> Requests[Any]:
    edge, count = yield [("RI", [as_graph_element(element), index]), ("RNI", [element])]
    return edge or fail_index(index, count)


def requested_delete_element(element: Element) -> Requests[None]:
    [ends] = yield [("RE", [as_graph_element(element)])]
    yield [("DN" if ends[0] is None else "DE", [element])]


def read_root() -> Element:
    return heap.shared


def requested_global_cell(task_root: Element, name: Plain) -> Requests[Any]:
    [names] = yield [("RD", [task_root, "globals"])]
    [cell] = yield [("RD", [names, name])]
    return cell or fail_no_value(name)


def requested_declare_global(task_root: Element, name: Plain) -> Requests[None]:
    names, cell = yield [("RD", [task_root, "globals"]), ("CN", [])]
    yield [("CD", [names, name, cell])]


def requested_has_global(task_root: Element, name: str) -> Requests[bool]:
    return (yield from requested_dict_in((yield from requested_global_cell(task_root, name)), "value"))


def requested_peek_global(task_root: Element, name: str) -> Requests[Any]:
    cell = yield from requested_global_cell(task_root, name)
    return (yield [("RD", [cell, "value"])])[0] or VOID


def requested_load_global(task_root: Element, name: str) -> Requests[Any]:
    cell = yield from requested_global_cell(task_root, name)
    return (yield [("RD", [cell, "value"])])[0] or fail_no_value(name)


def requested_store_global(task_root: Element, name: str, value: Element) -> Requests[None]:
    cell = yield from requested_global_cell(task_root, name)
    yield [("CD", [cell, "value", value])]
