"""Runs a script's modules on wasmtime.

Calls go through its C API, since the Python one has no `v128`, `anyref` or `exnref`.
"""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import wasmtime
from spec_runner import Thrown, Trapped, Unlinkable
from wasmtime import _bindings, _func

ffi: Any = _bindings

I32, I64, F32, F64, V128, FUNCREF, EXTERNREF, ANYREF, EXNREF = range(9)
SHARED_MEMORY = 4
NUMBER_FIELDS = {I32: "i32", I64: "i64", F32: "f32", F64: "f64"}
REFERENCE_FIELDS = {FUNCREF: "funcref", EXTERNREF: "externref", ANYREF: "anyref", EXNREF: "exnref"}
FEATURES = "gc function_references exceptions memory64 multi_memory tail_call threads relaxed_simd"
# wasmtime's wording, and the specification's for each thing that it may stand for.
WORDINGS = {
    "wasm `unreachable` instruction executed": ["unreachable"],
    "out of bounds table access": ["out of bounds table access", "undefined element"],
    "null reference": [
        f"null {kind}reference" for kind in ("", "function ", "structure ", "array ", "i31 ", "exception ")
    ],
    "misaligned memory access": ["unaligned atomic"],
    "atomic wait on non-shared memory": ["expected shared memory"],
}
CONVERSIONS = """(module
  (func (export "in") (param externref) (result anyref) (any.convert_extern (local.get 0)))
  (func (export "out") (param anyref) (result externref) (extern.convert_any (local.get 0))))"""


@dataclass
class Reference:
    """One that the module made. `kinds` are the abstract types that it has."""

    kinds: frozenset[str]


class ImportableSharedMemory(wasmtime.SharedMemory):
    """The package's own class passes one pointer too many when it is imported."""

    def _as_extern(self) -> Any:
        return ffi.wasmtime_extern_t(SHARED_MEMORY, ffi.wasmtime_extern_union(sharedmemory=self.ptr()))


def make_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    for feature in FEATURES.split():
        setattr(config, f"wasm_{feature}", True)
    config.shared_memory = True
    config.wasm_relaxed_simd_deterministic = True
    config.cranelift_opt_level = "none"
    config.parallel_compilation = False
    return wasmtime.Engine(config)


