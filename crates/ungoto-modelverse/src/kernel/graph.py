"""Builds instruction graphs in the store from their serialized form."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .elements import Element, Instruction, Opaque
from .heap import heap
from .primitives import PRIMITIVES
from .scalars import action_named
from .store import write_entry

NODE_MAKERS: dict[str, Callable[[Any], Element]] = {
    "node": lambda _: Element(),
    "integer": lambda text: Element(int(text)),
    "float": lambda text: Element(float(text)),
    "string": Element,
    "boolean": lambda text: Element(text == "true"),
    "action": lambda name: Instruction(action_named(name)),
    "opaque": Opaque,
}


def load_graph(text: str) -> dict[str, Element]:
    """Gives the functions by name. Node 0 lists them; a node is `[kind, text, [[key, node]]]`."""
    records = [(kind, content, dict(entries)) for kind, content, entries in json.loads(text)["nodes"]]
    nodes = [NODE_MAKERS[kind](content) for kind, content, _ in records]
    for node, (_, _, entries) in zip(nodes, records):
        for key, index in entries.items():
            write_entry(node, key, nodes[index])
        if type(node) is Opaque:
            node.arity = len(records[entries["params"]][2])
            if "primitive" in entries:
                node.code = PRIMITIVES[records[entries["primitive"]][1]]
                node.is_primitive = True
    heap.pinned += nodes
    return {name: nodes[index] for name, index in records[0][2].items()}
