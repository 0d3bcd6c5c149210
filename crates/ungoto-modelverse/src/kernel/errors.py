"""Run-time errors, and the other ways in which a task can end.

Every engine words an error through this file, so they cannot disagree.
"""

from __future__ import annotations

import itertools
import json
import re
from types import FrameType
from typing import Any, NoReturn

from .elements import SCALAR_TYPES, VOID, Opaque, key_to_plain

# File, line and function.
Place = tuple[str, int, str]


class ActionError(Exception):
    """A program's own mistake. It ends the task."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        # Where it happened, and then each call that led there.
        self.trail: list[Place] = []


class EndOfInput(Exception):
    """Ends the task, normally."""


class ExitRequested(Exception):
    """Ends every task."""

    def __init__(self, status: int) -> None:
        self.status = status


SCALAR_NAMES: dict[type, str] = {int: "an Integer", float: "a Float", str: "a String", bool: "a Boolean"}
LONGEST_QUOTE = 60
# Of a longer list of calls, this many lines are shown at each end.
CALLS_AT_EACH_END = 10
DIVISION_BY_ZERO = "division by zero"
TOO_LARGE_FOR_FLOAT = "the Integer is too large for a Float"


def kind_of(plain: object) -> str:
    if type(plain) is Opaque:
        return "void" if plain is VOID else "a function"
    return SCALAR_NAMES.get(type(plain), "a node")


def quote(plain: object) -> str:
    """A value, short enough and tame enough for a message."""
    if type(plain) not in SCALAR_TYPES:
        return f"({kind_of(plain)})"
    text = json.dumps(plain) if type(plain) is str else str(plain)
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "..."


def fail(cause: str) -> NoReturn:
    raise ActionError(cause)


def fail_expected(wanted: str, plain: object) -> NoReturn:
    fail(f"expected {wanted}, found {kind_of(plain)}")


def missing_key_cause(key: object) -> str:
    return f"there is no entry with the key {quote(key_to_plain(key))}"


def fail_missing_key(key: object) -> NoReturn:
    fail(missing_key_cause(key))


def fail_present_key(key: object) -> NoReturn:
    fail(f"there already is an entry with the key {quote(key_to_plain(key))}")


def fail_index(index: int, length: int) -> NoReturn:
    fail(f"the index {quote(index)} is out of range: the length is {length}")


def fail_empty_set() -> NoReturn:
    fail("the set is empty")


def no_value_cause(name: object) -> str:
    return f"the variable {quote(name)} has no value"


def fail_no_value(name: object) -> NoReturn:
    fail(no_value_cause(name))


def fail_no_return() -> NoReturn:
    fail("the function ended without returning")


def place_of_line(frame: FrameType, line: int) -> Place | None:
    """Compiled code has a table from its Python lines to the source."""
    table: dict[int, Place] = frame.f_globals.get("SOURCE_LINES", {})
    return table.get(line)


def as_action_error(error: Exception) -> ActionError | None:
    """Recognizes a program's mistake, and adds the compiled code that it passed through to its trail.

    Compiled code leaves some checks to Python. From anywhere else, such an exception is our bug.
    """
    places: list[Place] = []
    is_compiled = False
    step = error.__traceback__
    while step is not None:
        innermost = place_of_line(step.tb_frame, step.tb_lineno)
        if innermost is not None:
            places.append(innermost)
        # A function that a program has built may have no places.
        is_compiled = innermost is not None or "is_stale" in step.tb_frame.f_globals
        step = step.tb_next
    if isinstance(error, ActionError):
        found = error
    elif isinstance(error, MemoryError):
        found = ActionError("out of memory")
    elif is_compiled and (cause := python_cause(error)):
        found = ActionError(cause)
    else:
        return None
    found.trail += reversed(places)
    return found


def describe_error(error: ActionError) -> str:
    """One line for the error, and below it the calls that led there, innermost first."""
    if not error.trail:
        return f"error: {error}"

    calls = []
    for place, run in itertools.groupby(error.trail[1:]):
        count = sum(1 for _ in run)
        repeats = f" ({count} times)" if count > 1 else ""
        calls.append(f"  called from {describe_place(place)}{repeats}")

    hidden = len(calls) - 2 * CALLS_AT_EACH_END
    if hidden > 1:
        calls[CALLS_AT_EACH_END:-CALLS_AT_EACH_END] = [f"  called from {hidden} more places"]
    return "\n".join([f"error: {describe_place(error.trail[0])}: {error}", *calls])


def describe_place(place: Place) -> str:
    return "{}:{}: in {}".format(*place)


def python_cause(error: Any) -> str | None:
    if isinstance(error, ZeroDivisionError):
        return DIVISION_BY_ZERO
    if isinstance(error, OverflowError):
        return TOO_LARGE_FOR_FLOAT
    if isinstance(error, KeyError):
        return missing_key_cause(error.args[0])
    if isinstance(error, NameError) and (slot := re.search(r"'g\d+_(\w+)", str(error))):
        return no_value_cause(slot[1])
    return None
