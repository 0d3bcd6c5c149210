"""What Emscripten's JavaScript library gives a module. `host/emscripten.rs` lists the imports."""
