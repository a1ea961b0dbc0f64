"""Fetching a public file once: with a time-out, a checksum and no half-written result."""

import hashlib
import http.client
import os
import shutil
import sys
import tarfile
import urllib.error
import urllib.request
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from tqdm import tqdm

from minimemnet.data.files import BLOCK, replacing
from minimemnet.errors import UserError

TIMEOUT = 30  # seconds of silence from the server


@dataclass(frozen=True)
class Remote:
    name: str  # in the cache
    sha256: str
    addresses: tuple[str, ...]  # the same bytes at each


class _BadDownload(Exception):
    """The server answered, but not with the file."""


def cache_folder() -> Path:
    if chosen := os.environ.get("MINIMEMNET_CACHE"):
        return Path(chosen).expanduser()
    variable, usual = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", ".cache"))
    return Path(os.environ.get(variable) or Path.home() / usual) / "minimemnet"


def fetch(remote: Remote) -> Path:
    """The file in the cache, downloaded if it is not there yet."""
    path = cache_folder() / "downloads" / remote.name
    if path.exists():
        if _sha256(path) != remote.sha256:
            raise UserError(
                f"{path}: its checksum is wrong, so it is damaged or another file; "
                f"delete it and try again, or replace it with {remote.addresses[0]}"
            )
        return path
    failures = []
    for address in remote.addresses:
        try:
            with replacing(path) as stream:
                _download(address, remote, stream)
            return path
        except _BadDownload as failure:
            failures.append(f"{address} ({failure})")
    raise UserError(
        f"could not download {' or '.join(failures)}. "
        f"Try again, or get the file another way and save it as {path}"
    )


def unpack(archive: Path, names: Sequence[str], folder: Path) -> None:
    """Copy the files with these names out of a .zip or a .tar.gz, in the order given.

    We name every path that is written, so no path or link in an archive can lead elsewhere.
    """
    members: dict[str, Callable[[], IO[bytes] | None]]
    with ExitStack() as stack:
        if zipfile.is_zipfile(archive):
            zipped = stack.enter_context(zipfile.ZipFile(archive))
            members = {name: partial(zipped.open, name) for name in zipped.namelist()}
        else:
            tar = stack.enter_context(tarfile.open(archive))
            members = {item.name: partial(tar.extractfile, item) for item in tar if item.isfile()}
        by_name = {name.rpartition("/")[2]: opener for name, opener in members.items()}
        for name in names:
            if name not in by_name or (member := by_name[name]()) is None:
                raise UserError(f"{archive}: the archive has no file {name}")
            with member, replacing(folder / name) as stream:
                shutil.copyfileobj(member, stream)


def _download(address: str, remote: Remote, stream: IO[bytes]) -> None:
    digest, start = hashlib.sha256(), b""
    for block in _blocks(address, remote.name):  # errors in writing are not the network's
        start = start or block[:100]
        digest.update(block)
        stream.write(block)
    if digest.hexdigest() != remote.sha256:
        if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise _BadDownload("an HTML page came in place of the file, perhaps a network's log-in")
        raise _BadDownload("the checksum is wrong: the file has changed or was damaged on the way")


def _blocks(address: str, name: str) -> Iterator[bytes]:
    request = urllib.request.Request(address, headers={"User-Agent": "minimemnet"})
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            total = response.length
            with tqdm(desc=name, total=total, unit="B", unit_scale=True, disable=None) as bar:
                while block := response.read(1 << 16):
                    bar.update(len(block))
                    yield block
            if response.length:  # the bytes that were promised and never came
                raise _BadDownload(f"the connection was cut with {response.length:,} bytes to go")
    except urllib.error.HTTPError as error:
        error.close()
        raise _BadDownload(f"the server answered {error.code} {error.reason}") from None
    except urllib.error.URLError as error:
        raise _BadDownload(f"no connection: {error.reason}") from None
    except TimeoutError:
        raise _BadDownload(f"timed out: the server was silent for {TIMEOUT} s") from None
    except (OSError, http.client.HTTPException) as error:
        raise _BadDownload(f"the connection was cut: {error}") from None


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(BLOCK):
            digest.update(block)
    return digest.hexdigest()
