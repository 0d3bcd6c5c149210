"""The file that holds the saved state. One process owns it at a time, and replaces it in one step.

Two files come and go beside it. Their names are fixed, so the next owner removes what a killed one left.
"""

from __future__ import annotations

import contextlib
import os
import sys

from .elements import Element
from .errors import fail
from .state import StateError, decode_state, encode_state

LOCK_SUFFIX = ".ungoto-lock"
DRAFT_SUFFIX = ".ungoto-draft"


def try_to_lock(descriptor: int) -> bool:
    """The system drops the lock with the process, however that ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def acquire_lock(path: str) -> int:
    """Gives the descriptor that holds the lock."""
    while True:
        with contextlib.ExitStack() as attempt:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            attempt.callback(os.close, descriptor)
            if not try_to_lock(descriptor):
                raise StateError("another process is using it")

            # The last owner may have removed the file since we opened it, and then it guards nothing.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    attempt.pop_all()
                    return descriptor


def remove_if_possible(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def sync_directory(path: str) -> None:
    """Makes a renaming outlast a power cut, where the system allows that."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class StateFile:
    def __init__(self) -> None:
        self.path = ""
        self.functions: dict[str, Element] = {}
        # None unless this process owns a file.
        self.lock: int | None = None

    def open(self, path: str, functions: dict[str, Element]) -> None:
        """Takes the file for this process, and loads it if it exists."""
        self.path = os.path.realpath(path)
        self.functions = functions
        try:
            self.lock = acquire_lock(self.path + LOCK_SUFFIX)
        except FileNotFoundError:
            raise StateError("its directory does not exist") from None
        except OSError as error:
            raise StateError(f"it cannot be written: {error.strerror}") from None
        remove_if_possible(self.path + DRAFT_SUFFIX)

        try:
            with open(self.path, "rb") as file:
                content = file.read()
        except FileNotFoundError:
            return
        except OSError as error:
            raise StateError(f"it cannot be read: {error.strerror}") from None
        decode_state(content, functions)

    def save(self) -> None:
        """Does nothing unless a file is open."""
        if self.lock is None:
            return
        content = encode_state(self.functions)
        draft = self.path + DRAFT_SUFFIX

        try:
            if os.path.exists(self.path) and not os.stat(self.path).st_mode & 0o222:
                raise StateError("it is read-only")
            with open(draft, "xb") as file:
                with contextlib.suppress(OSError):
                    os.chmod(draft, os.stat(self.path).st_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, self.path)
        except OSError as error:
            raise StateError(f"it cannot be written: {error.strerror}") from None
        finally:
            remove_if_possible(draft)
        sync_directory(os.path.dirname(self.path))

    def close(self) -> None:
        if self.lock is None:
            return
        # Windows removes no file that anybody has open. Elsewhere, only the lock's holder may remove it.
        if sys.platform == "win32":
            os.close(self.lock)
            remove_if_possible(self.path + LOCK_SUFFIX)
        else:
            remove_if_possible(self.path + LOCK_SUFFIX)
            os.close(self.lock)
        self.lock = None


state_file = StateFile()


def save_state() -> None:
    """The primitive."""
    try:
        state_file.save()
    except StateError as error:
        fail(f"the state file was left as it is, because {error}")
