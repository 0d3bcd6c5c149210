"""`ffi` and `lib`, as the cffi package has them. The compiler's `cffi/` reads the types from DWARF."""
