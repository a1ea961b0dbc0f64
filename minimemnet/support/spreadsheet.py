"""Read the rows of a CSV file, and write CSV in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from minimemnet.support.errors import UserError

MOST_CHARACTERS = 10_000_000  # in a cell
QUOTING = 'put a cell that holds quotes in "quotes", and write those inside it twice'

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_MONTHS = "january february march april may june july august september october november december"
_WORDS_IN_NUMBERS = {"e", "t", "am", "pm", "sept"}
_WORDS_IN_NUMBERS |= {form for month in _MONTHS.split() for form in (month, month[:3])}
_PLAIN_NUMBER = re.compile(r"(?=.{1,11}$)(0|[1-9]\d*)(\.\d*[1-9])?")  # It is shown as it was.


def read_rows(
    path: Path, lines: Sequence[str], delimiter: str, start: int = 0
) -> Iterator[tuple[range, list[str]]]:
    """Yield each row from `lines[start]` on, with the indices of the lines that it takes."""
    csv.field_size_limit(max(MOST_CHARACTERS, csv.field_size_limit()))
    # The module would take a space after a row's last quote for a fault.
    trimmed = (text.rstrip(" \r\n") + "\n" for text in lines[start:])
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = start
    try:
        for row in reader:
            yield range(first, start + reader.line_num), row
            first = start + reader.line_num
    except csv.Error as error:
        raise unpaired_quotes(path, first + 1, str(error)) from None


def unpaired_quotes(path: Path, line: int, detail: str) -> UserError:
    cause = f"this row is cut off, or its quotes do not pair up ({detail})"
    return UserError(f"{path}, line {line}: {cause}; {QUOTING}")


def to_csv(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Return the rows as CSV. Text that would be run or rewritten gets an apostrophe before it."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_guarded(cell) for cell in row] for row in rows)
    text = buffer.getvalue()
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")


def _guarded(cell: str | float | None) -> str | float | None:
    if not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell):
        return cell
    return "'" + cell if _FORMULA.match(cell) or _is_converted(cell) else cell


def _is_converted(text: str) -> bool:
    """Tell whether a spreadsheet would read a number, a date, a time or a truth value here."""
    words = set(re.findall(r"[^\W\d]+", text.lower()))
    if re.search(r"\d", text):  # such as 007, 2E5, 1/2, 10:30 pm and MARCH1
        return words <= _WORDS_IN_NUMBERS
    return text.strip().lower() in ("true", "false")
