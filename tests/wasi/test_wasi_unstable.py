"""The first snapshot of WASI, where it differs from preview 1."""

import struct

import pytest
from wasi_guest import BUFFER, OUT, WORK, generated_guest, proxy_module

FROM_HERE, FROM_END, FROM_START = range(3)


@pytest.fixture
def guest(load, work):
    """wasmtime's Python package lacks this snapshot."""
    return generated_guest(load(proxy_module("wasi_unstable")), dirs={"/work": work})


def test_seeking_has_its_own_numbers(guest):
    fd = guest.open("file")
    assert guest.get("<Q", "fd_seek", fd, 2, FROM_START) == 2
    assert guest.get("<Q", "fd_seek", fd, 3, FROM_HERE) == 5
    assert guest.get("<Q", "fd_seek", fd, -1, FROM_END) == 9
    assert guest.get("<Q", "fd_tell", fd) == 9


def test_a_files_status_is_shorter(guest, work):
    modified = (work / "file").stat().st_mtime_ns
    for call in ("fd_filestat_get", guest.open("file")), ("path_filestat_get", WORK, 0, "file"):
        guest.write(OUT + 56, b"after it")
        assert guest.get("<16xB3xIQ8xQ8x8s", *call) == (4, 1, 10, modified, b"after it")


def test_a_subscription_is_longer(guest):
    clocks = [struct.pack("<QB7xQI4xQ8xH6x", data, 0, 99, 1, wait, 0) for data, wait in [(1, 10**18), (2, 1)]]
    guest.write(BUFFER, b"".join(clocks))
    assert guest.get("<I", "poll_oneoff", BUFFER, 2 * BUFFER, 2) == 1
    assert struct.unpack("<QHB", guest.read(2 * BUFFER, 11)) == (2, 0, 0)


@pytest.mark.parametrize("engine", ["compiled", "interp"])
def test_the_command_runs_it(ungoto, wat, engine):
    """The status is the user data of the clock that is due first, plus the word after a filestat."""
    source = wat("""(module
      (import "wasi_unstable" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
      (import "wasi_unstable" "fd_filestat_get" (func $stat (param i32 i32) (result i32)))
      (import "wasi_unstable" "proc_exit" (func $exit (param i32)))
      (memory (export "memory") 1)
      (func (export "_start")
        (i64.store (i32.const 32) (i64.const 5_000_000_000))
        (i64.store (i32.const 56) (i64.const 7))
        (drop (call $poll (i32.const 0) (i32.const 200) (i32.const 2) (i32.const 300)))
        (i32.store (i32.const 456) (i32.const 20))
        (drop (call $stat (i32.const 1) (i32.const 400)))
        (call $exit (i32.add (i32.load (i32.const 200)) (i32.load (i32.const 456))))))""")
    ungoto("run", "--engine", engine, source, status=27)
