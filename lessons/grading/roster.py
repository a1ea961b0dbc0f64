"""Read a class's roster: a list of ids, or the sheet that Canvas, Moodle or Blackboard exports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lessons.grading.homework import student_id
from lessons.grading.table import Table, read_table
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
SYSTEMS = (MOODLE, BLACKBOARD, CANVAS)
HEADERS_OF_A_LIST = {"id", "ids", "student", "students", "student id", "username", "email"}
POINTS = re.compile(r"(\d+)(?:([.,])(\d{1,2}|\d{4,}))?")  # 1,000 could be one or a thousand
TEST_STUDENT = {"Student, Test", "Test Student"}  # Canvas adds this account to every course


@dataclass(frozen=True)
class Student:
    id: str  # this draws the homework, and is empty if the sheet does not give it
    key: str  # this identifies the student's files in a download
    row: int = 0
    group: str = ""

    @property
    def name(self) -> str:
        return self.id or self.key

    @property
    def file_name(self) -> str:
        """Return the name without the characters that a file's name cannot have."""
        return re.sub(r'[\x00-\x1f<>:"/\\|?*]|[. ]$', "_", self.name)


@dataclass(frozen=True)
class Roster:
    path: Path
    table: Table
    system: System | None  # a list of ids has none
    students: Sequence[Student]

    def require_ids(self) -> None:
        """Refuse a sheet that lacks the column of the ids that draw the homework."""
        if self.system and not any(student.id for student in self.students):
            raise UserError(
                f"{self.path} has no ids in a column `{self.system.homework_id}`, from which the "
                "homework is drawn; export it with that column, or name another with --id-column"
            )

    def column_for_marks(self, wanted: str | None) -> int:
        """Return the column that `wanted` names, or else the only one that can take marks."""
        assert self.system
        headers = self.table.headers
        columns = [i for i, header in enumerate(headers) if re.fullmatch(self.system.marks, header)]
        if not columns:
            raise UserError(
                f"{self.path} has no column for an assignment; create the assignment in "
                f"{self.system.name}, and export the sheet again"
            )
        choices = ", ".join(f'"{headers[i]}"' for i in columns)
        if wanted is not None:
            columns = [i for i in columns if wanted.casefold() in _titles(headers[i])]
        if len(columns) != 1:
            cause = f"no one column is {wanted!r}" if wanted else "several columns can take marks"
            raise UserError(f"{self.path}: {cause}; give --column one of {choices}")
        for points in {self.points(student, columns[0]) for student in self.students}:
            if points and not POINTS.fullmatch(points):
                raise UserError(
                    f"{self.path} gives the assignment's points as {points!r}; write them as a "
                    "plain number, such as 1000 or 2.5"
                )
        return columns[0]

    def points(self, student: Student, column: int) -> str:
        """Return the points that the assignment is worth, as the sheet writes them, or ""."""
        if self.system is MOODLE:
            return self.table.cell(student.row, "Maximum Grade")
        if self.system is BLACKBOARD:
            total = re.search(r"\[[^\]]*: (\d[\d.,]*)", self.table.headers[column])
            return total[1] if total else ""
        # Canvas has rows without an ID above the students. The last of them holds the points.
        above = self.students[0].row
        rows = [row for row in range(1, above) if not self.table.cell(row, "ID")]
        return self.table.cell(rows[-1], self.table.headers[column]) if rows else ""


def _titles(header: str) -> set[str]:
    """Return a header with and without its number, as `Homework 1 (90210)` and `Homework 1`."""
    short = re.sub(r" *(\(\d+\)|(\[[^\]]*\])? *\|\d+)$", "", header)
    return {header.casefold(), short.casefold()}


def read_roster(path: Path, id_column: str | None = None) -> Roster:
    """Read a roster. `id_column` replaces the system's usual column of homework ids."""
    table = read_table(path)
    system = _system_of(path, table)
    if id_column and id_column not in table.headers:
        raise UserError(f"{path} has no column `{id_column}`")
    students = _from_sheet(table, system, id_column) if system else _from_list(table)
    if not students:
        raise UserError(f"{path} lists no student")
    _refuse_repeats(path, students)
    return Roster(path, table, system, students)


def _system_of(path: Path, table: Table) -> System | None:
    if not any(value for row in table.rows for value in row[1:]):
        return None
    headers = set(table.headers)
    for system in SYSTEMS:
        if headers >= set(system.needed):
            return system
    for system in SYSTEMS:
        if headers & {*system.needed, system.homework_id}:
            missing = next(header for header in system.needed if header not in headers)
            raise UserError(
                f"{path} has no column `{missing}`, which a sheet of {system.name} needs"
            )
    keys = ", ".join(f"`{system.key}` ({system.name})" for system in SYSTEMS)
    raise UserError(
        f"{path} has none of the columns {keys} in its first row; export the sheet in English, "
        "or give a list of ids, one a line"
    )


def _from_list(table: Table) -> list[Student]:
    ids = [row[0] for row in table.rows if row[0]]
    if ids and ids[0].casefold() in HEADERS_OF_A_LIST:
        ids = ids[1:]
    # An id that is listed twice is one student.
    by_key = {student_id(typed): typed for typed in ids}
    return [Student(typed, key) for key, typed in by_key.items()]


def _from_sheet(table: Table, system: System, id_column: str | None) -> list[Student]:
    students = []
    for row in range(1, len(table.rows)):
        key = table.cell(row, system.key)
        if system is MOODLE:
            key = re.sub(r"\D", "", key)  # the word "Participant" may be translated
        is_test = table.cell(row, "Student") in TEST_STUDENT and not table.cell(row, "SIS User ID")
        if key and not is_test:
            homework_id = table.cell(row, id_column or system.homework_id)
            students.append(Student(homework_id, student_id(key), row, table.cell(row, "Group")))
    return students


def _refuse_repeats(path: Path, students: Sequence[Student]) -> None:
    """Refuse two rows that would get each other's files, homework or report."""
    for values in ([s.key for s in students], [student_id(s.file_name) for s in students]):
        seen = set()
        for value in values:
            if value in seen:
                raise UserError(f"{path} has two rows for {value}; each student needs their own id")
            seen.add(value)
