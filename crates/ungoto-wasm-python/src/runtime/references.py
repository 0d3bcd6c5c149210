"""The names of reference types, and which values they hold.

A nullable type is `funcref`, `anyref`, `nullref` and so on; with `!` after it, it has no null. A declared
type adds `:` and a tag for each of its supertypes and for itself, so its name starts with theirs.
An `i31ref` is a signed `int`.
"""

from __future__ import annotations

_EQ_KINDS = ("i31ref", "structref", "arrayref")


def _is_a(value: object, wanted: str) -> bool:
    if value is None:
        return wanted[-1] != "!"
    if type(value) is int and -0x40000000 <= value < 0x40000000:
        actual = "i31ref"
    else:
        actual = getattr(type(value), "_wasm_type", "") and getattr(value, "_wasm_type", "")
    wanted = wanted.rstrip("!")
    return actual.startswith(_EQ_KINDS if wanted == "eqref" else wanted) or wanted in ("anyref", "externref")


def _is_subtype(actual: str, wanted: str) -> bool:
    if wanted[-1] == "!" and actual[-1] != "!":
        return False
    actual, wanted = actual.rstrip("!"), wanted.rstrip("!")
    if actual == "nullref":
        return wanted.startswith(("nullref", "anyref", "eqref", *_EQ_KINDS))
    if wanted in ("anyref", "eqref") and actual.startswith(("eqref", *_EQ_KINDS)):
        return True
    return actual.startswith(wanted) or (actual.startswith("null") and wanted.startswith(actual[4:]))
