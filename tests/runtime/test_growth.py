"""Memory grows safely, whatever holds on to its bytes."""

import contextlib
import ctypes
import gc
import weakref

import pytest
from runtime_guest import IS_CPYTHON, make, on_cpython


def test_growth_at_every_depth_near_the_limit_leaves_memory_working(load_either):
    guest = load_either("""(module (memory (export "memory") 1)
      (func $grow_at (export "grow_at") (param i32)
        (if (local.get 0)
          (then (call $grow_at (i32.sub (local.get 0) (i32.const 1))))
          (else (drop (memory.grow (i32.const 1)))))
        (i32.store (i32.const 0) (local.get 0)))
      (func (export "load") (param i32) (result i32) (i32.load (local.get 0))))""")
    exports = guest.instantiate().exports
    fits, traps = 0, 1 << 16
    while traps - fits > 1:
        middle = (fits + traps) // 2
        try:
            exports.grow_at(middle)
            fits = middle
        except guest.Trap:
            traps = middle

    for depth in range(fits - 2, fits + 20):
        size = exports.memory.size
        try:
            exports.grow_at(depth)
        except guest.Trap:
            # PyPy's limit is a size of stack, which no frame can reserve.
            assert exports.memory.size == size or not IS_CPYTHON
        assert exports.load(len(exports.memory) - 4) == 0


@pytest.mark.parametrize("derive", [lambda view: view, lambda view: view.cast("I"), lambda view: view[:2]])
def test_a_write_through_an_old_view_arrives_or_raises(guest, derive):
    exports = make(guest).exports
    derived = derive(exports.memory.view(8, 8))
    with contextlib.suppress(BufferError):
        exports.grow_at(0)
    try:
        derived[0] = 7
    except ValueError:
        assert exports.memory.size == 2
        return
    assert exports.load(8) == 7


@on_cpython
@pytest.mark.parametrize("guest", ["--eager", "--lazy"], indirect=True)
def test_memory_does_not_move_from_under_an_array(guest):
    exports = make(guest).exports
    word = ctypes.c_int32.from_buffer(exports.memory.view(8, 4))
    with pytest.raises(BufferError, match="delete"):
        exports.grow_at(0)
    word.value = 7
    assert (exports.load(8), exports.memory.size) == (7, 1)
    del word
    assert exports.memory.grow(1) == 1


def test_a_dropped_view_is_not_kept(guest):
    memory = make(guest).exports.memory
    view = weakref.ref(memory.view(0, 4))
    gc.collect()
    assert view() is None


def test_all_importers_see_growth(load_either):
    module = load_either("""(module (import "env" "memory" (memory 1))
      (func (export "load") (param i32) (result i32) (i32.load offset=4 (local.get 0))))""")
    memory = module.Memory(1)
    importers = [module.instantiate({"env": {"memory": memory}}).exports for _ in range(3)]
    gc.collect()
    memory.grow(1)
    memory.write(70_004, b"\5")
    assert [exports.load(70_000) for exports in importers] == [5] * 3
