"""`Wasi(files=...)`."""

import random
import struct

import pytest
from wasi_guest import APPEND, BUFFER, CREATE, OUT, READ, WORK, WRITE, Guest, generated_guest

ENOSPC, EXDEV = 51, 75
NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/a", "b/", "d/", "d/../a", "../a", ".", "link", "link/a", "x" * 300]


def with_files(proxy, wasi, **options):
    exports = proxy.instantiate(wasi=wasi, **options).exports
    return Guest(
        lambda name, *words: exports[name](*words), exports.memory.read, exports.memory.write, proxy.Trap
    )


def test_the_host_and_the_program_see_each_others_files(proxy):
    wasi = proxy.Wasi(files={"/in.txt": b"input", "deep/er/file": bytearray(b"2"), "/empty/": b""})
    guest = with_files(proxy, wasi)
    assert guest.receive(guest.open("in.txt")) + guest.receive(guest.open("deep/er/file")) == b"input2"
    guest.send(guest.open("empty/out", CREATE, WRITE), b"still open")
    assert wasi.files == {"/deep/er/file": b"2", "/empty/out": b"still open", "/in.txt": b"input"}

    wasi.files["/in.txt"] = b"changed"
    del wasi.files["/deep/er/file"]
    second = with_files(proxy, wasi)
    assert second.receive(second.open("in.txt")) == b"changed"
    assert "/deep/er/file" not in wasi.files and "/deep" not in wasi.files


def test_bad_files_are_refused(proxy, tmp_path):
    for files, error in (
        ({"/a": "text"}, TypeError),
        ({"../a": b""}, ValueError),
        ({"a": b"", "a/b": b""}, ValueError),
    ):
        with pytest.raises(error):
            proxy.Wasi(files=files)
    with pytest.raises(ValueError, match="root"):
        proxy.instantiate(wasi=proxy.Wasi(files={}, dirs={"/": tmp_path}))


def test_files_count_against_max_memory(proxy):
    guest = with_files(proxy, proxy.Wasi(files={}), max_memory=1 << 20)
    for _ in range(3):
        fd = guest.open("big", CREATE, WRITE)
        assert [guest.call("fd_filestat_set_size", fd, size) for size in (1 << 60, 1 << 20, 900_000)] == [
            ENOSPC,
            ENOSPC,
            0,
        ]
        assert guest.call("path_unlink_file", WORK, "big") == guest.call("fd_close", fd) == 0


def test_nothing_moves_between_memory_and_a_disk(proxy, work):
    guest = generated_guest(proxy, dirs={"/work": work}, files={"a": b""})
    assert guest.call("path_rename", WORK + 1, "a", WORK, "a") == EXDEV
    assert guest.call("path_link", WORK, 0, "file", WORK + 1, "b") == EXDEV


def random_step(guest, choose):
    """Makes one call, and gives all that the program can learn from it, but for times and inodes."""
    name, other, fd = choose.choice(NAMES), choose.choice(NAMES), choose.randrange(4, 9)
    size, rights = choose.randrange(40), choose.choice([READ, WRITE, READ | WRITE])
    guest.write(OUT, bytes(64))
    guest.write(BUFFER, choose.randbytes(64))
    call = choose.choice(
        [
            *[
                (
                    "path_open",
                    WORK,
                    size & 1,
                    name,
                    choose.choice([0, 1, 1, 2, 5, 8, 9]),
                    rights,
                    0,
                    size & APPEND,
                    OUT,
                )
            ]
            * 3,
            ("path_create_directory", WORK, name),
            ("path_remove_directory", WORK, name),
            ("path_unlink_file", WORK, name),
            ("path_rename", WORK, name, WORK, other),
            ("path_link", WORK, 0, name, WORK, other),
            ("path_symlink", other[:9], WORK, name),
            ("path_readlink", WORK, name, BUFFER, 64, OUT),
            ("path_filestat_get", WORK, size & 1, name, OUT),
            ("path_create_directory", fd, name),
            ("fd_close", fd),
            ("fd_write", fd, [(BUFFER, size)], OUT),
            ("fd_read", fd, [(BUFFER, size)], OUT),
            ("fd_pread", fd, [(BUFFER, size)], size // 2, OUT),
            ("fd_seek", fd, size - 20, size % 3, OUT),
            ("fd_filestat_set_size", fd, size),
            ("fd_fdstat_set_flags", fd, size & APPEND),
        ]
    )
    code, out = guest.call(*call), guest.read(OUT, 64)
    if call[0] == "path_filestat_get":
        _, _, kind, links, length = struct.unpack_from("<5Q", out)
        out = kind if kind == 3 else (kind, links, length)
    return call, code, out, guest.read(BUFFER, 64)


@pytest.mark.parametrize("seed", range(12))
def test_memory_behaves_as_a_disk_does(proxy, tmp_path, seed):
    on_disk, in_memory = generated_guest(proxy, dirs={"/": tmp_path}), generated_guest(proxy, files={})
    first, second = random.Random(seed), random.Random(seed)
    for _ in range(600):
        assert random_step(in_memory, first) == random_step(on_disk, second)
