"""Write every command's output: reserve the target, build the result aside, and move it in.

`reserved_file` and `reserved_folder` come first, before any work is done. They refuse a target
that must not be replaced or that another command is writing. `atomic_file` and `atomic_entries`
then do the writing, so that a full disk or Ctrl-C leaves the old files as they were.
"""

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

from minimemnet import interrupts
from minimemnet.errors import UserError
from minimemnet.lock import locked

LOCK = ".lock"
PARTIAL = ".partial-"  # marks the name of a file or folder that is still being built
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
    target = _followed(path)
    with _made(target.parent), locked(target.with_name(_hidden(target) + LOCK), path):
        if path.exists() and not overwrite:
            raise UserError(f"{path} already exists; give another name, or add --overwrite")
        _remove_leftovers(target.parent, glob.escape(_hidden(target)))
        yield


@contextmanager
def reserved_folder(folder: Path) -> Iterator[None]:
    """Keep this folder for the running command. A new folder that stays empty is removed again."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and a folder is needed; give another name")
    with _made(_followed(folder)), locked(folder / LOCK, folder):
        _remove_leftovers(folder, ".*")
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
    target = _followed(path)
    partial = target.with_name(_hidden(target) + PARTIAL + secrets.token_hex(4))
    try:
        with _reported(path):
            with partial.open("xb") as file:
                if target.exists():
                    _copy_access(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _rename(partial, target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_entries(
    folder: Path, replaces: Sequence[str] = (), updates: Sequence[str] = ()
) -> Iterator[Path]:
    """Give an empty folder, whose entries all move into the reserved `folder` at the end.

    The old entries named in `replaces` leave in that order, and the new ones arrive in the
    opposite order. So name first the entry without which the folder cannot be used. Those
    named in `updates` never leave: each is replaced in one step, before any other entry arrives.
    """
    workplace = folder / f".entries{PARTIAL}{secrets.token_hex(4)}"
    new, old = workplace / "new", workplace / "old"
    try:
        with _reported(folder):
            new.mkdir(parents=True)
            old.mkdir()
            yield new
            others = [path.name for path in new.iterdir() if path.name not in replaces]
            names = [*replaces, *(name for name in others if name not in updates)]
            leaving = [name for name in names if (folder / name).exists()]
            arriving = [name for name in (*updates, *names[::-1]) if (new / name).exists()]
            for name in filter(lambda name: (folder / name).exists(), arriving):
                _copy_access(folder / name, new / name)
            moves = [(folder / name, old / name) for name in leaving]
            moves += [(new / name, folder / name) for name in arriving]
            _rename_all(moves, [folder / name for name in updates])
    finally:
        with interrupts.postponed():
            shutil.rmtree(workplace, ignore_errors=True)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder that takes this new name at the end. It is for a cache, without a lock.

    If another process has made the same folder in the meantime, that one is kept.
    """
    partial = folder.with_name(_hidden(folder) + PARTIAL + secrets.token_hex(4))
    try:
        with _reported(folder):
            partial.mkdir(parents=True)
            yield partial
            if not folder.exists():
                _rename(partial, folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def _copy_access(old: Path, new: Path) -> None:
    """Give a new file the readers of the one that it replaces, or raise an error.

    Nothing is changed that is already the same, since some network drives refuse every change.
    """
    wanted, present = old.stat(), new.stat()
    if sys.platform != "win32":
        if wanted.st_uid != present.st_uid:
            with suppress(PermissionError):  # Only the superuser can give a file away.
                os.chown(new, wanted.st_uid, -1)
        if wanted.st_gid != present.st_gid:
            try:
                os.chown(new, -1, wanted.st_gid)
            except PermissionError as error:
                raise OSError(error.errno, "you are not in the group of the old file") from None
    if wanted.st_mode != new.stat().st_mode:
        shutil.copymode(old, new)
    if sys.platform == "linux":
        with suppress(OSError):  # Most files have no list of further readers.
            os.setxattr(new, ACCESS_LIST, os.getxattr(old, ACCESS_LIST))


def _followed(path: Path) -> Path:
    """Return the place that a path leads to, so that a link is written through and stays a link."""
    return Path(os.path.realpath(path))


def _hidden(path: Path) -> str:
    """Return a hidden name for files beside this one, short enough to take a suffix."""
    return "." + path.name[:50]


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. At the end, remove those new ones that are still empty."""
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for path in new_folders:
                path.rmdir()


def _remove_leftovers(folder: Path, pattern: str) -> None:
    """Remove what a killed command was building. Only the holder of the lock may do so."""
    for path in folder.glob(f"{pattern}{PARTIAL}{'[0-9a-f]' * 8}"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def _reported(target: Path) -> Iterator[None]:
    """Report a failure to write by the name that the user gave, and not by a temporary one."""
    try:
        yield
    except OSError as error:
        raise _NotWritten(target, error.strerror or str(error)) from None
    except _NotWritten as error:
        raise _NotWritten(target, error.cause) from None


class _NotWritten(UserError):
    def __init__(self, target: Path, cause: str) -> None:
        super().__init__(f"{target} could not be written: {cause}")
        self.cause = cause


def _rename_all(moves: Sequence[tuple[Path, Path]], irreversible: Sequence[Path]) -> None:
    """Make all of these moves or, if one fails, none of them."""
    done: list[tuple[Path, Path]] = []
    with interrupts.postponed():
        try:
            for source, destination in moves:
                _rename(source, destination)
                done.append((source, destination))
        except OSError:
            for source, destination in reversed(done):
                if destination not in irreversible:
                    _rename(destination, source)
            raise


def _rename(source: Path, destination: Path) -> None:
    """Rename a file. Windows refuses while another process reads it, so wait for the reader."""
    for _ in range(RETRIES_ON_WINDOWS if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return os.replace(source, destination)
        time.sleep(0.1)
    os.replace(source, destination)
