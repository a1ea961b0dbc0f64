"""Tell whose each file in a class's download is, from its name and the roster.

Every way to read a name is tried. The owner is certain only if exactly one of them is possible.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessons.grading.catalog import ALL_FILES
from lessons.grading.classes.roster import (
    BLACKBOARD,
    CANVAS,
    MOODLE,
    Roster,
    Student,
    System,
    title_of,
)
from lessons.grading.classes.submissions import Upload
from lessons.grading.classes.unpacking import LEFT_BY_PROGRAMS, unzip
from lessons.grading.credit.homework import student_id
from minimemnet import UserError

MOST_MEGABYTES = 4000  # of a whole download, once it is unpacked

# This is how each system names a file after a `name`. The `key` matches a column of its sheet.
ENDINGS = {
    # Full Name_731009_assignsubmission_file_homework.py, or a folder that ends before the file
    MOODLE: r"_(?P<key>\d+)_assignsubmission_[a-z]+_?(?P<original>.*)",
    # Homework 1_s1_attempt_2026-10-05-14-30-59_homework.py. The name is the assignment's title.
    BLACKBOARD: r"_(?P<key>.+?)_attempt_(?P<attempt>\d{4}(-\d\d){5})_?(?P<original>.*)",
    # onestudent_LATE_88100_5512_homework-1.py. A file that is sent again gets such a number.
    CANVAS: r"_(?P<key>\d+)_\d+_(?P<original>.+?(-(?P<attempt>\d+)(?=\.\w+$).*)?)",
}
# A loose file of one of these kinds is someone's work, even if it cannot be marked.
SUFFIX = re.compile(r"(?i)\.(zip|py|py\.txt|ipynb|pdf|docx?|tar|tar\.gz|tgz|rar|7z)$")
MODULES = "|".join(file.module for file in ALL_FILES)


@dataclass(frozen=True)
class Reading:
    """Holds one way to read the name of a file or folder in a download."""

    upload: Upload
    key: str
    system: System | None = None
    name: str = ""  # of a student, a group or an assignment


@dataclass
class Work:
    """Holds what one student handed in. In a group, each member has the same uploads."""

    student: Student
    uploads: list[Upload] = field(default_factory=list)
    authors: list[Student] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # on whose an upload is


def entries_in(download: Path, unpacked: Path, roster: Roster | None) -> list[Path]:
    """Return the entries of a folder, or of a zip, which is opened under `unpacked`."""
    if not download.exists():
        raise UserError(f"{download}: no such folder or zip")
    try:
        folder = download if download.is_dir() else unzip(download, unpacked, MOST_MEGABYTES)
    except ValueError as error:
        raise UserError(f"{download} cannot be unpacked: {error}") from None
    entries = _entries(folder)
    # A folder that was zipped is often one folder inside its zip.
    if not download.is_dir() and len(entries) == 1 and entries[0].is_dir():
        is_student = system_of(entries) or (roster and not match(entries, roster)[1])
        return entries if is_student else _entries(entries[0])
    return entries


def _entries(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if path.name not in LEFT_BY_PROGRAMS)
    is_receipt = re.compile(r".*_attempt_\d{4}(-\d\d){5}\.txt").fullmatch  # Blackboard adds these.
    return [path for path in paths if not (path.name.startswith("._") or is_receipt(path.name))]


def system_of(entries: Sequence[Path]) -> System | None:
    return next((reading.system for path in entries for reading in _system_readings(path)), None)


def _system_readings(path: Path) -> Iterator[Reading]:
    for system, ending in ENDINGS.items():
        if system is not MOODLE and path.is_dir():
            continue
        for start in (found.start() for found in re.finditer("_", path.name)):
            if found := re.fullmatch(ending, path.name[start:]):
                attempt = found.groupdict().get("attempt") or "0"
                original = found["original"].replace(f"-{attempt}.", ".")
                name = re.sub("_(LATE|late)$", "", path.name[:start])
                is_late = system is CANVAS and len(name) < start
                upload = Upload(path, original, int(attempt.replace("-", "")), is_late)
                yield Reading(upload, student_id(found["key"]), system, name)


def _plain_names(path: Path) -> list[str]:
    """Return what may be the id in `ada/`, `ada (1).zip` or `ada_homework.py`, shortest last."""
    if not (path.is_dir() or SUFFIX.search(path.name)):
        return []
    names = [path.name if path.is_dir() else SUFFIX.sub("", path.name)]
    names.append(re.sub(r" ?\(\d{1,3}\)$", "", names[-1]))
    if not path.is_dir():
        names.append(re.sub(rf"(?i)(^|[ _-]+)({MODULES}).*", "", names[-1]))
    return [name.strip() for name in names] if names[-1].strip() else []


def by_name(entries: Sequence[Path]) -> tuple[list[Work], list[Path]]:
    """Without a roster, take each name for a student. Also return the files that have no name."""
    works: dict[str, Work] = {}
    nameless = []
    for path in entries:
        readings = list(_system_readings(path))
        readings = readings or [Reading(Upload(path), name) for name in _plain_names(path)[-1:]]
        if len(readings) == 1:
            student = Student(readings[0].key, student_id(readings[0].key))
            work = works.setdefault(student.key, Work(student, [], [student]))
            work.uploads.append(readings[0].upload)
        else:
            nameless.append(path)
    return [works[key] for key in sorted(works)], nameless


def match(entries: Sequence[Path], roster: Roster) -> tuple[list[Work], list[Path]]:
    """Return the work of each student of the roster, and the files that belong to none of them."""
    works = {student: Work(student, [], [student]) for student in roster.students}
    titles = _shared_titles(entries, roster)
    unmatched = []
    for path in entries:
        owners = _owners(path, roster, titles)
        for authors, (upload, is_confirmed) in owners.items():
            for author in authors:
                works[author].uploads.append(upload)
                works[author].authors += [other for other in authors if other != author]
                if len(owners) > 1 or not is_confirmed:
                    works[author].doubts.append(f"{path.name} may be someone else's work.")
        if not owners:
            unmatched.append(path)
    return list(works.values()), unmatched


def _owners(
    path: Path, roster: Roster, titles: Sequence[str]
) -> dict[tuple[Student, ...], tuple[Upload, bool]]:
    """Return each student or group that may own an entry, and whether its name bears that out."""
    readings = [reading for reading in _system_readings(path) if reading.system is roster.system]
    if roster.system is BLACKBOARD:
        assignments = {_letters(title_of(header)) for header in roster.table.headers}
        readings = [r for r in readings if _letters(r.name) in assignments] or readings
    groups = roster.groups if roster.system is MOODLE else {}
    owners = {}
    for reading in readings:
        name, student = _letters(reading.name), roster.by_key.get(reading.key)
        for group, members in groups.items():
            if _letters(group) == name:
                owners[members] = reading.upload, True
        if not student:
            continue
        is_confirmed = name in {
            _letters(student.full_name),
            _letters(student.group + student.full_name),
        }
        if roster.system is BLACKBOARD:
            is_confirmed = name in assignments
        elif roster.system is CANVAS:  # A group's file has the number of the member who sent it.
            is_confirmed |= len(readings) == 1
        elif not (groups or student.full_name):  # Moodle hides the names in blind marking.
            is_confirmed = True
        if is_confirmed or not groups:  # A Moodle group's own number may equal some student's.
            owners[(student,)] = reading.upload, is_confirmed

    for name in map(student_id, _plain_names(path)):
        for title in filter(name.startswith, titles):
            if student := roster.by_id.get(name.removeprefix(title)):
                # A teacher who adds work under a student's id means it to count.
                owners[(student,)] = Upload(path, attempt=math.inf), True
    return owners


def _shared_titles(entries: Sequence[Path], roster: Roster) -> list[str]:
    """Return what may stand before the ids: nothing, or a start such as `hw1-` that all share."""
    names = {student_id(name) for path in entries for name in _plain_names(path)[-1:]}
    names -= roster.by_id.keys()
    first = "" if roster.system else min(names, default="")
    starts = [first[: divider.end()] for divider in re.finditer(r"[ _-]", first)]
    titles = [start for start in starts if all(name.startswith(start) for name in names)]
    return ["", *(t for t in titles if sum(n.removeprefix(t) in roster.by_id for n in names) > 1)]


def _letters(name: str) -> str:
    """Return a name without the accents, spaces and marks that a system may drop from it."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
