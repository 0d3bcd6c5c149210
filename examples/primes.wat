;; A WASI command that prints the primes below 200,000, by a sieve.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  ;; The first 32 bytes are for output. From there on, a byte for each number says if it is composite.
  (memory (export "memory") 4)
  (global $limit i32 (i32.const 200000))
  (func $print (param $number i32) (local $at i32)
    (i32.store8 (local.tee $at (i32.const 31)) (i32.const 10))
    (loop $digit
      (i32.store8
        (local.tee $at (i32.sub (local.get $at) (i32.const 1)))
        (i32.add (i32.const 48) (i32.rem_u (local.get $number) (i32.const 10))))
      (br_if $digit (local.tee $number (i32.div_u (local.get $number) (i32.const 10)))))
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (i32.sub (i32.const 32) (local.get $at)))
    (if (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)) (then (unreachable))))
  (func (export "_start") (local $number i32) (local $multiple i32)
    (local.set $number (i32.const 2))
    (loop $candidate
      (if (i32.eqz (i32.load8_u offset=32 (local.get $number)))
        (then
          (call $print (local.tee $multiple (local.get $number)))
          (loop $strike
            (i32.store8 offset=32 (local.get $multiple) (i32.const 1))
            (local.set $multiple (i32.add (local.get $multiple) (local.get $number)))
            (br_if $strike (i32.lt_u (local.get $multiple) (global.get $limit))))))
      (local.set $number (i32.add (local.get $number) (i32.const 1)))
      (br_if $candidate (i32.lt_u (local.get $number) (global.get $limit))))))
