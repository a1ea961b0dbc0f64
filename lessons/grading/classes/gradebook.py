"""Write a class's marks as a table or into a learning system's sheet, with reports and a review.

A mark is written only if its row has no doubt, and its cell is free. Every other cell stays as it
was, and the review says why.
"""

import html
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lessons.grading.classes.roster import MOODLE, Column, Student
from lessons.grading.running.marking import RIGHT, Mark, score_of
from lessons.grading.running.report import report, summary
from minimemnet.support.atomic import atomic_entries
from minimemnet.support.spreadsheet import to_csv

WAITING = ("", "needs grading", "needs marking")  # Blackboard puts these words in an empty cell.
NUMBER = re.compile(r"\d+([.,]\d+)?")
FEEDBACK = "Feedback comments"  # a column of Moodle's sheet


@dataclass
class Row:
    """Holds one student's result."""

    student: Student
    folder: str  # the name of their last upload
    found: str
    marks: Sequence[Mark] = ()  # This is empty if the work could not be marked at all.
    homework_id: str | None = None
    doubts: list[str] = field(default_factory=list)  # Any of these keeps the mark from counting.
    remarks: list[str] = field(default_factory=list)  # The teacher should know these too.

    @property
    def certain_marks(self) -> Sequence[Mark]:
        return () if self.doubts else self.marks


def as_table(rows: Sequence[Row], names: Sequence[str]) -> bytes:
    """Return a table with a row for each student, in which each exercise scores at most 1."""
    table: list[list[Any]] = [["student", "score", "out_of", *names, "found"]]
    for row in rows:
        marks = row.certain_marks
        scores = [score_of([mark]) for mark in marks]
        cells = (
            [score_of(marks), len(names), *scores]
            if marks
            else ["", len(names), *[""] * len(names)]
        )
        found = " ".join([row.found, *row.doubts, *row.remarks]).strip()
        table.append([row.student.name, *cells, found])
    return to_csv(table)


def fill_sheet(rows: Sequence[Row], column: Column, replace_marks: bool) -> bytes:
    """Return the sheet with the certain marks. Add to each row what its cell held before."""
    table, values = column.roster.table, {}
    feedback = table.column(FEEDBACK) if column.roster.system is MOODLE else None
    for row in rows:
        place = row.student.row
        old = table.cell(place, column.index)
        is_empty = old.casefold() in WAITING
        if not (is_empty or (replace_marks and NUMBER.fullmatch(old))):
            row.doubts.append(f"The cell already holds {old}.")
        if row.doubts:
            continue
        new = column.scaled(row.marks, row.student)
        if not is_empty and float(old.replace(",", ".")) == float(new.replace(",", ".")):
            continue
        values[place, column.index] = new
        if not is_empty:
            row.remarks.append(f"The mark was changed from {old} to {new}.")
        if feedback is not None and not table.cell(place, feedback):
            values[place, feedback] = _short_report(row.marks)
        elif feedback is not None and not is_empty:
            row.remarks.append("Its feedback comment is still the old one.")
    return table.with_cells(values)


def _short_report(marks: Sequence[Mark]) -> str:
    """Return the total, and the first few marks that are not right. Moodle shows it as HTML."""
    faults = [
        f"{mark.name}: {mark.status}. {mark.hint or mark.message}"
        for mark in marks
        if mark.status != RIGHT
    ]
    lines = [f"{summary(marks)}.", *(textwrap.shorten(fault, 300) for fault in faults[:3])]
    return html.escape(" ".join(lines), quote=False).encode(errors="replace").decode()


def review(rows: Sequence[Row], unmatched: Sequence[Path], column: Column | None) -> str:
    """Return the list of everything that the teacher should look at."""

    def left_alone(row: Row) -> str:
        reasons = " ".join([*row.doubts, *row.remarks])
        if not row.marks:
            return f"{row.student.name}: {reasons}"
        in_points = column and column.scaled(row.marks, row.student)
        mark = in_points or f"{score_of(row.marks)} of {len(row.marks)}"
        return f"{row.student.name}: {reasons} The mark would be {mark}."

    sections = {
        "No mark was written for": [left_alone(row) for row in rows if row.doubts],
        "Marked, but worth a look": [
            f"{row.student.name}: {' '.join(row.remarks)}"
            for row in rows
            if row.remarks and not row.doubts
        ],
        "Not marked": [f"{path.name} matches no student." for path in unmatched],
    }
    lines = []
    for title, entries in sections.items():
        if entries:
            lines += [f"  {title}:", *(f"    {entry}" for entry in entries)]
    return "\n".join(["To review:", *lines]) if lines else "There is nothing to review."


def write_reports(folder: Path, rows: Sequence[Row], seed: int) -> None:
    """Write a text file for each student into a reserved folder.

    A doubt may name another student, or be about their work, so such a report gives no details.
    """
    with atomic_entries(folder) as new:
        for row in rows:
            name = row.student.name
            text = f"{name}\n{row.found}\n\n{report(row.marks, seed, row.homework_id or name)}\n"
            if row.doubts:
                text = f"{name}\nThe marking program left this mark to your teacher.\n"
            path = new / f"{row.student.file_name}.txt"
            path.write_text(text, encoding="utf-8", errors="backslashreplace")
