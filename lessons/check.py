"""Mark the exercises, on fresh random inputs. The exit status is 0 only if all are right."""

import argparse
import json
import secrets
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from lessons.grading import VERSION
from lessons.grading.catalog import (
    EXERCISES,
    FILES,
    HOMEWORK,
    LESSON_OF,
    MODULE_OF,
    OWN_NETWORK,
    SCRATCH,
    SCRATCH_MODELS,
)
from lessons.grading.classes import classroom, downloads, gradebook, gradescope
from lessons.grading.classes.gradebook import Row
from lessons.grading.classes.roster import Roster, read_roster
from lessons.grading.classes.submissions import Submission, Upload, collect, own_files
from lessons.grading.credit import homework
from lessons.grading.running.isolation import OWN_ANSWERS, SECONDS, Job, mark_apart
from lessons.grading.running.marking import RIGHT, Mark, score_of
from lessons.grading.running.report import notes_of, overview, report, summary
from lessons.kit.terminal import spell_signs
from minimemnet import UserError
from minimemnet.support import atomic
from minimemnet.support.console import Parser, run_command, warn

STANDARD_ERROR = 2
CLASS_FLAGS = ("roster", "id_column", "csv", "column", "feedback", "overwrite", "replace_marks")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser("python -m lessons.check", __doc__, "python -m lessons.check 1")
    add = parser.add_argument
    what = (
        f"a lesson's number, an exercise's name, {OWN_NETWORK} or homework (default: all, in brief)"
    )
    add("lessons", metavar="N", nargs="*", help=what)
    what = "mark a network written from an empty file; with --from or --class, FILE is its name"
    add("--scratch", metavar="FILE", nargs="?", const="", help=what)
    add("--json", action="store_true", help="print one line for each student")
    add("--seconds", type=float, help=f"for each exercise (default: {SECONDS})")
    add("--seed", type=int, help="repeat the inputs of an earlier marking")

    add = parser.add_argument_group("one student").add_argument
    add("--from", dest="folder", metavar="DIR", type=Path, help="their folder, zip or file")
    add("--student", metavar="ID", help="add the homework for this student id")
    add("--gradescope", metavar="FILE", type=Path, help="write Gradescope's results.json")

    add = parser.add_argument_group("a class").add_argument
    add("--class", dest="download", metavar="DIR", type=Path, help="a folder or zip of all work")
    add("--roster", metavar="FILE", type=Path, help="a list of ids, or a learning system's sheet")
    add("--id-column", metavar="NAME", help="the column of ids, in any sheet")
    add("--csv", metavar="FILE", type=Path, help="write a row for each student")
    add("--column", metavar="NAME", help="the sheet's column that takes the marks")
    add("--feedback", metavar="DIR", type=Path, help="write a report for each student")
    add("--overwrite", action="store_true", help="replace the files that it wrote before")
    add("--replace-marks", action="store_true", help="let new marks replace the sheet's numbers")

    args = parser.parse_intermixed_args(argv)
    if args.seconds is not None and not 0 < args.seconds <= 86_400:
        parser.error("--seconds must be above 0, and at most a day")
    for flag in CLASS_FLAGS:
        if getattr(args, flag) and not args.download:
            parser.error(f"--{flag.replace('_', '-')} needs --class")
    if args.gradescope and not args.folder:
        parser.error("--gradescope needs --from, the folder of the submission")
    if args.download and (args.folder or args.gradescope or args.student is not None):
        parser.error("--from, --gradescope and --student are for one student, not for --class")
    if (args.column or args.id_column or args.replace_marks) and not args.roster:
        parser.error("--column, --id-column and --replace-marks need --roster")
    if args.scratch is not None and not set(args.lessons) & set(SCRATCH_MODELS):
        args.lessons += list(SCRATCH_MODELS)
    if args.scratch is None and set(args.lessons) & set(SCRATCH_MODELS):
        args.scratch = ""
    if args.scratch == "" and not (args.folder or args.download):
        parser.error("name the file to mark, as in --scratch my_network.py")
    args.seed = secrets.randbelow(10**6) if args.seed is None else abs(args.seed)
    return args


def chosen(words: Sequence[str], with_homework: bool) -> list[str]:
    """Return the names to mark, in the course's order, which ends with the whole networks."""
    everything = [*EXERCISES, *HOMEWORK.names, OWN_NETWORK, *SCRATCH_MODELS]
    groups = {str(number): file.names for number, file in FILES.items()}
    groups |= {"homework": HOMEWORK.names} | {name: [name] for name in everything}
    wanted: set[str] = set()
    for word in words or [*EXERCISES, OWN_NETWORK]:
        word = str(int(word)) if word.isdecimal() else word.replace("-", "_")
        if word not in groups:
            what = (
                f"lesson {word} has no exercises" if word.isdecimal() else f"no exercise is {word}"
            )
            raise UserError(f"{what}; choose from {str(list(FILES))[1:-1]}, or homework")
        wanted.update(groups[word])
    if with_homework and not has_homework(wanted):
        wanted.update(HOMEWORK.names)
    return [name for name in everything if name in wanted]


