"""Read a sheet of separated values, and change some cells while every other byte stays as it is.

The `csv` module forgets which cells were quoted, so it cannot give a sheet back unchanged.
"""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from minimemnet import UserError


@dataclass(frozen=True)
class Table:
    text: str
    encoding: str
    separator: str
    rows: list[list[str]]  # the values, without their quotes and the spaces around them
    spans: list[list[tuple[int, int]]]  # where each value is in `text`, with its quotes

    @property
    def headers(self) -> list[str]:
        return self.rows[0] if self.rows else []

    def cell(self, row: int, header: str) -> str:
        """Return a row's value under `header`, or "" if it has none."""
        return dict(zip(self.headers, self.rows[row], strict=False)).get(header, "")

    def with_column(self, column: int, values: Mapping[int, str]) -> bytes:
        """Return the file with `values`, which are keyed by row, put into one column."""
        pieces, done = [], 0
        for row, value in sorted(values.items()):
            spans = self.spans[row]
            lacking = max(0, column + 1 - len(spans))  # a row may leave out its last empty cells
            start, end = (spans[-1][1], spans[-1][1]) if lacking else spans[column]
            if self.text.startswith('"', start) or self.separator in value:
                value = f'"{value}"'
            pieces += [self.text[done:start], self.separator * lacking, value]
            done = end
        return "".join([*pieces, self.text[done:]]).encode(self.encoding)


def read_table(path: Path) -> Table:
    """Read a file whose cells are separated by commas, semicolons or tabs. Skip its empty rows."""
    content = path.read_bytes()
    # Blackboard's ".xls" is text with tabs, in UTF-16.
    encoding = "utf-16-le" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        remedy = "give it as it was exported, or save it as CSV UTF-8"
        raise UserError(f"{path} is not UTF-8 text; {remedy}") from None
    first_row = re.sub(r'"[^"]*"', "", text).strip("\ufeff\r\n ").partition("\n")[0]
    separator = max(",;\t", key=first_row.count)

    cell = re.compile(rf'(?:"((?:[^"]|"")*)" *|([^{separator}\r\n]*))({separator}|\r\n?|\n|\Z)')
    rows, spans = [], []
    values: list[str] = []
    places: list[tuple[int, int]] = []
    for match in cell.finditer(text, text.startswith("\ufeff")):
        quoted, bare, ending = match.groups()
        values.append((bare if quoted is None else quoted.replace('""', '"')).strip())
        places.append((match.start(), match.start(3)))
        if ending != separator:
            if any(values):
                rows.append(values)
                spans.append(places)
            values, places = [], []
    return Table(text, encoding, separator, rows, spans)
