//! Which imports and exports are WASI's.

use wasmparser::{ExternalKind, FuncType};

use crate::module::{Import, Wasm};
use crate::ops::Type;

/// The parameters of each call of preview 1, with `I` for an i64. All but `proc_exit` return an i32.
const SIGNATURES: [(&str, &str); 17] = [
    ("", "sched_yield"),
    ("i", "fd_close fd_datasync fd_sync proc_exit proc_raise"),
    (
        "ii",
        "args_get args_sizes_get environ_get environ_sizes_get clock_res_get fd_fdstat_get fd_fdstat_set_flags",
    ),
    ("ii", "fd_filestat_get fd_prestat_get fd_renumber fd_tell random_get sock_shutdown"),
    ("iii", "fd_prestat_dir_name path_create_directory path_remove_directory path_unlink_file sock_accept"),
    ("iiii", "fd_read fd_write poll_oneoff"),
    ("iiiii", "path_filestat_get path_symlink sock_send"),
    ("iiiiii", "path_readlink path_rename sock_recv"),
    ("iiiiiii", "path_link"),
    ("iII", "fd_allocate fd_fdstat_set_rights"),
    ("iIIi", "fd_advise fd_filestat_set_times"),
    ("iiiIi", "fd_pread fd_pwrite fd_readdir"),
    ("iI", "fd_filestat_set_size"),
    ("iIi", "clock_time_get"),
    ("iIii", "fd_seek"),
    ("iiiiIIi", "path_filestat_set_times"),
    ("iiiiiIIii", "path_open"),
];

/// The runtime's function for `import`, if that is a call of WASI with the right type.
pub(super) fn implementation(import: &Import, ty: &FuncType) -> Option<String> {
    let (params, _) =
        SIGNATURES.iter().find(|(_, names)| names.split(' ').any(|name| name == import.name))?;
    let params = params.chars().map(|letter| if letter == 'I' { Type::I64 } else { Type::I32 });
    let results: &[Type] = if import.name == "proc_exit" { &[] } else { &[Type::I32] };
    let fits = import.module == "wasi_snapshot_preview1"
        && params.eq(ty.params().iter().copied())
        && ty.results() == results;
    fits.then(|| format!("_wasi_{}", import.name))
}

/// The function exported as `name`, if it takes nothing.
pub(super) fn entry_point(set: &Wasm, name: &str) -> Option<u32> {
    let export =
        set.exports.iter().find(|export| export.name == name && export.kind == ExternalKind::Func)?;
    set.signature_of(export.index).params().is_empty().then_some(export.index)
}
