"""The primitives in the kernel's convention: generators that take nodes and give a node."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import GeneratorType
from typing import Any

from .calls import call_value, check_callable
from .console import write_log
from .elements import SCALAR_TYPES, VOID, Element
from .handler import Requests
from .requested import (
    read_root,
    requested_create_action,
    requested_create_edge,
    requested_create_node,
    requested_delete_element,
    requested_dict_add,
    requested_dict_delete,
    requested_dict_in,
    requested_dict_keys,
    requested_dict_len,
    requested_dict_overwrite,
    requested_dict_read,
    requested_is_edge,
    requested_list_append,
    requested_list_delete,
    requested_list_insert,
    requested_list_len,
    requested_read_edge_dst,
    requested_read_edge_src,
    requested_read_in,
    requested_read_nr_in,
    requested_read_nr_out,
    requested_read_out,
    requested_set_add,
    requested_set_pop,
    requested_string_split,
)
from .scalars import (
    as_boolean,
    as_container,
    as_divisor,
    as_float,
    as_integer,
    as_scalar,
    as_string,
    cast_f2i,
    cast_i2f,
    cast_s2f,
    cast_s2i,
    cast_v2s,
    string_get,
    string_substr,
    value_eq,
)
from .state_file import save_state
from .tasks import Task, exit_process, scheduler

Primitive = Callable[..., Requests[Element]]

# What a letter of a signature asks of its argument's plain form. Beside these, `A` passes any plain form,
# `E` the element itself, and `M`, for a member of a set, the one and then the other.
OPERAND_CHECKS: dict[str, Callable[[Any], Any]] = {
    "I": as_integer,
    "F": as_float,
    "S": as_string,
    "B": as_boolean,
    "V": as_scalar,
    "C": as_container,
}


def boxed(signature: str, operation: Callable[..., Any]) -> Primitive:
    """Reads and checks the arguments of `operation`, and puts a scalar result in a new node."""
    steps = [(letter, OPERAND_CHECKS.get(letter)) for letter in signature]

    def primitive(a: Any = None, b: Any = None, c: Any = None, task_root: Any = None) -> Requests[Any]:
        elements = (a, b, c)[: len(steps)]
        values = (yield [("RV", [element]) for element in elements]) if steps else ()
        operands = []
        for (letter, check), element, value in zip(steps, elements, values):
            plain = value if type(value) in SCALAR_TYPES else element
            if check is not None:
                operands.append(check(plain))
            else:
                operands += [plain] if letter == "A" else [element] if letter == "E" else [plain, element]
        result = operation(*operands)
        if isinstance(result, GeneratorType):
            result = yield from result
        if type(result) in SCALAR_TYPES:
            [result] = yield [("CNV", [result])]
        return VOID if result is None else result

    return primitive


def requested_task_start(function: Element, argument: Element) -> Requests[None]:
    yield from check_callable(function, 1)

    def body(task_root: Element) -> Requests[Any]:
        yield from scheduler.prepare(task_root)
        yield from call_value(function, [argument], task_root)

    scheduler.tasks.append(Task(body, (function, argument)))


PRIMITIVES: dict[str, Primitive] = {
    "integer_addition": boxed("II", operator.add),
    "integer_subtraction": boxed("II", operator.sub),
    "integer_multiplication": boxed("II", operator.mul),
    "integer_division": boxed("II", lambda left, right: left // as_divisor(right)),
    "integer_modulo": boxed("II", lambda left, right: left % as_divisor(right)),
    "integer_neg": boxed("I", operator.neg),
    "integer_lt": boxed("II", operator.lt),
    "integer_lte": boxed("II", operator.le),
    "integer_gt": boxed("II", operator.gt),
    "integer_gte": boxed("II", operator.ge),
    "float_addition": boxed("FF", operator.add),
    "float_subtraction": boxed("FF", operator.sub),
    "float_multiplication": boxed("FF", operator.mul),
    "float_division": boxed("FF", lambda left, right: left / as_divisor(right)),
    "float_neg": boxed("F", operator.neg),
    "float_lt": boxed("FF", operator.lt),
    "float_lte": boxed("FF", operator.le),
    "float_gt": boxed("FF", operator.gt),
    "float_gte": boxed("FF", operator.ge),
    "bool_and": boxed("BB", operator.and_),
    "bool_or": boxed("BB", operator.or_),
    "bool_not": boxed("B", operator.not_),
    "value_eq": boxed("AA", value_eq),
    "value_neq": boxed("AA", lambda left, right: not value_eq(left, right)),
    "element_eq": boxed("EE", operator.is_),
    "element_neq": boxed("EE", operator.is_not),
    "string_join": boxed("SS", operator.add),
    "string_get": boxed("SI", string_get),
    "string_substr": boxed("SII", string_substr),
    "string_len": boxed("S", len),
    "string_startswith": boxed("SS", str.startswith),
    "string_split": boxed("SS", requested_string_split),
    "cast_i2f": boxed("I", cast_i2f),
    "cast_s2f": boxed("S", cast_s2f),
    "cast_b2f": boxed("B", float),
    "cast_f2i": boxed("F", cast_f2i),
    "cast_s2i": boxed("S", cast_s2i),
    "cast_b2i": boxed("B", int),
    "cast_i2s": boxed("I", str),
    "cast_f2s": boxed("F", str),
    "cast_b2s": boxed("B", str),
    "cast_v2s": boxed("V", cast_v2s),
    "cast_i2b": boxed("I", bool),
    "cast_f2b": boxed("F", bool),
    "is_physical_int": boxed("A", lambda plain: type(plain) is int),
    "is_physical_float": boxed("A", lambda plain: type(plain) is float),
    "is_physical_string": boxed("A", lambda plain: type(plain) is str),
    "is_physical_boolean": boxed("A", lambda plain: type(plain) is bool),
    "has_value": boxed("A", lambda plain: type(plain) in SCALAR_TYPES),
    "is_edge": boxed("E", requested_is_edge),
    "create_node": boxed("", requested_create_node),
    "create_value": boxed("V", lambda value: value),
    "create_action": boxed("S", requested_create_action),
    "dict_add": boxed("CAE", requested_dict_add),
    "dict_overwrite": boxed("CAE", requested_dict_overwrite),
    "dict_delete": boxed("CA", requested_dict_delete),
    "dict_read": boxed("CA", requested_dict_read),
    "dict_in": boxed("CA", requested_dict_in),
    "dict_len": boxed("C", requested_dict_len),
    "dict_keys": boxed("C", requested_dict_keys),
    "list_read": boxed("CI", requested_dict_read),
    "list_len": boxed("C", requested_list_len),
    "list_append": boxed("CE", requested_list_append),
    "list_insert": boxed("CEI", requested_list_insert),
    "list_delete": boxed("CI", requested_list_delete),
    "set_in": boxed("CA", requested_dict_in),
    "set_len": boxed("C", requested_dict_len),
    "set_add": boxed("CM", requested_set_add),
    "set_remove": boxed("CA", requested_dict_delete),
    "set_pop": boxed("C", requested_set_pop),
    "create_edge": boxed("EE", requested_create_edge),
    "read_edge_src": boxed("E", requested_read_edge_src),
    "read_edge_dst": boxed("E", requested_read_edge_dst),
    "read_nr_out": boxed("E", requested_read_nr_out),
    "read_nr_in": boxed("E", requested_read_nr_in),
    "read_out": boxed("EI", requested_read_out),
    "read_in": boxed("EI", requested_read_in),
    "delete_element": boxed("E", requested_delete_element),
    "read_root": boxed("", read_root),
    "task_start": boxed("EE", requested_task_start),
    "log": boxed("S", write_log),
    "exit": boxed("I", exit_process),
    "save_state": boxed("", save_state),
}
