"""Calls through values, and the interpreter of the instruction graph.

The interpreter is the oracle for every compiler, so it stays plain: it keeps no cache, and reads
each instruction afresh. A program may have built or edited the graph, so nothing is taken on trust.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .console import write_output, write_trace
from .elements import SCALAR_TYPES, VOID, Action, Element, Opaque, plain_form
from .errors import fail, fail_expected, fail_no_return, fail_no_value, quote
from .handler import Requests, run_to_end
from .requested import requested_declare_global, requested_global_cell, requested_plain
from .scalars import as_boolean, as_scalar
from .store import read_entry
from .tasks import scheduler, wait_for_input

ALPHABET = "abcdefghijklmnopqrstuvwxyz"


class Tiers:
    """What runs a function's graph besides the interpreter: nothing, unless a `Jit` takes its place."""

    def code_for(self, function: Any, count: int) -> Any:
        """The generator function for a call with `count` arguments, if there is one."""

    def count_call(self, function: Element) -> None:
        """`function` is about to be interpreted."""

    def take_over(self, frame: Activation, loop: Element) -> Any:
        """The generator for the rest of a call that is about to test `loop`, if there is one."""


class Engine:
    def __init__(self) -> None:
        self.tiers = Tiers()


engine = Engine()


def parameter_name(index: int) -> str:
    return ALPHABET[index] if index < len(ALPHABET) else f"z{index}"


def check_arity(name: object, wanted: int | None, given: int) -> None:
    if wanted is None:
        fail(f"this program has no function {quote(name)}")
    if wanted != given:
        fail(f"the function {quote(name)} takes {wanted} argument{'s' * (wanted != 1)}, not {given}")


def check_callable(function: Any, count: int) -> Requests[None]:
    if type(function) is Opaque and function is not VOID:
        check_arity(function.name, function.arity, count)
        return
    if not isinstance(function, Element):
        fail_expected("a function", function)
    name, params, body = yield [("RD", [function, key]) for key in ("name", "params", "body")]
    if name is None or params is None or body is None:
        fail_expected("a function", (yield from requested_plain(function)))
    [arity] = yield [("RNO", [params])]
    check_arity((yield from requested_plain(name)), arity, count)


def call_value(function: Any, arguments: Any, task_root: Element, is_tail: bool = False) -> Requests[Any]:
    """Run this with `yield from`: the caller's frame must still be there if a check or a primitive fails."""
    if type(function) is not Opaque and (code := engine.tiers.code_for(function, len(arguments))):
        return code(*arguments) if is_tail else (yield code(*arguments))
    yield from check_callable(function, len(arguments))
    request = "TAIL_CALL_ARGS" if is_tail else "CALL_ARGS"
    if type(function) is not Opaque or function.code is None:
        engine.tiers.count_call(function)
        return (yield [(request, [interpret, (function, arguments, task_root)])])[0]
    if function.is_primitive:
        return (yield from function.code(*arguments))
    return (yield [(request, [function.code, (*arguments, task_root)])])[0]


def plain_callee(function: Any, count: int) -> Callable[..., Any]:
    """What ordinary code calls for a value. A program that has this has no interpreted function."""
    if type(function) is not Opaque or function is VOID:
        fail_expected("a function", plain_form(function) if isinstance(function, Element) else function)
    if function.arity != count:
        check_arity(function.name, function.arity, count)
    code: Any = function.code
    return function.plain or (lambda *arguments: run_to_end(code(*arguments[:-1])))


def operand(instruction: Element, key: str) -> Requests[Any]:
    [found] = yield [("RD", [instruction, key])]
    return found or fail(f"an instruction lacks its entry {quote(key)}")


def kind_of_instruction(value: object) -> str:
    return value.name if isinstance(value, Action) else fail("expected an instruction")


