//! The WebAssembly front end and back ends of ungoto.
