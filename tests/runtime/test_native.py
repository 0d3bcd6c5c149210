"""What only `--embed-wasm` has: choosing the engine, and crossing between Python and wasmtime."""

import ctypes
import gc
import itertools
import subprocess
import sys
import textwrap
import weakref

import pytest
from runtime_guest import GUEST, STACK_TOP, make
from test_interruptions import interrupt_at

SPINNER = """(module (import "env" "host" (func $host (param i32) (result i32)))
  (memory 1 2)
  (func (export "spin") (loop (br 0)))
  (func (export "chatter") (loop (drop (call $host (i32.const 1))) (br 0)))
  (func (export "fill") (loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 65536)) (br 0)))
  (func $bounce (export "bounce") (return_call $bounce))
  (func (export "one") (result i32) (i32.const 1)))"""


@pytest.fixture(scope="module")
def native(load_native):
    return load_native(GUEST, "--fuel")


@pytest.fixture
def script(ungoto, wat, tmp_path, load_native):
    """Runs Python in a folder that has `spinner.py`, and gives what it printed."""
    ungoto("compile", wat(SPINNER), "-o", tmp_path / "spinner.py", "--embed-wasm", "--fuel")

    def run(text, prelude=""):
        start = (
            f"import os, signal, sys, threading\nsys.dont_write_bytecode = False\n{prelude}\nimport spinner\n"
        )
        start += "def make(**options): return spinner.instantiate({'env': {'host': abs}}, **options)\n"
        command = [sys.executable, "-c", start + textwrap.dedent(text)]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout

    return run


def test_the_engine_is_chosen_by_the_argument_and_then_by_the_variable(load_native, monkeypatch):
    module = load_native("(module)")

    def chosen(engine):
        return module.instantiate(engine=engine).engine

    assert (chosen(None), chosen("auto"), chosen("python")) == ("wasmtime", "wasmtime", "python")
    monkeypatch.setenv("UNGOTO_ENGINE", "python")
    assert (chosen(None), chosen("wasmtime")) == ("python", "wasmtime")
    monkeypatch.setenv("UNGOTO_ENGINE", "v8")
    with pytest.raises(ValueError, match="UNGOTO_ENGINE"):
        chosen(None)


def test_a_module_without_the_flag_has_only_python(load, monkeypatch):
    module = load(GUEST)
    monkeypatch.setenv("UNGOTO_ENGINE", "wasmtime")
    assert make(module).engine == "python" and not [name for name in vars(module) if "native" in name.lower()]
    with pytest.raises(ValueError, match="--embed-wasm"):
        make(module, engine="wasmtime")


def test_what_wasmtime_cannot_do_the_same_is_left_to_python(native, load_native):
    assert make(native, engine="auto").engine == "python"
    assert make(load_native(SPINNER, "--fuel"), fuel=1000, engine="auto").engine == "python"
    assert make(load_native(SPINNER, "--resumable"), engine="auto").engine == "python"
    shared = load_native("(module (memory 1 1 shared))")
    assert shared.instantiate().engine == "python"
    with pytest.raises(shared.LinkError, match="shared memory"):
        shared.instantiate(engine="wasmtime")


def test_without_the_package_python_runs_it(script):
    printed = script(
        """
        print(make().engine, make().exports.one())
        try:
            make(engine="wasmtime")
        except spinner.LinkError as error:
            print("wasmtime" in str(error))
        """,
        prelude="sys.modules['wasmtime'] = None",
    )
    assert printed == "python 1\nTrue\n"


