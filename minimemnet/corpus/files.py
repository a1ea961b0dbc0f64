"""Open a user's text file, which is UTF-8, plain or gzipped, with any line ends."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import IO, TextIO

from minimemnet.support.errors import UserError

MAX_LINE = 10_000_000  # characters in a line, except in a JSON file
MAX_UNPACKING = 200  # how many times its own size a .gz may unpack to, beyond the first MAX_LINE
BLOCK = 1 << 20  # characters read at a time
STDIN = Path("-")  # the name that stands for standard input

NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # a byte that is not UTF-8 is read as a surrogate
NOT_UTF8 = (
    "this is not UTF-8 text; save it as plain text in UTF-8 "
    "(an archive must be unpacked, and a gzipped file's name must end in .gz)"
)


class Malformed(UserError):
    """A piece of text is faulty. The code that raises this does not know its file or line."""


class Item(int):
    """This numbers an item of a JSON array, and stands where another file has a line number."""


def position(line: int) -> str:
    return f"item {line}" if isinstance(line, Item) else f"line {line}"


def place(path: Path, line: int) -> str:
    return f"{'standard input' if path == STDIN else path}, {position(line)}"


def error_at(path: Path, line: int, cause: str) -> UserError:
    return UserError(f"{place(path, line)}: {cause}")


@contextmanager
def located(path: Path, line: int) -> Iterator[None]:
    """Put the file and the line before any `Malformed` raised inside."""
    try:
        yield
    except Malformed as fault:
        raise error_at(path, line, str(fault)) from None


def excerpt(text: str) -> str:
    """Return a user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 50 else text[:47] + "...")


def display_name(path: Path) -> str:
    """Return the name of the file or folder that a path leads to, even if the path is `.`."""
    return "standard input" if path == STDIN else os.path.basename(os.path.abspath(path))


def read_blocks(path: Path, strict: bool = True) -> Iterator[str]:
    """Yield the file's text in blocks, with every line end as a line feed.

    Unless `strict`, bytes that are not UTF-8 are left for the caller to find with `NOT_TEXT`.
    """
    line = 1
    try:
        with io.TextIOWrapper(_open(path), "utf-8-sig", "surrogateescape") as stream:
            while block := stream.read(BLOCK):
                suspect = "\0" in block or (strict and not block.isascii())
                if suspect and (bad := NOT_TEXT.search(block)):
                    raise error_at(path, line + block.count("\n", 0, bad.start()), NOT_UTF8)
                line += block.count("\n")
                yield block
    except EOFError:
        raise UserError(f"{path}: this .gz file is cut off; copy or download it again") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path}: this .gz file is damaged, or is not gzipped ({error})") from None
    except OSError as error:
        cause = "this is a folder, not a file" if path.is_dir() else error.strerror
        raise UserError(f"{path}: {cause}") from None


def _open(path: Path) -> IO[bytes] | gzip.GzipFile:
    if path == STDIN:
        return io.BytesIO(_all_bytes(sys.stdin))
    if path.suffix.lower() == ".gz":
        _refuse_bomb(path)
        return gzip.open(path)
    return path.open("rb")


@lru_cache(maxsize=1)  # a pipe can be read only once, and a file is opened again after recognition
def _all_bytes(stdin: TextIO | None) -> bytes:
    return b"" if stdin is None else stdin.buffer.read()


def _refuse_bomb(path: Path) -> None:
    limit = MAX_LINE + MAX_UNPACKING * path.stat().st_size
    with gzip.open(path) as stream:
        while stream.read(BLOCK):
            if stream.tell() > limit:
                raise UserError(
                    f"{path}: it unpacks to over {MAX_UNPACKING} times its size, which is the "
                    "limit; if you trust the file, unpack it first"
                )


def read_lines(path: Path, strict: bool = True) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number and without its line end."""
    first, unfinished = 1, ""
    for block in read_blocks(path, strict):
        lines = (unfinished + block).split("\n")
        if len(lines[0]) > MAX_LINE:  # the other lines are shorter than a block
            raise error_at(path, first, f"the line is over the limit of {MAX_LINE:,} characters")
        unfinished = lines.pop()
        yield from compress(enumerate(lines, first), map(str.strip, lines))
        first += len(lines)
    if unfinished.strip():
        yield first, unfinished


def read_text(path: str | Path) -> str:
    """Return the whole of a short file, such as one passage."""
    text = ""
    for block in read_blocks(Path(path)):
        text += block
        if len(text) > MAX_LINE:
            raise UserError(f"{path}: the text is over the limit of {MAX_LINE:,} characters")
    return text
