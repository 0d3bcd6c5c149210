"""Writes the graph of one function for the compiler, and watches every entry that it reads."""

from __future__ import annotations

import collections
import json
import re
from collections.abc import Callable
from typing import Any

from .calls import parameter_name
from .elements import VOID, Edge, Element, Instruction, Opaque
from .primitives import PRIMITIVES
from .store import count_edges_out_of, expose, read_entry

MOST_SNAPSHOT_NODES = 50_000
LONGEST_SNAPSHOT_SCALAR = 1_000
SCALAR_KINDS: dict[type, str] = {int: "integer", float: "float", str: "string", bool: "boolean"}
PRIMITIVE_NAMES = {code: name for name, code in PRIMITIVES.items()}
# What compiled code has for a variable without a value.
UNDECLARED = Element()
EMPTY = Element()

# For each role and kind of node, the entries that the interpreter may read and their roles. `?` is optional.
EXPRESSION_PARTS = {
    "constant": "node:constant",
    "access": "var:resolve",
    "call": "func:expression params?:argument",
    "input": "",
}
STATEMENT_PARTS = {
    **EXPRESSION_PARTS,
    "declare": "var:local",
    "assign": "var:resolve value:expression",
    "output": "value:expression",
    "if": "cond:expression then?:statement else?:statement",
    "while": "cond:expression body?:statement",
}
GRAMMAR: dict[str, dict[str, str]] = {
    "statement": {
        **{kind: f"{parts} __debug?:debug next?:statement" for kind, parts in STATEMENT_PARTS.items()},
        "return": "value?:expression __debug?:debug",
        "break": "while:loop __debug?:debug",
        "continue": "while:loop __debug?:debug",
    },
    "expression": EXPRESSION_PARTS,
    "resolve": {"resolve": "var:variable"},
    "argument": {"": "value:expression next_param?:argument"},
    "debug": {"": "file:string line:line"},
    "function": {"": "name:string params:params body:statement __debug?:debug"},
}


class Declined(Exception):
    """Only the interpreter can run this graph, or should report what is wrong with it."""


class WatchedEntries(collections.OrderedDict[object, Edge]):
    """The entries of a node that is part of a function."""

    def __init__(self, entries: dict[object, Edge]) -> None:
        # What to call when the entry of a key is made, replaced or deleted.
        self.watchers: dict[object, list[Callable[[], None]]] = {}
        # The compiled code that starts at this node: for a loop by its function, and else under None.
        self.sites: dict[Element | None, Any] = {}
        super().__init__(entries)

    def __setitem__(self, key: object, entry: Edge) -> None:
        super().__setitem__(key, entry)
        self.notify(key)

    def __delitem__(self, key: object) -> None:
        super().__delitem__(key)
        self.notify(key)

    def notify(self, key: object) -> None:
        for watcher in self.watchers.pop(key, ()):
            watcher()


def watched_entries(element: Element) -> WatchedEntries:
    if type(element.entries) is not WatchedEntries:
        element.entries = WatchedEntries(element.entries)
    return element.entries


def scalar_record(value: Any) -> tuple[str, str] | None:
    """Unless the compiler is better off not knowing the value, or couldn't read it."""
    kind = SCALAR_KINDS.get(type(value))
    if kind is None or (kind == "integer" and value.bit_length() > LONGEST_SNAPSHOT_SCALAR):
        return None
    text = str(value).lower() if kind == "boolean" else str(value)
    return None if len(text) > LONGEST_SNAPSHOT_SCALAR or re.search("[\ud800-\udfff]", text) else (kind, text)


