"""A program that makes whichever WASI call a test asks for, on ungoto's runtime or on wasmtime."""

import struct

EBADF, EBUSY, EEXIST, EINVAL, EISDIR, ELOOP, ENOENT = 8, 10, 20, 28, 31, 32, 44
ENOTDIR, ENOTEMPTY, ENOTSOCK, ENOTSUP, EPERM, ESPIPE = 54, 55, 57, 58, 63, 70
CREATE, DIRECTORY, EXCLUSIVE, TRUNCATE = 1, 2, 4, 8
READ, WRITE = 2, 64
APPEND = 1

# The granted directories' descriptors.
WORK, READ_ONLY = 3, 4

# Where results and inputs go in the program's memory.
OUT, BUFFER, INPUTS = 64, 1024, 32768

# Each call's parameters: `i` is an i32, and `I` an i64.
SIGNATURES = dict(
    entry.split(":")
    for entry in """
    args_get:ii args_sizes_get:ii environ_get:ii environ_sizes_get:ii clock_res_get:ii clock_time_get:iIi
    fd_advise:iIIi fd_allocate:iII fd_close:i fd_datasync:i fd_fdstat_get:ii fd_fdstat_set_flags:ii
    fd_fdstat_set_rights:iII fd_filestat_get:ii fd_filestat_set_size:iI fd_filestat_set_times:iIIi
    fd_pread:iiiIi fd_prestat_get:ii fd_prestat_dir_name:iii fd_pwrite:iiiIi fd_read:iiii fd_readdir:iiiIi
    fd_renumber:ii fd_seek:iIii fd_sync:i fd_tell:ii fd_write:iiii path_create_directory:iii
    path_filestat_get:iiiii path_filestat_set_times:iiiiIIi path_link:iiiiiii path_open:iiiiiIIii
    path_readlink:iiiiii path_remove_directory:iii path_rename:iiiiii path_symlink:iiiii path_unlink_file:iii
    poll_oneoff:iiii proc_exit:i proc_raise:i sched_yield: random_get:ii sock_accept:iii sock_recv:iiiiii
    sock_send:iiiii sock_shutdown:ii
    """.split()  # noqa: SIM905
)


def proxy_module(snapshot="wasi_snapshot_preview1"):
    imports = functions = ""
    for name, letters in SIGNATURES.items():
        if (snapshot, name) == ("wasi_unstable", "sock_accept"):
            continue
        params = " ".join("i64" if letter == "I" else "i32" for letter in letters)
        signature = f"(param {params})" + ("" if name == "proc_exit" else " (result i32)")
        arguments = " ".join(f"(local.get {index})" for index in range(len(letters)))
        imports += f'(import "{snapshot}" "{name}" (func ${name} {signature}))\n'
        functions += f'(func (export "{name}") {signature} (call ${name} {arguments}))\n'
    return f'(module {imports} (memory (export "memory") 1) {functions})'


class Guest:
    def __init__(self, call, read, write, trap):
        self.raw_call, self.read, self.write, self.trap = call, read, write, trap

    def call(self, name, *arguments):
        """Returns the errno. A string stands for its address and length, and so does a list of iovecs."""
        words, at = [], INPUTS
        for argument in arguments:
            if isinstance(argument, int):
                words.append(argument)
                continue
            if isinstance(argument, str):
                argument = argument.encode()
            data = (
                argument
                if isinstance(argument, bytes)
                else b"".join(struct.pack("<II", *v) for v in argument)
            )
            self.write(at, data)
            words += [at, len(argument)]
            at += len(data) + 7 & ~7
        return self.raw_call(name, *words)

    def get(self, layout, name, *arguments):
        """Makes a call whose last parameter points to its result."""
        assert self.call(name, *arguments, OUT) == 0
        fields = struct.unpack(layout, self.read(OUT, struct.calcsize(layout)))
        return fields if len(fields) > 1 else fields[0]

    def try_open(self, path, oflags=0, rights=READ, fdflags=0, at=WORK, follow=1):
        return self.call("path_open", at, follow, path, oflags, rights, 0, fdflags, OUT)

    def open(self, *arguments, **options):
        assert self.try_open(*arguments, **options) == 0
        return int.from_bytes(self.read(OUT, 4), "little")

    def send(self, fd, data):
        self.write(BUFFER, data)
        assert self.get("<I", "fd_write", fd, [(BUFFER, len(data))]) == len(data)

    def receive(self, fd, size=100):
        return self.read(BUFFER, self.get("<I", "fd_read", fd, [(BUFFER, size)]))


def generated_guest(module, **grants):
    exports = module.instantiate(wasi=module.Wasi(**grants)).exports
    return Guest(
        lambda name, *words: exports[name](*words), exports.memory.read, exports.memory.write, module.Trap
    )
