;; passes: conventions
;; The private function only compares its parameters as signed numbers. The export's stays unsigned.
;; run: @run(-1) = 1
(module
  (func $less (param i32 i32) (result i32) (i32.lt_s (local.get 0) (local.get 1)))
  (func (export "run") (param i32) (result i32) (call $less (local.get 0) (i32.const 0))))
;; expect
    def f0_less(v0, v1):
        return v0 < v1

    def f1_run(v0):
        return f0_less(v0 if v0 <= 0x3FFFFFFF else (v0 + 0x80000000 & 0xFFFFFFFF) - 0x80000000, 0)
