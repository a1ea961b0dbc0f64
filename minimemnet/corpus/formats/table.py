"""Read the rows of a CSV or TSV file, as a spreadsheet, pandas or Hugging Face writes them."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from minimemnet.corpus.files import Malformed, error_at, excerpt, located, read_blocks
from minimemnet.corpus.formats import cells
from minimemnet.corpus.formats.json_records import Record
from minimemnet.corpus.untokenized import has_gap
from minimemnet.support.spreadsheet import read_rows, unpaired_quotes

T = TypeVar("T")

OUR_COLUMNS = ("id", "passage", "query", "answer", "candidates")
# The columns of Hugging Face's exports of CBT, ReCoRD and BioMRC.
EXPORTS = (
    {"sentences", "question", "options"},
    {"passage", "query", "entities", "answers"},
    {"abstract", "title", "entities_list"},
)

_HEADER_WORDS = {*OUR_COLUMNS, "question", "context", "answers", "sentences", "entities_list"}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def delimiter_of(line: str) -> str | None:
    """Return what divides the cells of this line, if the line is a header."""
    for delimiter in ",;\t":
        names = {cell.strip(" \"'").lower() for cell in line[:5000].strip().split(delimiter)}
        if len(names & _HEADER_WORDS) > 1:
            return delimiter
    return None


def read_records(path: Path, read: Callable[[Path, int, Record], Iterable[T]]) -> Iterator[T]:
    """Yield all that `read(path, line, record)` finds in the rows below the header."""
    rows = _rows(path)
    line, header = next(rows)
    columns = [cell.strip("'").lower() for cell in header]
    is_export = "answer" not in columns or "passage" not in columns
    is_export &= any(export <= set(columns) for export in EXPORTS)
    with located(path, line):
        _check_columns(columns, is_export)
    for line, row in rows:
        if row != header:  # Files that were joined end to end repeat the header.
            with located(path, line):
                record = _by_column(columns, row)
                record = cells.of_export(record) if is_export else _our_record(record)
                yield from read(path, line, record)


def _check_columns(columns: list[str], is_export: bool) -> None:
    for name in OUR_COLUMNS:
        if columns.count(name) > 1:
            raise Malformed(f'the column "{name}" is given twice')
        if name in ("passage", "query") and name not in columns and not is_export:
            found = ", ".join(map(excerpt, filter(None, columns[:8])))
            raise Malformed(f'this CSV has no column "{name}" (it has {found})')


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the header and the rows below it that are not empty, each with its first line."""
    lines = io.StringIO("".join(read_blocks(path))).readlines()
    headers = ((n, found) for n, text in enumerate(lines) if (found := delimiter_of(text)))
    above, delimiter = next(headers, (0, ""))  # A title may stand above the header.
    if not delimiter:
        raise error_at(path, 1, 'this CSV needs a header row: "passage", "query" and "answer"')
    has_row_a_line = len({text.count("\t") for text in lines[above:] if text.strip()}) == 1
    if delimiter == "\t" and has_row_a_line:
        # Many programs write TSV without quoting, so a quote may be the start of speech.
        split_lines = ([_unquoted(cell) for cell in text.split("\t")] for text in lines[above:])
        rows: Iterable[tuple[int, list[str]]] = enumerate(split_lines, above + 1)
    else:
        rows = _quoted_rows(path, lines, delimiter, above)
    for line, row in rows:
        row = [cell.lstrip("\ufeff").strip() for cell in row]
        if any(row):
            yield line, row


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def _quoted_rows(
    path: Path, lines: list[str], delimiter: str, above: int
) -> Iterator[tuple[int, list[str]]]:
    for place, row in read_rows(path, lines, delimiter, above):
        line = place.start + 1
        if any(_holds_a_row(cell, delimiter) for cell in row) and sum(map(has_gap, row)) > 1:
            raise unpaired_quotes(path, line, "a quote that opens here closes in a later row")
        yield line, row


def _holds_a_row(cell: str, delimiter: str) -> bool:
    """Tell whether a cell's first line runs on over a delimiter into a query."""
    first_line, line_break, _ = cell.partition("\n")
    return bool(line_break) and has_gap(first_line.partition(delimiter)[2])


def _by_column(columns: list[str], row: list[str]) -> dict[str, str]:
    if any(row[len(columns) :]):
        raise Malformed(
            f"the row has {len(row)} cells and the header {len(columns)}; "
            'put a cell that holds a comma, semicolon or tab in "quotes"'
        )
    first_named = next(place for place, name in enumerate(columns) if name)  # after pandas' index
    for name, cell in list(zip(columns, row, strict=False))[first_named:]:
        if cell and not name:
            raise Malformed(
                f"the cell {excerpt(cell)} is in a column with no header; name the column, or "
                "put all the candidates or answers in one cell, divided by |"
            )
    return dict(zip(columns, row, strict=False))


def _our_record(row: dict[str, str]) -> Record:
    for name in "passage", "query":
        if not row.get(name):
            raise Malformed(f'the row has no "{name}"; it is cut off, or is not a question')
    record: Record = {name: cell for name, cell in row.items() if name in OUR_COLUMNS}
    if "answer" in row:
        record["answer"] = cells.answers(row["answer"], row["passage"])
    if "candidates" in row:
        record["candidates"] = cells.candidates(row["candidates"], row["passage"])
    for flag in "tokenized", "ignores_marks":  # These are in a table made from `data export`.
        if flag in row:
            record[flag] = row[flag].lower() == "true"
    return record
