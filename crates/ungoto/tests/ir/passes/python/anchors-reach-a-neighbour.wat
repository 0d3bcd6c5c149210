;; passes: anchors
;; Once `$p + 16` has been accessed, 12 more can't wrap. 12 less can, and keeps its test.
;; run: @around(0) = 7
(module
  (memory 1)
  (data (i32.const 4) "\01")
  (data (i32.const 16) "\02")
  (data (i32.const 28) "\04")
  (func (export "around") (param $p i32) (result i32)
    (i32.load (i32.add (local.get $p) (i32.const 16)))
    (i32.or (i32.load (i32.add (local.get $p) (i32.const 28))))
    (i32.or (i32.load (i32.add (local.get $p) (i32.const 4))))))
;; expect
    def f0_around(v0):
        v1 = v0 + 16
        if v1 > 0x3FFFFFFF:
            v1 = v1 & 0xFFFFFFFF
        return U32[v1] | U32_12[v1] | U32[t if (t := v0 + 4) <= 0x3FFFFFFF else t & 0xFFFFFFFF]
