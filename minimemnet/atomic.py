"""Write a file so that a reader finds the old one or the new one, and never half of either."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from minimemnet.errors import UserError

RETRIES = 100


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _rename(partial, path)
    except OSError as error:
        raise UserError(f"{path} could not be written: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _rename(partial: Path, path: Path) -> None:
    """Windows refuses to replace a file while another process reads it, so wait for the reader."""
    for _ in range(RETRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return os.replace(partial, path)
        time.sleep(0.1)
    os.replace(partial, path)


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a file that must not be replaced."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a file; give --out the name of one")
    if path.exists() and not overwrite:
        raise UserError(f"{path} already exists; give another --out, or --overwrite to replace it")


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")
