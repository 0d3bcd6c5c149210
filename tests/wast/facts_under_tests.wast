;; A range that spares a wrap holds only below the test or the access that proved it.

;; Each loop leaves at once for 0, where the decrement that it would compute is out of range.
(module
  (func (export "f32-bits") (param $x i32) (param $turns i32) (result f32) (local $sum f32)
    (loop $outer
      (if (i32.eqz (local.get $x)) (then (return (f32.const -1))))
      (local.set $sum (f32.max (local.get $sum) (f32.reinterpret_i32 (i32.add (local.get $x) (i32.const -1)))))
      (br_if $outer (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (local.get $sum))

  ;; With two loops, the first pass that hoists leaves one for the second.
  (func (export "f64-bits") (param $x i64) (param $turns i32) (result f64) (local $sum f64) (local $left i32)
    (loop $outer
      (if (i64.eqz (local.get $x)) (then (return (f64.const -1))))
      (local.set $left (i32.const 2))
      (loop $inner
        (local.set $sum (f64.add (local.get $sum) (f64.reinterpret_i64 (i64.add (local.get $x) (i64.const -1)))))
        (br_if $inner (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
      (br_if $outer (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (local.get $sum))

  (func (export "lanes") (param $x i64) (param $turns i32) (result i64) (local $sum v128) (local $left i32)
    (loop $outer
      (if (i64.eqz (local.get $x)) (then (return (i64.const -1))))
      (local.set $left (i32.const 2))
      (loop $inner
        (local.set $sum (i64x2.add (local.get $sum)
          (i8x16.popcnt (i64x2.splat (i64.add (local.get $x) (i64.const -1))))))
        (br_if $inner (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
      (br_if $outer (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (i64x2.extract_lane 1 (local.get $sum)))

  (func (export "shift") (param $count i32) (param $turns i32) (result i32) (local $sum i32)
    (loop $again
      (if (i32.ge_u (i32.sub (local.get $count) (i32.const 1)) (i32.const 32)) (then (return (i32.const -1))))
      (local.set $sum (i32.add (local.get $sum) (i32.shl (i32.const 3) (i32.sub (local.get $count) (i32.const 1)))))
      (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (local.get $sum)))
(assert_return (invoke "f32-bits" (i32.const 0) (i32.const 2)) (f32.const -1))
(assert_return (invoke "f32-bits" (i32.const 0x40000001) (i32.const 2)) (f32.const 2))
(assert_return (invoke "f64-bits" (i64.const 0) (i32.const 2)) (f64.const -1))
(assert_return (invoke "f64-bits" (i64.const 0x4000000000000001) (i32.const 2)) (f64.const 8))
(assert_return (invoke "lanes" (i64.const 0) (i32.const 2)) (i64.const -1))
(assert_return (invoke "lanes" (i64.const 8) (i32.const 2)) (i64.const 12))
(assert_return (invoke "shift" (i32.const 0) (i32.const 2)) (i32.const -1))
(assert_return (invoke "shift" (i32.const 3) (i32.const 2)) (i32.const 24))

;; An address that has been accessed is small, so a sum with it needs no wrap. The access must come first.
(module
  (memory 1)
  (func (export "load-used-later") (param $p i64) (result f64) (local $loaded f64)
    (local.set $loaded (f64.load (i32.wrap_i64 (local.get $p))))
    (f64.add
      (f64.reinterpret_i64 (i64.sub (i64.const 0x80000000) (i64.extend_i32_u (i32.wrap_i64 (local.get $p)))))
      (local.get $loaded)))
  (func (export "load-nested-later") (param $p i32) (result f32) (local $loaded f32)
    (local.set $loaded (f32.load (local.get $p)))
    (f32.sub (f32.reinterpret_i32 (i32.sub (i32.const 0x80000000) (local.get $p))) (local.get $loaded)))
  (func (export "store-in-a-loop") (param $p i32) (param $turns i32) (result f64) (local $sum f64)
    (loop $again
      (i32.store (local.get $p) (local.get $turns))
      (local.set $sum (f64.add (local.get $sum)
        (f64.reinterpret_i64 (i64.extend_i32_u (i32.sub (i32.const 0x80000000) (local.get $p))))))
      (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (local.get $sum)))
(assert_trap (invoke "load-used-later" (i64.const 0xFFFFFFF0)) "out of bounds memory access")
(assert_trap (invoke "load-nested-later" (i32.const -16)) "out of bounds memory access")
(assert_trap (invoke "store-in-a-loop" (i32.const -16) (i32.const 2)) "out of bounds memory access")
(assert_return (invoke "load-nested-later" (i32.const 0)) (f32.const -0))

;; The same holds for a reference, and the test of its type.
(module
  (type $box (struct (field i32)))
  (type $bytes (array i8))
  (func $sum (param $any anyref) (param $turns i32) (result i32) (local $sum i32)
    (loop $again
      (if (ref.test (ref $box) (local.get $any)) (then
        (local.set $sum (i32.add (local.get $sum) (struct.get $box 0 (ref.cast (ref $box) (local.get $any)))))))
      (block $next (result anyref)
        (local.set $sum (i32.add (array.len (br_on_cast_fail $next anyref (ref $bytes) (local.get $any))) (local.get $sum)))
        (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1))))
        (ref.null any))
      (drop))
    (local.get $sum))
  (func (export "null") (result i32) (call $sum (ref.null any) (i32.const 2)))
  (func (export "box") (result i32) (call $sum (struct.new $box (i32.const 7)) (i32.const 2)))
  (func (export "bytes") (result i32) (call $sum (array.new_default $bytes (i32.const 5)) (i32.const 2))))
(assert_return (invoke "null") (i32.const 0))
(assert_return (invoke "box") (i32.const 7))
(assert_return (invoke "bytes") (i32.const 10))
