"""Encodes and decodes what hangs from the shared root.

The first line gives the format's name and version, and the CRC-32 of the rest. Each further line is
one element as a JSON array, and elements refer to each other by their number. Number 0 is the root,
and the edges come last, oldest first.
"""

from __future__ import annotations

import json
import zlib
from typing import Any

from .elements import VOID, Edge, Element, Instruction, Opaque, key_of, plain_form
from .errors import ActionError
from .heap import heap, reachable_from
from .scalars import action_named
from .store import hook, key_node_of, new_node

STATE_FORMAT = b"ungoto-modelverse-state"
STATE_VERSION = b"1"
SAVED_SCALARS: dict[str, type] = {"integer": int, "float": float, "string": str, "boolean": bool}


class StateError(Exception):
    """The state file cannot be used."""


def node_record(node: Element, names: dict[Element, str]) -> list[Any]:
    if node is VOID:
        return ["void"]
    if type(node) is Opaque:
        return ["function", node.name]
    if node in names:
        return ["function", names[node]]
    if type(node) is Instruction:
        return ["action", node.action.name]
    for kind, scalar_type in SAVED_SCALARS.items():
        if type(node.value) is scalar_type:
            # JSON has no infinity and no NaN.
            return [kind, repr(node.value) if scalar_type is float else node.value]
    return ["node"]


def encode_state(functions: dict[str, Element]) -> bytes:
    names = {function: name for name, function in functions.items()}
    found = [element for element in reachable_from([heap.shared], names) if element not in names]
    # A function is saved as its name, so its own entries are not: one that is held becomes a node.
    edges = sorted(
        edge
        for edge in found
        if type(edge) is Edge and edge.source is not None and (edge.is_link or edge.source not in names)
    )
    ends: list[list[Any]] = [
        [edge.source, edge.target, *([] if edge.key is None else [key_node_of(edge)])] for edge in edges
    ]
    nodes = dict.fromkeys([heap.shared, *(end for group in ends for end in group)])
    for edge in edges:
        nodes.pop(edge, None)
    numbers = {element: number for number, element in enumerate([*nodes, *edges])}
    records = [node_record(node, names) for node in nodes]
    for edge, group in zip(edges, ends):
        kind = "link" if edge.is_link else "edge" if edge.key is None else "entry"
        records.append([kind, *(numbers[end] for end in group)])
    body = "".join(json.dumps(record) + "\n" for record in records).encode()
    return b"%s %s %08x\n%s" % (STATE_FORMAT, STATE_VERSION, zlib.crc32(body), body)


def element_for(record: list[Any], functions: dict[str, Element]) -> Element:
    kind, *operands = record
    if kind in ("link", "edge", "entry"):
        edge = Edge(None, None)
        heap.adopt(edge)
        return edge
    if kind in ("node", "void") and not operands:
        return new_node() if kind == "node" else VOID
    [content] = operands
    if kind == "function" and type(content) is str:
        return functions.get(content) or Opaque(content)
    if kind == "action":
        return new_node(action_named(content))
    value = float(content) if kind == "float" else content
    if type(value).__name__ != SAVED_SCALARS[kind].__name__:
        raise ValueError(kind)
    return new_node(value)


def decode_elements(lines: list[bytes], functions: dict[str, Element]) -> None:
    records = [json.loads(line) for line in lines]
    if records[0] != ["node"]:
        raise ValueError("root")
    elements = [heap.shared, *(element_for(record, functions) for record in records[1:])]
    numbered = dict(enumerate(elements))
    for edge, (kind, *ends) in zip(elements, records):
        if type(edge) is Edge:
            source, edge.target, *key = (numbered[number] for number in ends)
            edge.source, edge.is_link = source, kind == "link"
            if kind == "entry":
                [edge.key_node] = key
                edge.key = key_of(plain_form(key[0]))
                if edge.key in source.entries:
                    raise ValueError("key")
            hook(edge, source)


def decode_state(content: bytes, functions: dict[str, Element]) -> None:
    """Hangs what `encode_state` wrote from the shared root."""
    header, _, body = content.partition(b"\n")
    fields = header.split()
    if len(fields) != 3 or fields[0] != STATE_FORMAT:
        raise StateError("it is damaged, or is no state file")
    if fields[1] != STATE_VERSION:
        raise StateError("it is in a version of the format that this program does not know")
    # Line ends may have been converted on the way; JSON holds no bare carriage return.
    body = body.replace(b"\r\n", b"\n")
    if fields[2] != b"%08x" % zlib.crc32(body):
        raise StateError("it is damaged: the checksum does not match")
    try:
        decode_elements(body.splitlines(), functions)
    except (ActionError, LookupError, OverflowError, RecursionError, TypeError, ValueError):
        raise StateError("it is damaged: the elements make no graph") from None
