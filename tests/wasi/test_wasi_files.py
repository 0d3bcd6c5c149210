import os
import struct

import pytest
from wasi_guest import (
    APPEND,
    BUFFER,
    CREATE,
    DIRECTORY,
    EBADF,
    EEXIST,
    EINVAL,
    EISDIR,
    ELOOP,
    ENOENT,
    ENOTDIR,
    ENOTEMPTY,
    EXCLUSIVE,
    OUT,
    READ,
    READ_ONLY,
    TRUNCATE,
    WORK,
    WRITE,
    generated_guest,
)

FILESTAT = "<QQB7xQQQQQ"


def test_granted_directories_are_listed(guest):
    for fd, name in (WORK, b"/work"), (READ_ONLY, b"/ro"):
        assert guest.get("<B3xI", "fd_prestat_get", fd) == (0, len(name))
        assert guest.call("fd_prestat_dir_name", fd, BUFFER, len(name)) == 0
        assert guest.read(BUFFER, len(name)) == name
    assert guest.call("fd_prestat_get", 5, OUT) == EBADF


def test_write_seek_and_read(guest, work):
    fd = guest.open("sub/né", CREATE, READ | WRITE)
    guest.send(fd, b"hello world")
    assert guest.get("<Q", "fd_seek", fd, -5, 2) == guest.get("<Q", "fd_tell", fd) == 6
    assert guest.receive(fd) == b"world" and guest.receive(fd) == b""
    assert guest.call("fd_seek", fd, -20, 1, OUT) == EINVAL
    assert (
        guest.call("fd_sync", fd)
        == guest.call("fd_datasync", fd)
        == guest.call("fd_advise", fd, 0, 1, 1)
        == 0
    )
    assert (guest.call("fd_close", fd), guest.call("fd_close", fd)) == (0, EBADF)
    assert (work / "sub/né").read_bytes() == b"hello world"


def test_reads_scatter_and_writes_gather(proxy, work):
    guest = generated_guest(proxy, dirs={"/": work})
    fd = guest.open("file", 0, READ | WRITE)
    pieces = [(BUFFER + 8, 3), (BUFFER, 0), (BUFFER, 8)]
    assert guest.get("<I", "fd_read", fd, pieces) == 10
    assert guest.get("<I", "fd_write", fd, pieces[::-1]) == 11
    assert guest.call("fd_allocate", fd, 20, 2) == 0
    assert (work / "file").read_bytes() == b"0123456789" + b"3456789\x00012\0"


def test_offsets_leave_the_position_alone(guest, work):
    fd = guest.open("file", 0, READ | WRITE)
    assert guest.get("<I", "fd_pread", fd, [(BUFFER, 3)], 7) == 3
    assert guest.get("<I", "fd_pwrite", fd, [(BUFFER, 3)], 1) == 3
    assert guest.receive(fd) == b"0789456789"


def test_append_can_be_turned_off(guest, work):
    fd = guest.open("file", 0, WRITE, APPEND)
    guest.send(fd, b"a")
    filetype, flags, rights = guest.get("<BxH4xQ", "fd_fdstat_get", fd)
    assert (filetype, flags, rights & (READ | WRITE)) == (4, APPEND, WRITE)
    assert guest.call("fd_fdstat_set_flags", fd, 0) == guest.call("fd_seek", fd, 0, 0, OUT) == 0
    guest.send(fd, b"b")
    assert (work / "file").read_bytes() == b"b123456789a"


def test_sizes_and_times(guest, work):
    fd = guest.open("file", TRUNCATE, WRITE)
    assert guest.call("fd_filestat_set_size", fd, 3) == 0
    assert guest.call("fd_filestat_set_times", fd, 10**18, 15 * 10**17, 1 | 4) == 0
    assert guest.call("path_filestat_set_times", WORK, 1, "file", 0, 12 * 10**17, 4) == 0
    assert guest.call("fd_filestat_set_times", fd, 0, 0, 1 | 2) == EINVAL
    status = guest.get(FILESTAT, "fd_filestat_get", fd)
    assert status == guest.get(FILESTAT, "path_filestat_get", WORK, 1, "file")
    assert status[2:7] == (4, 1, 3, 10**18, 12 * 10**17)
    assert (work / "file").read_bytes() == bytes(3)


