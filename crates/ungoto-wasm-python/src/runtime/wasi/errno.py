"""WASI's error numbers."""

from __future__ import annotations

import errno

_EACCES = 2
_EAGAIN = 6
_EBADF = 8
_EBUSY = 10
_EEXIST = 20
_EILSEQ = 25
_EINVAL = 28
_EIO = 29
_EISDIR = 31
_ELOOP = 32
_ENAMETOOLONG = 37
_ENOENT = 44
_ENOMEM = 48
_ENOSYS = 52
_ENOTDIR = 54
_ENOTSOCK = 57
_ENOTSUP = 58
_ENOTTY = 59
_EPERM = 63
_EPIPE = 64
_ERANGE = 68
_ESPIPE = 70
_EXDEV = 75

# POSIX's names without their E, in the order of WASI's numbers from 1.
_ERRNO_NAMES = (
    "2BIG ACCES ADDRINUSE ADDRNOTAVAIL AFNOSUPPORT AGAIN ALREADY BADF BADMSG BUSY CANCELED CHILD "
    "CONNABORTED CONNREFUSED CONNRESET DEADLK DESTADDRREQ DOM DQUOT EXIST FAULT FBIG HOSTUNREACH IDRM "
    "ILSEQ INPROGRESS INTR INVAL IO ISCONN ISDIR LOOP MFILE MLINK MSGSIZE MULTIHOP NAMETOOLONG NETDOWN "
    "NETRESET NETUNREACH NFILE NOBUFS NODEV NOENT NOEXEC NOLCK NOLINK NOMEM NOMSG NOPROTOOPT NOSPC NOSYS "
    "NOTCONN NOTDIR NOTEMPTY NOTRECOVERABLE NOTSOCK NOTSUP NOTTY NXIO OVERFLOW OWNERDEAD PERM PIPE PROTO "
    "PROTONOSUPPORT PROTOTYPE RANGE ROFS SPIPE SRCH STALE TIMEDOUT TXTBSY XDEV"
)


class _ErrnoError(Exception):
    """Ends a WASI call with one of WASI's error numbers."""

    def __init__(self, code: int) -> None:
        self.code = code


def _errno_of(error: OSError) -> int:
    if isinstance(error, BrokenPipeError):
        return _EPIPE
    for code, name in enumerate(_ERRNO_NAMES.split(), 1):
        if getattr(errno, "E" + name, -1) == error.errno:
            return code
    return _EIO
