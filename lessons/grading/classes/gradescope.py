"""Mark one submission within Gradescope's limits, and write the `results.json` that it reads."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lessons.grading.credit.homework import student_id
from lessons.grading.running.isolation import SECONDS, Job
from lessons.grading.running.marking import Mark, score_of
from lessons.grading.running.report import feedback
from minimemnet import UserError
from minimemnet.support.atomic import write_json

# By default, Gradescope kills a run at 768 MB or after ten minutes, and then gives it 0.
MEGABYTES = 600
TOTAL_SECONDS = 450  # for the answers
SECONDS_TO_RESTART = 90  # for all the new workers, one after each answer that hangs


def authors_of(submission: Path) -> list[str]:
    """Return the ids of a submission's authors, if Gradescope's metadata gives them."""
    path = submission.resolve().parent / "submission_metadata.json"
    if not path.is_file():
        return []
    try:
        emails = [user.get("email") or "" for user in json.loads(path.read_bytes())["users"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{path} has no list of `users`") from None
    return [student_id(email) for email in emails if email.strip()]


def within_limits(job: Job, seconds: float | None) -> Job:
    """Return the job with limits that fit Gradescope's defaults, unless `seconds` is given."""
    shares = sum(job.limit(name) for name in job.names) / job.seconds
    seconds = seconds or min(SECONDS, round(TOTAL_SECONDS / shares, 1))
    deadline = time.monotonic() + max(TOTAL_SECONDS, seconds * shares) + SECONDS_TO_RESTART
    return replace(job, seconds=seconds, megabytes=MEGABYTES, deadline=deadline)


def write_results(path: Path, marks: Sequence[Mark], output: str) -> None:
    """Write the marks, and a message for the student. Gradescope needs a score in any case."""
    tests = [
        {
            "name": mark.name,
            "score": score_of([mark]),
            "max_score": 1,
            "output": f"{mark.status}\n{feedback(mark)}".strip(),
            "output_format": "text",  # Otherwise Gradescope reads the output as HTML.
            "visibility": "visible",
        }
        for mark in marks
    ]
    results = {"score": score_of(marks), "output": output, "output_format": "text", "tests": tests}
    write_json(path, results)
