import pytest
from wasi_guest import BUFFER, CREATE, DIRECTORY, EPERM, OUT, READ, READ_ONLY, TRUNCATE, WORK, WRITE


@pytest.fixture(autouse=True)
def nothing_outside_changes(work):
    def snapshot():
        outside = [work.parent, *work.parent.glob("*"), *work.parent.glob("read_only/**/*")]
        return {
            path: (path.stat().st_mtime_ns, path.stat().st_nlink, path.is_file() and path.read_bytes())
            for path in outside
            if path != work
        }

    before = snapshot()
    yield
    assert snapshot() == before


def changes(fd, path):
    return [
        ("path_open", fd, 1, path, CREATE, WRITE, 0, 0, OUT),
        ("path_open", fd, 1, path, TRUNCATE, READ, 0, 0, OUT),
        ("path_filestat_set_times", fd, 1, path, 1, 1, 1 | 4),
        ("path_create_directory", fd, path),
        ("path_remove_directory", fd, path),
        ("path_unlink_file", fd, path),
        ("path_symlink", "file", fd, path),
        ("path_rename", fd, path, WORK, "taken"),
        ("path_rename", WORK, "file", fd, path),
        ("path_link", fd, 0, path, WORK, "taken"),
        ("path_link", WORK, 0, "file", fd, path),
    ]


@pytest.mark.parametrize(
    "path",
    [
        "../secret",
        "sub/../../secret",
        "../work/file",
        "{parent}/secret",
        "up/secret",
        "absolute/new",
        "chain/new",
    ],
)
def test_no_call_reaches_outside(guest, work, path):
    (work / "up").symlink_to("..")
    (work / "absolute").symlink_to(work.parent)
    (work / "chain").symlink_to("sub/../up")
    path = path.format(parent=work.parent)
    looks = [
        ("path_open", WORK, 1, path, 0, READ, 0, 0, OUT),
        ("path_filestat_get", WORK, 1, path, OUT),
        ("path_readlink", WORK, path, BUFFER, 100, OUT),
    ]
    assert [call for call in looks + changes(WORK, path) if guest.call(*call) != EPERM] == []


@pytest.mark.parametrize("target", ["../secret", "../new", ".."])
def test_a_link_that_the_program_makes_is_not_followed_out(guest, target):
    assert guest.call("path_symlink", target, WORK, "link") == 0
    assert guest.try_open("link") == guest.try_open("link", CREATE, WRITE) == EPERM
    assert guest.try_open("link/", follow=0) != 0
    assert guest.call("path_filestat_set_times", WORK, 1, "link", 1, 1, 1 | 4) == EPERM
    assert guest.call("path_unlink_file", WORK, "link") == 0


def test_an_absolute_link_cannot_be_made(guest, work):
    assert guest.call("path_symlink", str(work.parent / "secret"), WORK, "link") == EPERM


def test_renaming_a_harmless_link_does_not_arm_it(guest):
    assert guest.call("path_symlink", "../secret", WORK, "sub/link") == 0
    assert guest.call("path_rename", WORK, "sub/link", WORK, "link") == 0
    assert guest.try_open("link") == EPERM


def test_an_open_directory_is_not_redirected_by_a_link_in_its_place(guest):
    sub = guest.open("sub", DIRECTORY)
    assert (
        guest.call("path_rename", WORK, "sub", WORK, "moved")
        == guest.call("path_symlink", "..", WORK, "sub")
        == 0
    )
    assert guest.try_open("secret", at=sub) != 0
    assert guest.try_open("../file", at=sub) == EPERM


def test_the_granted_directory_itself_stays(guest, work):
    assert guest.call("path_rename", WORK, ".", WORK, "sub/inside") != 0
    assert guest.call("path_remove_directory", WORK, "sub/..") != 0


def test_a_read_only_grant_is_only_read(guest):
    fd, sub = guest.open("file", at=READ_ONLY), guest.open("sub", DIRECTORY, at=READ_ONLY)
    assert guest.receive(fd) == b"0123456789"
    calls = [*changes(READ_ONLY, "file"), *changes(sub, "new"), ("fd_filestat_set_times", fd, 1, 1, 1 | 4)]
    assert [call for call in calls if guest.call(*call) != EPERM] == []
    assert guest.call("fd_filestat_set_size", fd, 0) != 0
