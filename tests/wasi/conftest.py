import os

import pytest
import wasmtime
from wasi_guest import Guest, generated_guest, proxy_module

ARGS = ["prog", "é"]
ENV = {"KEY": "value"}


@pytest.fixture(scope="session")
def proxy(load):
    return load(proxy_module())


@pytest.fixture(scope="session")
def proxy_by_path(load):
    """As on Windows, where a directory cannot be held open."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "supports_dir_fd", set())
        return load(proxy_module())


@pytest.fixture
def work(tmp_path):
    """A granted directory. Beside it are `read_only`, which is granted too, and `secret`, which is not."""
    (tmp_path / "work/sub").mkdir(parents=True)
    (tmp_path / "read_only/sub").mkdir(parents=True)
    for name in "work/file", "read_only/file", "secret":
        (tmp_path / name).write_bytes(b"0123456789")
    return tmp_path / "work"


def wasmtime_guest(work):
    config = wasmtime.WasiConfig()
    config.argv, config.env = ARGS, list(ENV.items())
    config.preopen_dir(str(work), "/work")
    config.preopen_dir(str(work.parent / "read_only"), "/ro", fs_mutable=False)
    store = wasmtime.Store()
    store.set_wasi(config)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    exports = linker.instantiate(store, wasmtime.Module(store.engine, proxy_module())).exports(store)
    return Guest(
        lambda name, *words: exports[name](store, *words),
        lambda at, size: bytes(exports["memory"].read(store, at, at + size)),
        lambda at, data: data and exports["memory"].write(store, data, at),
        (wasmtime.Trap, wasmtime.WasmtimeError),
    )


@pytest.fixture(params=["proxy", "proxy_by_path", "wasmtime"])
def guest(request, work):
    """wasmtime takes each test too, which shows that the expected values are right."""
    if request.param == "wasmtime":
        return wasmtime_guest(work)
    grants = {"dirs": {"/work": work}, "read_only_dirs": {"/ro": work.parent / "read_only"}}
    return generated_guest(request.getfixturevalue(request.param), args=ARGS, env=ENV, **grants)
