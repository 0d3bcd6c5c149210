;; What passes over a whole module must not change.

;; An inlined function's locals start at zero on every call.
(module
  (func $count (param $add i32) (result i32) (local $sum i32)
    (if (local.get $add) (then (local.set $sum (i32.add (local.get $sum) (local.get $add)))))
    (local.get $sum))
  (func (export "run") (result i32) (local $turn i32) (local $all i32)
    (local.set $turn (i32.const 3))
    (loop $next
      (local.set $all (i32.add (i32.mul (local.get $all) (i32.const 10)) (call $count (i32.and (local.get $turn) (i32.const 1)))))
      (br_if $next (local.tee $turn (i32.sub (local.get $turn) (i32.const 1)))))
    (local.get $all)))
(assert_return (invoke "run") (i32.const 101))

;; Zeros in data matter when segments overlap, and when memory is imported.
(module $owner
  (memory (export "memory") 1)
  (data (i32.const 0) "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")
  (data (i32.const 4) "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00b")
  (func (export "byte") (param i32) (result i32) (i32.load8_u (local.get 0))))
(register "owner" $owner)
(assert_return (invoke "byte" (i32.const 10)) (i32.const 0))
(assert_return (invoke "byte" (i32.const 20)) (i32.const 98))
(assert_return (invoke "byte" (i32.const 40)) (i32.const 97))
(module (import "owner" "memory" (memory 1)) (data (i32.const 32) "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"))
(assert_return (invoke $owner "byte" (i32.const 40)) (i32.const 0))

;; Floats are equal only by bits: in twins, and in arguments that look constant.
(module
  (func $plus (export "plus") (result i32) (i32.reinterpret_f32 (f32.const 0)))
  (func $minus (export "minus") (result i32) (i32.reinterpret_f32 (f32.const -0)))
  (func $inverse (param f64) (result f64)
    (loop $again (br_if $again (f64.ne (local.get 0) (local.get 0))))
    (f64.div (f64.const 1) (local.get 0)))
  (func (export "inverses") (result f64 f64) (call $inverse (f64.const 0)) (call $inverse (f64.const -0))))
(assert_return (invoke "plus") (i32.const 0))
(assert_return (invoke "minus") (i32.const 0x80000000))
(assert_return (invoke "inverses") (f64.const inf) (f64.const -inf))

;; A constant parameter may be assigned, an unread one still has its effects, and a dropped result may return early.
(module
  (global $log (mut i32) (i32.const 0))
  (func $note (param $digit i32) (result i32)
    (global.set $log (i32.add (i32.mul (global.get $log) (i32.const 10)) (local.get $digit)))
    (local.get $digit))
  (func $repeat (param $unread i32) (param $times i32) (param $digit i32) (result i32)
    (loop $next
      (drop (call $note (local.get $digit)))
      (if (i32.eq (local.get $digit) (i32.const 9)) (then (return (i32.const 5))))
      (br_if $next (local.tee $times (i32.sub (local.get $times) (i32.const 1)))))
    (i32.const 6))
  (func (export "run") (result i32)
    (drop (call $repeat (call $note (i32.const 1)) (i32.const 2) (i32.const 3)))
    (drop (call $repeat (i32.const 0) (i32.const 2) (i32.const 9)))
    (global.get $log)))
(assert_return (invoke "run") (i32.const 1339))

;; Functions that are alike but for constants, or but for whom they call, stay apart in behaviour.
(module
  (func $one (result i32) (i32.const 1))
  (func $two (result i32) (i32.const 2))
  (table funcref (elem $one $two))
  (func (export "first") (param i32) (result i32) (local i32)
    (local.set 1 (i32.rotl (i32.mul (local.get 0) (i32.const 1001)) (local.get 0)))
    (i32.add (i32.xor (i32.mul (local.get 1) (local.get 1)) (i32.div_u (local.get 1) (local.get 0))) (call_indirect (result i32) (i32.and (local.get 0) (i32.const 1)))))
  (func (export "second") (param i32) (result i32) (local i32)
    (local.set 1 (i32.rotl (i32.mul (local.get 0) (i32.const 1003)) (local.get 0)))
    (i32.add (i32.xor (i32.mul (local.get 1) (local.get 1)) (i32.div_u (local.get 1) (local.get 0))) (call_indirect (result i32) (i32.and (local.get 0) (i32.const 1))))))
(assert_return (invoke "first" (i32.const 1)) (i32.const 4009880))
(assert_return (invoke "second" (i32.const 1)) (i32.const 4022580))
