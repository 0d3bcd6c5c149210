//! The imports that `runtime/emscripten/` has.
//!
//! An entry is `NAME:PARAMETERS:RESULT`, where `i` is an `i32`, `l` an `i64`, `f` an `f32` and `d` an `f64`. Its
//! Python function is `_em_` with the name, less its leading underscores and `emscripten_`, unless a fourth
//! part names another. Releases of Emscripten differ, so a name may stand twice.

use wasmparser::{FuncType, ValType};

/// These get the instance's `_Emscripten`.
const OF_THE_INSTANCE: &str = "\
    emscripten_resize_heap:i:i emscripten_get_heap_max::i emscripten_notify_memory_growth:i: \
    _emscripten_memcpy_js:iii: emscripten_memcpy_js:iii: emscripten_memcpy_big:iii::memcpy_js \
    emscripten_memcpy_big:iii:i abort:: _abort_js:: __assert_fail:iiii: __handle_stack_overflow:i: segfault:: \
    alignfault:: exit:i: emscripten_force_exit:i: _emscripten_runtime_keepalive_clear:: \
    emscripten_runtime_keepalive_push:: emscripten_runtime_keepalive_pop:: emscripten_check_blocking_allowed:: \
    __call_sighandler:ii: _setitimer_js:id:i _emscripten_system:i:i getentropy:ii:i emscripten_random::f \
    emscripten_num_logical_cores::i \
    emscripten_date_now::d emscripten_get_now::d _emscripten_get_now_is_monotonic::i emscripten_get_now_res::d \
    _gmtime_js:li: _localtime_js:li: _mktime_js:i:l _timegm_js:i:l _tzset_js:iii: _tzset_js:iiii: \
    strftime:iiii:i strftime_l:iiiii:i \
    _emscripten_throw_longjmp:: emscripten_longjmp:ii: getTempRet0::i setTempRet0:i: \
    __cxa_throw:iii: __cxa_rethrow:: __cxa_rethrow_primary_exception:i: __resumeException:i: \
    llvm_eh_typeid_for:i:i __cxa_begin_catch:i:i __cxa_get_exception_ptr:i:i __cxa_end_catch:: \
    __cxa_uncaught_exceptions::i __cxa_current_primary_exception::i __cxa_current_exception_type::i \
    __cxa_call_unexpected:i: __throw_exception_with_stack_trace:i:";

/// These get its `_Mounts`, and may fail with an error number.
const OF_THE_FILES: &str = "\
    __syscall_openat:iiii:i __syscall_newfstatat:iiii:i __syscall_stat64:ii:i __syscall_lstat64:ii:i \
    __syscall_faccessat:iiii:i __syscall_mkdirat:iii:i __syscall_rmdir:i:i __syscall_unlinkat:iii:i \
    __syscall_renameat:iiii:i __syscall_symlinkat:iii:i __syscall_symlink:ii:i __syscall_readlinkat:iiii:i \
    __syscall_truncate64:il:i __syscall_utimensat:iiii:i __syscall_fchmodat2:iiii:i __syscall_chmod:ii:i \
    __syscall_fchownat:iiiii:i __syscall_chdir:i:i __syscall_fchdir:i:i __syscall_getcwd:ii:i \
    __syscall_fstat64:ii:i __syscall_dup:i:i __syscall_dup3:iii:i __syscall_fcntl64:iii:i __syscall_ioctl:iii:i \
    __syscall_ftruncate64:il:i __syscall_fallocate:iill:i __syscall_fdatasync:i:i __syscall_fadvise64:illi:i \
    __syscall_fchmod:ii:i __syscall_fchown32:iii:i __syscall_getdents64:iii:i __syscall_poll:iii:i \
    __syscall__newselect:iiiii:i _mmap_js:iiiilii:i _munmap_js:iiiiil:i _msync_js:iiiiil:i \
    _emscripten_fs_load_embedded_files:i: _emscripten_get_progname:ii: \
    emscripten_out:i: emscripten_outn:ii::out emscripten_console_log:i::out \
    emscripten_err:i: emscripten_errn:ii::err emscripten_console_warn:i::err emscripten_console_error:i::err";

/// The names that only Emscripten's builds import, so that they need no other sign of it.
const UNMISTAKABLE: [&str; 5] = ["getTempRet0", "setTempRet0", "__assert_fail", "_js", "llvm_eh_typeid_for"];

/// One of the runtime's functions.
pub(super) struct Entry {
    /// The runtime's function that binds it to an instance.
    pub binder: &'static str,
    pub function: String,
    pub ty: FuncType,
}

pub(super) fn is_unmistakable(name: &str) -> bool {
    UNMISTAKABLE.iter().any(|end| name.ends_with(end))
}

/// What the runtime has for the import `name`. It has any type of these two families that takes only `i32`s.
pub(super) fn entries(name: &str, params: usize) -> Vec<Entry> {
    let any_count = |binder, function: &str| Entry {
        binder,
        function: function.into(),
        ty: FuncType::new(vec![ValType::I32; params], [ValType::I32]),
    };
    let mut found: Vec<Entry> = all().filter(|(listed, _)| *listed == name).map(|(_, entry)| entry).collect();
    if name.starts_with("__cxa_find_matching_catch_") {
        found.push(any_count("_from_emscripten", "_em_cxa_find_matching_catch"));
    } else if name.starts_with("__syscall_") && found.is_empty() {
        found.push(any_count("_from_emscripten_files", "_em_unsupported"));
    }
    found
}

fn all() -> impl Iterator<Item = (&'static str, Entry)> {
    let tables = [("_from_emscripten", OF_THE_INSTANCE), ("_from_emscripten_files", OF_THE_FILES)];
    tables.into_iter().flat_map(|(binder, table)| table.split_whitespace().map(move |row| parse(binder, row)))
}

fn parse(binder: &'static str, row: &'static str) -> (&'static str, Entry) {
    let mut parts = row.split(':');
    let mut next = || parts.next().unwrap_or_default();
    let name = next();
    let ty = FuncType::new(types(next()), types(next()));
    let function = match next() {
        "" => name.trim_start_matches('_').trim_start_matches("emscripten_"),
        other => other,
    };
    (name, Entry { binder, function: format!("_em_{function}"), ty })
}

fn types(letters: &str) -> impl Iterator<Item = ValType> {
    letters.chars().map(|letter| match letter {
        'i' => ValType::I32,
        'l' => ValType::I64,
        'f' => ValType::F32,
        _ => ValType::F64,
    })
}

#[test]
fn the_runtime_has_each_entry() {
    for (name, entry) in all() {
        assert!(crate::runtime::RUNTIME.defines(&entry.function), "{name}");
    }
}
