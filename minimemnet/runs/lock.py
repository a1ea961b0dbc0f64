"""One process at a time writes to a folder.

The lock is the operating system's, so it ends with the process, even one that was killed.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minimemnet.errors import UserError

LOCK = ".lock"

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and hold it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / LOCK
    with path.open("ab") as file:
        if not _acquire(file.fileno(), path):
            raise UserError(
                f"another command is writing to {folder}; wait for it, or give another --out"
            )
        try:
            yield
        finally:
            if sys.platform == "win32":  # which cannot remove a file that is open
                file.close()
            with suppress(OSError):
                path.unlink()


def _acquire(descriptor: int, path: Path) -> bool:
    try:
        _lock(descriptor)
        # The last holder may have removed the file between our opening and locking it.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError as error:
        return error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # a disk without locks
