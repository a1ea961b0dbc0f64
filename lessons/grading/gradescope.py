"""Mark one submission within Gradescope's limits, and write the `results.json` that it reads."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lessons.grading.homework import student_id
from lessons.grading.isolation import SECONDS, Job, marks_as_they_come
from lessons.grading.marking import ERROR, RIGHT, Mark
from lessons.grading.report import feedback, notes_of, summary
from minimemnet import UserError
from minimemnet.atomic import write_json

# By default, Gradescope kills a run at 768 MB or after ten minutes. These leave room for the
# process that marks, and for starting a new worker after each exercise.
MEGABYTES = 600
TOTAL_SECONDS = 450
UNFINISHED = "The run was stopped before this exercise was marked."


def authors_of(submission: Path) -> list[str] | None:
    """Return the ids of a submission's authors, or None if Gradescope's metadata is not there."""
    path = submission.resolve().parent / "submission_metadata.json"
    if not path.is_file():
        return None
    try:
        emails = [user.get("email") or "" for user in json.loads(path.read_bytes())["users"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{path} has no list of `users`") from None
    return [student_id(email) for email in emails if email.strip()]


def within_limits(job: Job) -> Job:
    """Return the job with limits that fit Gradescope's defaults, even if every answer hangs."""
    shares = sum(job.limit(name) for name in job.names) / job.seconds
    seconds = min(SECONDS, round(TOTAL_SECONDS / shares, 1))
    return replace(job, seconds=seconds, megabytes=MEGABYTES)


def mark_into(path: Path, job: Job, found: str) -> list[Mark]:
    """Mark the job, and write the results after each exercise, so that a killed run keeps them."""
    marks = [Mark(name, ERROR, UNFINISHED) for name in job.names]
    _write(path, marks, found, job.seed)
    for place, mark in enumerate(marks_as_they_come(job)):
        marks[place] = mark
        _write(path, marks, found, job.seed)
    return marks


def write_refusal(path: Path, why: str) -> None:
    """Tell the student why their work was not marked."""
    write_json(path, {"score": 0, "output": f"This work was not marked. {why}"})


def _write(path: Path, marks: Sequence[Mark], found: str, seed: int) -> None:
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
    score = sum(mark.status == RIGHT for mark in marks)
    output = " ".join([f"{summary(marks)} (seed {seed}).", found, *notes_of(marks)])
    write_json(path, {"score": score, "output": output, "tests": tests})
