"""Fetch a public file once, with a time-out, a checksum and no half-written result."""

import hashlib
import http.client
import os
import shutil
import ssl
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

from minimemnet.corpus.files import BLOCK
from minimemnet.support.atomic import atomic_file
from minimemnet.support.errors import UserError

TIMEOUT = 30  # seconds of silence from the server
_NO_CERTIFICATE = (
    "the server's certificate could not be verified. With python.org's build for macOS, run "
    '"Install Certificates.command" in Python\'s folder under /Applications; elsewhere, set '
    "SSL_CERT_FILE to your network's certificates"
)


@dataclass(frozen=True)
class Remote:
    name: str  # in the cache
    sha256: str
    addresses: tuple[str, ...]  # the same bytes at each
    mirrors: tuple[tuple[str, str], ...] = ()  # address and SHA-256 of copies with other bytes

    def checksums(self) -> dict[str, str]:
        """Return every address with its file's checksum, in the order in which they are tried."""
        return dict.fromkeys(self.addresses, self.sha256) | dict(self.mirrors)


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


def fetch(remotes: Sequence[Remote]) -> list[Path]:
    """Return the files' paths in the cache, and download those that are not there yet."""
    paths = [cache_folder() / "downloads" / remote.name for remote in remotes]
    for remote, path in zip(remotes, paths, strict=True):
        if path.exists() and _sha256(path) not in remote.checksums().values():
            raise UserError(
                f"{path}: its checksum is wrong, so it is damaged or another file; "
                f"delete it and try again, or replace it with {remote.addresses[0]}"
            )
        if not path.exists() and (failures := _try_addresses(remote, path)):
            by_hand = ", and ".join(
                f"{' or '.join(remote.checksums())} as {path}"
                for remote, path in zip(remotes, paths, strict=True)
                if not path.exists()
            )
            raise UserError(
                f"could not download {remote.name}: {'; '.join(failures)}. "
                f"Try again, or get it another way: save {by_hand}"
            )
    return paths


def _try_addresses(remote: Remote, path: Path) -> list[str]:
    """Download the file. If that fails, return what went wrong at each address."""
    path.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    for address in remote.checksums():
        try:
            with atomic_file(path) as stream:
                _download(address, remote, stream)
            return []
        except _BadDownload as failure:
            failures.append(f"{failure} ({address})")
    return failures


def unpack(archive: Path, names: Sequence[str], folder: Path) -> None:
    """Copy the files whose paths end in these names out of a .zip or a .tar.gz.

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
        for name in names:
            found = [opener for path, opener in members.items() if f"/{path}".endswith(f"/{name}")]
            if not found or (member := found[-1]()) is None:
                raise UserError(f"{archive}: the archive has no file {name}")
            with member, (folder / Path(name).name).open("wb") as stream:
                shutil.copyfileobj(member, stream)


def _download(address: str, remote: Remote, stream: IO[bytes]) -> None:
    digest, start = hashlib.sha256(), b""
    for block in _blocks(address, remote.name):  # errors in writing are not the network's
        start = start or block[:100]
        digest.update(block)
        stream.write(block)
    if digest.hexdigest() != remote.checksums()[address]:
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
        if isinstance(error.reason, ssl.SSLCertVerificationError):
            raise _BadDownload(_NO_CERTIFICATE) from None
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
