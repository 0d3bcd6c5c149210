"""Finds a component's imports among what the host gives, and makes the core functions that reach them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..errors import LinkError, Trap, WasmException
from ..functions import _as_host, _Function, _Type
from .handles import _Handle
from .values import Err, Ok

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .checks import _Signature
    from .sides import _Side
    from .state import _Component


class _HostFunction:
    """One that `is_built_in` takes and gives checked values."""

    def __init__(self, name: str, function: Callable[..., Any] | None, is_built_in: bool) -> None:
        self.name = name
        self.function = self._missing if function is None else function
        self.is_built_in = is_built_in

    def _missing(self, *arguments: object) -> None:
        raise Trap(f"the import {self.name!r} was not given")


class _Imports:
    """The host's mapping or object for the world, for an interface, or for a resource's class.

    `given` is `None` if there is none. Keys are a name in WIT, the same without its version, and in Python.
    """

    def __init__(
        self, component: _Component, given: Any, prefix: str, faults: list[str], is_built_in: bool = False
    ) -> None:
        self.component = component
        self.given = given
        self.prefix = prefix
        self.faults = faults
        self.is_built_in = is_built_in
        self.traps_when_missing = False

    def _find(self, keys: Sequence[str]) -> Any:
        if isinstance(self.given, type) or not (
            hasattr(self.given, "keys") and hasattr(self.given, "__getitem__")
        ):
            return getattr(self.given, keys[-1], None)
        found = next((self.given[key] for key in keys if key in self.given), None)
        # Another instance's exports have their Python names as attributes.
        return getattr(self.given, "__dict__", {}).get(keys[-1]) if found is None else found

    def _callable(self, keys: Sequence[str], found: Any, kind: str) -> Any:
        if not callable(found) and not self.is_built_in:
            self.faults.append(f"unknown import {self.prefix + keys[0]!r}: pass a {kind} as {keys[-1]!r}")
        return found if callable(found) else None

    def interface(self, keys: Sequence[str], is_wasi: bool) -> _Imports:
        given = self._find(keys)
        return _Imports(
            self.component, given, f"{self.prefix}{keys[0]}#", self.faults, is_wasi and given is None
        )

    def function(self, keys: Sequence[str], built_in: Any) -> _HostFunction:
        found = (
            partial(built_in, self.component.system()) if self.is_built_in and built_in else self._find(keys)
        )
        return _HostFunction(self.prefix + keys[0], self._callable(keys, found, "function"), self.is_built_in)

    def resource(self, resource: int, keys: Sequence[str], built_in: Any) -> _Imports:
        """Its class is needed only for its functions."""
        found = self.component.classes[resource] = built_in if self.is_built_in else self._find(keys)
        return _Imports(self.component, found, f"{self.prefix}{keys[0]}.", self.faults, self.is_built_in)

    def constructor(self) -> _HostFunction:
        name = self.prefix + "constructor"
        if not callable(self.given) and not self.is_built_in:
            self.faults.append(f"unknown import {name!r}: pass the class of the resource")
        return _HostFunction(name, self.given, self.is_built_in)

    def static(self, name: str) -> _HostFunction:
        return self.function((name,), None)

    def method(self, name: str) -> _HostFunction:
        """It is looked up on each object, whose class may be a subclass, or come from a factory."""
        may_have_it = not isinstance(self.given, type) and self.given is not None
        if not may_have_it and self._callable((name,), self._find((name,)), "method") is None:
            return _HostFunction(self.prefix + name, None, self.is_built_in)
        return _HostFunction(
            self.prefix + name, lambda this, *rest: getattr(this, name)(*rest), self.is_built_in
        )

    def check(self) -> None:
        if self.faults and not self.traps_when_missing:
            count = [f"{len(self.faults)} imports are missing:"] if len(self.faults) > 1 else []
            advice = 'With `missing_imports="trap"`, a missing function fails only if it is called.'
            raise LinkError("\n  ".join(count + self.faults) + "\n" + advice)


def _target_of(component: _Component, signature: _Signature, source: Any) -> Callable[..., Any]:
    """What takes the lifted arguments of a call, and gives its checked result."""

    def to_guest(*arguments: Any) -> Any:
        result = signature.call(source, *signature.check_arguments(component, arguments))
        return signature.check_result(component, "a component", result)

    def to_built_in(arguments: Any) -> Any:
        return source.function(*signature.check_arguments(component, arguments))

    def to_user(arguments: Any) -> Any:
        try:
            result = source.function(*arguments)
        except Err as error:
            if not signature.raises:
                raise
            return signature.check_result(component, source.name, error)
        return signature.check_result(component, source.name, Ok(result) if signature.raises else result)

    if not isinstance(source, _HostFunction):
        return to_guest
    return _as_host(to_built_in if source.is_built_in else to_user)


def _core_function(component: _Component, function: Callable[..., Any], type: _Type) -> Any:
    def sealed(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except WasmException as error:
            # The caller could catch it otherwise.
            raise Trap("uncaught exception") from error

    return _Function(sealed, type, component.core).for_host()


def _lowered(side: _Side, signature: _Signature, source: Any, type: _Type) -> Any:
    target = _target_of(side.component, signature, source)
    return _core_function(side.component, partial(signature.serve, side, target), type)


def _resource_new(component: _Component, instance: int, resource: int) -> Any:
    def new(rep: int) -> int:
        component.inner[instance].check_leaving()
        return component.inner[instance].add(_Handle(resource, rep, owns=True))

    return _core_function(component, new, _Type("i32", "i32"))


def _resource_rep(component: _Component, instance: int, resource: int) -> Any:
    return _core_function(
        component, lambda index: component.inner[instance].get(resource, index).rep, _Type("i32", "i32")
    )


def _resource_drop(component: _Component, instance: int, resource: int) -> Any:
    inner = component.inner[instance]
    end_object = _as_host(lambda given: given[0].__exit__(None, None, None))

    def drop(index: int) -> None:
        inner.check_leaving()
        handle = inner.remove(resource, index)
        if not handle.owns:
            inner.borrows -= 1
        elif component.implementers[resource] is not None:
            component.destroy(handle, instance)
        elif hasattr(handle.rep, "__exit__"):
            end_object(handle.rep)

    return _core_function(component, drop, _Type("i32", ""))
