"""Mark the work of a whole class, on every core."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from lessons.grading.catalog import HOMEWORK
from lessons.grading.downloads import Work
from lessons.grading.gradebook import Row
from lessons.grading.homework import student_id
from lessons.grading.isolation import Job, mark_apart
from lessons.grading.marking import BLANK, RIGHT, Mark
from lessons.grading.report import notes_of
from lessons.grading.submissions import Submission

NEEDS_ROSTER = "A roster is needed to tell the id that its homework was drawn from: give --roster."


def mark_class(
    works: Sequence[Work], submissions: Sequence[Submission], job: Job, has_roster: bool
) -> Iterator[Row]:
    """Yield a row for each student, in order. `job` says what to mark, and has no files yet."""

    def mark(work: Work, submission: Submission) -> Row:
        return _mark_student(work, submission, job, has_roster)

    pool = ThreadPoolExecutor(_cores())  # each thread waits for a process of its own
    try:
        yield from pool.map(mark, works, submissions)
    finally:
        pool.shutdown(cancel_futures=True)


def _mark_student(work: Work, submission: Submission, job: Job, has_roster: bool) -> Row:
    def unmarked(why: str) -> Row:
        return Row(work, None, [], f"{found} {why}")

    found = submission.found
    if why := submission.objection(job.names):
        return unmarked(why)
    if not submission.files:
        return Row(work, None, [Mark(name, BLANK) for name in job.names], found)

    has_homework = HOMEWORK.module in submission.files and set(job.names) & set(HOMEWORK.names)
    ids = [student_id(author.id) for author in work.authors if author.id]
    student = submission.id_among(ids) if has_homework else None
    if has_homework and not student:
        return unmarked("The roster does not give the id that its homework was drawn from.")
    marks = mark_apart(replace(job, files=submission.files, student=student))

    # Without a roster, the id is only a folder's name. The file or a right answer must confirm it.
    if has_homework and not has_roster and student != submission.declared_id:
        statuses = {mark.status for mark in marks if mark.name in HOMEWORK.names}
        if RIGHT not in statuses and statuses != {BLANK}:
            return unmarked(NEEDS_ROSTER)
    return Row(work, student, marks, " ".join([submission.found, *notes_of(marks)]))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
