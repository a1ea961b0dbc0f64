"""Skip and count a few bad records of a published corpus, and refuse a file that has many."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.files import Malformed, error_at, place
from minimemnet.support.console import warn

LISTED = 5  # the bad records that a warning shows


class BadRecord(NamedTuple):
    """This record cannot be read, although the other records of its file may be sound."""

    path: Path
    line: int
    cause: str


@contextmanager
def noted(bad_records: list[BadRecord], path: Path, line: int) -> Iterator[None]:
    """Add any `Malformed` raised inside to the list, and go on after the block."""
    try:
        yield
    except Malformed as fault:
        bad_records.append(BadRecord(path, line, str(fault)))


def tolerate(bad_records: list[BadRecord], total: int, unit: str, common: bool = False) -> None:
    """Warn of the records that were skipped, or refuse the file if they are too many.

    One in a hundred may be skipped. Of a `common` kind, which sound corpora have, one in ten
    may be, and in a small file up to three if they are at most a third.
    """
    if not bad_records:
        return
    allowed = max(total // 10, min(3, total // 3)) if common else total // 100
    count = f"{len(bad_records):,} of {total:,} {unit}"
    if len(bad_records) > allowed:
        path, line, cause = min(bad_records)
        more = f" ({count} cannot be read)" if len(bad_records) > 1 else ""
        raise error_at(path, line, cause + more)
    lines = [f"{place(path, line)}: {cause}" for path, line, cause in sorted(bad_records)[:LISTED]]
    if len(bad_records) > LISTED:
        lines.append(f"and {len(bad_records) - LISTED:,} more")
    warn("\n  ".join([f"warning: skipped {count}", *lines]))
