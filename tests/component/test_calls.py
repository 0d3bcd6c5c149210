"""Traps, limits, the host's resources, and what is refused."""

import pytest

CALLS = """(component
  (import "host:demo/files@1.0.0" (instance $files
    (export "file" (type $file (sub resource)))
    (export "[constructor]file" (func (param "number" u32) (result (own $file))))
    (export "[method]file.size" (func (param "self" (borrow $file)) (result u32)))))
  (alias export $files "file" (type $file))
  (core func $open (canon lower (func $files "[constructor]file")))
  (core func $size (canon lower (func $files "[method]file.size")))
  (core func $drop (canon resource.drop $file))
  (core module $main
    (import "" "open" (func $open (param i32) (result i32)))
    (import "" "size" (func $size (param i32) (result i32)))
    (import "" "drop" (func $drop (param i32)))
    (memory (export "memory") 1) (data (i32.const 0) "\\08\\00\\00\\00\\01\\00\\00\\00\\ff")
    (func (export "use") (param i32) (result i32)
      (call $size (local.tee 0 (call $open (local.get 0)))) (call $drop (local.get 0)))
    (func (export "same") (param i32) (result i32) (local.get 0))
    (func (export "grow") (result i32) (memory.grow (i32.const 1)))
    (func (export "spin") (loop (br 0))))
  (core instance $given (export "open" (func $open)) (export "size" (func $size))
    (export "drop" (func $drop)))
  (core instance $one (instantiate $main (with "" (instance $given))))
  (core instance $two (instantiate $main (with "" (instance $given))))
  (func (export "use") (param "number" u32) (result u32) (canon lift (core func $one "use")))
  (func (export "text") (param "at" u32) (result string) (canon lift (core func $one "same")
    (memory (core memory $one "memory"))))
  (func (export "forge") (param "handle" u32) (result (own $file)) (canon lift (core func $one "same")))
  (func (export "keep") (param "file" (borrow $file)) (result u32) (canon lift (core func $one "same")))
  (func (export "grow-one") (result s32) (canon lift (core func $one "grow")))
  (func (export "grow-two") (result s32) (canon lift (core func $two "grow")))
  (func (export "spin") (canon lift (core func $two "spin"))))"""


class File:
    closed = 0

    def __init__(self, number):
        self.number = number

    def size(self):
        return 10 // self.number

    def __exit__(self, *raised):
        File.closed += 1


@pytest.fixture(scope="module")
def module(load):
    return load(CALLS, "--fuel")


def start(module, **limits):
    return module.instantiate({"files": {"File": File}}, **limits)


@pytest.mark.parametrize("key", ["files", "host:demo/files", "host:demo/files@1.0.0"])
def test_the_host_implements_a_resource(module, key):
    before = File.closed
    assert module.instantiate({key: type("files", (), {"File": File})}).exports.use(2) == 5
    assert File.closed == before + 1


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("text", 0, "invalid utf-8"),
        ("text", 2, "unaligned"),
        ("text", 65532, "out of bounds"),
        ("forge", 1, "unknown handle"),
        ("keep", File(1), "borrow handles still remain"),
    ],
)
def test_after_a_trap_the_instance_refuses_calls(module, name, argument, cause):
    exports = start(module).exports
    with pytest.raises(module.Trap, match=cause):
        exports[name](argument)
    with pytest.raises(module.Trap, match="cannot enter"):
        exports.use(1)


def test_the_exception_of_an_import_comes_through(module):
    with pytest.raises(ZeroDivisionError):
        start(module).exports.use(0)


def test_the_limits_cover_all_core_instances(module):
    exports = start(module, max_memory=3 << 16).exports
    assert (exports.grow_one(), exports.grow_two()) == (1, -1)
    with pytest.raises(module.LinkError, match="max_memory"):
        start(module, max_memory=1 << 16)
    with pytest.raises(module.OutOfFuel):
        start(module, fuel=5000).exports.spin()
    with pytest.raises(module.Timeout):
        start(module, timeout=0.05).exports.spin()


def test_a_closed_instance_refuses_calls(module):
    with start(module) as instance:
        assert instance.exports.use(1) == 10
    with pytest.raises(ValueError, match="closed"):
        instance.exports.use(1)


def test_names_of_wit_hide_nothing_of_python(load):
    module = load("""(component
      (type $d (record (field "class" u8))) (import "trap" (type $t (eq $d)))
      (import "len" (instance (type $e (enum "none")) (export "none" (type (eq $e)))))
      (core module $m (func (export "f") (param i32) (result i32) (local.get 0)))
      (core instance $i (instantiate $m))
      (func (export "import") (param "self" $t) (result u8) (canon lift (core func $i "f"))))""")
    assert module.instantiate().exports.import_(self=module.Trap_(class_=7)) == 7
    assert module.len.None_.NONE.value == 0


def test_run_invokes_a_function(ungoto, wat):
    source = wat(
        """;; a comment
      (component (core module $m (func (export "f") (param i32) (result i32) (local.get 0)))
      (core instance $i (instantiate $m))
      (func (export "code-of") (param "letter" char) (result u32) (canon lift (core func $i "f"))))"""
    )
    assert ungoto("run", source, "--invoke", "code-of", "é").stdout == b"233\n"


@pytest.mark.parametrize("ty", ["(func async)", "(stream u8)", "(future)"])
def test_async_is_refused_by_name(ungoto, wat, ty):
    ended = ungoto("compile", wat(f"(component (type {ty}))"), "--emit", "py", "-o", "-", status=1)
    assert b"async functions, streams or futures" in ended.stderr


def test_instances_that_double_at_each_level_are_refused(ungoto, wat):
    text = "(component)"
    for _ in range(30):
        text = f"(component {text} (instance (instantiate 0)) (instance (instantiate 0)))"
    assert b"parts" in ungoto("compile", wat(text), "--emit", "py", "-o", "-", status=1).stderr


def test_a_start_function_may_set_the_stack_pointer(load):
    """The adapter for preview 1 does."""
    module = load("""(component (core module $m (memory 1)
        (global $__stack_pointer (mut i32) (i32.const 0))
        (func $allocate (global.set $__stack_pointer (i32.const 4096))) (start $allocate)
        (func (export "top") (result i32) (local $frame i32)
          (global.set $__stack_pointer
            (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))))
          (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16)))
          (local.get $frame)))
      (core instance $i (instantiate $m))
      (func (export "top") (result u32) (canon lift (core func $i "top"))))""")
    assert module.instantiate().exports.top() == 4080
