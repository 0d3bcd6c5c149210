"""Vectors, and the accesses of memory that no view does."""
