"""Read a class's roster: the sheet of Canvas, Moodle or Blackboard, another sheet, or a list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lessons.grading.classes.table import Table, read_table
from lessons.grading.credit.homework import student_id
from lessons.grading.running.marking import Mark
from minimemnet import UserError


@dataclass(frozen=True)
class System:
    """Names the columns of a learning system's sheet."""

    name: str
    needed: tuple[str, ...]  # the system's import needs these
    key: str  # this is what the names of the downloaded files hold
    homework_id: str
    marks: str  # a pattern for the headers of the columns that can take marks


CANVAS = System("Canvas", ("ID", "Section"), "ID", "SIS Login ID", r".* \(\d+\)")
MOODLE = System(
    "Moodle",
    ("Identifier", "Grade", "Last modified (grade)"),
    "Identifier",
    "Email address",
    "Grade",
)
BLACKBOARD = System("Blackboard", ("Username",), "Username", "Username", r".*\|\d+")
SYSTEMS = (MOODLE, CANVAS, BLACKBOARD)
HEADERS_OF_A_LIST = {"id", "ids", "student", "students", "student id", "username", "email"}
POINTS = re.compile(r"(\d+)(?:([.,])(\d{1,2}|\d{4,}))?")  # 1,000 could be one or a thousand
TEST_STUDENT = {"Student, Test", "Test Student"}  # Canvas adds this account to every course


@dataclass(frozen=True)
class Student:
    id: str  # this draws the homework, and is empty if the sheet does not give it
    key: str  # this identifies the student's files in a download
    row: int = 0
    full_name: str = ""
    group: str = ""
    is_late: bool = False  # Moodle says so in its sheet, and Canvas in a file's name.

    @property
    def name(self) -> str:
        return self.id or self.key

    @property
    def file_name(self) -> str:
        """Return the name without the characters that a file's name cannot have."""
        return re.sub(r'[\x00-\x1f<>:"/\\|?*]|[. ]$', "_", self.name)


@dataclass(frozen=True)
class Roster:
    table: Table
    system: System | None  # Another sheet, or a list of ids, has none.
    students: Sequence[Student]

    @cached_property
    def by_key(self) -> dict[str, Student]:
        return {student.key: student for student in self.students}

    @cached_property
    def by_id(self) -> dict[str, Student]:
        return {student_id(student.id): student for student in self.students if student.id}

    @cached_property
    def groups(self) -> dict[str, tuple[Student, ...]]:
        names = {student.group for student in self.students} - {""}
        return {name: tuple(s for s in self.students if s.group == name) for name in names}

    def require_ids(self) -> None:
        """Refuse a sheet that lacks the column of the ids that draw the homework."""
        if self.system and not self.by_id:
            raise UserError(
                f"{self.table.path} has no ids in a column `{self.system.homework_id}`, from which "
                "the homework is drawn; export that column, or name another with --id-column"
            )

    def column_for_marks(self, wanted: str | None) -> "Column":
        """Return the column that `wanted` names, or else the only one that can take marks."""
        path, headers = self.table.path, self.table.headers
        if not self.system:
            raise UserError(f"{path} is no sheet of Canvas, Moodle or Blackboard; omit --column")
        columns = [i for i, h in enumerate(headers) if re.fullmatch(self.system.marks, h, re.I)]
        if not columns:
            raise UserError(
                f"{path} has no column for an assignment; create the assignment in "
                f"{self.system.name}, and export the sheet again"
            )
        choices = ", ".join(f'"{headers[i]}"' for i in columns)
        if wanted is not None:
            titles = {i: (headers[i].casefold(), title_of(headers[i]).casefold()) for i in columns}
            columns = [i for i in columns if wanted.casefold() in titles[i]]
        if len(columns) != 1:
            cause = f"no one column is {wanted!r}" if wanted else "several columns can take marks"
            raise UserError(f"{path}: {cause}; give --column one of {choices}")
        column = Column(self, columns[0])
        if self.system is CANVAS and re.search("Final (Grade|Score)", headers[column.index]):
            raise UserError(
                f'Canvas ignores the column "{headers[column.index]}" in an upload, because of its '
                "title; rename the assignment, and export the sheet again"
            )
        for student in self.students:
            column.worth(student)  # This refuses the sheet before anything is marked.
        return column


