# docs/testing.md says which of these platforms have really been run.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  # The oldest releases that ungoto supports.
  RUST: "1.95"
  PYTHON: "3.10"

jobs:
  # The script installs Debian's packages, so it runs in Debian.
  full:
    name: Lints and all tests
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: apt-get update && apt-get install --yes python3-venv
      - run: rustup component add clippy rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: bash .ci/run

  test:
    name: Test on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
          - os: macos-latest
          # Many of the other tests need signals, forks or a POSIX shell.
          - os: windows-latest
            only: >-
              tests/test_interpreter.py tests/test_newer_features.py tests/test_python_passes.py
              tests/test_vectors.py tests/test_wasm_size.py
    steps:
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - run: cargo xtask test ${{ matrix.only }}

  build:
    name: Build for ${{ matrix.target }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    steps:
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ env.PYTHON }}
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"

      # On Linux the wheel is built in a container, which leaves files that only root may change. So this comes first.
      - name: Build the command
        run: cargo build --release --locked --package ungoto
      - name: Try the command
        run: target/release/ungoto run examples/hello.wat
      - uses: actions/upload-artifact@v4
        with:
          name: ungoto-${{ matrix.target }}
          path: target/release/ungoto${{ matrix.suffix }}
          if-no-files-found: error

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ env.RUST }}
          manylinux: auto
          args: --release --locked --out dist
      - name: Try the wheel
        run: |
          python -m pip install --no-index --find-links dist ungoto
          python -m ungoto run examples/hello.wat
          python -c 'import ungoto; ungoto.load("examples/crc32.wat").instantiate().exports.crc32(0, 5)'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  sdist:
    name: Build the source distribution
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          rust-toolchain: ${{ env.RUST }}
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
          if-no-files-found: error
