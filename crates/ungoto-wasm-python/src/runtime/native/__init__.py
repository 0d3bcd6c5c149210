"""Runs the module of `--embed-wasm` on the `wasmtime` package, behind the same interface."""
