;; What the modules of `wasm-opt -ttf` import. All that they log goes into `digest`.
(module
  (tag $thrown)
  (global $digest (export "digest") (mut i64) (i64.const 0))
  (func $log (export "log-i64") (param i64)
    (global.set $digest
      (i64.add (i64.mul (global.get $digest) (i64.const 1000003)) (i64.add (local.get 0) (i64.const 1)))))
  (func $log-i32 (export "log-i32") (export "call-export") (param i32)
    (call $log (i64.extend_i32_u (local.get 0))))
  (func (export "log-f32") (param f32) (call $log-i32 (i32.reinterpret_f32 (local.get 0))))
  (func (export "log-f64") (param f64) (call $log (i64.reinterpret_f64 (local.get 0))))
  (func (export "log-v128") (param v128)
    (call $log (i64x2.extract_lane 0 (local.get 0)))
    (call $log (i64x2.extract_lane 1 (local.get 0))))
  (func (export "throw") (throw $thrown))

  ;; These would reach back into the module. Here they only note that they were called.
  (func (export "call-export-catch") (param i32) (result i32) (call $log-i32 (local.get 0)) (i32.const 0))
  (func $log-reference (export "call-ref") (param funcref) (call $log-i32 (ref.is_null (local.get 0))))
  (func (export "call-ref-catch") (param funcref) (result i32) (call $log-reference (local.get 0)) (i32.const 1))
  (func (export "table-get") (param i32) (result funcref) (call $log-i32 (local.get 0)) (ref.null func))
  (func (export "table-set") (param i32 funcref) (call $log-i32 (local.get 0)) (call $log-reference (local.get 1))))