def test_a_file_opened_for_reading_is_not_written(guest):
    assert guest.call("fd_write", guest.open("file"), [(BUFFER, 1)], OUT) == EBADF


def test_renumbering_replaces_a_descriptor(guest, work):
    fd = guest.open("log", CREATE, WRITE)
    assert (guest.call("fd_renumber", fd, 1), guest.call("fd_close", fd)) == (0, EBADF)
    guest.send(1, b"moved")
    assert (work / "log").read_bytes() == b"moved"


@pytest.mark.parametrize(
    ("path", "oflags", "rights", "errno"),
    [
        ("absent", 0, READ, ENOENT),
        ("", 0, READ, ENOENT),
        ("absent/../file", 0, READ, ENOENT),
        ("file/", 0, READ, ENOTDIR),
        ("file/.", 0, READ, ENOTDIR),
        ("file/x", 0, READ, ENOTDIR),
        ("file", DIRECTORY, READ, ENOTDIR),
        ("file", CREATE | EXCLUSIVE, WRITE, EEXIST),
        ("sub", 0, WRITE, EISDIR),
        ("./sub//.././file", 0, READ, 0),
        ("sub/..", DIRECTORY, READ, 0),
    ],
)
def test_open_gives_the_right_errno(guest, path, oflags, rights, errno):
    assert guest.try_open(path, oflags, rights) == errno


def test_directories_are_made_renamed_and_removed(guest, work):
    assert [guest.call("path_create_directory", WORK, "new/") for _ in range(2)] == [0, EEXIST]
    assert guest.call("path_rename", WORK, "file", guest.open("new", DIRECTORY), "moved") == 0
    assert guest.call("path_remove_directory", WORK, "new") == ENOTEMPTY
    assert guest.call("path_remove_directory", WORK, "new/moved") == ENOTDIR
    assert guest.call("path_unlink_file", WORK, "new") == EISDIR
    assert (
        guest.call("path_unlink_file", WORK, "new/moved")
        == guest.call("path_remove_directory", WORK, "new")
        == 0
    )
    assert os.listdir(work) == ["sub"]


def test_a_listing_resumes_from_any_cookie(guest, work):
    fd, cookie, found = guest.open(".", DIRECTORY), 0, {}
    # The buffer holds one whole entry, and part of the next.
    while guest.get("<I", "fd_readdir", fd, BUFFER, 40, cookie):
        cookie, _, length, filetype = struct.unpack("<QQIB3x", guest.read(BUFFER, 24))
        found[guest.read(BUFFER + 24, length)] = filetype
    assert found == {b".": 3, b"..": 3, b"file": 4, b"sub": 3}


def test_links(guest, work):
    assert guest.call("path_symlink", "../file", WORK, "sub/soft") == 0
    assert guest.read(BUFFER, guest.get("<I", "path_readlink", WORK, "sub/soft", BUFFER, 100)) == b"../file"
    assert guest.call("path_readlink", WORK, "file", BUFFER, 100, OUT) == EINVAL
    assert guest.receive(guest.open("sub/soft")) == b"0123456789"
    assert [guest.get(FILESTAT, "path_filestat_get", WORK, follow, "sub/soft")[2] for follow in (0, 1)] == [
        7,
        4,
    ]
    assert guest.call("path_symlink", "loop", WORK, "loop") == 0
    assert guest.try_open("sub/soft", follow=0) == guest.try_open("loop") == ELOOP
    assert guest.call("path_link", WORK, 0, "file", WORK, "hard") == 0
    assert (work / "hard").samefile(work / "file")


def test_a_file_that_is_open_for_reading_keeps_its_size(guest, work):
    assert guest.call("fd_filestat_set_size", guest.open("file"), 3) == EINVAL
    assert guest.call("fd_filestat_set_size", WORK, 3) == EBADF
    assert (work / "file").stat().st_size == 10


def test_a_directory_claims_no_right_to_set_sizes(guest):
    by_path, by_descriptor = 1 << 19, 1 << 22
    _, _, rights, _ = guest.get("<BxH4xQQ", "fd_fdstat_get", guest.open("sub", DIRECTORY))
    assert not rights & (by_path | by_descriptor)
