"""Write and read `model.npz` and `checkpoint.npz`: plain arrays and a JSON header, no pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.support.atomic import atomic_file
from minimemnet.support.errors import UserError

FORMAT_VERSION = 2

# What zipfile, NumPy's parser and our own look-ups raise when bytes are not what they should be.
_DAMAGE: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, EOFError, OSError)
_DAMAGE += (ValueError, KeyError, TypeError, AttributeError, RuntimeError, SyntaxError, TokenError)


def write_archive(
    path: Path, kind: str, header: dict[str, Any], arrays: Mapping[str, Array], backend: Backend
) -> None:
    """Write a header and arrays, which may be on the backend's device."""
    header = {"format": f"minimemnet {kind}", "version": FORMAT_VERSION, **header}
    arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():  # as `np.savez`, with one array on the host at a time
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, backend.to_host(array), allow_pickle=False)


class Archive:
    def __init__(self, members: zipfile.ZipFile) -> None:
        self.members = members
        self.header: dict[str, Any] = json.loads(self._read("header").tobytes())

    def _read(self, name: str) -> Array:
        with self.members.open(f"{name}.npy") as member:
            array: Array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # reading to the end also makes zipfile verify the checksum
                raise ValueError(f"{name} is longer than its shape")
        return array

    def floats(self, name: str, shape: tuple[int, ...]) -> Array:
        array = self._read(name)
        if array.shape != shape or array.dtype != np.float32:
            raise ValueError(f"{name} is {array.dtype} {array.shape}, not float32 {shape}")
        return array

    def digests(self, name: str) -> list[int]:
        array = self._read(name)
        if array.ndim != 1 or array.dtype != np.uint64:
            raise ValueError(f"{name} is {array.dtype} {array.shape}, not a row of uint64")
        return [*array.tolist()]


@contextmanager
def open_archive(path: Path, kind: str) -> Iterator[Archive]:
    """Open an archive, and report whatever goes wrong while it is read as damage to it."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as members:
                archive = Archive(members) if "header.npy" in members.namelist() else None
                if archive is None or archive.header.get("format") != f"minimemnet {kind}":
                    raise UserError(f"this is not a {kind} that minimemnet saved")
                if archive.header["version"] > FORMAT_VERSION:
                    raise UserError(
                        f"a newer minimemnet saved it, in format {archive.header['version']}; "
                        f"this one reads up to format {FORMAT_VERSION}, so please upgrade"
                    )
                yield archive
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        except _DAMAGE as error:
            cause = f"{type(error).__name__}: {error}"
            raise UserError(f"{path} is damaged, or is not a saved {kind} ({cause})") from None
