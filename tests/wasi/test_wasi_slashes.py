"""A path that ends in a slash names a directory. A lookup follows a last link to it, and a change doesn't."""

import pytest
from wasi_guest import (
    BUFFER,
    CREATE,
    EBUSY,
    EEXIST,
    EINVAL,
    EISDIR,
    ENOENT,
    ENOTDIR,
    EXCLUSIVE,
    OUT,
    WORK,
    WRITE,
)

PATHS = ["sub/", "file/", "to-sub/", "to-file/", "to-nothing/"]
NOW = 2 | 8


@pytest.fixture(autouse=True)
def links(work):
    for target in "sub", "file", "nothing":
        (work / f"to-{target}").symlink_to(target)


def test_a_lookup_goes_through_a_link_although_told_not_to(guest):
    errors = [0, ENOTDIR, 0, ENOTDIR, ENOENT]
    assert [guest.call("path_filestat_get", WORK, 0, path, OUT) for path in PATHS] == errors
    assert [guest.try_open(path, follow=0) for path in PATHS] == errors
    assert [guest.call("path_filestat_set_times", WORK, 0, path, 0, 0, NOW) for path in PATHS] == errors
    inodes = {guest.get("<8xQ", "path_filestat_get", WORK, 0, path) for path in ("sub", "to-sub/")}
    assert len(inodes) == 1
    assert guest.call("path_readlink", WORK, "to-sub/", BUFFER, 100, OUT) == EINVAL


def test_nothing_new_takes_a_name_that_is_in_use(guest):
    assert [guest.call("path_create_directory", WORK, path) for path in PATHS] == [EEXIST] * 5
    for flags in CREATE, CREATE | EXCLUSIVE:
        assert [guest.try_open(path, flags, WRITE) for path in PATHS] == [EISDIR] * 5
    assert [guest.call("path_symlink", "file", WORK, path) for path in PATHS[:3]] == [EEXIST, ENOTDIR, EEXIST]


def test_a_link_is_no_directory_to_move_or_remove(guest, work):
    for path in PATHS[1:]:
        assert guest.call("path_remove_directory", WORK, path) == ENOTDIR
        # Linux and wasmtime refuse this with different errors.
        assert guest.call("path_unlink_file", WORK, path) != 0
        assert guest.call("path_rename", WORK, path, WORK, "new") == ENOTDIR
        assert guest.call("path_rename", WORK, "sub", WORK, path) == ENOTDIR
    assert guest.call("path_rename", WORK, "sub/.", WORK, "new") == EBUSY
    assert guest.call("path_rename", WORK, "sub/", WORK, "new/") == 0
    assert (work / "new").is_dir()
