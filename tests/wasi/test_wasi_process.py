import gc
import io
import os
import struct
import time

import pytest
from wasi_guest import BUFFER, EBADF, EINVAL, ENOTSOCK, ENOTSUP, ESPIPE, OUT, generated_guest


def test_arguments_and_variables(guest):
    for kind, offsets, data in ("args", (0, 5), "prog\0é\0".encode()), ("environ", (0,), b"KEY=value\0"):
        assert guest.call(f"{kind}_sizes_get", OUT, OUT + 4) == 0
        assert struct.unpack("<II", guest.read(OUT, 8)) == (len(offsets), len(data))
        assert guest.call(f"{kind}_get", OUT, BUFFER) == 0
        assert guest.read(OUT, 4 * len(offsets)) == b"".join(struct.pack("<I", BUFFER + at) for at in offsets)
        assert guest.read(BUFFER, len(data)) == data


def test_clocks(guest):
    before = time.time_ns()
    assert before <= guest.get("<Q", "clock_time_get", 0, 0) <= time.time_ns()
    assert guest.get("<Q", "clock_time_get", 1, 0) <= guest.get("<Q", "clock_time_get", 1, 0)
    assert guest.get("<Q", "clock_res_get", 1) > 0


def test_random_fills_just_the_buffer(guest):
    assert guest.call("random_get", BUFFER, 64) == 0
    assert any(guest.read(BUFFER, 64)) and not any(guest.read(BUFFER + 64, 64))


def subscription(user_data, kind, subject, timeout=0, flags=0):
    return struct.pack("<QB7xI4xQ8xH6x", user_data, kind, subject, timeout, flags)


def poll(guest, *subscriptions):
    guest.write(BUFFER, b"".join(subscriptions))
    count = guest.get("<I", "poll_oneoff", BUFFER, 2 * BUFFER, len(subscriptions))
    return list(struct.iter_unpack("<QHB21x", guest.read(2 * BUFFER, 32 * count)))


def test_poll_wakes_at_the_first_deadline(guest):
    start = guest.get("<Q", "clock_time_get", 1, 0)
    assert poll(guest, subscription(1, 0, 1, 10**18), subscription(2, 0, 1, 10**7)) == [(2, 0, 0)]
    assert guest.get("<Q", "clock_time_get", 1, 0) >= start + 10**7
    assert poll(guest, subscription(3, 0, 1, start + 2 * 10**7, flags=1)) == [(3, 0, 0)]
    assert guest.get("<Q", "clock_time_get", 1, 0) >= start + 2 * 10**7
    assert guest.call("poll_oneoff", BUFFER, BUFFER, 0, OUT) == EINVAL


@pytest.mark.skipif(os.name != "posix", reason="needs select on pipes")
def test_poll_waits_for_input(proxy):
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as source, open(writer, "wb", buffering=0) as sink:
        guest = generated_guest(proxy, stdin=source)
        assert poll(guest, subscription(1, 1, 0), subscription(2, 0, 1, 10**6)) == [(2, 0, 0)]
        sink.write(b"now")
        assert poll(guest, subscription(1, 1, 0), subscription(2, 0, 1, 10**18)) == [(1, 0, 1)]
        assert guest.receive(0) == b"now"


def test_poll_takes_a_descriptor_with_a_high_number(proxy):
    fcntl = pytest.importorskip("fcntl")
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    reader, writer = os.pipe()
    resource.setrlimit(resource.RLIMIT_NOFILE, (2048, limits[1]))
    try:
        high = fcntl.fcntl(reader, fcntl.F_DUPFD, 1500)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        os.close(reader)

    with open(high, "rb", buffering=0) as source:
        guest = generated_guest(proxy, stdin=source)
        assert poll(guest, subscription(1, 1, 0), subscription(2, 0, 1, 10**6)) == [(2, 0, 0)]
        os.close(writer)
        assert poll(guest, subscription(1, 1, 0), subscription(2, 0, 1, 10**18)) == [(1, 0, 1)]


def test_there_are_no_signals_or_sockets(guest):
    assert guest.call("sched_yield") == 0
    assert guest.call("proc_raise", 2) == ENOTSUP
    for name, count in ("sock_accept", 2), ("sock_recv", 5), ("sock_send", 4), ("sock_shutdown", 1):
        assert (guest.call(name, 1, *[0] * count), guest.call(name, 99, *[0] * count)) == (ENOTSOCK, EBADF)


def test_standard_streams_go_one_way_and_do_not_seek(guest):
    assert guest.call("fd_seek", 1, 0, 0, OUT) == ESPIPE
    assert (
        guest.call("fd_read", 1, [(BUFFER, 1)], OUT) == guest.call("fd_write", 0, [(BUFFER, 1)], OUT) == EBADF
    )


@pytest.mark.parametrize(
    "call",
    [
        ("random_get", 65530, 7),
        ("random_get", 0, -1),
        ("args_get", OUT, 65535),
        ("clock_time_get", 0, 0, 65536),
        ("fd_write", 1, [(65530, 7)], OUT),
        ("path_create_directory", 3, 65535, 2),
    ],
)
def test_a_bad_pointer_traps(guest, call):
    with pytest.raises(guest.trap):
        guest.call(*call)


def test_nothing_is_granted_by_default(proxy):
    guest = generated_guest(proxy)
    assert guest.get("<I", "args_sizes_get", BUFFER) == guest.get("<I", "environ_sizes_get", BUFFER) == 0
    assert guest.call("fd_prestat_get", 3, OUT) == EBADF
    assert guest.receive(0) == b""


def test_text_streams_take_characters_in_pieces(proxy):
    stdout = io.StringIO()
    guest = generated_guest(proxy, stdin=io.StringIO("é€"), stdout=stdout)
    while byte := guest.receive(0, 1):
        guest.send(1, byte)
    assert guest.call("fd_close", 1) == 0
    assert stdout.getvalue() == "é€"


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a list of open descriptors")
def test_descriptors_are_closed_with_the_instance(proxy, work):
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    guest = generated_guest(proxy, dirs={"/": work})
    guest.open("sub/../file")
    guest.try_open("sub/absent/file")
    assert len(os.listdir("/dev/fd")) == before + 2
    del guest
    gc.collect()
    assert len(os.listdir("/dev/fd")) == before


@pytest.mark.parametrize("engine", ["compiled", "interp"])
@pytest.mark.parametrize(("given", "status"), [(0, 0), (200, 200), (-1, 255), (256, 1), (-(2**31), 1)])
def test_a_failure_never_exits_with_zero(ungoto, wat, engine, given, status):
    source = wat(f"""(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (func (export "_start") (call $exit (i32.const {given}))))""")
    ungoto("run", "--engine", engine, source, status=status)
