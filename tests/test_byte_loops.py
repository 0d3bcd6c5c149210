"""Loops that generated Python hands to `bytes` operations end, and trap, just where wasmtime's do."""

import random

import pytest
import wasmtime

LOOPS = """(module (memory (export "memory") 1)
  (func (export "copy") (param $to i32) (param $from i32) (param $n i32) (result i32)
    (loop $next
      (i32.store8 (local.get $to) (i32.load8_u (local.get $from)))
      (local.set $to (i32.add (local.get $to) (i32.const 1)))
      (local.set $from (i32.add (local.get $from) (i32.const 1)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $to))
  (func (export "copy_wide") (param $to i32) (param $from i32) (param $n i32) (result i32)
    (loop $next
      (i32.store offset=8 (local.get $to) (i32.load offset=4 (local.get $from)))
      (i32.store offset=4 (local.get $to) (i32.load (local.get $from)))
      (local.set $to (i32.add (local.get $to) (i32.const 8)))
      (local.set $from (i32.add (local.get $from) (i32.const 8)))
      (br_if $next (i32.gt_u (local.tee $n (i32.sub (local.get $n) (i32.const 8))) (i32.const 7))))
    (local.get $n))
  (func (export "fill") (param $to i32) (param $value i32) (param $n i32) (result i32) (local $at i32)
    (loop $next
      (i32.store16 (i32.add (local.get $to) (local.get $at)) (local.get $value))
      (br_if $next (i32.ne (local.get $n) (local.tee $at (i32.add (local.get $at) (i32.const 2))))))
    (local.get $at))
  (func (export "compare") (param $left i32) (param $right i32) (param $n i32) (result i32)
    (block $done (loop $next
      (br_if $done (i32.ne (i32.load8_u (local.get $left)) (i32.load8_u (local.get $right))))
      (local.set $left (i32.add (local.get $left) (i32.const 1)))
      (local.set $right (i32.add (local.get $right) (i32.const 1)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
    (local.get $n))
  (func (export "search") (param $at i32) (param $byte i32) (param i32) (result i32)
    (loop $next
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br_if $next (i32.ne (i32.load8_u offset=2 (local.get $at)) (local.get $byte))))
    (local.get $at)))"""


def test_each_loop_is_recognized(ungoto, wat):
    source = (
        ungoto("compile", wat(LOOPS), "-o", "-", "--emit", "py").stdout.decode().partition("def _link")[2]
    )
    counts = [source.count(f"_skip_{kind}(") for kind in ("copying", "filling", "comparing", "searching")]
    assert counts == [2, 1, 1, 1]


@pytest.mark.parametrize("name", ["copy", "copy_wide", "fill", "compare", "search"])
def test_a_loop_agrees_with_wasmtime(load, name):
    store, module, chance = wasmtime.Store(), load(LOOPS), random.Random(name)
    theirs = wasmtime.Instance(store, wasmtime.Module(store.engine, LOOPS), []).exports(store)
    ours = module.instantiate().exports
    contents = bytes(chance.choices([7, 0, 1], [200, 1, 1], k=65536))
    for _ in range(300):
        first = chance.choice([-3, 0, 250, 1000, 65400, 65535]) + chance.randrange(8)
        second = chance.choice([0, 1, 300, 4000, 65500, first + chance.randrange(-20, 20)])
        arguments = first, second, chance.choice([1, 2, 7, 16, 40, 41, 130, 2000])
        ours.memory.write(0, contents)
        theirs["memory"].write(store, contents, 0)
        try:
            expected = theirs[name](store, *arguments)
        except wasmtime.Trap:
            with pytest.raises(module.Trap):
                ours[name](*arguments)
        else:
            assert ours[name](*arguments) == expected, arguments
        assert ours.memory.read(0, 65536) == theirs["memory"].read(store), arguments
