"""The module that most of these tests run, and what they may expect of this Python."""

import sys

import pytest

STACK_TOP = 32768

GUEST = f"""(module
  (import "env" "host" (func $host (param i32) (result i32)))
  (type $t (func (param i32) (result i32)))
  (memory (export "memory") 1)
  (table (export "table") 3 funcref) (elem (i32.const 0) $bottom $step $choose)
  (global $top (mut i32) (i32.const {STACK_TOP}))
  (func (export "top") (result i32) (global.get $top))

  ;; Keeps its argument in a frame while it calls the host.
  (func (export "framed") (type $t) (local $frame i32)
    (global.set $top (local.tee $frame (i32.sub (global.get $top) (i32.const 32))))
    (i32.store (local.get $frame) (local.get 0))
    (drop (call $host (local.get 0)))
    (i32.load (local.get $frame))
    (global.set $top (i32.add (local.get $frame) (i32.const 32))))

  ;; Keeps its first argument below the stack pointer while it loops.
  (func (export "leaf") (param $kept i32) (param $turns i32) (result i32) (local $frame i32)
    (i32.store (local.tee $frame (i32.sub (global.get $top) (i32.const 16))) (local.get $kept))
    (loop
      (i32.store8 offset=4
        (i32.add (local.get $frame) (i32.and (local.get $turns) (i32.const 7))) (local.get $turns))
      (br_if 0 (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (i32.load (local.get $frame)))

  (func $deep (export "deep") (type $t)
    (if (i32.eqz (local.get 0)) (then (return (call $host (i32.const 0)))))
    (i32.sub (call $deep (i32.sub (local.get 0) (i32.const 1))) (i32.const -1)))

  (func $bottom (type $t) (i32.const 0))
  (func $step (export "deep_by_tails") (type $t)
    (i32.add (call $choose (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
  (func $choose (type $t)
    (return_call_indirect (type $t) (local.get 0) (i32.ne (local.get 0) (i32.const 0))))

  (func $grow_at (export "grow_at") (param $depth i32)
    (if (local.get $depth)
      (then (call $grow_at (i32.sub (local.get $depth) (i32.const 1))))
      (else (drop (memory.grow (i32.const 1)))))
    (i32.store (i32.const 0) (local.get $depth)))
  (func (export "load") (type $t) (i32.load (local.get 0))))"""

IS_CPYTHON = sys.implementation.name == "cpython"
# In the main thread, while there is no other.
DEPTH = 5000 if not IS_CPYTHON else 20000 if sys.version_info >= (3, 11) else 10000

on_cpython = pytest.mark.skipif(not IS_CPYTHON, reason="this is promised only of CPython")


def make(module, host=abs, **options):
    # The guest's tail calls through its exported table would make "auto" choose Python.
    if hasattr(module, "_EMBEDDED"):
        options.setdefault("engine", "wasmtime")
    return module.instantiate({"env": {"host": host}}, **options)
