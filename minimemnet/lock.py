"""Let one process at a time write to a file or a folder.

The lock is the operating system's, so it ends with the process, even one that was killed.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minimemnet.errors import UserError

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def locked(lock_file: Path, target: Path) -> Iterator[None]:
    """Hold the lock file that stands for `target`, or refuse if another process holds it."""
    with lock_file.open("ab") as file:
        if not _acquire(file.fileno(), lock_file):
            raise UserError(
                f"another command is writing to {target}; wait for it, or write somewhere else"
            )
        try:
            yield
        finally:
            if sys.platform == "win32":  # Windows cannot remove a file that is open.
                file.close()
            with suppress(OSError):
                lock_file.unlink()


def _acquire(descriptor: int, lock_file: Path) -> bool:
    try:
        _lock(descriptor)
        # The last holder may have removed the file after we opened it and before we locked it.
        return os.path.samestat(os.fstat(descriptor), lock_file.stat())
    except OSError as error:
        disk_has_no_locks = error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
        return disk_has_no_locks
