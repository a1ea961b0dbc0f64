"""The odd records of a published corpus. A few are skipped and counted; many are an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from minimemnet.console import warn
from minimemnet.corpus.files import Malformed, error_at, place

LISTED = 5  # the blemishes that a warning shows


class Blemish(NamedTuple):
    """A record that cannot be read, in a file whose other records may be sound."""

    path: Path
    line: int
    cause: str


@contextmanager
def noted(blemishes: list[Blemish], path: Path, line: int) -> Iterator[None]:
    """Add any `Malformed` raised inside to the list, and go on after the block."""
    try:
        yield
    except Malformed as fault:
        blemishes.append(Blemish(path, line, str(fault)))


def tolerate(blemishes: list[Blemish], total: int, unit: str, common: bool = False) -> None:
    """Warn of the records that were skipped, or refuse the file if they are too many.

    One in a hundred may be skipped. Of a `common` kind, which sound corpora have, one in ten
    may be, and in a small file up to three if they are at most a third.
    """
    if not blemishes:
        return
    allowed = max(total // 10, min(3, total // 3)) if common else total // 100
    count = f"{len(blemishes):,} of {total:,} {unit}"
    if len(blemishes) > allowed:
        path, line, cause = min(blemishes)
        more = f" ({count} cannot be read)" if len(blemishes) > 1 else ""
        raise error_at(path, line, cause + more)
    lines = [f"{place(path, line)}: {cause}" for path, line, cause in sorted(blemishes)[:LISTED]]
    if len(blemishes) > LISTED:
        lines.append(f"and {len(blemishes) - LISTED:,} more")
    warn("\n  ".join([f"warning: skipped {count}", *lines]))
