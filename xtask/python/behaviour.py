"""What a random module does when each of its exports is used, and how two such records differ."""

from __future__ import annotations

import itertools
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from spec_runner import Thrown, Trapped

WIDTHS = {"i32": 32, "i64": 64, "v128": 128}


@dataclass
class Interface:
    """The exports to use. Each function comes with the types of its parameters."""

    functions: list[tuple[str, list[str]]]
    globals: list[str]
    memories: list[str]


@dataclass
class Event:
    subject: str
    outcome: object

    def agrees_with(self, other: Event) -> bool:
        if isinstance(self.outcome, Trapped) and isinstance(other.outcome, Trapped):
            return not wordings(self.outcome).isdisjoint(wordings(other.outcome))
        return self == other


def wordings(trap: Trapped) -> set[str]:
    """Without the index that generated Python adds, as in "uninitialized element 2"."""
    return {wording.rstrip("0123456789 ") for wording in str(trap).split(" | ")}


def argument(kind: str, chance: random.Random) -> Any:
    if kind in WIDTHS:
        half = 1 << WIDTHS[kind] - 1
        number = chance.choice(
            [0, 1, chance.randrange(-9, 99), -half, half - 1, chance.randrange(-half, half)]
        )
        return number % (2 * half) if kind == "v128" else number
    return chance.choice([0.0, -0.0, 1.5, -3e9, float("inf"), 0.25]) if kind in ("f32", "f64") else None


def comparable(value: Any, kind: str = "") -> object:
    """Generated Python gives an `i31` as an integer, so there the type must tell."""
    if value is not None and "ref" in kind:
        return "a reference"
    if isinstance(value, float):
        return "nan" if value != value else struct.pack("<d", value)
    return value if value is None or isinstance(value, int) else "a reference"


def attempt(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Trapped as trap:
        return trap.with_traceback(None)
    except Thrown:
        return "an exception"


def observe(
    runner: Any, path: str, imports: dict[str, dict[str, Any]], interface: Interface, seed: int
) -> list[Event]:
    """Calls each function, with arguments that `seed` chooses, and then reads the globals and memories."""
    exports = attempt(lambda: runner.instantiate(path, imports))
    if not isinstance(exports, dict):
        return [Event("instantiating", exports)]

    events = []
    chance = random.Random(seed)
    for name, params in interface.functions:
        arguments = [argument(kind, chance) for kind in params]
        outcome = attempt(partial(runner.call, exports[name], arguments))
        if isinstance(outcome, list):
            kinds = getattr(exports[name], "results", [""] * len(outcome))
            outcome = [comparable(result, kind) for result, kind in zip(outcome, kinds)]
        events.append(Event(f"{name!r} on {arguments}", outcome))

    for name in interface.globals:
        kind = exports[name].type if isinstance(exports[name].type, str) else ""
        events.append(Event(f"the global {name!r}", comparable(runner.read_global(exports[name]), kind)))
    for name in interface.memories:
        events.append(Event(f"the memory {name!r}", hash(runner.read_memory(exports[name]))))
    return events


def meets_a_limit(events: list[Event]) -> bool:
    """How deep a stack goes, or how large an object may be, is no part of a module's behaviour."""
    limits = ("stack exhausted", "allocation size too large")
    return any(limit in str(event.outcome) for event in events for limit in limits)


def first_difference(expected: list[Event], actual: list[Event]) -> str | None:
    for one, other in itertools.zip_longest(expected, actual, fillvalue=Event("the end", None)):
        if not one.agrees_with(other):
            return f"expected {one}, got {other}"
    return None
