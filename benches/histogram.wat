(module
  (memory 1)
  (func (export "run") (param $n i32) (result i32) (local $state i32) (local $at i32) (local $most i32)
    (memory.fill (i32.const 0) (i32.const 0) (i32.const 1024))
    (loop $next
      (local.set $state (i32.add (i32.mul (local.get $state) (i32.const 69069)) (i32.const 1)))
      (local.set $at (i32.shl (i32.shr_u (local.get $state) (i32.const 24)) (i32.const 2)))
      (i32.store (local.get $at) (i32.add (i32.load (local.get $at)) (i32.const 1)))
      (if (i32.gt_u (i32.load (local.get $at)) (local.get $most))
        (then (local.set $most (i32.load (local.get $at)))))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $most)))
