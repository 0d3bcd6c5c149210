;; passes: anchors
;; Once `$p` has been accessed, 12 more can't wrap. 12 less can, and keeps its test.
;; run: @around(16) = 7
(module
  (memory 1)
  (data (i32.const 4) "\01")
  (data (i32.const 16) "\02")
  (data (i32.const 28) "\04")
  (func (export "around") (param $p i32) (result i32)
    (i32.load (local.get $p))
    (i32.or (i32.load (i32.add (local.get $p) (i32.const 12))))
    (i32.or (i32.load (i32.sub (local.get $p) (i32.const 12))))))
;; expect
