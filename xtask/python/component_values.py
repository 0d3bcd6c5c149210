"""The values of a `.wast` script for components, as generated Python and as wasmtime spell them."""

from __future__ import annotations

import dataclasses
import enum
import functools
import itertools
import operator
import struct
from collections.abc import Iterator
from typing import Any

from wasmtime import component


def number_of(kind: str, value: Any) -> Any:
    if kind in ("f32", "f64"):
        format = "<f" if kind == "f32" else "<d"
        return struct.unpack(format, int(value).to_bytes(struct.calcsize(format), "little"))[0]
    return value if kind in ("bool", "char", "string") else int(value)


def case_of(kind: str, value: Any) -> tuple[str, Any]:
    if kind == "option":
        return ("none" if value is None else "some"), value
    if kind == "result":
        ((case, payload),) = value.items()
        return case.lower(), payload
    return value["case"], value.get("payload")


def for_wasmtime(constant: Any) -> Any:
    """With `tag_all_variants`, each variant is a `Variant`."""
    kind, value = constant["type"], constant.get("value")
    if kind == "list" and value and value[0]["type"] == "u8":
        return bytes(map(for_wasmtime, value))
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(map(for_wasmtime, value))
    if kind == "record":
        record = component.Record()
        vars(record).update({name: for_wasmtime(field) for name, field in value})
        return record
    if kind in ("variant", "option", "result"):
        case, payload = case_of(kind, value)
        return component.Variant(case, payload and for_wasmtime(payload))
    return set(value) if kind == "flags" else value if kind == "enum" else number_of(kind, value)


def tag_all_variants() -> None:
    """The package leaves a case's name out where the payloads' classes differ, which hides an empty case."""
    types: Any = component._types
    types.VariantLikeType._tagged = lambda self: True


def plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


def spellings(module: Any, constant: Any) -> Iterator[Any]:
    """A script names no types, so this gives the value in each class of `module` that could hold it."""
    if constant is None:
        yield None
        return
    kind, value = constant["type"], constant.get("value")
    classes = [
        each
        for name, made in vars(module).items()
        if name.startswith("_TYPE_")
        for each in (made if isinstance(made, tuple) else [made])
    ]

    def all_of(parts: list[Any]) -> Iterator[tuple[Any, ...]]:
        return itertools.product(*(spellings(module, part) for part in parts))

    if kind in ("list", "tuple"):
        if kind == "list" and all(item["type"] == "u8" for item in value):
            yield bytes(int(item["value"]) for item in value)
        yield from map(list if kind == "list" else tuple, all_of(value))
    elif kind == "record":
        for made in filter(dataclasses.is_dataclass, classes):
            if [plain(field.name) for field in dataclasses.fields(made)] == [
                plain(name) for name, _ in value
            ]:
                yield from itertools.starmap(made, all_of([field for _, field in value]))  # type: ignore[arg-type]
    elif kind in ("enum", "flags"):
        for made in classes:
            members = {plain(name): member for name, member in getattr(made, "__members__", {}).items()}
            names = [plain(name) for name in ([value] if kind == "enum" else value)]
            if members and issubclass(made, enum.Flag) == (kind == "flags") and members.keys() >= set(names):
                chosen = [members[name] for name in names]
                yield chosen[0] if kind == "enum" else functools.reduce(operator.or_, chosen, made(0))
    elif kind in ("variant", "option", "result"):
        case, payload = case_of(kind, value)
        makers = [made for made in classes if plain(made.__name__).endswith(plain(case))]
        if kind == "result":
            makers = [getattr(module, case.title())]
        elif kind == "option":
            makers = [module.Some if payload and payload["type"] == "option" else lambda some=None: some]
        for made in makers:
            if kind != "variant" or getattr(made, "__match_args__", None) == (("value",) if payload else ()):
                yield from itertools.starmap(made, all_of([payload] if payload else []))
    else:
        yield number_of(kind, value)
