"""WASI preview 1. `state.py` says what a call is."""
