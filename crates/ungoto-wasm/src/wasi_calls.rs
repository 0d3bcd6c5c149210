//! The names and types of the calls of WASI preview 1, and of the snapshot before it.

use wasmparser::{ExternalKind, FuncType};

use crate::ir::{Type, Wasm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Snapshot {
    /// `wasi_unstable`, which has other numbers for `whence` and other layouts of two records.
    Unstable,
    Preview1,
}

impl Snapshot {
    /// The snapshot that is imported under the name `module`.
    pub fn named(module: &str) -> Option<Self> {
        match module {
            "wasi_unstable" => Some(Snapshot::Unstable),
            "wasi_snapshot_preview1" => Some(Snapshot::Preview1),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub snapshot: Snapshot,
    pub name: &'static str,
}

/// Each call with its parameters: `i` is an `i32` and `l` an `i64`.
const CALLS: &str = "args_get:ii args_sizes_get:ii environ_get:ii environ_sizes_get:ii clock_res_get:ii \
    clock_time_get:ili fd_advise:illi fd_allocate:ill fd_close:i fd_datasync:i fd_fdstat_get:ii \
    fd_fdstat_set_flags:ii fd_fdstat_set_rights:ill fd_filestat_get:ii fd_filestat_set_size:il \
    fd_filestat_set_times:illi fd_pread:iiili fd_prestat_get:ii fd_prestat_dir_name:iii fd_pwrite:iiili \
    fd_read:iiii fd_readdir:iiili fd_renumber:ii fd_seek:ilii fd_sync:i fd_tell:ii fd_write:iiii \
    path_create_directory:iii path_filestat_get:iiiii path_filestat_set_times:iiiilli path_link:iiiiiii \
    path_open:iiiiillii path_readlink:iiiiii path_remove_directory:iii path_rename:iiiiii path_symlink:iiiii \
    path_unlink_file:iii poll_oneoff:iiii proc_exit:i proc_raise:i sched_yield: random_get:ii sock_accept:iii \
    sock_recv:iiiiii sock_send:iiiii sock_shutdown:ii";

/// The call of this name, with its type.
pub fn named(snapshot: Snapshot, name: &str) -> Option<(Call, FuncType)> {
    if snapshot == Snapshot::Unstable && name == "sock_accept" {
        return None;
    }

    let mut calls = CALLS.split(' ').filter_map(|call| call.split_once(':'));
    let (name, params) = calls.find(|call| call.0 == name)?;
    let params = params.chars().map(|letter| if letter == 'i' { Type::I32 } else { Type::I64 });
    Some((Call { snapshot, name }, FuncType::new(params, (name != "proc_exit").then_some(Type::I32))))
}

/// The call of this name, or what is wrong with importing it as `ty`.
pub fn find(snapshot: Snapshot, name: &str, ty: &FuncType) -> Result<Call, &'static str> {
    let (call, wanted) = named(snapshot, name).ok_or("unknown import")?;
    if *ty == wanted { Ok(call) } else { Err("incompatible import type for") }
}

/// The index of the memory that WASI's pointers are into: the one exported as `memory`, or else the first.
pub fn memory(set: &Wasm) -> u32 {
    set.export("memory", ExternalKind::Memory).unwrap_or(0)
}