class Activation:
    """One call of an interpreted function. Its node, tied to the task root, roots all that it uses."""

    def __init__(
        self, name: object, function: Element, node: Element, tie: Element, task_root: Element
    ) -> None:
        self.name = name
        self.function = function
        self.node = node
        self.tie = tie
        self.task_root = task_root
        self.cells: dict[Element, Element] = {}
        self.slots: dict[Element, int] = {}
        self.temporaries = 0
        # Each `if` and `while` that is running, with its kind.
        self.enclosing: list[tuple[Element, str]] = []
        # The `__debug` node of the statement that is running.
        self.position: Element | None = None

    def source_line(self) -> Any:
        if self.position is None:
            return None
        parts = [read_entry(self.position, key) for key in ("file", "line")]
        return tuple("?" if part is None else part.value for part in parts)

    def hold(self, element: Element) -> Requests[None]:
        """Roots `element` until `temporaries` is set back."""
        self.temporaries += 1
        yield [("CD", [self.node, -self.temporaries, element])]

    def declare(self, variable: Element) -> Requests[Any]:
        slot = self.slots.setdefault(variable, 2 * len(self.slots))
        [cell] = yield [("CN", [])]
        yield [("CD", [self.node, slot, cell]), ("CD", [self.node, slot + 1, variable])]
        self.cells[variable] = cell
        return cell

    def declare_global(self, variable: Element) -> Requests[None]:
        name = as_scalar((yield from requested_plain(variable)))
        [names] = yield [("RD", [self.task_root, "globals"])]
        [old] = yield [("RD", [names, name])]
        if old is not None:
            yield from refuse_fixed(old, variable)
        yield from requested_declare_global(self.task_root, name)

    def resolve(self, instruction: Element) -> Requests[tuple[Element, Element]]:
        """The variable that an `access` or `assign` names, and its cell."""
        resolve = yield from operand(instruction, "var")
        if kind_of_instruction((yield [("RV", [resolve])])[0]) != "resolve":
            fail("expected a resolve instruction")
        variable = yield from operand(resolve, "var")
        cell = self.cells.get(variable)
        if cell is None:
            cell = yield from requested_global_cell(self.task_root, (yield from requested_plain(variable)))
        return variable, cell

    def evaluate(self, instruction: Element) -> Requests[Any]:
        kind = kind_of_instruction((yield [("RV", [instruction])])[0])
        if kind == "constant":
            return (yield from operand(instruction, "node"))
        if kind == "access":
            variable, cell = yield from self.resolve(instruction)
            [content] = yield [("RD", [cell, "value"])]
            return content or fail_no_value((yield from requested_plain(variable)))
        if kind == "call":
            # In a frame of its own, so that nesting takes none of Python's stack.
            return (yield [("CALL_ARGS", [self.call, (instruction,)])])[0]
        if kind == "input":
            value = yield from wait_for_input()
            return (yield [("CNV", [value])])[0]
        fail(f"the instruction {quote(kind)} gives no value")

    def operands_of_call(self, instruction: Element) -> Requests[list[Element]]:
        """The callee, then the arguments. They stay held."""
        yield from self.hold(instruction)
        callee = yield from self.evaluate((yield from operand(instruction, "func")))
        return (yield from self.further_operands(instruction, [callee], ()))

    def further_operands(
        self, instruction: Element, operands: list[Element], reached: Sequence[Element]
    ) -> Requests[list[Element]]:
        """Goes on from the callee and the values of the argument nodes in `reached`."""
        [argument] = yield [("RD", [reached[-1], "next_param"] if reached else [instruction, "params"])]
        seen = set(reached)
        while argument is not None:
            if argument in seen:
                fail("the arguments of a call form a cycle")
            seen.add(argument)
            yield from self.hold(operands[-1])
            yield from self.hold(argument)
            operands.append((yield from self.evaluate((yield from operand(argument, "value")))))
            [argument] = yield [("RD", [argument, "next_param"])]
        return operands

    def call(self, instruction: Element) -> Requests[Any]:
        held = self.temporaries
        function, *arguments = yield from self.operands_of_call(instruction)
        self.temporaries = held
        return (yield from call_value(function, arguments, self.task_root))

    def finish(self, instruction: Element) -> Requests[Any]:
        [value] = yield [("RD", [instruction, "value"])]
        if value is not None and (yield [("RV", [value])])[0] == Action("call"):
            function, *arguments = yield from self.operands_of_call(value)
            return (yield from self.tail_call(function, arguments))
        result = VOID if value is None else (yield from self.evaluate(value))
        yield [("DE", [self.tie])]
        return result

    def tail_call(self, function: Element, arguments: list[Element]) -> Requests[Any]:
        yield [("DE", [self.tie])]
        return (yield from call_value(function, arguments, self.task_root, is_tail=True))

    def begin(self, instruction: Element, kind: str) -> Requests[Any]:
        """Runs a statement as far as the value of its expression."""
        if kind == "declare":
            return (yield from self.declare((yield from operand(instruction, "var"))))
        if kind == "global":
            return (yield from self.declare_global((yield from operand(instruction, "var"))))
        if kind in ("if", "while", "assign", "output"):
            instruction = yield from operand(instruction, "cond" if kind in ("if", "while") else "value")
        return (yield from self.evaluate(instruction))

    def conclude(self, instruction: Element, kind: str, value: Element) -> Requests[Any]:
        """Runs the rest of that statement, and gives the next one, if its block has one."""
        successor = "next"
        if kind in ("if", "while"):
            holds = as_boolean((yield from requested_plain(value)))
            if holds or kind == "if":
                self.enclosing.append((instruction, kind))
                successor = "else" if not holds else "then" if kind == "if" else "body"
        elif kind == "assign":
            variable, cell = yield from self.resolve(instruction)
            if variable not in self.cells:
                yield from refuse_fixed(cell, variable)
            yield [("CD", [cell, "value", value])]
        elif kind == "output":
            write_output(as_scalar((yield from requested_plain(value))))
        return (yield [("RD", [instruction, successor])])[0]


