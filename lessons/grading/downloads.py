"""Tell whose each file in a class's download is, from its name and the roster."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessons.grading.catalog import ALL_FILES
from lessons.grading.homework import student_id
from lessons.grading.roster import BLACKBOARD, CANVAS, MOODLE, Roster, Student, System
from lessons.grading.submissions import Upload
from lessons.grading.unpacking import LEFT_BY_PROGRAMS, unzip
from minimemnet import UserError

MOST_MEGABYTES = 4000  # of a whole download, once it is unpacked

# How each system names what it puts in a download. `key` matches a column of the system's sheet.
NAMES = {
    # Full Name_731009_assignsubmission_file_homework.py, or a folder that ends before the file
    MOODLE: r"(?P<group>.*)_(?P<key>\d+)_assignsubmission_[a-z]+_?(?P<original>.*)",
    # Homework 1_s1_attempt_2026-10-05-14-30-59_homework.py. The key follows the assignment's title.
    BLACKBOARD: r"(?P<key>.+?)_attempt_(?P<attempt>\d{4}(-\d\d){5})_?(?P<original>.*)",
    # onestudent_LATE_88100_5512_homework-1.py. A later upload has a larger second number.
    CANVAS: r".*?(?P<late>_(LATE|late))?_(?P<key>\d+)_(?P<attempt>\d+)_(?P<original>.+)",
}
# A loose file of one of these kinds is someone's work, even if it cannot be marked.
SUFFIX = re.compile(r"(?i)\.(zip|py|py\.txt|ipynb|pdf|docx?|tar|tar\.gz|tgz|rar|7z)$")
EXERCISE_FILE = re.compile("|".join(file.module for file in ALL_FILES), re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """Holds what the name of a file or folder in a download says about it."""

    upload: Upload
    key: str  # this is empty if the name says nothing of its owner
    system: System | None = None
    group: str = ""


@dataclass
class Work:
    """Holds what one student handed in. In a group, each member has the same uploads."""

    student: Student
    uploads: list[Upload] = field(default_factory=list)
    authors: list[Student] = field(default_factory=list)


def entries_in(download: Path, unpacked: Path, roster: Roster | None) -> list[Entry]:
    """Return the entries of a folder, or of a zip, which is opened under `unpacked`."""
    if not download.exists():
        raise UserError(f"{download}: no such folder or zip")
    try:
        folder = download if download.is_dir() else unzip(download, unpacked, MOST_MEGABYTES)
    except ValueError as error:
        raise UserError(f"{download} cannot be unpacked: {error}") from None
    entries = _entries(folder, roster)
    # A folder that was zipped is often one folder inside its zip.
    if not download.is_dir() and len(entries) == 1 and entries[0].upload.path.is_dir():
        is_student = entries[0].system or (roster and not match(entries, roster)[1])
        entries = entries if is_student else _entries(entries[0].upload.path, roster)
    return entries


def _entries(folder: Path, roster: Roster | None) -> list[Entry]:
    paths = sorted(path for path in folder.iterdir() if path.name not in LEFT_BY_PROGRAMS)
    paths = [path for path in paths if not (path.name.startswith("._") and path.is_file())]
    systems = [roster.system] if roster and roster.system else list(NAMES)
    return [_entry(path, systems) for path in paths]


def _entry(path: Path, systems: Sequence[System]) -> Entry:
    for system in systems:
        found = re.fullmatch(NAMES[system], path.name)
        if found and (system is MOODLE or path.is_file()):
            parts = defaultdict(str, found.groupdict(""))
            original = parts["original"]
            if system is CANVAS:  # it numbers a file that is sent again
                original = re.sub(r"-\d+(\.\w+)$", r"\1", original)
            attempt = int(parts["attempt"].replace("-", "") or 0)
            upload = Upload(path, original, attempt, bool(parts["late"]))
            return Entry(upload, student_id(parts["key"]), system, parts["group"])
    # A teacher who adds work to a download, under the student's id, means it to count.
    return Entry(Upload(path, attempt=math.inf), _owner(path))


def _owner(path: Path) -> str:
    """Return `ada` for `ada/`, `ada.zip`, `ada (1).zip` and `ada_e01_gradients.py`."""
    if not (path.is_dir() or SUFFIX.search(path.name)):
        return ""
    name = path.name if path.is_dir() else SUFFIX.sub("", path.name)
    name = re.sub(r" ?\(\d{1,3}\)$", "", name)
    if not path.is_dir() and (named := EXERCISE_FILE.search(name)):
        name = name[: named.start()].rstrip(" _-")
    return name.strip()


def by_name(entries: Sequence[Entry]) -> tuple[list[Work], list[Path]]:
    """Without a roster, take each name for a student. Also return the files that have no name."""
    works: dict[str, Work] = {}
    for entry in (entry for entry in entries if entry.key):
        student = Student(entry.key, student_id(entry.key))
        works.setdefault(student.key, Work(student, [], [student])).uploads.append(entry.upload)
    nameless = [entry.upload.path for entry in entries if not entry.key]
    return [works[key] for key in sorted(works)], nameless


def match(entries: Sequence[Entry], roster: Roster) -> tuple[list[Work], list[Path]]:
    """Return the work of each student of the roster, and the files that belong to none of them."""
    works = {student: Work(student, [], [student]) for student in roster.students}
    by_key = {student.key: student for student in roster.students}
    by_id = {student_id(student.id): student for student in roster.students if student.id}
    # Blackboard puts the assignment's title before each name, and so does GitHub Classroom.
    titles = {
        BLACKBOARD: _title([e.key for e in entries if e.system is BLACKBOARD], by_key, least=1),
        None: _title(
            [student_id(e.key) for e in entries if e.key and not e.system], by_id, least=2
        ),
    }
    unmatched = []
    for entry in entries:
        known = by_key if entry.system else by_id
        key = student_id(entry.key) if entry.key else ""
        title = titles.get(entry.system, "")
        student = known.get(key) or known.get(key.removeprefix(title))
        # In a group's name, the number is the group's own, and may equal some student's.
        members = [
            s for s in roster.students if s.group and s.group.replace("_", " ") == entry.group
        ]
        authors = members or ([student] if student else [])
        for author in authors:
            works[author].uploads.append(entry.upload)
            works[author].authors += [other for other in authors if other != author]
        if not authors:
            unmatched.append(entry.upload.path)
    return list(works.values()), unmatched


def _title(names: Sequence[str], ids: Collection[str], least: int) -> str:
    """Return the text that stands before an id in the most names, if `least` students share it."""
    students = defaultdict(set)
    for name in names:
        for start in (divider.end() for divider in re.finditer(r"[ _-]", name)):
            if name[start:] in ids:
                students[name[:start]].add(name[start:])
    title = max(students, key=lambda title: (len(students[title]), -len(title)), default="")
    return title if len(students[title]) >= least else ""
