;; passes: conventions
;; The private function only compares its parameters as signed numbers. The export's stays unsigned.
;; run: @run(-1) = 1
(module
  (func $less (param i32 i32) (result i32) (i32.lt_s (local.get 0) (local.get 1)))
  (func (export "run") (param i32) (result i32) (call $less (local.get 0) (i32.const 0))))
;; expect
