"""Mark the exercises, on fresh random inputs. Exits 0 only if all are right."""

import argparse
import json
import os
import secrets
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from lessons.grading import gradebook, homework
from lessons.grading.catalog import EXERCISES, FILES, HOMEWORK, LESSON_OF, OWN_NETWORK
from lessons.grading.isolation import OWN_ANSWERS, Job, mark_apart
from lessons.grading.marking import RIGHT, Mark
from lessons.grading.report import report, summary
from lessons.grading.submissions import Submission, collect, own_files
from lessons.kit.terminal import spell_signs
from minimemnet import UserError
from minimemnet.atomic import write_json, write_text
from minimemnet.console import Parser, run_command, warn

STANDARD_ERROR = 2


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser("python -m lessons.check", __doc__, "python -m lessons.check 1")
    add, place = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    what = f"a lesson's number, an exercise's name, {OWN_NETWORK} or homework (default: all)"
    add("lessons", metavar="N", nargs="*", help=what)
    add("--student", metavar="ID", help="add the homework that is drawn from this id")
    place("--from", dest="folder", metavar="DIR", type=Path, help="one student's folder or zip")
    place("--class", dest="everyone", metavar="DIR", type=Path, help="a folder of those")
    add("--csv", metavar="FILE", type=Path, help="with --class, write a row for each student")
    add("--json", action="store_true", help="print one line for each student")
    add("--gradescope", metavar="FILE", type=Path, help="write one student's results.json")
    add("--seconds", type=float, default=20, help="for each exercise (default: 20)")
    add("--seed", type=int, help="repeat the inputs of an earlier marking")
    args = parser.parse_intermixed_args(argv)
    if not 0 < args.seconds <= 86_400:
        parser.error("--seconds must be above 0, and at most a day")
    if args.csv and not args.everyone:
        parser.error("--csv needs --class")
    if args.everyone and (args.gradescope or args.student is not None):
        parser.error("--gradescope and --student are for one student, not for --class")
    for file in filter(None, (args.csv, args.gradescope)):  # found out now, not after the marking
        if file.is_dir() or not file.parent.is_dir():
            parser.error(f"{file} cannot be written: give a file in a folder that exists")
    args.student = None if args.student is None else homework.student_id(args.student)
    args.seed = secrets.randbelow(10**6) if args.seed is None else abs(args.seed)
    return args


def chosen(words: Sequence[str], with_homework: bool) -> list[str]:
    """The names to mark, in the course's order, which ends with the learner's own network."""
    everything = [*EXERCISES, *HOMEWORK.names, OWN_NETWORK]
    groups = {str(number): sheet.names for number, sheet in FILES.items()}
    groups |= {"homework": HOMEWORK.names} | {name: [name] for name in everything}
    wanted = set(HOMEWORK.names if with_homework else [])
    for word in words or [*EXERCISES, OWN_NETWORK]:
        word = str(int(word)) if word.isdecimal() else word
        if word not in groups:
            what = (
                f"lesson {word} has no exercises" if word.isdecimal() else f"no exercise is {word}"
            )
            raise UserError(f"{what}; choose from {str(list(FILES))[1:-1]}, or homework")
        wanted.update(groups[word])
    return [name for name in everything if name in wanted]


def main(argv: Sequence[str]) -> int:
    args = parse(argv)
    spell_signs()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return (mark_class if args.everyone else mark_one)(args, Path(scratch))


def mark_one(args: argparse.Namespace, scratch: Path) -> int:
    submission = _handed_in(args, scratch) if args.folder else _own(args.student)
    declared = submission.declared_id
    # A student's own file may name the id. One that was handed in may be a friend's, id and all.
    student = args.student or (None if args.folder else declared)
    names = chosen(args.lessons, bool(args.student or (student and not args.lessons)))
    if student is None and set(names) & set(HOMEWORK.names):
        raise UserError("homework is drawn from a student's id; give it with --student ID")
    if declared and student is None and not args.lessons:
        submission.notes.append("The homework is marked only with --student ID.")
    submission.note_if_not_for(student)
    if submission.notes:
        warn(submission.found)

    job = Job(submission.files, names, args.seed, args.seconds, student)
    marks = (
        mark_apart(job) if args.folder else mark_apart(job, STANDARD_ERROR if args.json else None)
    )
    if args.gradescope:
        write_json(args.gradescope, gradebook.for_gradescope(marks, submission.found, args.seed))
    folder = args.folder or Path("lessons", "exercises")
    print(
        as_json(folder, job, marks, submission) if args.json else report(marks, args.seed, student)
    )
    return 0 if all(mark.status == RIGHT for mark in marks) else 1


def _handed_in(args: argparse.Namespace, scratch: Path) -> Submission:
    if not args.folder.exists():
        raise UserError(f"{args.folder}: no such folder")
    submission = collect([args.folder], scratch)
    if not submission.files and not args.gradescope:  # Gradescope needs a result in any case
        example = f"{FILES[1].module}.py"
        raise UserError(
            f"{args.folder} holds no exercise file, such as {example}. {submission.found}"
        )
    return submission


def _own(student: str | None) -> Submission:
    path = OWN_ANSWERS / f"{HOMEWORK.module}.py"
    if student and not path.exists():
        write_text(path, homework.sheet(student))
        warn(f"Wrote the homework of {student} to {path}")
    return Submission(own_files())


def mark_class(args: argparse.Namespace, scratch: Path) -> int:
    """Exits 0 when every student has a row, whatever their marks."""
    students = gradebook.students_in(args.everyone)
    submissions = {name: collect(places, scratch) for name, places in students.items()}
    was_set = any(submission.declared_id for submission in submissions.values())
    names, jobs = chosen(args.lessons, was_set and not args.lessons), {}
    for name, submission in submissions.items():
        student = gradebook.id_for(name, submission.declared_id, students)
        submission.note_if_not_for(student)
        jobs[name] = Job(submission.files, names, args.seed, args.seconds, student)

    rows, pool = [], ThreadPoolExecutor(_cores())  # each thread waits for a process of its own
    try:
        for name, marks in zip(jobs, pool.map(mark_apart, jobs.values()), strict=True):
            submission = submissions[name]
            rows.append((name, marks, submission.found))
            line = f"{name}: {summary(marks)}\n    {submission.found}"
            print(as_json(students[name][0], jobs[name], marks, submission) if args.json else line)
    finally:
        pool.shutdown(cancel_futures=True)
    if args.csv:
        write_text(args.csv, gradebook.as_csv(rows))
    written = f", and wrote {args.csv}" if args.csv else ""
    warn(f"Marked {len(rows)} students with --seed {args.seed}{written}")
    return 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_json(folder: Path, job: Job, marks: Sequence[Mark], submission: Submission) -> str:
    lessons = LESSON_OF | {OWN_NETWORK: 5}  # the final test ends lesson 5
    return json.dumps(
        {
            "folder": str(folder),
            "score": sum(mark.status == RIGHT for mark in marks),
            "out_of": len(marks),
            "seed": job.seed,
            "student": job.student,
            "found": submission.found,
            "exercises": [{"lesson": lessons.get(m.name, "homework"), **asdict(m)} for m in marks],
        }
    )


if __name__ == "__main__":
    sys.exit(run_command(main))
