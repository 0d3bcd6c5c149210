"""What `ungoto run` keeps between runs."""

import os

import pytest

MODULE = '(module (func (export "f") (result i32) (i32.const {})))'


@pytest.fixture
def run(ungoto, tmp_path):
    def run_module(number, *flags, **variables):
        (tmp_path / "in.wat").write_text(MODULE.format(number))
        env = os.environ | {"UNGOTO_CACHE_DIR": str(tmp_path / "cache")} | variables
        return int(ungoto("run", tmp_path / "in.wat", "--invoke", "f", *flags, env=env).stdout)

    return run_module


def kept(folder):
    return {path: path.stat().st_ino for path in folder.glob("cache/run/*/*")}


def test_a_second_run_writes_nothing_new(run, tmp_path):
    assert run(1, "--lazy") == 1
    first = kept(tmp_path)
    assert {path.suffix for path in first} == {"", ".module", ".functions"}
    assert run(1, "--lazy") == 1 and kept(tmp_path) == first


def test_another_input_or_flag_gets_another_entry(run, tmp_path):
    assert [run(1), run(2), run(2, "-O0")] == [1, 2, 2]
    assert len(list(tmp_path.glob("cache/run/*"))) == 3


def test_damaged_files_are_never_run(run, tmp_path):
    run(12345, "--lazy")
    for path in kept(tmp_path):
        data = path.read_bytes()
        path.write_bytes(data.replace(b"12345", b"54321").replace(b"\x39\x30\0\0", b"\x31\xd4\0\0"))
        assert path.read_bytes() != data
    assert run(12345, "--lazy") == 12345


def test_the_cache_stays_within_its_limit_and_can_be_turned_off(run, tmp_path):
    assert run(0, UNGOTO_CACHE_DIR="") == 0 and not kept(tmp_path)
    for number in range(12):
        assert run(number, UNGOTO_CACHE_MIB="1") == number
    assert 2 < len(list(tmp_path.glob("cache/run/*"))) < 12


def test_a_cache_that_cannot_be_written_is_no_error(run, tmp_path):
    (tmp_path / "cache").write_text("no folder")
    assert run(1) == 1
