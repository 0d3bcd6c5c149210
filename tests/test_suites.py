"""The runners behind `cargo xtask`, and the quick suites of ../shared."""

import json
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def spec(root):
    def run(*args):
        command = ["cargo", "xtask", "spec", "--python", sys.executable, *args]
        return subprocess.run(command, cwd=root, capture_output=True, text=True)

    return run


def test_our_scripts_pass(spec, root):
    ended = spec(*[f"-O{level}" for level in "0123sz"], "--verify-each", root / "tests/wast")
    assert ended.returncode == 0 and ended.stdout.count(" 0 failed, 0 skipped") == 6, (
        ended.stdout + ended.stderr
    )


def test_the_spec_runner_fails_each_kind_of_false_assertion(spec, tmp_path):
    (tmp_path / "false.wast").write_text("""
      (module (func (export "zero") (result f32) (f32.const 0)) (func (export "stop") (unreachable)))
      (assert_return (invoke "zero") (f32.const -0))
      (assert_return (invoke "zero") (i32.const 0))
      (assert_return (invoke "zero") (f32.const nan:arithmetic))
      (assert_return (invoke "zero"))
      (assert_return (invoke "stop"))
      (assert_trap (invoke "zero") "unreachable")
      (assert_trap (invoke "stop") "integer overflow")
      (assert_invalid (module) "type mismatch")
      (assert_unlinkable (module) "unknown import")
    """)
    ended = spec(tmp_path)
    assert ended.returncode == 1 and "O2: 1 passed, 9 failed, 0 skipped" in ended.stdout


def test_the_spec_runner_fails_when_it_skips_too_much(spec, tmp_path):
    (tmp_path / "threads.wast").write_text("(module) (thread $other) (wait $other)")
    ended = spec("--max-skipped", "1", tmp_path)
    assert ended.returncode == 1 and "2 commands were skipped" in ended.stderr
    assert spec("--max-skipped", "2", tmp_path).returncode == 0


def test_the_wasi_suite_runner_tells_right_from_wrong(script, ungoto, root, tmp_path):
    folder = tmp_path / "wasm32-wasip1"
    folder.mkdir()
    assert script("wasi_suite.py", tmp_path).returncode == 2
    for name, wanted in ("right", {}), ("status", {"exit_code": 3}), ("output", {"stdout": "other"}):
        ungoto("compile", root / "examples/hello.wat", "-o", folder / f"{name}.wasm")
        (folder / f"{name}.json").write_text(json.dumps(wanted))
    ended = script("wasi_suite.py", tmp_path)
    assert ended.returncode == 1 and "wasi-suite: 1 passed, 2 failed" in ended.stdout


@pytest.mark.skipif(not shutil.which("node"), reason="there is no node")
def test_the_runner_of_published_modules_tells_right_from_wrong(script, ungoto, root, tmp_path):
    ungoto("compile", root / "examples/hello.wat", "-o", tmp_path / "module.wasm")
    modules = {name: {"path": "module.wasm"} for name in ("same", "different", "unused")}
    (tmp_path / "published.json").write_text(json.dumps(modules))
    (tmp_path / "check.mjs").write_text("""
      const [name, original, replacement] = process.argv.slice(2);
      console.log(name == "different" && original == replacement, "swaps", name == "unused" ? 0 : 1);
    """)
    ended = script("published.py", tmp_path, "-O2")
    assert ended.returncode == 1 and "published: 3 passed, 2 failed" in ended.stdout


def test_the_corpus_runner_tells_right_from_wrong(script, root, tmp_path):
    manifest = json.loads((root / "benches/corpus.json").read_text())
    runs = manifest["programs"]["primes"]["runs"]
    runs += [{**runs[0], "exit": 1}, {**runs[0], "stdout_sha256": "0"}]
    (tmp_path / "corpus.json").write_text(json.dumps(manifest))
    ended = script("corpus.py", tmp_path / "corpus.json", root / "examples")
    assert ended.returncode == 1 and "corpus: 1 passed, 2 failed" in ended.stdout


def test_the_benchmarks_run_on_their_own_inputs(script):
    ended = script("bench.py", "--repeats", "1", "--contenders", "ungoto,pwasm,plain")
    assert ended.returncode == 0 and ended.stdout.count("geomean") == 2, ended.stderr


@pytest.mark.slow
def test_shared_cases_pass(spec, shared):
    ended = spec("-O0", "-O2", "--verify-each", shared / "cases")
    assert ended.returncode == 0, ended.stdout + ended.stderr


def test_shared_kernels_give_their_checksums(load, shared):
    for name, kernel in json.loads((shared / "kernels/kernels.json").read_text()).items():
        run = load(shared / f"kernels/{name}.wasm").instantiate().exports.run
        assert run(kernel["n"]) == kernel["expected"], name


@pytest.mark.slow
def test_shared_shapes_pass_pythons_nesting_limits(load, shared, tmp_path):
    def shapes(*args):
        return subprocess.check_output([sys.executable, shared / "shapes.py", *args], text=True)

    for line in shapes("--list").splitlines():
        shape = line.split()[0]
        shapes(shape, "3000", tmp_path / "shape.wasm")
        expected = int(shapes("--expect", shape, "3000", "7"))
        assert (load(tmp_path / "shape.wasm").instantiate().exports.run(7) - expected) % 2**32 == 0, shape
