//! Writes ungoto's IR as Python.
