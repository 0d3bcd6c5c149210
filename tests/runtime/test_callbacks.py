"""`instance.callback`."""

import pytest

# The table is private and full, and its function compares signed numbers, as clang links by default.
MODULE = """(module
  (type $compare (func (param i32 i64) (result i32)))
  (table {export} 2 2 funcref) (elem (i32.const 1) $less)
  (func $less (type $compare)
    (if (i32.lt_s (local.get 0) (i32.const 0)) (then (return (i32.div_s (local.get 0) (i32.const 2)))))
    (i32.shr_s (i64.lt_s (local.get 1) (i64.const 0)) (i32.const 0)))
  (func (export "twice") (type $compare) (i32.add (local.get 0) (local.get 0)))
  (func (export "halved") (param i32 i32) (result i32)
    (i32.div_s (call_indirect (type $compare) (local.get 1) (i64.const -5) (local.get 0)) (i32.const 2)))
  (func (export "real") (param i32) (result f64)
    (call_indirect (param f64) (result f64) (f64.const 1.5) (local.get 0))))"""


@pytest.mark.parametrize("export", ["", '(export "table")'])
@pytest.mark.parametrize("flags", [["-O0"], ["-O3"], ["--lazy"]])
def test_a_pointer_works_however_the_table_is_linked(load_either, export, flags):
    instance = load_either(MODULE.format(export=export), *flags).instantiate()
    exports, seen = instance.exports, []
    assert exports.halved(1, -8) == -2

    def add(small, large):
        seen.append((small, large))
        return small + large

    pointer = instance.callback(add)
    assert (exports.halved(pointer, -7), seen) == (-6, [(-7, -5)])
    assert exports.halved(instance.callback(exports.twice), -7) == -7
    assert exports.real(instance.callback(lambda number: -number)) == -1.5
    assert instance.callback(add) == pointer == 2


def test_errors(load_either):
    instance = load_either(MODULE.format(export="")).instantiate()
    with pytest.raises(ZeroDivisionError):
        instance.exports.real(instance.callback(lambda number: number / 0))
    with pytest.raises(TypeError, match="callable"):
        instance.callback(1)
    instance.close()
    with pytest.raises(ValueError, match="closed"):
        instance.callback(abs)


def test_a_module_without_a_table_gets_a_pointer_that_is_not_null(load_either):
    assert load_either("(module)").instantiate().callback(abs) == 1
