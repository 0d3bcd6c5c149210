//! The kernel's Python files, from which each program takes what it needs.

use std::sync::LazyLock;

use ungoto_ir::stored::checksum;
use ungoto_python::Runtime;

macro_rules! kernel_files {
    ($($name:literal)*) => { &[$(include_str!(concat!("../kernel/", $name, ".py"))),*] };
}

const KERNEL_FILES: &[&str] = kernel_files!(
    "stats" "elements" "heap" "store" "errors" "scalars" "signals" "console" "handler" "requested" "direct"
    "tasks" "calls" "state" "state_file" "primitives" "graph" "snapshot" "jit" "program"
);

pub(super) static KERNEL: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(KERNEL_FILES));

/// Tells one kernel from another. [`compile_function`](crate::compile_function) writes code only for its own.
pub fn kernel_fingerprint() -> String {
    format!("{:08x}", u32::from_le_bytes(checksum(KERNEL_FILES.concat().as_bytes())))
}

const HEADER: &str = "\"\"\"A Modelverse program, compiled by ungoto. `--help` lists its options.\"\"\"\n\n";

/// The start of the file, for code that uses `names` of the kernel.
pub(super) fn kernel_for<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const PREPARATION: &str = "allow_long_integers";
    format!("{HEADER}{}\n\n{PREPARATION}()\n", KERNEL.bundle(names.chain([PREPARATION])))
}
