"""Read a class's sheet, and change some cells while every other byte stays as it is."""

import codecs
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from minimemnet import UserError
from minimemnet.support.spreadsheet import read_rows


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[str]
    encoding: str
    separator: str
    rows: list[list[str]]  # the values, without their quotes and the spaces around them
    places: list[range]  # the lines that each row takes

    @property
    def headers(self) -> list[str]:
        return self.rows[0] if self.rows else []

    def column(self, header: str) -> int | None:
        """Return the column that has this header, in any letter case, if there is one."""
        found = [i for i, own in enumerate(self.headers) if own.casefold() == header.casefold()]
        if len(found) > 1:
            raise UserError(f"{self.path} has two columns `{header}`; remove one")
        return found[0] if found else None

    def cell(self, row: int, column: int | str) -> str:
        """Return a row's value in a column, or under a header. A missing cell is empty."""
        place = self.column(column) if isinstance(column, str) else column
        return "" if place is None or place >= len(self.rows[row]) else self.rows[row][place]

    def with_cells(self, values: Mapping[tuple[int, int], str]) -> bytes:
        """Return the file with these `values`, which are keyed by row and column."""
        lines, separator = self.lines.copy(), self.separator
        cell = re.compile(rf'{separator}( *"(?:[^"]|"")*" *|[^{separator}]*)')
        for (row, column), value in values.items():
            place = slice(self.places[row].start, self.places[row].stop)
            text = "".join(lines[place])
            content = text.rstrip("\r\n")
            cells = cell.findall(separator + content)
            cells += [""] * (column + 1 - len(cells))  # A row may leave out its last empty cells.
            if '"' in cells[column] + value or separator in value:
                value = '"' + value.replace('"', '""') + '"'
            cells[column] = value
            new_text = separator.join(cells) + text[len(content) :]
            lines[place] = [new_text] + [""] * (len(self.places[row]) - 1)
        return "".join(lines).encode(self.encoding)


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

    lines = io.StringIO(text, newline="").readlines()
    rows: list[list[str]] = []
    places = []
    for place, row in read_rows(path, [line.lstrip("\ufeff") for line in lines], separator):
        values = [value.strip() for value in row]
        if rows and any(values[len(rows[0]) :]):  # Its cells may stand under the wrong headers.
            raise UserError(f"{path}, line {place.start + 1}: it has more cells than the header")
        if any(values):
            rows.append(values)
            places.append(place)
    return Table(path, lines, encoding, separator, rows, places)
