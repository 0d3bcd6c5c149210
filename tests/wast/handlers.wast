;; Functions with handlers are optimized and written again. Each case keeps a value alive into a handler,
;; or has calls that may and may not share a region.

(module
  (tag $number (param i32))
  (tag $pair (param i32 i64))
  (tag $plain)
  (global $log (mut i32) (i32.const 0))

  ;; 1 throws a number, 2 a pair, and 3 nothing that a clause names.
  (func $risk (export "risk") (param $kind i32)
    (global.set $log (i32.add (i32.mul (global.get $log) (i32.const 10)) (local.get $kind)))
    (if (i32.eq (local.get $kind) (i32.const 1)) (then (throw $number (i32.const 100))))
    (if (i32.eq (local.get $kind) (i32.const 2)) (then (throw $pair (i32.const 20) (i64.const 3))))
    (if (i32.eq (local.get $kind) (i32.const 3)) (then (throw $plain))))

  ;; The handler sees the step that was reached, so it differs for each call of the one region.
  (func (export "steps") (param $first i32) (param $second i32) (result i32) (local $step i32)
    (block $caught (result i32)
      (try_table (catch $number $caught)
        (local.set $step (i32.const 1))
        (call $risk (local.get $first))
        (local.set $step (i32.const 2))
        (call $risk (local.get $second)))
      (return (i32.const 0)))
    (i32.add (local.get $step)))

  ;; The call in the middle has no handler, though those around it have the same.
  (func (export "gap") (param $first i32) (param $middle i32) (param $last i32) (result i32)
    (block $caught
      (try_table (catch_all $caught) (call $risk (local.get $first)))
      (call $risk (local.get $middle))
      (try_table (catch_all $caught) (call $risk (local.get $last)))
      (return (i32.const 0)))
    (i32.const 1))

  ;; The old value of a counter is live into the handler while the new one exists.
  (func (export "turns") (param $fails_at i32) (result i32) (local $turn i32) (local $next i32)
    (block $caught
      (loop $again
        (local.set $next (i32.add (local.get $turn) (i32.const 4)))
        (try_table (catch_all $caught) (call $risk (i32.eq (local.get $next) (local.get $fails_at))))
        (br_if $again (i32.lt_u (local.tee $turn (local.get $next)) (i32.const 12)))))
    (local.get $turn))

  ;; A clean-up throws on, to the clauses further out.
  (func (export "nested") (param $kind i32) (result i32) (local $cleaned i32)
    (block $numbered (result i32)
      (block $paired (result i32 i64)
        (try_table (catch $pair $paired) (catch $number $numbered)
          (block $clean (result exnref)
            (try_table (catch_all_ref $clean) (call $risk (local.get $kind)))
            (return (i32.const -1)))
          (local.set $cleaned (i32.const 1000))
          (throw_ref))
        (unreachable))
      (i32.sub (i32.wrap_i64)))
    (i32.add (local.get $cleaned)))

  ;; A trap is no exception, and a tail call has left the handler behind.
  (func (export "divide") (param $divisor i32) (result i32)
    (block $caught
      (try_table (catch_all $caught)
        (call $risk (i32.const 0))
        (return (i32.div_u (i32.const 6) (local.get $divisor)))))
    (i32.const -1))
  (func (export "leave") (param $kind i32)
    (block $caught (try_table (catch_all $caught) (return_call $risk (local.get $kind))))))

(assert_return (invoke "steps" (i32.const 0) (i32.const 0)) (i32.const 0))
(assert_return (invoke "steps" (i32.const 1) (i32.const 0)) (i32.const 101))
(assert_return (invoke "steps" (i32.const 0) (i32.const 1)) (i32.const 102))
(assert_exception (invoke "steps" (i32.const 0) (i32.const 2)))

(assert_return (invoke "gap" (i32.const 3) (i32.const 3) (i32.const 0)) (i32.const 1))
(assert_exception (invoke "gap" (i32.const 0) (i32.const 3) (i32.const 0)))
(assert_return (invoke "gap" (i32.const 0) (i32.const 0) (i32.const 3)) (i32.const 1))

(assert_return (invoke "turns" (i32.const 8)) (i32.const 4))
(assert_return (invoke "turns" (i32.const 5)) (i32.const 12))

(assert_return (invoke "nested" (i32.const 0)) (i32.const -1))
(assert_return (invoke "nested" (i32.const 1)) (i32.const 1100))
(assert_return (invoke "nested" (i32.const 2)) (i32.const 1017))
(assert_exception (invoke "nested" (i32.const 3)))

(assert_return (invoke "divide" (i32.const 2)) (i32.const 3))
(assert_trap (invoke "divide" (i32.const 0)) "integer divide by zero")
(assert_exception (invoke "leave" (i32.const 1)))
