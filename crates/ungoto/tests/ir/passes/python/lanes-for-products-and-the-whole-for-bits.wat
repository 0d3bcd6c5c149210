;; passes: lanes
;; The product needs lanes, so they are loaded one by one. The comparison of bytes is faster on the whole.
;; run: @product(0) = 12
;; run: @search(0) = 1
(module
  (memory 1)
  (data (i32.const 0) "\00\00\00\00\03\00\00\00")
  (func (export "product") (param $p i32) (result i32)
    (i32x4.extract_lane 1 (i32x4.mul (v128.load (local.get $p)) (v128.const i32x4 1 4 1 1))))
  (func (export "search") (param $p i32) (result i32)
    (v128.any_true (i8x16.eq (v128.load (local.get $p)) (i8x16.splat (i32.const 3))))))
;; expect
    def f0_product(v0):
        U32_12[v0]
        return t if (t := U32_4[v0] * 4) <= 0x3FFFFFFF else t & 0xFFFFFFFF

    def f1_search(v0):
        v0 = (U64[v0] | U64_8[v0] << 64) ^ 0x3030303030303030303030303030303
        return (((v0 & 0x7F7F7F7F7F7F7F7F7F7F7F7F7F7F7F7F) + 0x7F7F7F7F7F7F7F7F7F7F7F7F7F7F7F7F | v0) ^ 0x80808080808080808080808080808080) & 0x80808080808080808080808080808080 != 0
