"""Deep recursion, and that it takes nothing from the host's safety."""

import os
import shutil
import subprocess
import sys

import pytest
from runtime_guest import DEPTH, IS_CPYTHON, STACK_TOP, make, on_cpython

RUNAWAY = """
class Looping:
    def __getattr__(self, name):
        return self.missing

def run_away(_=0):
    try:
        Looping().missing
    except RecursionError:
        print("RecursionError")
    return 0

def exhaust(module, call):
    try:
        call(-1)
    except module.Trap as trap:
        print(trap)
    return 0

def in_thread(function, *args):
    thread = threading.Thread(target=function, args=args)
    thread.start()
    thread.join()
    return 0
"""


@pytest.mark.parametrize("module", ["guest", "other_guest"])
def test_recursion_goes_deep_and_then_traps(isolated, module):
    tail_depth = DEPTH if IS_CPYTHON and sys.version_info >= (3, 11) else DEPTH // 4
    printed = isolated(f"""{RUNAWAY}
import resource
before = sys.getrecursionlimit(), resource.getrlimit(resource.RLIMIT_STACK)
exports = make({module}).exports
print(exports.deep({DEPTH}), exports.deep_by_tails({tail_depth}))
for call in exports.deep, exports.deep_by_tails:
    exhaust({module}, call)
    in_thread(exhaust, {module}, call)
assert before == (sys.getrecursionlimit(), resource.getrlimit(resource.RLIMIT_STACK))
assert threading.stack_size() == 0
""")
    assert printed == f"{DEPTH} {tail_depth}\n" + "call stack exhausted\n" * 4


@on_cpython
def test_threads_go_deep_at_once_in_two_modules(isolated):
    printed = isolated(f"""
        depths = []
        def work(module):
            exports = make(module).exports
            depths.extend(exports.deep({DEPTH}) for _ in range(10))
        threads = [threading.Thread(target=work, args=(module,)) for module in (guest, other_guest) * 2]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(len(depths), set(depths))
    """)
    assert printed == f"40 {{{DEPTH}}}\n"


@pytest.mark.parametrize("host", ["run_away", "lambda _: in_thread(run_away)"])
@pytest.mark.parametrize("depth", [0, DEPTH])
def test_the_hosts_own_runaway_stays_a_recursion_error(isolated, host, depth):
    assert isolated(f"{RUNAWAY}make(host={host}).exports.deep({depth})") == "RecursionError\n"


@on_cpython
def test_a_runaway_in_a_host_function_is_not_called_a_trap(guest):
    def host(number):
        return host(number) + 1

    with pytest.raises(RecursionError):
        make(guest, host).exports.deep(DEPTH)


def test_two_modules_share_one_allowance(isolated):
    printed = isolated(f"""{RUNAWAY}
inner = make(other_guest).exports
make(host=lambda _: exhaust(other_guest, inner.deep)).exports.deep({DEPTH})
""")
    assert printed == "call stack exhausted\n"


def test_a_thread_with_a_small_stack_gets_a_trap(isolated):
    printed = isolated(f"""{RUNAWAY}
threading.stack_size(1 << 20)
exports = make().exports
in_thread(exhaust, guest, exports.deep)
in_thread(exhaust, guest, exports.deep_by_tails)
exports = make(host=lambda number: exports.framed(number)).exports
in_thread(exhaust, guest, exports.framed)
""")
    assert printed == "call stack exhausted\n" * 3


def test_a_long_chain_of_first_calls_takes_no_c_stack(load_either):
    count = DEPTH // 4
    links = "".join(f"(func (result i32) (i32.add (call {n}) (i32.const 1)))" for n in range(count))
    text = f'(module (func (result i32) (i32.const 0)) {links} (export "last" (func {count})))'
    assert load_either(text, "--lazy", "-O0").instantiate().exports.last() == count


def test_callbacks_nest(guest):
    exports = make(guest, lambda number: number and exports.framed(number - 1)).exports
    assert exports.framed(400 if IS_CPYTHON else 100) > 0
    with pytest.raises(guest.Trap, match="call stack exhausted"):
        exports.framed(-1)


def test_a_limit_that_the_host_sets_during_a_call_stays(isolated):
    printed = isolated("""
        def room():
            try:
                return room() + 1
            except RecursionError:
                return 0
        sys.setrecursionlimit(1500)
        expected = room()
        sys.setrecursionlimit(1000)
        make(host=lambda _: sys.setrecursionlimit(1500) or 0).exports.deep(100)
        print(sys.getrecursionlimit(), sys.implementation.name == "pypy" or room() == expected)
    """)
    assert printed == "1500 True\n"


def test_a_call_at_the_hosts_limit_leaves_nothing_behind(isolated):
    printed = isolated("""
        exports = make().exports
        def descend():
            try:
                descend()
            except (RecursionError, guest.Trap):
                pass
            exports.framed(1)
        descend()
        thread = threading.Thread(target=lambda: print(exports.framed(2), exports.top()))
        thread.start()
    """)
    assert printed == f"2 {STACK_TOP}\n"


@on_cpython
def test_without_ctypes_the_limit_is_raised_only_where_that_is_harmless(isolated):
    printed = isolated(f"""{RUNAWAY}
sys.modules["ctypes"] = None
try:
    print(make(host=run_away).exports.deep(5000))
except guest.Trap as trap:
    print(trap)
sys.setrecursionlimit(6000)
print(make().exports.deep(5000), sys.getrecursionlimit())
""")
    first = "RecursionError\n5000\n" if sys.version_info >= (3, 12) else "call stack exhausted\n"
    assert printed == first + "5000 6000\n"


ON_PYODIDE = """
const pyodide = await (await import(process.env.PYODIDE + "/pyodide.mjs")).loadPyodide();
pyodide.FS.mkdir("/guests");
pyodide.FS.mount(pyodide.FS.filesystems.NODEFS, { root: "." }, "/guests");
pyodide.runPython(`
import sys
sys.path.insert(0, "/guests")
import guest
exports = guest.instantiate({"env": {"host": lambda number: number and exports.framed(number - 1)}}).exports
print(exports.deep(20000), exports.deep_by_tails(20000), exports.framed(90))
for call in exports.deep, exports.deep_by_tails, exports.framed:
    try:
        call(-1)
    except guest.Trap as trap:
        print(trap)
`);
"""


@pytest.mark.slow
@pytest.mark.skipif(not (os.environ.get("PYODIDE") and shutil.which("node")), reason="PYODIDE is not set")
def test_pyodide_survives_every_kind_of_runaway(guest_folder):
    command = ["node", "--input-type=module", "-e", ON_PYODIDE]
    printed = subprocess.check_output(command, cwd=guest_folder, text=True)
    assert printed == "20000 20000 90\n" + "call stack exhausted\n" * 3
