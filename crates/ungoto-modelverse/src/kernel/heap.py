"""The root, and the collector."""

from __future__ import annotations

import collections
import gc
from collections.abc import Callable, Iterable

from .elements import VOID, Edge, Element, KeyList
from .stats import stats

SMALLEST_COLLECTED_HEAP = 10_000
STRESSED_NOPS = 1_000


def reachable_from(roots: Iterable[Element], leaves: Iterable[Element] = ()) -> dict[Element, None]:
    """What `roots` keep alive, in the order found. Nothing is reached through `leaves`."""
    found = dict.fromkeys(leaves)
    pending: list[Element | None] = list(roots)
    while pending:
        element = pending.pop()
        if element is None or element in found:
            continue
        found[element] = None
        pending += element.outgoing or element.entries.values()
        if element.incoming:
            pending += element.incoming
        if type(element) is Edge:
            pending += (element.source, element.target, element.key_node)
        elif type(element) is KeyList:
            pending += element.keys
    return found


class Heap:
    """Owns every element that a program makes, and frees those that the root cannot reach."""

    def __init__(self) -> None:
        self.root = Element()
        # What `read_root` gives.
        self.shared = Element()
        # The program's own functions and literals, which are never garbage.
        self.pinned: list[Element] = [self.root, self.shared, VOID]
        self.elements: list[Element] = []
        self.adopt: Callable[[Element], None] = self.elements.append
        self.limit = SMALLEST_COLLECTED_HEAP
        self.is_stressed = False
        self.is_hosted = False

    def leave_to_python(self) -> None:
        """For code that keeps elements in its frames without rooting them: Python's collector sees those."""
        self.is_hosted = True
        self.adopt = collections.deque[Element](maxlen=0).append

    def stress(self) -> None:
        """Collects far more often, and makes the use of a collected element fail."""
        self.is_stressed = True
        self.limit = 0

    def collect(self) -> None:
        """Marks and sweeps. Called at a nop, once there are `limit` elements."""
        stats.collections += 1
        if self.is_hosted:
            gc.collect(0)
        else:
            live = reachable_from(self.pinned)
            if self.is_stressed:
                for element in self.elements:
                    if element not in live:
                        del element.value, element.entries, element.outgoing, element.incoming
            self.elements[:] = [element for element in self.elements if element in live]
        size = len(self.elements)
        if not self.is_stressed:
            self.limit = max(2 * size, SMALLEST_COLLECTED_HEAP)
        elif stats.nops >= STRESSED_NOPS:
            self.limit = size + size // 8 + 1


heap = Heap()


def literal(value: int | float | str | bool) -> Element:
    """The node of one literal in compiled code."""
    node = Element(value)
    heap.pinned.append(node)
    return node
