"""Mark a whole class, and write marks for a spreadsheet or for Gradescope."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from lessons.grading.catalog import ALL_FILES
from lessons.grading.homework import student_id
from lessons.grading.marking import RIGHT, Mark
from lessons.grading.report import feedback, summary
from minimemnet import UserError
from minimemnet.console import warn

# A loose file of one of these kinds is someone's work, even if it cannot be marked.
HANDED_IN = re.compile(r"(?i)\.(zip|py|py\.txt|ipynb|pdf|docx?|tar|tar\.gz|tgz|rar|7z)$")
SHEET_NAME = re.compile("|".join(sheet.module for sheet in ALL_FILES), re.IGNORECASE)


def students_in(folder: Path) -> dict[str, list[Path]]:
    """What each student handed in: `ada/`, `ada.zip`, `ada (1).zip` or `ada_e01_gradients.py`."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    students: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("__MACOSX", "__pycache__"):
            continue
        if path.is_dir():
            students.setdefault(path.name, []).append(path)
        elif HANDED_IN.search(path.name) and (name := _owner(path.name)):
            students.setdefault(name, []).append(path)
        elif path.suffix.lower() != ".csv":
            warn(f"warning: {path} is in no student's folder, and is not marked")
    if not students:
        raise UserError(f"{folder} holds no student's folder or zip; for one student, use --from")
    return dict(sorted(students.items(), key=lambda student: student[0].casefold()))


def _owner(file: str) -> str:
    stem = re.sub(r" ?\(\d+\)$", "", HANDED_IN.sub("", file))
    return SHEET_NAME.split(stem)[0].rstrip(" _-")


def id_for(name: str, declared: str | None, everyone: Collection[str]) -> str:
    """The id that draws a student's homework: their folder's name, which the teacher controls.

    The id in their file is taken if it is part of that name and of no other, as `ada` is of
    `hw1-ada`. Otherwise a student could hand in a friend's file, id and all.
    """
    if declared:
        whole = re.compile(rf"(?<![^\W_]){re.escape(declared)}(?![^\W_])")
        if [other for other in everyone if whole.search(other.casefold())] == [name]:
            return declared
    return student_id(name.strip() or "_")


def as_csv(rows: Sequence[tuple[str, Sequence[Mark], str]]) -> str:
    """A table of (student, marks, what was found). An exercise scores 1 or 0."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["student", "score", "out_of", *(mark.name for mark in rows[0][1]), "found"])
    for student, marks, found in rows:
        points = [int(mark.status == RIGHT) for mark in marks]
        writer.writerow([_as_text(student), sum(points), len(points), *points, _as_text(found)])
    table = text.getvalue().encode(errors="backslashreplace").decode()  # a name may not be UTF-8
    return table if table.isascii() else "\ufeff" + table  # Excel needs the mark to read UTF-8


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if re.match(r"[\t\r]|\s*[=+\-@]", cell) else cell


def for_gradescope(marks: Sequence[Mark], found: str, seed: int) -> dict[str, Any]:
    tests = [
        {
            "name": mark.name,
            "score": int(mark.status == RIGHT),
            "max_score": 1,
            "output": f"{mark.status}\n{feedback(mark)}".strip(),
            "visibility": "visible",
        }
        for mark in marks
    ]
    output = f"{summary(marks)} (seed {seed}). {found}".strip()
    return {"score": sum(mark.status == RIGHT for mark in marks), "output": output, "tests": tests}
