"""Ctrl-C, signal handlers and forks, wherever they fall."""

import itertools
import sys
import threading

import pytest
from runtime_guest import STACK_TOP, make, on_cpython


def interrupt_at(step, action):
    """Raises at the `step`th bytecode of generated code. Says whether `action` got that far."""
    steps = itertools.count()

    def trace(frame, event, argument):
        if not frame.f_code.co_filename.startswith("<module"):
            return None
        frame.f_trace_opcodes = True
        if event == "opcode" and next(steps) == step:
            raise KeyboardInterrupt
        return trace

    sys._getframe().f_trace_opcodes = True
    sys.settrace(trace)
    try:
        # A trace function can raise in mid-handler, as no signal does, and leave that exception as the
        # one being handled for good. A generator keeps it from later tests.
        next(action() for _ in range(1))
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def room():
    try:
        return room() + 1
    except RecursionError:
        return 0


def from_another_thread(action):
    results = []
    thread = threading.Thread(target=lambda: results.append(action()), daemon=True)
    thread.start()
    thread.join(60)
    return results


def trapping(instance):
    with pytest.raises(Exception, match="out of bounds"):
        instance.exports.load(-1)


ACTIONS = {
    "callback": lambda instance: instance.exports.framed(1),
    "trap": trapping,
    "growth": lambda instance: instance.exports.grow_at(0),
    "view": lambda instance: instance.exports.memory.view(0, 4),
    "steps": lambda instance: list(instance.start("framed", 1)),
}


@pytest.mark.slow(quick_cases=1)
@on_cpython
@pytest.mark.parametrize("resumable_guest", ["--eager"], indirect=True)
@pytest.mark.parametrize("name", ACTIONS)
def test_an_interrupt_at_any_bytecode_changes_nothing(resumable_guest, name):
    instance = make(resumable_guest, lambda number: number and instance.exports.framed(0), timeout=600)
    exports = instance.exports
    # What is compiled at its first call is left out of the count.
    ACTIONS[name](instance)
    before = room(), sys.getrecursionlimit()
    for step in itertools.count():
        if not interrupt_at(step, lambda: ACTIONS[name](instance)):
            break
        assert (room(), sys.getrecursionlimit()) == before, step
        assert from_another_thread(lambda: (exports.top(), exports.leaf(5, 9))) == [(STACK_TOP, 5)], step
    assert step > 100


@on_cpython
def test_fuel_is_still_counted_after_an_interrupt_between_batches(guest):
    instance = make(guest)
    instance.exports.leaf(0, 1)
    for step in itertools.count():
        instance.fuel = 100
        if not interrupt_at(step, lambda: instance.exports.leaf(0, 2)):
            break
        instance.fuel = 5000
        assert instance.exports.leaf(7, 3000) == 7
        assert 1990 < instance.fuel <= 2001


def test_real_interrupts_change_nothing(isolated):
    printed = isolated("""
        exports = make().exports
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        # Python drops an interrupt that lands in a finalizer, and PyPy runs those at any time.
        sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 0.01)
        for count in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4 + count * 1e-6)
                while True:
                    exports.framed(count)
            except KeyboardInterrupt:
                pass
        threading.Thread(target=lambda: print(exports.top(), sys.getrecursionlimit())).start()
    """)
    assert printed == f"{STACK_TOP} 1000\n"


def test_a_signal_handler_may_call_the_instance_that_it_interrupts(isolated):
    printed = isolated("""
        exports, handled = make().exports, []
        def handle(*_):
            handled.append(exports.leaf(2, 10))
            if len(handled) < 200:
                signal.setitimer(signal.ITIMER_REAL, 3e-4)
        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 3e-4)
        results = set()
        while len(handled) < 200:
            results.add(exports.leaf(1, 500))
        print(results, set(handled), exports.top())
    """)
    assert printed == f"{{1}} {{2}} {STACK_TOP}\n"


def test_a_child_can_use_an_instance_that_another_thread_was_in(isolated):
    printed = isolated("""
        inside, done = threading.Event(), threading.Event()
        def host(number):
            if number:
                inside.set()
                done.wait()
            return 0
        exports = make(host=host).exports
        threading.Thread(target=exports.framed, args=(1,)).start()
        inside.wait()
        for from_new_thread in False, True:
            child = os.fork()
            if not child:
                signal.alarm(60)
                check = lambda: print(exports.framed(0), exports.top(), flush=True)
                thread = threading.Thread(target=check)
                (thread.start(), thread.join()) if from_new_thread else check()
                os._exit(0)
            os.waitpid(child, 0)
        done.set()
    """)
    assert printed == f"0 {STACK_TOP}\n" * 2


def test_a_fork_inside_a_call_keeps_that_calls_turn(isolated):
    printed = isolated("""
        order, children = [], []
        def host(number):
            if number == 1:
                children.append(os.fork())
                if not children[0]:
                    other.start()
                    time.sleep(0.2)
            order.append(number)
            return 0
        exports = make(host=host).exports
        other = threading.Thread(target=exports.framed, args=(2,))
        exports.framed(1)
        if children[0]:
            os.waitpid(children[0], 0)
        else:
            other.join()
            print(order)
    """)
    assert printed == "[1, 2]\n"


@on_cpython
def test_python_exits_while_a_daemon_thread_is_in_a_call(isolated):
    isolated("""
        inside = threading.Event()
        exports = make(host=lambda _: inside.set() or time.sleep(600)).exports
        threading.Thread(target=exports.framed, args=(1,), daemon=True).start()
        inside.wait()
        class Cleaner:
            def __del__(self, top=exports.top):
                top()
        sys.cleaner = Cleaner()
    """)