def has_homework(names: Sequence[str] | set[str]) -> bool:
    return any(name in HOMEWORK.names for name in names)


def main(argv: Sequence[str]) -> int:
    args = parse(argv)
    spell_signs()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if args.download:
            return check_class(args, Path(folder))
        if args.gradescope:
            return check_for_gradescope(args, Path(folder))
        return check_one(args, Path(folder))


def check_one(args: argparse.Namespace, unpacked: Path) -> int:
    given = [] if args.student is None else [homework.student_id(args.student)]
    submission = _handed_in(args, unpacked) if args.folder else Submission()
    files = submission.files if args.folder else _own_files(args, given)
    # A student's own file may name the id. One that was handed in may be a friend's, id and all.
    declared = homework.declared_id(files)
    student = next(iter(given), None if args.folder else declared)
    names = chosen(args.lessons, bool(given or (student and not args.lessons)))
    if student is None and has_homework(names):
        raise UserError("homework is drawn from a student's id; give it with --student ID")
    if args.folder and (why := _refusal(submission, names)):
        raise UserError(f"{args.folder} was not marked. {why}")
    found = _found(submission, names, declared, student)
    if declared and student is None and not args.lessons:
        found += " The homework is marked only with --student ID."
    if found:
        warn(found)

    job = Job(files, names, args.seed, args.seconds or SECONDS, student)
    if args.folder:
        marks = mark_apart(job)
    else:  # Learners see what their own answers print.
        marks = mark_apart(job, STANDARD_ERROR if args.json else None)
    _show(args, marks, student, found)
    return 0 if all(mark.status == RIGHT for mark in marks) else 1


def check_for_gradescope(args: argparse.Namespace, unpacked: Path) -> int:
    """Write results whatever was handed in. The exit status is 0, whatever the marks."""
    authors = gradescope.authors_of(args.folder)
    given = [homework.student_id(args.student)] if (args.student or "").strip() else []
    names = chosen(args.lessons, bool(given or (authors and not args.lessons)))
    with atomic.reserved_file(args.gradescope, overwrite=True, inputs=[args.folder]):
        submission = _handed_in(args, unpacked)
        if why := _refusal(submission, names):
            gradescope.write_results(args.gradescope, [], f"This work was not marked. {why}")
            warn(f"{args.folder} was not marked. {why}")
            return 0
        declared = homework.declared_id(submission.files)
        student = declared if declared in given + authors else next(iter(given + authors), None)
        job = Job(submission.files, names, args.seed, student=student)
        marks = mark_apart(gradescope.within_limits(job, args.seconds))
        found = _found(submission, names, declared, student)
        output = " ".join([f"{summary(marks)} (seed {args.seed}).", found, *notes_of(marks)])
        gradescope.write_results(args.gradescope, marks, output)
    _show(args, marks, student, found)
    return 0


def _handed_in(args: argparse.Namespace, unpacked: Path) -> Submission:
    if not args.folder.exists():
        raise UserError(f"{args.folder}: no such folder")
    return collect([Upload(args.folder)], unpacked, args.scratch)


def _own_files(args: argparse.Namespace, ids: Sequence[str]) -> dict[str, str]:
    """Return the learner's own files. Write their homework first, if it is new."""
    path = OWN_ANSWERS / f"{HOMEWORK.module}.py"
    if ids and not path.exists():
        atomic.write_text(path, homework.homework_file(ids[0]))
        warn(f"Wrote the homework of {ids[0]} to {path}")
    files = own_files()
    if args.scratch:
        program = Path(args.scratch)
        if not program.is_file() or program.suffix == ".ipynb":
            raise UserError(f"{program}: no such Python file; save your program as a .py file")
        files[SCRATCH] = str(program.resolve())
    return files


def _refusal(submission: Submission, names: Sequence[str]) -> str:
    """Return why nothing can be marked in what one student handed in, or ""."""
    if submission.files or submission.objection(names):
        return submission.objection(names)
    wanted = f"exercise file, such as {MODULE_OF.get(names[0], FILES[0].module)}.py"
    if names[0] in SCRATCH_MODELS:
        wanted = "program that defines `gradients`"
    return f"It holds no {wanted}. {submission.doubt(names)}".strip()


def _found(
    submission: Submission, names: Sequence[str], declared: str | None, student: str | None
) -> str:
    notes = [submission.found, submission.doubt(names)]
    if declared and student and declared != student:
        notes.append(f"Its homework was drawn for {declared}, and is marked as {student}'s.")
    return " ".join(filter(None, notes))