class Snapshot:
    """A shared instruction is copied for each use, so the compiler sees a tree, and a cycle is too large."""

    def __init__(self, on_edit: Callable[[], None]) -> None:
        self.on_edit = on_edit
        self.records: list[list[Any]] = []
        # The element that each record stands for.
        self.nodes: list[Element] = []
        self.constants: dict[Element, int] = {}
        self.variables: dict[Element, int] = {}
        self.locals: dict[Element, int] = {}
        # Each `access` and `assign`, with its variable.
        self.uses: list[tuple[int, Element]] = []
        # The latest copy of each loop. The walk is depth first, so that is the one around a `break`.
        self.loops: dict[Element, int] = {}
        self.unvisited: list[tuple[int, str, Element, str]] = []

    def take(self, function: Element, start: Element | None, task_root: Element) -> str:
        """Gives the graph as JSON. `start` is a loop of the function."""
        self.add(function)
        self.unvisited.append((0, "function", function, "function"))
        while self.unvisited:
            owner, key, element, role = self.unvisited.pop()
            self.records[owner][2].append([key, self.visit(element, role, owner)])
        self.settle_globals(task_root)
        variables = self.add(function)
        self.records[variables][2] = [[str(number), number] for number in self.locals.values()]
        parts = {"variables": variables, "undeclared": self.add(UNDECLARED), "empty": self.add(EMPTY)}
        if start is not None:
            parts["start"] = self.visit(start, "loop", 0)
        self.records[0][2] += parts.items()
        return json.dumps({"version": 1, "nodes": self.records})

    def add(self, element: Element, kind: str = "node", text: str = "") -> int:
        if len(self.nodes) == MOST_SNAPSHOT_NODES:
            raise Declined
        self.nodes.append(element)
        self.records.append([kind, text, []])
        return len(self.nodes) - 1

    def read(self, owner: Element, key: str) -> Element | None:
        entries = watched_entries(owner)
        entries.watchers.setdefault(key, []).append(self.on_edit)
        entry = entries.get(key)
        # The store changes an edge in place only while nobody has seen it.
        return None if entry is None else expose(entry).target

    def visit(self, element: Element, role: str, owner: int) -> int:
        if role in GRAMMAR:
            kind = element.action.name if type(element) is Instruction and "" not in GRAMMAR[role] else ""
            if kind not in GRAMMAR[role]:
                raise Declined
            number = self.add(element, "action" if kind else "node", kind)
            if kind == "while":
                self.loops[element] = number
            if kind == "resolve":
                self.uses.append((owner, self.read(element, "var") or element))
            self.schedule(number, GRAMMAR[role][kind].split())
            return number
        if role == "params":
            number = self.add(element)
            self.schedule(
                number, [f"{parameter_name(at)}:local" for at in range(count_edges_out_of(element))]
            )
            return number
        if role == "constant":
            return self.constant(element)
        if role in ("local", "variable"):
            return self.variable(element, role == "local")
        if role == "loop" and element in self.loops:
            return self.loops[element]
        is_line = role == "line" and type(element.value) is int and 0 <= element.value < 1 << 32
        if (is_line or (role == "string" and type(element.value) is str)) and (
            record := scalar_record(element.value)
        ):
            return self.add(element, *record)
        raise Declined

    def schedule(self, number: int, parts: list[str]) -> None:
        for part in reversed(parts):
            key, role = part.split(":")
            found = self.read(self.nodes[number], key.rstrip("?"))
            if found is not None:
                self.unvisited.append((number, key.rstrip("?"), found, role))
            elif not key.endswith("?"):
                raise Declined

    def constant(self, element: Element) -> int:
        if element not in self.constants:
            record = scalar_record(element.value) or ("node", "")
            if type(element) is Opaque and (element is VOID or element.is_primitive):
                record = "opaque", "void" if element.code is None else PRIMITIVE_NAMES[element.code]
            self.constants[element] = self.add(element, *record)
        return self.constants[element]

    def variable(self, element: Element, is_declared: bool) -> int:
        if element not in self.variables:
            self.variables[element] = self.visit(element, "string", 0)
        if is_declared:
            if element in self.locals:
                raise Declined
            self.locals[element] = self.variables[element]
        return self.variables[element]

    def settle_globals(self, task_root: Element) -> None:
        """The name of an opaque function becomes a constant, as it can never be bound again."""
        names: Any = read_entry(task_root, "globals")
        for number, variable in self.uses:
            cell = None if variable in self.locals else read_entry(names, str(variable.value))
            if cell is not None and (fixed := read_entry(cell, "fixed")) is not None:
                record = self.records[number]
                if record[1] == "assign":
                    raise Declined
                record[1] = "constant"
                record[2] = [["node", self.constant(fixed)], *(it for it in record[2] if it[0] != "var")]
