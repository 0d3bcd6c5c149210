"""The requests that no compiled code sends, and the collector."""

import importlib
import sys
import types

import pytest


@pytest.fixture
def kernel(root, monkeypatch):
    """A fresh copy, since its heap is global."""
    monkeypatch.syspath_prepend(root / "crates/ungoto-modelverse/src")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield types.SimpleNamespace(**vars(importlib.import_module("kernel.handler")))
    for name in [name for name in sys.modules if name.split(".")[0] == "kernel"]:
        del sys.modules[name]


def test_two_edges_make_an_entry(kernel):
    def script():
        root, key, value = yield [("RR", []), ("CN", []), ("CNV", [1])]
        [entry] = yield [("CE", [root, value])]
        [key_edge] = yield [("CE", [entry, key])]
        found = yield [("RDN", [root, key]), ("RDNE", [root, key]), ("RDK", [root]), ("RRD", [value, key])]
        assert found == [value, entry, [key], [root]]
        assert (yield [("RO", [entry]), ("RI", [value]), ("RE", [entry])]) == [[key_edge], [], [root, value]]
        return (yield [("DE", [entry]), ("DE", [entry]), ("RDN", [root, key]), ("RE", [key_edge])])

    assert kernel.run_to_end(script()) == [None, None, None, [None, None]]


def test_a_catch_takes_exactly_its_type_until_its_try_ends(kernel):
    def throw(a):
        raise a
        yield

    def guarded(error, ends_try=False):
        yield [("TRY", [])]
        yield [("CATCH", [LookupError, lambda caught: caught.args[0]])]
        if ends_try:
            yield [("END_TRY", [])]
        yield [("CALL_KWARGS", [throw, {"a": error}])]

    def caller(*arguments):
        raise kernel.PrimitiveFinished((yield [("RR", []), ("CALL_ARGS", [guarded, arguments])])[1])

    assert kernel.run_to_end(caller(LookupError("handled"))) == "handled"
    with pytest.raises(IndexError):
        kernel.run_to_end(caller(IndexError()))
    with pytest.raises(LookupError):
        kernel.run_to_end(caller(LookupError(), True))


def test_stress_makes_the_use_of_a_collected_element_fail(kernel):
    kernel.heap.stress()
    kept, linked, lost = (kernel.new_node(number) for number in range(3))
    kernel.write_entry(kernel.heap.root, "kept", kept)
    kernel.new_edge(linked, kept, is_link=True)
    kernel.write_entry(lost, "backwards", kept)
    kernel.heap.collect()
    assert [kernel.value_in(kept), kernel.value_in(linked)] == [0, 1]
    with pytest.raises(AttributeError):
        kernel.value_in(lost)
