;; A library. Write bytes into its memory, then call crc32(address, length).
(module
  (memory (export "memory") 1)
  (func (export "crc32") (param $at i32) (param $length i32) (result i32)
    (local $crc i32) (local $end i32) (local $bits i32)
    (local.set $crc (i32.const -1))
    (local.set $end (i32.add (local.get $at) (local.get $length)))
    (block $done
      (loop $byte
        (br_if $done (i32.eq (local.get $at) (local.get $end)))
        (local.set $crc (i32.xor (local.get $crc) (i32.load8_u (local.get $at))))
        (local.set $bits (i32.const 8))
        (loop $bit
          (local.set $crc
            (i32.xor
              (i32.shr_u (local.get $crc) (i32.const 1))
              (select (i32.const 0xedb88320) (i32.const 0) (i32.and (local.get $crc) (i32.const 1)))))
          (br_if $bit (local.tee $bits (i32.sub (local.get $bits) (i32.const 1)))))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (br $byte)))
    (i32.xor (local.get $crc) (i32.const -1))))
