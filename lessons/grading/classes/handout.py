"""Make students' copies from the files around this one. Only `minimemnet course` runs this."""

import argparse
import importlib
import pkgutil
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import minimemnet
from lessons.grading.catalog import HOMEWORK
from lessons.grading.classes.roster import read_roster
from lessons.grading.credit import homework
from lessons.grading.running.isolation import ROOT
from lessons.kit.notebook import write_notebooks
from minimemnet import UserError, __version__
from minimemnet.support.console import run_command

README = f"""# A memory network from scratch

This is your copy of the course of minimemnet {__version__}. You build a neural reader from NumPy
and the chain rule, watch it fail, and mend it. With Python 3.10 or later, in this folder:

```sh
python3 -m venv .venv && source .venv/bin/activate    # on Windows: .venv\\Scripts\\activate
pip install -e ".[plot]"
python -m lessons              # lists the lessons
python -m lessons.l00_task     # the first one
python -m lessons.check 0      # marks your answers to its exercises
```

[The course's page](lessons/README.md) says more. The same lessons are in [`notebooks/`](notebooks).

Write your answers in [`lessons/exercises/`](lessons/exercises), and hand in that folder.
If you push this copy to GitHub, the Actions tab shows your marks after each push.
"""

HOMEWORK_NOTE = """
Your homework is in [`homework.py`](lessons/exercises/homework.py). It was drawn for you alone, and
needs lessons 1 and 2. Mark it with `python -m lessons.check homework`.
"""

WORKFLOW = """name: Marks
on: [push, workflow_dispatch]
permissions:
  contents: read
jobs:
  mark:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install numpy tqdm
      - name: Mark the exercises
        shell: bash  # which sets pipefail, so the step fails until every answer is right
        run: python -m lessons.check | tee marks.txt
      - name: Show the marks on the run's page
        if: always()
        run: sed 's/^/    /' marks.txt >> "$GITHUB_STEP_SUMMARY"
"""

IGNORED = "__pycache__/ *.egg-info/ .ipynb_checkpoints/ .venv/ plots/ /runs/ /build/"


def check_library() -> None:
    """Import every module of the copied library. Raise an error if a module was not copied."""
    for module in pkgutil.walk_packages(minimemnet.__path__, "minimemnet."):
        try:
            importlib.import_module(module.name)
        except ImportError as error:
            # Other packages may be missing: `building.py` needs setuptools, but students do not.
            if str(error.name).startswith("minimemnet"):
                raise UserError(
                    f"the copy would lack a file of the library ({error}); add that file to git, "
                    "and run `python -m tests.course_files`"
                ) from None


def write_copy(folder: Path, student: str | None) -> None:
    """Write the course's files, the notebooks, and the homework if there is a `student`."""
    folder.mkdir(exist_ok=True)
    for path in sorted(ROOT.rglob("*")):
        if path.is_dir():
            (folder / path.relative_to(ROOT)).mkdir()
        else:
            shutil.copyfile(path, folder / path.relative_to(ROOT))
    write_notebooks(folder / "notebooks")
    texts = {
        "README.md": README + (HOMEWORK_NOTE if student else ""),
        ".gitignore": IGNORED.replace(" ", "\n") + "\n",
        ".github/workflows/marks.yml": WORKFLOW,
    }
    if student:
        texts[f"lessons/exercises/{HOMEWORK.module}.py"] = homework.homework_file(student)
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--student")
    parser.add_argument("--roster", type=Path)
    parser.add_argument("--id-column")
    args = parser.parse_args(argv)
    if (ROOT / "README.md").exists():  # a clone may hold files that students must not get
        raise UserError("this runs only as a part of `minimemnet course DIR`")
    check_library()
    if not args.roster:
        write_copy(args.folder, args.student)
        whose = f"It has homework for {args.student}. " if args.student else ""
        print(f"{whose}Its README.md says how to begin.")
        return 0

    roster = read_roster(args.roster, args.id_column)
    roster.require_ids()
    students = [student for student in roster.students if student.id]
    for student in students:
        write_copy(args.folder / student.file_name, student.id)
    print(f"It has a copy for each of {len(students)} students, with homework of their own.")
    if lacking := [student.key for student in roster.students if not student.id]:
        print(f"These have no copy, because the roster lacks their ids: {', '.join(lacking)}.")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