@pytest.mark.parametrize("name", ["spin", "chatter", "fill", "bounce"])
def test_a_timeout_and_fuel_end_any_long_call(load_native, name):
    module = load_native(SPINNER, "--fuel")
    instance = make(module, timeout=0.02)
    with pytest.raises(module.Timeout):
        instance.exports[name]()
    instance.timeout, instance.fuel = None, 5000
    with pytest.raises(module.OutOfFuel):
        instance.exports[name]()
    assert (instance.engine, instance.fuel, instance.exports.one()) == ("wasmtime", 0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no timer signal")
def test_a_signal_stops_native_code_wherever_it_falls(script):
    printed = script("""
        exports = make(engine="wasmtime").exports
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for turn in range(400):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0005)
                exports["chatter" if turn % 8 else "spin"]()
            except KeyboardInterrupt:
                assert exports.one() == 1
        print("done")
    """)
    assert printed == "done\n"


@pytest.mark.parametrize("name", ["framed", "grow_at"])
def test_an_interrupt_at_any_bytecode_leaves_the_instance_usable(native, name):
    exports = make(native).exports
    exports[name](0)
    for step in itertools.count():
        if not interrupt_at(step, lambda: exports[name](0)):
            break
        assert (exports.top(), exports.framed(5)) == (STACK_TOP, 5), step
        exports.memory.write(len(exports.memory) - 4, b"\7\0\0\0")
        assert exports.load(len(exports.memory) - 4) == 7, step
    assert step > 100


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the stack's size known")
def test_a_small_stack_is_never_overrun(script):
    printed = script("""
        exports = make().exports
        def work():
            print(make().engine)
            try:
                exports.one()
            except RuntimeError as error:
                print("stack" in str(error))
        threading.stack_size(512 << 10)
        threading.Thread(target=work).start()
    """)
    assert printed == "python\nTrue\n"


def test_instances_that_recurse_through_each_other_get_a_trap(load_native):
    native = load_native(GUEST.replace('(export "table")', ""))
    assert make(native, engine="auto").engine == "wasmtime"

    def deeper(_):
        return make(native, deeper, engine="auto").exports.deep(20000)

    with pytest.raises(native.Trap, match="call stack exhausted"):
        deeper(0)


def test_an_array_stays_right_when_memory_grows_and_outlives_the_instance(native):
    instance = make(native)
    word = ctypes.c_int32.from_buffer(instance.exports.memory.view(8, 4))
    instance.exports.grow_at(0)
    word.value = 7
    assert instance.exports.load(8) == 7
    instance.close()
    del instance
    gc.collect()
    assert word.value == 7


def test_exceptions_cross_in_both_directions(load_either):
    module = load_either("""(module (import "env" "tag" (tag $given (param i32 externref)))
      (import "env" "host" (func $host)) (tag $own (export "own") (param i64 f64))
      (func (export "throw") (throw $own (i64.const -5) (f64.const 0.5)))
      (func (export "catch") (result i32 externref) try call $host catch $given return end unreachable))""")
    tag, thing = module.Tag("i32", "externref"), object()

    def host():
        raise module.WasmException(tag, -3, thing)

    instance = module.instantiate({"env": {"tag": tag, "host": host}})
    assert instance.engine == ("wasmtime" if hasattr(module, "_EMBEDDED") else "python")
    assert instance.exports.catch() == (-3, thing)
    with pytest.raises(module.WasmException) as caught:
        instance.exports.throw()
    assert (caught.value.tag, caught.value.values) == (instance.exports.own, (-5, 0.5))


def test_a_python_callable_takes_the_type_of_each_call_and_moves_with_its_element(load_either):
    module = load_either("""(module (table (export "table") 2 funcref) (elem declare func $own)
      (func $own (param f64) (result f64) (f64.neg (local.get 0)))
      (func (export "own") (result funcref) (ref.func $own))
      (func (export "run") (result i32 f64)
        (call_indirect (param i32) (result i32) (i32.const 4) (i32.const 0))
        (table.set (i32.const 1) (table.get (i32.const 0)))
        (call_indirect (param f64) (result f64) (f64.const 0.25) (i32.const 1))))""")
    exports = module.instantiate().exports

    def double(number):
        return 2 * number

    exports.table.set(0, double)
    assert (exports.run(), exports.table.get(1), exports.own()(1.5)) == ((8, 0.5), double, -1.5)
    exports.table.set(0, exports.own())
    with pytest.raises(module.Trap, match="indirect call type mismatch"):
        exports.run()


def test_objects_that_the_module_drops_are_freed(load_native):
    class Thing:
        pass

    with load_native('(module (func (export "take") (param externref)))').instantiate() as instance:
        things = weakref.WeakSet()
        for _ in range(30000):
            things.add(thing := Thing())
            instance.exports.take(thing)
        del thing
        assert instance.engine == "wasmtime" and len(things) < 20000
    assert not things


def test_machine_code_is_kept_and_a_damaged_file_is_never_run(script, tmp_path):
    refusing = "import wasmtime\nwasmtime.Module.__init__ = None"
    use = "print(make().engine, make().exports.one())"
    assert script(use) == script(use, prelude=refusing) == "wasmtime 1\n"

    (kept,) = tmp_path.glob("__pycache__/*.wasmtime")
    whole = kept.read_bytes()
    kept.write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    assert script(use, prelude=refusing) == "python 1\n"
    assert script(use) == "wasmtime 1\n" and kept.read_bytes() == whole
