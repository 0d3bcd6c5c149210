"""WASI 0.2, on the sandbox of preview 1."""