@dataclass(frozen=True)
class Column:
    """Stands for the column of a learning system's sheet that takes the marks."""

    roster: Roster
    index: int

    def worth(self, student: Student) -> str:
        """Return the assignment's points as the sheet writes them. Refuse any that are unclear."""
        table, system = self.roster.table, self.roster.system
        if system is MOODLE:
            points = table.cell(student.row, "Maximum grade")
            scale = "/".join(table.cell(student.row, "Scale").splitlines())
        elif system is BLACKBOARD:  # The header has, for example, [Total Pts: 3 Score].
            found = re.search(r"\[[^\]]*: ([\d.,]+) ?([^\]]*)\] *\|", table.headers[self.index])
            points, shown_as = found.groups() if found else ("", "")
            scale = "" if shown_as.casefold() == "score" else shown_as
        else:
            rows = range(1, self.roster.students[0].row)
            above = [row for row in rows if "points possible" in map(str.casefold, table.rows[row])]
            points, scale = table.cell(above[0], self.index) if above else "", ""
        if scale:
            raise UserError(
                f"{table.path} takes marks on the scale {scale}, and not as points; set the "
                "assignment to points, or give a list of ids as --roster to get a table of scores"
            )
        if not POINTS.fullmatch(points) or not points.strip("0.,"):
            raise UserError(
                f"{table.path} does not say clearly what the assignment is worth (it has "
                f"{points!r}); export it with its points, as a plain number such as 1000 or 2.5"
            )
        return points

    def scaled(self, marks: Sequence[Mark], student: Student) -> str:
        """Return a score out of the assignment's points, with the sheet's own decimal sign."""
        worth = self.worth(student)
        score = sum(mark.score for mark in marks) / len(marks) * float(worth.replace(",", "."))
        has_comma = "," in worth or ("." not in worth and self.roster.table.separator == ";")
        text = f"{score:.2f}".rstrip("0").rstrip(".")
        return text.replace(".", ",") if has_comma else text


def title_of(header: str) -> str:
    """Return a header without its number: `Homework 1` for `Homework 1 (90210)`."""
    return re.sub(r" *(\(\d+\)|(\[[^\]]*\])? *\|\d+)$", "", header)


def read_roster(path: Path, id_column: str | None = None) -> Roster:
    """Read a roster. `id_column` holds the ids, in place of the system's usual column."""
    table = read_table(path)
    if id_column and table.column(id_column) is None:
        raise UserError(f"{path} has no column `{id_column}`")
    system = next((system for system in SYSTEMS if not _lacking(table, system)), None)
    is_list = not any(value for row in table.rows for value in row[1:])
    if system and not is_list:
        students = _from_sheet(table, system, id_column)
    elif id_column or is_list:
        system, students = None, _from_list(table, id_column)
    else:
        nearest = min(SYSTEMS, key=lambda s: len(_lacking(table, s)) / len(s.needed))
        columns = ", ".join(f"`{header}`" for header in table.headers[:8] if header)
        raise UserError(
            f"it is not clear which column of {path} holds the students' ids; give --id-column one "
            f"of {columns}. If the sheet is from {nearest.name}, export it in English: it has no "
            f"column `{_lacking(table, nearest)[0]}`"
        )
    if not students:
        raise UserError(f"{path} lists no student")
    _refuse_repeats(path, students)
    return Roster(table, system, students)


def _lacking(table: Table, system: System) -> list[str]:
    return [header for header in system.needed if table.column(header) is None]


def _from_list(table: Table, id_column: str | None) -> list[Student]:
    has_header = id_column or any(cell.casefold() in HEADERS_OF_A_LIST for cell in table.headers)
    ids = [table.cell(row, id_column or 0) for row in range(bool(has_header), len(table.rows))]
    by_key = {student_id(typed): typed for typed in ids if typed}  # An id may be listed twice.
    return [Student(typed, key) for key, typed in by_key.items()]


def _from_sheet(table: Table, system: System, id_column: str | None) -> list[Student]:
    students = []
    for row in range(1, len(table.rows)):
        key = table.cell(row, system.key)
        if system is MOODLE:
            key = re.sub(r"\D", "", key)  # The word "Participant" may be translated.
        name = table.cell(row, "Full name" if system is MOODLE else "Student")
        if key and (name not in TEST_STUDENT or table.cell(row, "SIS User ID")):
            homework_id = table.cell(row, id_column or system.homework_id)
            group = table.cell(row, "Group")
            is_late = bool(re.search(r"\blate\b", table.cell(row, "Status")))
            students.append(Student(homework_id, student_id(key), row, name, group, is_late))
    return students


def _refuse_repeats(path: Path, students: Sequence[Student]) -> None:
    """Refuse two rows that would get each other's files, homework or report."""
    for values in ([s.key for s in students], [student_id(s.file_name) for s in students]):
        seen = set()
        for value in values:
            if value in seen:
                raise UserError(f"{path} has two rows for {value}; each student needs their own id")
            seen.add(value)
