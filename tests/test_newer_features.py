"""What the host sees of vectors, exceptions, tail calls and objects."""

import pytest

THROWER = """(module
  (import "env" "tag" (tag $t (param i32)))
  (import "env" "act" (func $act (param i32)))
  (func (export "throw") (param i32) (throw $t (local.get 0)))
  (func (export "catch") (param i32) (result i32)
    (block $caught (result i32)
      (try_table (catch $t $caught) (call $act (local.get 0)))
      (i32.const 0))))"""

HOPPER = """(module
  (import "env" "table" (table 2 funcref))
  (type $t (func (param i32 i32) (result i32)))
  (func (export "hop") (type $t)
    (if (i32.eqz (local.get 0)) (then (return (local.get 1))))
    (return_call_indirect (type $t) (i32.sub (local.get 0) (i32.const 1))
      (i32.add (local.get 1) (i32.const 2)) (i32.and (local.get 0) (i32.const 1)))))"""

OBJECTS = """(module
  (type $cell (sub (struct (field (mut i8)))))
  (type $pair (sub $cell (struct (field (mut i8)) (field f64))))
  (type $list (array (mut i64)))
  (table (export "table") 0 funcref)
  (func (export "pair") (param i32) (result anyref) (struct.new $pair (local.get 0) (f64.const 1)))
  (func (export "get") (param (ref $cell)) (result i32) (struct.get_s $cell 0 (local.get 0)))
  (func (export "list") (param i32) (result anyref) (array.new_default $list (local.get 0))))"""


def test_a_vector_is_an_unsigned_int(load):
    text = """(module (func (export "neg") (param v128) (result v128) (i32x4.neg (local.get 0))))"""
    neg = load(text).instantiate().exports.neg
    assert neg(1 << 96 | 2) == 0xFFFFFFFF << 96 | 0xFFFFFFFE
    with pytest.raises(OverflowError):
        neg(-1)


def test_a_module_carries_only_the_runtime_that_it_uses(load):
    names = vars(load("(module)"))
    assert not {"_lanewise", "_bounce", "_Object", "_Meter", "_Task", "_atomic_load"} & names.keys()


def test_exceptions_cross_the_host_and_other_modules(load):
    one, other = load(THROWER), load(THROWER)
    tag = one.Tag("i32")

    def act(number):
        raise one.WasmException(tag, -number) if number else KeyError("the host's own")

    first = one.instantiate({"env": {"tag": tag, "act": act}}).exports
    assert first.catch(5) == -5
    with pytest.raises(KeyError):
        first.catch(0)
    with pytest.raises(one.WasmException) as caught:
        first.throw(-7)
    assert (caught.value.tag, caught.value.values) == (tag, (-7,))

    assert other.instantiate({"env": {"tag": tag, "act": first.throw}}).exports.catch(9) == 9
    with pytest.raises(other.WasmException):
        other.instantiate({"env": {"tag": other.Tag("i32"), "act": first.throw}}).exports.catch(9)
    with pytest.raises(one.LinkError, match="'tag'"):
        one.instantiate({"env": {"tag": one.Tag("i64"), "act": act}})


@pytest.mark.parametrize("mode", ["--eager", "--lazy"])
def test_tail_calls_between_modules_take_no_stack(load, mode):
    modules = [load(HOPPER, mode), load(HOPPER, mode)]
    table = modules[0].Table(2)
    for index, module in enumerate(modules):
        table.set(index, module.instantiate({"env": {"table": table}}).exports.hop)
    assert table.get(0)(200_000, 0) == 400_000


def test_objects_keep_their_types_between_modules(load):
    maker, reader = (load(OBJECTS).instantiate().exports for _ in range(2))
    assert reader.get(maker.pair(0x1FE)) == -2
    for wrong in None, 3, [1], maker.list(1):
        with pytest.raises(TypeError):
            reader.get(wrong)


def test_max_memory_bounds_arrays_and_tables(load):
    module = load(OBJECTS)
    exports = module.instantiate(max_memory=8000).exports
    assert exports.list(1000) is not None
    with pytest.raises(module.Trap, match="too large"):
        exports.list(1001)
    assert (exports.table.grow(1001), exports.table.grow(1000)) == (-1, 0)
