"""An instance lives as long as anything can use it, and no longer."""

import gc
import os
import weakref

import pytest
from runtime_guest import IS_CPYTHON, STACK_TOP, make, on_cpython

IMPORTER = """(module
  (import "lib" "memory" (memory 1))
  (import "lib" "table" (table 1 funcref))
  (import "lib" "deep" (func $deep (param i32) (result i32)))
  (memory (export "own") 1)
  (func (export "run") (result i32)
    (i32.add (i32.load (i32.const 0))
      (call_indirect (param i32) (result i32) (i32.const 1) (i32.const 0)))))"""


@pytest.fixture
def no_collections():
    gc.disable()
    yield
    gc.enable()


@on_cpython
def test_a_dropped_instance_frees_its_memory_at_once(resumable_guest, no_collections):
    instance = make(resumable_guest, resumable_guest.with_caller(lambda caller, number: caller.exports.top()))
    instance.exports.framed(1)
    with pytest.raises(resumable_guest.Trap):
        instance.exports.load(-1)
    list(instance.start("leaf", 1, 5000))
    memory = weakref.ref(instance.exports.memory)
    del instance
    assert memory() is None


def test_any_export_keeps_it_alive(guest):
    host = guest.with_caller(lambda caller, number: caller.exports.leaf(9, 1))
    function, table = make(guest, host).exports.deep, make(guest).exports.table
    from_table = make(guest).exports.table.get(1)
    gc.collect()
    assert (function(1), table.get(1)(3), from_table(4)) == (10, 3, 4)


def test_a_caller_is_the_instance_with_its_attributes(guest):
    callers = []
    instance = make(guest, guest.with_caller(lambda caller, number: callers.append(caller) or caller.answer))
    instance.answer = 42
    assert instance.exports.deep(0) == 42
    assert callers.pop() is instance
    exports = instance.exports
    del instance
    assert exports.deep(0) == 42


def test_functions_that_others_hold_keep_it_alive(guest, load_either):
    other = make(guest).exports
    other.table.set(0, make(guest, lambda _: 100).exports.deep)
    user = load_either(IMPORTER).instantiate({"lib": make(guest).exports}).exports
    boxes = load_either("""(module (type $t (func (result i32))) (type $box (struct (field (ref $t))))
      (memory 1) (data (i32.const 0) "\\07") (elem declare func $seven)
      (func $seven (type $t) (i32.load (i32.const 0)))
      (func (export "box") (result anyref) (struct.new $box (ref.func $seven)))
      (func (export "open") (param anyref) (result i32)
        (call_ref $t (struct.get $box 0 (ref.cast (ref $box) (local.get 0))))))""")
    box = boxes.instantiate().exports.box()
    gc.collect()
    assert (other.deep_by_tails(1), user.run(), boxes.instantiate().exports.open(box)) == (101, 0, 7)


def test_a_finalizer_in_a_cycle_can_still_call(guest):
    results = []

    class Wrapper:
        def __del__(self):
            self.exports.grow_at(0)
            results.append(self.exports.load(70_000))

    exports = make(guest).exports
    wrapper = Wrapper()
    wrapper.exports, wrapper.itself = exports, wrapper
    del wrapper, exports
    gc.collect()
    assert results == [0]


@pytest.mark.slow(quick_cases=1)
def test_imports_do_not_keep_an_instance_alive(guest, load_either):
    library, importer = make(guest).exports, load_either(IMPORTER)
    instances = [importer.instantiate({"lib": library}) for _ in range(20)]
    assert [instance.exports.run() for instance in instances] == [0] * 20
    memories = [weakref.ref(instance.exports.own) for instance in instances]
    del instances
    # PyPy takes a collection for each finalizer on the way.
    for _ in range(6):
        gc.collect()
    # On PyPy, code holds the globals that it first ran with, and one that shares a table can't be cleared.
    assert not any(memory() is not None for memory in memories[0 if IS_CPYTHON else 1 :])


def test_a_collection_frees_even_the_first_instance(load_either):
    memory = weakref.ref(load_either('(module (memory (export "memory") 1))').instantiate().exports.memory)
    for _ in range(6):
        gc.collect()
    assert memory() is None


@pytest.mark.slow
@pytest.mark.parametrize("pages", [256, 1])
def test_memories_in_cycles_bring_a_collection_on(load_either, no_collections, pages):
    module, memories = load_either(f'(module (memory (export "memory") {pages}))'), []
    for _ in range(30):
        cycle = [module.instantiate()]
        cycle[0].exports.memory.grow(256 - pages)
        cycle.append(cycle)
        memories.append(weakref.ref(cycle[0].exports.memory))
        assert sum(memory() is not None for memory in memories) <= 8


def test_close_ends_it_now(resumable_guest):
    with make(resumable_guest) as instance:
        exports, view = instance.exports, instance.exports.memory.view(0, 4)
        steps = instance.start("leaf", 1, 5000)
        next(steps)
    assert len(exports.memory) == 0
    for use in exports.top, lambda: exports.memory.read(0, 1), lambda: view[0], lambda: next(steps):
        with pytest.raises(ValueError):
            use()
    instance.close()


def test_close_is_refused_inside_a_call(guest):
    instance = make(guest, lambda _: instance.close())
    with pytest.raises(RuntimeError, match="inside a call"):
        instance.exports.deep(0)
    assert instance.exports.leaf(1, 1) == 1


def test_a_host_function_may_close_an_instance_that_imports_from_its_caller(guest, load_either):
    helper = load_either("""(module (import "lib" "top" (func $top (result i32)))
      (func (export "top") (result i32) (call $top)))""")

    @guest.with_caller
    def host(caller, number):
        with helper.instantiate({"lib": caller.exports}) as inner:
            return inner.exports.top()

    assert make(guest, host).exports.deep(0) == STACK_TOP


def test_close_leaves_what_others_use(guest, load_either):
    library, importer = make(guest), load_either(IMPORTER)
    importer.instantiate({"lib": library.exports}).close()
    assert library.exports.leaf(1, 1) == 1

    reader = load_either("""(module (import "lib" "memory" (memory 1))
      (import "lib" "top" (func $top (result i32)))
      (func (export "load") (result i32) (i32.load (i32.const 0)))
      (func (export "top") (result i32) (call $top)))""")
    library = make(guest)
    user = reader.instantiate({"lib": library.exports}).exports
    library.exports.memory.write(0, b"\3")
    library.close()
    assert user.load() == 3
    with pytest.raises(reader.Trap, match="closed"):
        user.top()


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="descriptors can't be listed")
def test_close_closes_files(load, root, tmp_path):
    module = load(root / "examples/hello.wat")
    before = len(os.listdir("/proc/self/fd"))
    with module.instantiate(wasi=module.Wasi(dirs={"/": tmp_path})):
        assert len(os.listdir("/proc/self/fd")) == before + 1
    assert len(os.listdir("/proc/self/fd")) == before