def refuse_fixed(cell: Element, variable: Element) -> Requests[None]:
    if (yield [("RD", [cell, "fixed"])])[0] is not None:
        fail(f"the function {quote((yield from requested_plain(variable)))} is not mutable")


def enter_function(function: Element, arguments: Any, task_root: Element) -> Requests[Activation]:
    name, params, node = yield [("RD", [function, "name"]), ("RD", [function, "params"]), ("CN", [])]
    name, tie = yield [("RV", [name]), ("CE", [task_root, node])]
    frame = Activation(name if type(name) in SCALAR_TYPES else "?", function, node, tie, task_root)
    for index, argument in enumerate(arguments):
        cell = yield from frame.declare((yield from operand(params, parameter_name(index))))
        yield [("CD", [cell, "value", argument])]
    yield [("CD", [node, "function", function])]
    return frame


def interpret(function: Element, arguments: Any, task_root: Element) -> Requests[Any]:
    frame = yield from enter_function(function, arguments, task_root)
    instruction, frame.position = yield [("RD", [function, "body"]), ("RD", [function, "__debug"])]
    return run_from(frame, instruction)


def run_from(frame: Activation, instruction: Any) -> Requests[Any]:
    """Interprets a statement and all that follows. This must be a frame of its own."""
    yield [("DEBUG_INFO", [frame.name, frame.source_line, "graph"])]
    enclosing = frame.enclosing
    while True:
        while instruction is None:
            if not enclosing:
                [frame.position] = yield [("RD", [frame.function, "__debug"])]
                fail_no_return()
            instruction, kind = enclosing.pop()
            if kind == "if":
                [instruction] = yield [("RD", [instruction, "next"])]
        value, position = yield [("RV", [instruction]), ("RD", [instruction, "__debug"])]
        if value == Action("while") and (rest := engine.tiers.take_over(frame, instruction)):
            yield [("DE", [frame.tie])]
            return rest
        frame.position = position or frame.position
        yield [
            ("CD", [frame.node, "position", frame.position or VOID]),
            ("CD", [frame.node, f"statement {len(enclosing)}", instruction]),
        ]
        yield None
        if position is not None and scheduler.is_tracing:
            file, line = frame.source_line()
            write_trace(file, line, frame.name)
        kind = kind_of_instruction(value)
        if kind == "return":
            return (yield from frame.finish(instruction))
        if kind in ("break", "continue"):
            instruction = yield from operand(instruction, "while")
            if (instruction, "while") not in enclosing:
                fail(f"this {kind} is outside its loop")
            del enclosing[enclosing.index((instruction, "while")) :]
            if kind == "break":
                [instruction] = yield [("RD", [instruction, "next"])]
        else:
            value = yield from frame.begin(instruction, kind)
            instruction = yield from frame.conclude(instruction, kind, value)
