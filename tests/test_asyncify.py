"""`wasm-opt --asyncify`. `cargo xtask smith --asyncify` tests it on random modules."""

import struct

import pytest
import wasmtime

SUM = """(module
  (import "env" "next" (func $next (param i32) (result i32)))
  (import "env" "note" (func $note))
  (memory (export "memory") 1)
  (table (export "table") funcref (elem $leaf))
  (func $leaf (param i32) (result i32) (i32.add (i32.const 100) (call $next (local.get 0))))
  (func $quiet (call $note))
  (func $sum (export "sum") (param $n i32) (result i32) (local $total i32) (local $dead i32)
    (local.set $dead (i32.load (local.get $n)))
    (i32.store (local.get $dead) (local.get $dead))
    (loop $again
      (call $quiet)
      (local.set $total (i32.add (local.get $total)
        (call_indirect (param i32) (result i32) (local.get $n) (i32.const 0))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $total)))"""
ONLY_NEXT = "--pass-arg=asyncify-imports@env.ne*"
DATA = 1024


class Host:
    """`next` unwinds, and gives its argument's square once it is rewound to."""

    def __init__(self, module, room=1000):
        self.store = store = wasmtime.Store()
        i32 = wasmtime.ValType.i32()
        imports = [
            wasmtime.Func(store, wasmtime.FuncType([i32], [i32]), self.next),
            wasmtime.Func(store, wasmtime.FuncType([], []), lambda: None),
        ]
        self.exports = wasmtime.Instance(store, wasmtime.Module(store.engine, module), imports).exports(store)
        self.exports["memory"].write(store, struct.pack("<II", DATA + 8, DATA + 8 + room), DATA)
        self.saved = []

    def call(self, name, *arguments):
        return self.exports[name](self.store, *arguments)

    def next(self, number):
        if self.call("asyncify_get_state") == 2:
            self.call("asyncify_stop_rewind")
            return number * number
        self.call("asyncify_start_unwind", DATA)
        return -1

    def sum(self, count):
        result = self.call("sum", count)
        while self.call("asyncify_get_state") == 1:
            self.call("asyncify_stop_unwind")
            self.saved.append(
                struct.unpack("<I", self.exports["memory"].read(self.store, DATA, DATA + 4))[0] - DATA - 8
            )
            self.call("asyncify_start_rewind", DATA)
            result = self.call("sum", 0)
        return result


@pytest.fixture
def asyncify(ungoto, wat):
    return lambda text, *flags, **options: ungoto(
        "wasm-opt", wat(text), "--asyncify", *flags, "-o", "-", **options
    )


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-O2"],
        ["-Oz", ONLY_NEXT, "-pa", "asyncify-asserts"],
        ["-O2", "-pa", "asyncify-onlylist@sum,leaf"],
        ["-O2", "-pa", "asyncify-ignore-indirect", ONLY_NEXT, "-pa", "asyncify-addlist@su*"],
        ["-O2", "-pa", "asyncify-removelist@quiet"],
    ],
)
def test_a_call_is_unwound_and_rewound(asyncify, flags):
    host = Host(asyncify(SUM, *flags).stdout)
    assert host.sum(3) == 314 and len(host.saved) == 3


def test_only_what_is_live_is_saved(asyncify):
    host = Host(asyncify(SUM, ONLY_NEXT).stdout)
    host.sum(1)
    # Each frame has its call's number. `sum` adds `$n` and `$total`, and `leaf` the import's argument.
    assert host.saved == [12 + 8]


def test_too_little_room_traps(asyncify):
    with pytest.raises(wasmtime.Trap, match="unreachable"):
        Host(asyncify(SUM).stdout, room=8).sum(1)


def test_asserts_catch_a_wrong_list(asyncify):
    module = asyncify(SUM, ONLY_NEXT, "-pa", "asyncify-ignore-indirect", "-pa", "asyncify-asserts").stdout
    with pytest.raises(wasmtime.Trap, match="unreachable"):
        Host(module).sum(1)


def test_lists_come_from_files_and_may_have_cxx_names(asyncify, tmp_path):
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbfsum\r\nleaf, f(int, char)\r\n")
    ended = asyncify(SUM, "-pa", f"asyncify-onlylist@@{tmp_path / 'list'}", "-pa", "asyncify-verbose")
    assert Host(ended.stdout).sum(2) == 205
    assert b'"f(int, char)", which matches no function' in ended.stderr
    assert b"[asyncify] leaf can change" in ended.stderr and b"quiet" not in ended.stderr


def test_the_globals_can_be_shared(asyncify):
    text = """(module (memory 1) (global $own (export "own") i32 (i32.const 7))
      (func (export "get") (result i32) (global.get $own)))"""
    store = wasmtime.Store()
    module = wasmtime.Module(store.engine, asyncify(text, "-pa", "asyncify-import-globals").stdout)
    assert [each.name for each in module.imports] == ["__asyncify_state", "__asyncify_data"]
    shared = [wasmtime.Global(store, each.type, 0) for each in module.imports]
    exports = wasmtime.Instance(store, module, shared).exports(store)
    exports["asyncify_start_rewind"](store, 16)
    assert [each.value(store) for each in shared] == [2, 16]
    assert exports["get"](store) == exports["own"].value(store) == 7


@pytest.mark.parametrize("level", ["-O0", "-O3", "-Oz"])
def test_a_module_switches_stacks_by_itself(asyncify, load, tmp_path, level):
    """As TinyGo's scheduler does. The task also waits in a legacy handler."""
    text = """(module
      (import "asyncify" "start_unwind" (func $start_unwind (param i32)))
      (import "asyncify" "stop_unwind" (func $stop_unwind))
      (import "asyncify" "start_rewind" (func $start_rewind (param i32)))
      (import "asyncify" "stop_rewind" (func $stop_rewind))
      (memory 1) (data (i32.const 16) "\\18\\00\\00\\00\\00\\04\\00\\00")
      (tag $tag (param i32))
      (global $waits (mut i32) (i32.const 0)) (global $trace (mut i32) (i32.const 0))
      (func $log (param i32)
        (global.set $trace (i32.add (i32.mul (global.get $trace) (i32.const 10)) (local.get 0))))
      (func $yield
        (global.set $waits (i32.eqz (global.get $waits)))
        (if (global.get $waits) (then (call $start_unwind (i32.const 16))) (else (call $stop_rewind))))
      (func $fail (param i32) (call $yield) (throw $tag (local.get 0)))
      (func $task
        (call $log (i32.const 1))
        try (call $fail (i32.const 2)) catch $tag call $yield call $log end
        (call $yield) (call $log (i32.const 3)))
      (func (export "run") (result i32)
        (loop $again
          (call $task)
          (if (global.get $waits) (then
            (call $stop_unwind) (call $log (i32.const 9)) (call $start_rewind (i32.const 16)) (br $again))))
        (global.get $trace)))"""
    (tmp_path / "out.wasm").write_bytes(asyncify(text, level).stdout)
    assert load(tmp_path / "out.wasm").instantiate().exports.run() == 199293


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("(param externref) (result externref) (call $wait) (local.get 0)", b"holds a reference"),
        ("(return_call $wait)", b"tail call"),
    ],
)
def test_what_cannot_be_saved_is_an_error(asyncify, body, cause):
    ended = asyncify(f'(module (import "env" "wait" (func $wait)) (func $f (export "f") {body}))', status=1)
    assert cause in ended.stderr and ended.stdout == b""
