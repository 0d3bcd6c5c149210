//! Optimization passes for ungoto's IR.
