"""Mark the work of a whole class, on every core, and note each reason to doubt a mark."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from lessons.grading.catalog import HOMEWORK
from lessons.grading.classes.downloads import Work
from lessons.grading.classes.gradebook import Row
from lessons.grading.classes.submissions import Submission, is_written, modules_of
from lessons.grading.credit.homework import declared_id, student_id
from lessons.grading.running.isolation import TOO_SLOW, Job, mark_apart
from lessons.grading.running.marking import BLANK, RIGHT
from lessons.grading.running.report import notes_of


def mark_class(works: Sequence[Work], submissions: Sequence[Submission], job: Job) -> Iterator[Row]:
    """Yield a row for each student, in order. `job` says what to mark, and has no files yet."""
    copies = _identical_files(works, submissions, job.names)
    pool = ThreadPoolExecutor(_cores())  # Each thread waits for a process of its own.
    try:
        for row in pool.map(partial(_mark_student, job), works, submissions):
            row.remarks += copies[row.student.key][:1]
            yield row
    finally:
        pool.shutdown(cancel_futures=True)


def _mark_student(job: Job, work: Work, submission: Submission) -> Row:
    folder = work.uploads[-1].path.name if work.uploads else ""
    row = Row(work.student, folder, submission.found, doubts=work.doubts.copy())
    if work.student.is_late or any(upload.is_late for upload in work.uploads):
        row.remarks.append("It was handed in late.")
    objection, unread = submission.objection(job.names), submission.doubt(job.names)
    row.doubts += filter(None, [objection, unread])
    modules = modules_of(job.names) & submission.files.keys()
    if not modules and not (objection or unread):
        row.doubts.append("No file has the answers." if work.uploads else "Nothing was handed in.")
    if objection or not modules:
        return row

    declared = declared_id(submission.files)
    if HOMEWORK.module in modules:
        ids = [student_id(author.id) for author in work.authors if author.id]
        row.homework_id = declared if declared in ids else next(iter(ids), None)
        if not row.homework_id:
            row.doubts.append("The roster does not give the id that its homework was drawn from.")
            return row
    row.marks = mark_apart(replace(job, files=submission.files, student=row.homework_id))
    row.found = " ".join([row.found, *notes_of(row.marks)])

    # If the file does not confirm the id, only a right answer can.
    statuses = {mark.status for mark in row.marks if mark.name in HOMEWORK.names} - {BLANK}
    if statuses and declared != row.homework_id and RIGHT not in statuses:
        drawn = f"was drawn for {declared}" if declared else "does not say whom it was drawn for"
        row.doubts.append(f"Its homework {drawn}, and was tried as {row.homework_id}'s.")
    failures = " ".join(f"{m.message} {m.note}" for m in row.marks if m.status != RIGHT)
    if missing := re.search(r"(ModuleNotFound|Import)Error: [^()\n]*", failures):
        row.doubts.append(f"It may fail only on this machine ({missing[0].strip()}).")
    if TOO_SLOW in failures:
        row.remarks.append("An answer ran out of time, and earned nothing.")
    return row


def _identical_files(
    works: Sequence[Work], submissions: Sequence[Submission], names: Sequence[str]
) -> dict[str, list[str]]:
    """Return remarks, by each student's key, on answers that another upload has too."""
    owners: dict[tuple[str, str], list[Work]] = defaultdict(list)
    for work, submission in zip(works, submissions, strict=True):
        for module in sorted(modules_of(names) & submission.scripts.keys()):
            if is_written(submission.scripts[module]):
                owners[module, submission.scripts[module].text].append(work)
    remarks = defaultdict(list)
    for (module, _), alike in owners.items():
        for work in alike:
            own = work.uploads[0].path
            others = [other.student.name for other in alike if other.uploads[0].path != own]
            if others:
                who = others[0] + (f" and {len(others) - 1} more" if others[1:] else "")
                remarks[work.student.key].append(f"Its {module}.py is identical to that of {who}.")
    return remarks


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