class WasmtimeRunner:
    def __init__(self, engine: wasmtime.Engine | None = None) -> None:
        self.store = wasmtime.Store(engine or make_engine())
        self.context = self.store._context()
        self.hosts: list[object] = []
        self.conversions: dict[str, Any] = {}

    def instantiate(self, path: str, imports: dict[str, dict[str, Any]]) -> dict[str, Any]:
        module = wasmtime.Module(self.store.engine, Path(path).read_bytes())
        try:
            given = [imports[entry.module][entry.name or ""] for entry in module.imports]
        except KeyError as missing:
            raise Unlinkable(f"unknown import {missing}") from None
        return self.exports(self.translate_errors(lambda: wasmtime.Instance(self.store, module, given)))

    def exports(self, instance: wasmtime.Instance) -> dict[str, Any]:
        found = dict(instance.exports(self.store).items())
        for export in found.values():
            if isinstance(export, wasmtime.SharedMemory):
                export.__class__ = ImportableSharedMemory
        return found

    def call(self, function: Any, arguments: list[Any]) -> list[Any]:
        return [self.from_value(result) for result in self.call_with(function, arguments)]

    def call_with(self, function: Any, arguments: list[Any]) -> Any:
        ty = function.type(self.store)
        params = ffi.wasm_functype_params(ty.ptr()).contents
        results = (ffi.wasmtime_val_t * ffi.wasm_functype_results(ty.ptr()).contents.size)()
        choices = [self.to_values(argument, params.data[index]) for index, argument in enumerate(arguments)]

        def attempt(values: tuple[Any, ...]) -> None:
            with _func.enter_wasm(self.store) as trap:
                array, handle = (ffi.wasmtime_val_t * len(values))(*values), ctypes.byref(function._func)
                error = ffi.wasmtime_func_call(
                    self.context, handle, array, len(values), results, len(results), trap
                )
                if error:
                    raise wasmtime.WasmtimeError._from_ptr(error)

        # The C API doesn't tell a reference's hierarchy, but refuses the wrong one before anything runs.
        for values in itertools.product(*choices):
            try:
                self.translate_errors(lambda: attempt(values))  # noqa: B023
                return results
            except Unlinkable:
                continue
        raise TypeError("no reference of the arguments' kinds fits")

    def to_values(self, argument: Any, param: Any) -> list[Any]:
        value = ffi.wasmtime_val_t()
        if isinstance(argument, ffi.wasmtime_val_t):
            return [argument]
        if argument is None:
            return [ffi.wasmtime_val_t(kind=kind) for kind in REFERENCE_FIELDS]
        if isinstance(argument, (int, float)):
            ty = ffi.wasmtime_valtype_t()
            ffi.wasmtime_valtype_new(param, ctypes.byref(ty))
            value.kind = ty.kind
            if value.kind in NUMBER_FIELDS:
                setattr(value.of, NUMBER_FIELDS[value.kind], argument)
            else:
                value.of.v128[:] = int(argument).to_bytes(16, "little")
            return [value]
        self.hosts.append(argument)
        value.kind = EXTERNREF
        finalizer = ctypes.CFUNCTYPE(None, ctypes.c_void_p)()
        ffi.wasmtime_externref_new(self.context, len(self.hosts), finalizer, ctypes.byref(value.of.externref))
        return [value, self.convert("in", value)]

    def convert(self, direction: str, value: Any) -> Any:
        if not self.conversions:
            self.conversions = self.exports(
                wasmtime.Instance(self.store, wasmtime.Module(self.store.engine, CONVERSIONS), [])
            )
        return self.call_with(self.conversions[direction], [value])[0]

    def from_value(self, value: Any) -> Any:
        if value.kind in NUMBER_FIELDS:
            return getattr(value.of, NUMBER_FIELDS[value.kind])
        if value.kind == V128:
            return int.from_bytes(bytes(value.of.v128), "little")
        name = REFERENCE_FIELDS[value.kind]
        reference = getattr(value.of, name)
        if not reference.store_id:
            return None
        if value.kind == EXTERNREF and (
            number := ffi.wasmtime_externref_data(self.context, ctypes.byref(reference))
        ):
            return self.hosts[number - 1]
        if value.kind != ANYREF:
            return Reference(frozenset([name]))
        tests = {kind: getattr(ffi, f"wasmtime_anyref_is_{kind}") for kind in ("i31", "struct", "array")}
        kinds = [f"{kind}ref" for kind, test in tests.items() if test(self.context, ctypes.byref(reference))]
        return (
            Reference(frozenset([*kinds, "eqref", name]))
            if kinds
            else self.from_value(self.convert("out", value))
        )

    def read_global(self, variable: Any) -> Any:
        value = ffi.wasmtime_val_t()
        ffi.wasmtime_global_get(self.context, ctypes.byref(variable._global), ctypes.byref(value))
        return self.from_value(value)

    def read_memory(self, memory: Any) -> bytes:
        if isinstance(memory, wasmtime.SharedMemory):
            return ctypes.string_at(memory.data_ptr(), memory.data_len())
        return bytes(memory.read(self.store))

    def is_reference(self, value: Any, kind: str) -> bool:
        return kind in value.kinds if isinstance(value, Reference) else kind in ("externref", "anyref")

    def translate_errors(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            text = str(error)
        if ffi.wasmtime_context_has_exception(self.context):
            ffi.wasmtime_context_take_exception(self.context, ctypes.byref(ffi.wasmtime_exnref_t()))
            raise Thrown(text)
        if "wasm trap: " not in text:
            raise Unlinkable(text)
        cause = text.partition("wasm trap: ")[2].splitlines()[0]
        raise Trapped(
            " | ".join(next((ours for theirs, ours in WORDINGS.items() if theirs in cause), [cause]))
        )