def _show(args: argparse.Namespace, marks: Sequence[Mark], student: str | None, found: str) -> None:
    if args.json:
        folder = args.folder or Path("lessons", "exercises")
        found = " ".join([found, *notes_of(marks)]).strip()
        print(as_json(str(folder), marks, args.seed, student, found))
    elif not (args.lessons or args.folder or args.student):
        print(overview(marks, args.seed, student))
    else:
        print(report(marks, args.seed, student))


def check_class(args: argparse.Namespace, unpacked: Path) -> int:
    """Give every student a row, and end with the review. The status is 0, whatever the marks."""
    roster = read_roster(args.roster, args.id_column) if args.roster else None
    is_filled = roster and args.csv and (roster.system or args.column)
    column = roster.column_for_marks(args.column) if roster and is_filled else None
    with ExitStack() as reserved:
        if args.csv:
            inputs = filter(None, [args.roster, args.download])
            reserved.enter_context(atomic.reserved_file(args.csv, args.overwrite, inputs))
        if args.feedback:
            reserved.enter_context(atomic.reserved_folder(args.feedback))
            if atomic.entries(args.feedback) and not args.overwrite:
                raise UserError(f"{args.feedback} is not empty; name another, or add --overwrite")

        names, rows, unmatched = _mark_class(args, roster, unpacked)
        if args.csv:  # This file takes its name last, so a failure in the reports leaves neither.
            file = reserved.enter_context(atomic.atomic_file(args.csv))
            if column:
                file.write(gradebook.fill_sheet(rows, column, args.replace_marks))
            else:
                file.write(gradebook.as_table(rows, names))
            file.flush()
        if args.feedback:
            gradebook.write_reports(args.feedback, rows, args.seed)

    written = " and ".join(str(path) for path in (args.csv, args.feedback) if path)
    marked = f"Marked {sum(not row.doubts for row in rows)} of {len(rows)} students"
    say = warn if args.json else print
    say(f"\n{marked} with --seed {args.seed}" + (f", and wrote {written}." if written else "."))
    say(gradebook.review(rows, unmatched, column))
    return 0


def _mark_class(
    args: argparse.Namespace, roster: Roster | None, unpacked: Path
) -> tuple[list[str], list[Row], list[Path]]:
    """Print each student's result. Return the exercises, the rows, and any unmatched files."""
    entries = downloads.entries_in(args.download, unpacked, roster)
    works, unmatched = downloads.match(entries, roster) if roster else downloads.by_name(entries)
    if roster and unmatched and not any(work.uploads for work in works):
        raise UserError(
            f"no file in {args.download} matches a student of {args.roster} (the first is "
            f"{unmatched[0].name}); give the sheet of the system that the download came from"
        )
    if not any(work.uploads for work in works):
        raise UserError(f"{args.download} holds no student's work; for one student, use --from")

    submissions = [collect(work.uploads, unpacked, args.scratch) for work in works]
    was_set = any(HOMEWORK.module in submission.files for submission in submissions)
    names = chosen(args.lessons, was_set and not args.lessons)
    system = downloads.system_of(entries)
    if has_homework(names) and roster:
        roster.require_ids()
    elif has_homework(names) and system:
        raise UserError(
            f"a roster is needed: {system.name}'s file names do not give the ids that the homework "
            f"was drawn from; export the class's sheet from {system.name}, and add --roster FILE"
        )

    rows, job = [], Job({}, names, args.seed, args.seconds or SECONDS)
    for row in classroom.mark_class(works, submissions, job):
        rows.append(row)
        name, marks = row.student.name, row.certain_marks
        if args.json:
            folder = str(args.download / row.folder) if row.folder else ""
            found = " ".join([row.found, *row.doubts, *row.remarks]).strip()
            print(as_json(folder, marks, args.seed, row.homework_id or name, found))
        else:
            print(f"{name}: {summary(marks)}. {row.found}".strip())
    return names, rows, unmatched


def as_json(folder: str, marks: Sequence[Mark], seed: int, student: str | None, found: str) -> str:
    lessons = LESSON_OF | dict.fromkeys([OWN_NETWORK, *SCRATCH_MODELS], 5)  # these end lesson 5
    return json.dumps(
        {
            "folder": folder,
            "score": score_of(marks) if marks else None,
            "out_of": len(marks) if marks else None,
            "seed": seed,
            "version": VERSION,
            "student": student,
            "found": found,
            "exercises": [{"lesson": lessons.get(m.name, "homework"), **asdict(m)} for m in marks],
        }
    )


if __name__ == "__main__":
    sys.exit(run_command(main))
