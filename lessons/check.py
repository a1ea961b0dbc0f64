"""Mark the exercises, on fresh random inputs. Exits 0 only if all are right."""

import contextlib
import json
import secrets
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from lessons.grading.catalog import LESSON_OF, SHEETS
from lessons.grading.isolation import find_answers, mark_folder
from lessons.grading.marking import RIGHT, Mark, mark_by_name
from lessons.kit.display import WIDTH, spell_signs
from minimemnet.console import Parser, run_command


def main(argv: Sequence[str]) -> int:
    parser = Parser("python -m lessons.check", __doc__, "python -m lessons.check 1")
    parser.add_argument("lessons", metavar="N", type=int, nargs="*", help="default: every lesson")
    parser.add_argument("--json", action="store_true", help="print one line for a gradebook")
    parser.add_argument(
        "--from", dest="folder", metavar="DIR", type=Path, help="a student's copy of the exercises"
    )
    parser.add_argument(
        "--seconds", type=float, default=20, help="with --from, for each exercise (default: 20)"
    )
    parser.add_argument("--seed", type=int, help="repeat the inputs of an earlier marking")
    args = parser.parse_args(argv)
    for number in set(args.lessons) - set(SHEETS):
        parser.error(f"lesson {number} has no exercises; choose from {str(list(SHEETS))[1:-1]}")
    if not 0 < args.seconds <= 86_400:
        parser.error("--seconds must be above 0, and at most a day")
    seed = secrets.randbelow(10**6) if args.seed is None else abs(args.seed)
    names = [name for name, number in LESSON_OF.items() if number in (args.lessons or SHEETS)]

    spell_signs()
    if args.folder:
        marks = list(mark_folder(find_answers(args.folder), names, seed, args.seconds))
    else:
        with contextlib.redirect_stdout(sys.stderr if args.json else sys.stdout):
            marks = [mark_by_name(name, np.random.default_rng(seed)) for name in names]
    score = sum(mark.status == RIGHT for mark in marks)
    if args.json:
        details = [{"lesson": LESSON_OF[mark.name], **asdict(mark)} for mark in marks]
        folder = str(args.folder or Path("lessons", "exercises"))
        totals = {"folder": folder, "score": score, "out_of": len(marks), "seed": seed}
        print(json.dumps(totals | {"exercises": details}))
    else:
        report(marks, seed)
    return 0 if score == len(marks) else 1


def report(marks: Sequence[Mark], seed: int) -> None:
    for number in sorted({LESSON_OF[mark.name] for mark in marks}):
        print(f"Lesson {number}: {SHEETS[number].module}.py")
        for mark in marks:
            if LESSON_OF[mark.name] == number:
                show_mark(mark)
    counts = Counter(mark.status for mark in marks)
    rest = "".join(f", {n} {status}" for status, n in counts.items() if status != RIGHT)
    print(f"\n{counts[RIGHT]} of {len(marks)} right{rest} (--seed {seed} repeats these inputs)")


def show_mark(mark: Mark) -> None:
    print(f"  {mark.status:<14} {mark.name}")
    for line in [*mark.message.splitlines(), *([f"Hint: {mark.hint}"] if mark.hint else [])]:
        print(textwrap.indent(textwrap.fill(line, WIDTH - 6), " " * 6))


if __name__ == "__main__":
    sys.exit(run_command(main))
