"""The exceptions that a generated module raises."""

from __future__ import annotations


class Trap(Exception):
    """The program did something that WebAssembly forbids. The message is the specification's."""


class OutOfFuel(Trap):
    """The instance used up its fuel."""


class Timeout(Trap):
    """A call ran for longer than the instance's timeout."""


class LinkError(Exception):
    """An import is missing or has the wrong type."""


class Exit(Exception):
    """The program called `proc_exit` with the status `code`."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return f"the program exited with status {self.code}"


class WasmException(Exception):
    """The program threw an exception that it did not catch."""
