"""Many threads and tasks on one instance."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from runtime_guest import STACK_TOP, make

TURNS = 20_000


def in_threads(*actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        return [future.result(120) for future in [pool.submit(action) for action in actions]]


def test_threads_take_turns_and_callbacks_call_in(guest):
    inside = []

    def host(number):
        if number:
            inside.append(number)
            time.sleep(0.001)
            assert exports.framed(0) == 0
            assert inside.pop() == number and not inside
        return 0

    exports = make(guest, host).exports
    work = [lambda n=n: {exports.framed(n) + exports.leaf(n, TURNS) for _ in range(10)} for n in (1, 2, 3)]
    assert in_threads(*work) == [{2}, {4}, {6}]


def test_linked_instances_share_their_turn(guest, load_either):
    user = load_either("""(module (import "lib" "leaf" (func $leaf (param i32 i32) (result i32)))
      (func (export "leaf") (param i32 i32) (result i32) (call $leaf (local.get 0) (local.get 1))))""")
    library = make(guest).exports
    callers = [library, *(user.instantiate({"lib": library}).exports for _ in range(2))]
    work = [lambda n=n: {callers[n].leaf(n, 5 * TURNS) for _ in range(3)} for n in range(3)]
    assert in_threads(*work) == [{0}, {1}, {2}]


def test_memory_grows_beside_a_thread_that_runs_and_one_that_views(guest):
    exports = make(guest).exports
    memory = exports.memory

    def grow():
        return [memory.grow(1) for _ in range(40)]

    def run():
        while memory.size <= 40:
            assert exports.leaf(3, 1000) == 3

    def view():
        while memory.size <= 40:
            memory.view(0, 4).release()

    assert in_threads(grow, run, view)[0] == list(range(1, 41))


def test_two_threads_that_wait_for_each_other_get_an_error(guest):
    both_inside = threading.Barrier(2)

    def host(index):
        both_inside.wait()
        return instances[1 - index].exports.top()

    def call(index):
        try:
            return instances[index].exports.framed(index)
        except RuntimeError as error:
            return str(error).split(":")[0]

    instances = [make(guest, host) for _ in range(2)]
    assert "deadlock" in in_threads(lambda: call(0), lambda: call(1))


def test_tasks_take_turns(resumable_guest):
    async def host(number):
        await asyncio.sleep(0)
        return 0

    async def many():
        calls = [instance.call_async("framed", n) for n in range(200)]
        return await asyncio.gather(*calls, *(instance.call_async("leaf", n, TURNS) for n in range(3)))

    instance = make(resumable_guest, host)
    assert asyncio.run(many()) == [*range(200), 0, 1, 2]


def test_an_async_import_may_call_in_in_every_way(resumable_guest):
    async def host(number):
        await asyncio.sleep(0)
        if number == 1:
            nested = await asyncio.gather(*(instance.call_async("framed", n) for n in (2, 3)))
            seen.extend([*nested, instance.exports.top(), await asyncio.to_thread(instance.exports.top)])
        return 0

    instance, seen = make(resumable_guest, host), []
    assert asyncio.run(instance.call_async("framed", 1)) == 1
    assert seen == [2, 3, STACK_TOP - 32, STACK_TOP - 32]


def test_a_cancelled_call_gives_up_its_turn_and_its_frames(resumable_guest):
    async def cancel():
        call = asyncio.ensure_future(instance.call_async("framed", 1))
        await asyncio.sleep(0.01)
        with pytest.raises(RuntimeError, match="paused"):
            instance.exports.top()
        call.cancel()
        await asyncio.wait([call])
        return instance.exports.top()

    instance = make(resumable_guest, lambda _: asyncio.sleep(600))
    assert asyncio.run(cancel()) == STACK_TOP


def test_a_paused_call_keeps_its_own_thread_out_and_makes_others_wait(resumable_guest):
    instance = make(resumable_guest)
    steps = instance.start("leaf", 1, TURNS)
    next(steps)
    for call in lambda: instance.exports.leaf(2, 1), lambda: next(instance.start("leaf", 2, TURNS)):
        with pytest.raises(RuntimeError, match="paused"):
            call()

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(instance.exports.leaf, 3, 1)
        time.sleep(0.05)
        with pytest.raises(StopIteration) as stop:
            while True:
                next(steps)
        assert (stop.value.value, waiting.result(60)) == (1, 3)


def test_a_dropped_generator_gives_up_its_turn(resumable_guest):
    instance = make(resumable_guest)
    next(instance.start("leaf", 1, TURNS))
    assert instance.exports.leaf(2, 1) == 2
