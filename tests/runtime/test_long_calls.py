"""Fuel, timeouts, and calls that pause."""

import asyncio

import pytest

PROGRAM = """(module
  (import "env" "ask" (func $ask (param i32) (result i32)))
  (type $t (func (param i32) (result i32)))
  (tag $oops (export "oops") (param i32))
  (memory 16)
  (table funcref (elem $deep $down))
  (func (export "spin") (loop (br 0)))
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "fill") (param i32) (memory.fill (i32.const 0) (i32.const 1) (local.get 0)))
  (func (export "sum") (type $t) (local i32)
    (loop
      (local.set 1 (i32.add (local.get 1) (call $ask (local.get 0))))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (local.get 1))
  (func $deep (export "deep") (type $t)
    (if (i32.eqz (local.get 0)) (then (return (call $ask (i32.const 0)))))
    (i32.sub (call_indirect (type $t) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)) (i32.const -1)))
  (func $down (export "down") (type $t)
    (if (i32.eqz (local.get 0)) (then (throw $oops (i32.const 42))))
    (return_call_indirect (type $t) (i32.sub (local.get 0) (i32.const 1)) (i32.const 1)))
  (func (export "catch") (type $t)
    (block $caught (result i32)
      (try_table (result i32) (catch $oops $caught) (call $down (call $ask (local.get 0))))))
  (func (export "divide") (type $t) (i32.div_u (i32.const 1) (call $ask (local.get 0)))))"""


@pytest.fixture(scope="module", params=["--eager", "--lazy"])
def module(load, request):
    return load(PROGRAM, "--fuel", "--resumable", request.param)


def make(module, ask=abs, **options):
    return module.instantiate({"env": {"ask": ask}}, **options)


def finish(steps):
    """The result, and the number of pauses."""
    pauses = 0
    try:
        while next(steps) is None:
            pauses += 1
    except StopIteration as stop:
        return stop.value, pauses


def test_fuel_is_exact(module):
    instance = make(module, fuel=10_000)
    assert instance.exports.sum(3000) == 3000 * 3001 // 2
    used = 10_000 - instance.fuel
    assert 2999 <= used <= 3002
    instance.fuel = used
    finish(instance.start("sum", 3000))
    assert instance.fuel == 0
    instance.fuel = used - 1
    with pytest.raises(module.OutOfFuel):
        instance.exports.sum(3000)
    instance.fuel = None
    assert (instance.exports.sum(3), instance.fuel) == (6, None)


@pytest.mark.parametrize("call", [("spin",), ("deep", -1), ("down", -1), ("fill", 1 << 20)])
def test_fuel_stops_long_work(module, call):
    instance = make(module, fuel=2000)
    with pytest.raises(module.OutOfFuel):
        instance.exports[call[0]](*call[1:])
    assert instance.fuel == 0


def test_fuel_stops_a_tree_of_calls_with_no_cycle(load_either):
    levels = "".join(f"(func (call {level}) (call {level}))" for level in range(60))
    text = f"""(module (memory 1) (func (i32.store (i32.const 0) (i32.const 1))) {levels}
      (export "top" (func 60)))"""
    module = load_either(text, "--fuel")
    with pytest.raises(module.OutOfFuel):
        module.instantiate(fuel=100).exports.top()


def test_a_timeout_bounds_each_call(module, load):
    instance = make(module)
    instance.timeout = 0.05
    with pytest.raises(module.Timeout):
        instance.exports.spin()
    with pytest.raises(module.Timeout):
        finish(instance.start("spin"))
    instance.timeout = 600
    assert instance.exports.sum(5000) == 5000 * 5001 // 2
    starter = load("(module (func (loop (br 0))) (start 0))", "--fuel")
    with pytest.raises(starter.Timeout):
        starter.instantiate(timeout=0.05)


def test_limits_and_pauses_need_their_flags(load, ungoto, wat):
    plain = load(PROGRAM)
    with pytest.raises(ValueError, match="--fuel"):
        make(plain, fuel=1)
    with pytest.raises(AttributeError, match="--fuel"):
        make(plain).timeout = 1
    with pytest.raises(ValueError, match="--resumable"):
        make(plain).start("spin")
    for flag in "--fuel", "--resumable":
        ended = ungoto("compile", wat(PROGRAM), "-o", "-", "--emit", "wasm", flag, status=2)
        assert flag.encode() in ended.stderr
        assert flag.encode() in ungoto("run", "--engine", "interp", wat(PROGRAM), flag, status=2).stderr


def test_only_long_calls_pause(module):
    instance = make(module)
    assert finish(instance.start("add", 1, -3)) == (-2, 0)
    for name, argument, expected in ("sum", 9000, 40504500), ("deep", 90_000, 90_000), ("catch", 150_000, 42):
        result, pauses = finish(instance.start(name, argument))
        assert result == expected
        assert pauses > 5
    spinning = instance.start("spin")
    assert [next(spinning) for _ in range(3)] == [None] * 3


def test_a_paused_call_traps_like_any_other(module):
    with pytest.raises(module.Trap, match="integer divide by zero"):
        finish(make(module).start("divide", 0))
    with pytest.raises(module.Trap, match="call stack exhausted"):
        finish(make(module).start("deep", -1))
    with pytest.raises(module.WasmException):
        finish(make(module).start("down", 3))


def test_imports_may_be_async(module):
    order = []

    async def ask(number):
        order.append(number)
        await asyncio.sleep(0)
        if number < 0:
            raise module.WasmException(one.exports.oops, 7) if number == -1 else IndexError("the host's own")
        return 2 * number

    async def both():
        return await asyncio.gather(one.call_async("sum", 3), other.call_async("sum", 2))

    one, other = make(module, ask), make(module, ask)
    assert asyncio.run(both()) == [12, 6]
    assert order == [3, 2, 2, 1, 1]
    assert asyncio.run(one.call_async("catch", -1)) == 7
    with pytest.raises(IndexError, match="own"):
        asyncio.run(one.call_async("catch", -2))
    for call in lambda: one.exports.sum(1), lambda: finish(one.start("sum", 1)):
        with pytest.raises(TypeError, match="call_async"):
            call()
