"""Write CSV that a spreadsheet opens, and in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"\s*[=+\-@]")
# A spreadsheet would rewrite these as numbers: 007, 12.10, 2E5, and one of over 15 digits.
_REWRITTEN = re.compile(r"0\d+|\d+\.\d*0|\d+(\.\d+)?[eE]\d+|[\d.]{16,}")


def to_csv(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Return the rows as CSV. Text that would be run or rewritten gets an apostrophe before it."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_guarded(cell) for cell in row] for row in rows)
    text = buffer.getvalue()
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")


def _guarded(cell: str | float | None) -> str | float | None:
    if isinstance(cell, str) and (_FORMULA.match(cell) or _REWRITTEN.fullmatch(cell)):
        return "'" + cell
    return cell
