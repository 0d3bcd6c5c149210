"""Optimized WebAssembly recurses about as deep as it did. wasmtime is the judge."""

import pytest
import wasmtime


def juggling(count):
    """Locals and code that keep `count` values across a call."""
    loads = "".join(f"(local.set {index} (i64.load (i32.const {8 * index})))" for index in range(count))
    sums = "".join(f"(i64.xor (local.get {index}))" for index in range(1, count))
    return f"(local {'i64 ' * count}) {loads} (call $outside) (local.get 0) {sums}"


def walker(name, helper, onward):
    return f"""(func ${name} (export "{name}") (type $step)
      (if (i32.eqz (local.get 0)) (then {helper} (return (i32.const 0))))
      (i32.add (i32.const 1) (i32.sub (local.get 0) (i32.const 1)) {onward}))"""


def twin(name, other, salt):
    mixing = "".join(f"(i32.store (i32.const {4 * index}) (i32.const {salt}))" for index in range(12))
    return walker(name, mixing, f"(call ${other})")


COLD = "(global.set $result (call $cold))"
SHAPES = {
    "direct": walker("walk", COLD, "(call $walk)"),
    "mutual": walker("walk", "", "(call $back)") + walker("back", COLD, "(call $walk)"),
    "indirect": walker("walk", COLD, "(call_indirect (type $step) (global.get $slot))"),
    "through a helper": walker("walk", "(call $between)", "(call $walk)") + f"(func $between {COLD})",
    "several callers": walker(
        "walk", f"(loop {COLD} (call $tiny) (br_if 0 (global.get $slot)))", "(call $walk)"
    )
    + f'(func (export "other") {COLD} (call $tiny)) (func $tiny (global.set $slot (i32.const 0)))',
    "similar twins": twin("walk", "walk", 1000) + twin("other", "walk", 2000),
}


def deepest(binary):
    store = wasmtime.Store()
    outside = wasmtime.Func(store, wasmtime.FuncType([], []), lambda: None)
    module = wasmtime.Module(store.engine, binary)
    walk = wasmtime.Instance(store, module, [outside for _ in module.imports]).exports(store)["walk"]

    reached, refused = 0, 1 << 20
    while refused - reached > 1:
        depth = (reached + refused) // 2
        try:
            assert walk(store, depth) == depth
            reached = depth
        except wasmtime.Trap:
            refused = depth
    return reached


def module_text(functions):
    return f"""(module
      (type $step (func (param i32) (result i32)))
      (import "env" "outside" (func $outside))
      (memory (export "memory") 1)
      (table funcref (elem $walk))
      (global $slot (export "slot") (mut i32) (i32.const 0))
      (global $result (export "result") (mut i64) (i64.const 0))
      (func $cold (result i64) {juggling(16)})
      {functions})"""


@pytest.mark.parametrize("level", "23sz")
@pytest.mark.parametrize("shape", SHAPES)
def test_frames_stay_small(ungoto, wat, shape, level):
    text = module_text(SHAPES[shape])
    optimized = ungoto("compile", wat(text), f"-O{level}", "-o", "-", "--emit", "wasm").stdout
    assert deepest(optimized) >= 0.9 * deepest(wasmtime.wat2wasm(text))


def test_counters_share_a_local_so_that_the_new_code_is_kept(ungoto, wat):
    countdown = """(call $outside) (local.set 0 (i32.const 3))
      (loop (call $outside) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"""
    foldable = "(global.set $slot (i32.add (i32.const 40) (i32.const 2)))"
    text = module_text(walker("walk", countdown * 20 + foldable, "(call $walk)"))
    optimized = ungoto("compile", wat(text), "-O2", "-o", "-", "--emit", "wasm").stdout

    i32_const, global_set = 0x41, 0x24
    assert bytes([i32_const, 42, global_set]) in optimized
    # A frame may grow by half.
    assert 1.5 * deepest(optimized) >= deepest(wasmtime.wat2wasm(text))
