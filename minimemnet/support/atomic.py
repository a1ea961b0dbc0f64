"""Write every command's output: reserve the target, build the result aside, and move it in.

`reserved_file` and `reserved_folder` come first, before any work is done. They refuse a target
that must not be replaced or that another command is writing. `atomic_file` and `atomic_entries`
then do the writing, so that a full disk or Ctrl-C leaves the old files as they were.
"""

import errno
import glob
import json
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from minimemnet.support.errors import UserError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

LOCK = ".lock"
PARTIAL = ".partial-"  # marks the name of a folder in which something is still being built
RETRIES_ON_WINDOWS = 100
ACCESS_LIST = "system.posix_acl_access"


@contextmanager
def reserved_file(
    path: Path, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> Iterator[None]:
    """Keep this file for the running command, which reads the files `inputs`."""
    refuse_inputs([path], inputs)
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a file; give the name of one")
    target = path.resolve()  # A link is written through, and stays a link.
    with _locked(target.parent, f".{target.name[:50]}", path):
        if path.exists() and not overwrite:
            raise UserError(f"{path} already exists; give another name, or add --overwrite")
        yield


@contextmanager
def reserved_folder(folder: Path) -> Iterator[None]:
    """Keep this folder for the running command. A new folder that stays empty is removed again."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and a folder is needed; give another name")
    with _locked(folder.resolve(), "", folder):
        yield


def entries(folder: Path) -> list[Path]:
    """Return what a reserved folder holds, apart from its lock."""
    return sorted(path for path in folder.iterdir() if path.name != LOCK)


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse to replace a file that the command reads, under whatever name or link it is given."""
    existing = [target for target in targets if target.exists()]
    for source in filter(os.path.exists, inputs):
        for target in filter(lambda target: target.samefile(source), existing):
            raise UserError(f"{target} is an input of this command; write somewhere else")


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = path.resolve()
    with _workplace(target.parent, f".{target.name[:50]}", path) as workplace:
        new = workplace / target.name
        with new.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _copy_access(target, new)
        _rename(new, target)


@contextmanager
def atomic_entries(
    folder: Path, replaces: Sequence[str] = (), updates: Sequence[str] = ()
) -> Iterator[Path]:
    """Give an empty folder, whose entries all move into the reserved `folder` at the end.

    The old entries named in `replaces` leave in that order, and the new ones arrive in the
    opposite order. So name first the entry without which the folder cannot be used. Those
    named in `updates` never leave: each is replaced in one step, before any other entry arrives.
    """
    with _workplace(folder, "", folder) as old:
        new = old / ".new"
        new.mkdir()
        yield new
        names = [*replaces, *sorted(set(os.listdir(new)).difference(replaces, updates))]
        moves = [(folder / name, old / name) for name in names if (folder / name).exists()]
        for name in (*updates, *reversed(names)):
            if (new / name).exists():
                _copy_access(folder / name, new / name)
                moves.append((new / name, folder / name))
        try:
            for source, destination in moves:
                _rename(source, destination)
        except BaseException:  # Also after Ctrl-C, the moves that were made are taken back.
            for source, destination in reversed(moves):
                if not source.exists() and source.name not in updates:
                    _rename(destination, source)
            raise


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


@contextmanager
def _locked(folder: Path, prefix: str, target: Path) -> Iterator[None]:
    """Hold the system's lock on a file in `folder`. It ends with the process, even a killed one."""
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / (prefix + LOCK)
    with lock.open("ab") as file:
        if not _acquire(file.fileno(), lock):
            raise UserError(
                f"another command is writing to {target}; wait for it, or write somewhere else"
            )
        try:
            for leftover in folder.glob(glob.escape(prefix) + PARTIAL + "[0-9a-f]" * 8):
                shutil.rmtree(leftover, ignore_errors=True)  # A killed command was building it.
            yield
        finally:
            if sys.platform == "win32":  # Windows cannot remove a file that is open.
                file.close()
            with suppress(OSError):
                lock.unlink()
                for path in new_folders:
                    path.rmdir()  # only if it has stayed empty


def _acquire(descriptor: int, lock: Path) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file after we opened it and before we locked it.
        return os.path.samestat(os.fstat(descriptor), lock.stat())
    except OSError as error:
        disk_has_no_locks = error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
        return disk_has_no_locks


@contextmanager
def _workplace(folder: Path, prefix: str, target: Path) -> Iterator[Path]:
    """Give a private folder to build in. Report a failure by the name that the user gave."""
    workplace = folder / (prefix + PARTIAL + secrets.token_hex(4))
    try:
        workplace.mkdir(0o777 if sys.platform == "win32" else 0o700)
        yield workplace
    except OSError as error:
        if PARTIAL in str(target):  # This lies in another workplace, which will report it.
            raise
        raise UserError(f"{target} could not be written: {error.strerror or error}") from None
    finally:
        shutil.rmtree(workplace, ignore_errors=True)


def _copy_access(old: Path, new: Path) -> None:
    """Give a new file the readers of any file that it replaces, or raise an error.

    Nothing is changed that is already the same, since some network drives refuse every change.
    """
    if not old.exists():
        return
    wanted, present = old.stat(), new.stat()
    if sys.platform != "win32" and wanted.st_uid != present.st_uid:
        with suppress(PermissionError):  # Only the superuser can give a file away.
            os.chown(new, wanted.st_uid, -1)
    if sys.platform != "win32" and wanted.st_gid != present.st_gid:
        try:
            os.chown(new, -1, wanted.st_gid)
        except PermissionError as error:
            raise OSError(error.errno, "you are not in the group of the old file") from None
    if wanted.st_mode != present.st_mode:
        shutil.copymode(old, new)
    if sys.platform == "linux":
        with suppress(OSError):  # Most files have no list of further readers.
            os.setxattr(new, ACCESS_LIST, os.getxattr(old, ACCESS_LIST))


def _rename(source: Path, destination: Path) -> None:
    """Rename a file. Windows refuses while another process reads it, so wait for the reader."""
    for _ in range(RETRIES_ON_WINDOWS if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return os.replace(source, destination)
        time.sleep(0.1)
    os.replace(source, destination)
