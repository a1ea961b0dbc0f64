"""Write a class's marks as a table, into a learning system's sheet, or as a report for each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lessons.grading.downloads import Work
from lessons.grading.marking import RIGHT, Mark
from lessons.grading.report import report
from lessons.grading.roster import POINTS, Roster
from minimemnet.atomic import atomic_entries


@dataclass(frozen=True)
class Row:
    """Holds one student's result."""

    work: Work
    homework_id: str | None
    marks: Sequence[Mark]  # this is empty if the work could not be marked fairly
    found: str

    @property
    def points(self) -> list[int]:
        return [int(mark.status == RIGHT) for mark in self.marks]


def write_reports(folder: Path, rows: Sequence[Row], seed: int) -> None:
    """Write a text file for each student into a reserved folder. It names no other student."""
    with atomic_entries(folder) as new:
        for row in rows:
            student = row.work.student
            found = re.sub(
                r"was drawn for .*?, and is", "was drawn for another id, and is", row.found
            )
            marks = report(row.marks, seed, row.homework_id or student.name)
            text = f"{student.name}\n{found}\n\n{marks}\n"
            path = new / f"{student.file_name}.txt"
            path.write_text(text, encoding="utf-8", errors="backslashreplace")


def as_csv(rows: Sequence[Row], names: Sequence[str]) -> bytes:
    """Return a table with a row for each student, in which each exercise scores 1 or 0."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["student", "score", "out_of", *names, "found"])
    for row in rows:
        score = sum(row.points) if row.marks else ""
        points: Sequence[object] = row.points or [""] * len(names)
        student = as_text(row.work.student.name)
        writer.writerow([student, score, len(names), *points, as_text(row.found)])
    table = text.getvalue()
    # Excel reads UTF-8 only after a byte-order mark. A file's name may not be valid text at all.
    return table.encode("ascii" if table.isascii() else "utf-8-sig", errors="backslashreplace")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if re.match(r"[\t\r]|\s*[=+\-@]", cell) else cell


def as_sheet(rows: Sequence[Row], roster: Roster, column: int) -> bytes:
    """Return the roster's own sheet, with the marks in `column`.

    A cell stays as it is if the work was not marked. So does the cell of a student who handed in
    nothing, if it already holds something, such as an earlier mark or Canvas's EX for "excused".
    """
    header = roster.table.headers[column]
    values = {}
    for row in rows:
        student = row.work.student
        if row.marks and (row.work.uploads or not roster.table.cell(student.row, header)):
            worth = roster.points(student, column)
            values[student.row] = _scaled(row.points, worth, roster.table.separator)
    return roster.table.with_column(column, values)


def _scaled(points: Sequence[int], worth: str, separator: str) -> str:
    """Return a score out of what the assignment is `worth`, with the sheet's own decimal sign."""
    number = POINTS.fullmatch(worth)
    most = float(f"{number[1]}.{number[3] or 0}") if number else 0
    score = sum(points) * most / len(points) if most else sum(points)
    usual_sign = "," if separator == ";" else "."
    decimal_sign = number[2] if number and number[2] else usual_sign
    return f"{round(score, 2):g}".replace(".", decimal_sign)
