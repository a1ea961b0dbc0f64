"""Turn fresh files into a student's copy. `minimemnet course` runs this inside the new folder."""

import sys
from collections.abc import Sequence

from lessons.grading import editing, homework
from lessons.grading.catalog import FILES, HOMEWORK
from lessons.grading.isolation import OWN_ANSWERS, ROOT
from lessons.kit.notebook import write_notebooks
from minimemnet import UserError
from minimemnet.atomic import write_text
from minimemnet.console import run_command

README = """# A memory network from scratch

This is your copy of the minimemnet course. You build a neural reader from NumPy and the chain rule,
watch it fail, and mend it. With Python 3.10 or later, in this folder:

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
      - uses: actions/checkout@v5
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


def main(argv: Sequence[str]) -> int:
    if (ROOT / "README.md").exists():  # it would wipe someone's answers
        raise UserError("this runs only as a part of `minimemnet course DIR`")
    names = {sheet.module: sheet.names for sheet in FILES.values()}
    for path in OWN_ANSWERS.glob("*.py"):  # in a teacher's clone, these may hold answers
        if path.stem in names:
            write_text(path, editing.blank(path.read_text(encoding="utf-8-sig"), names[path.stem]))
        elif path.stem != "__init__":
            path.unlink()
    for student in argv:
        write_text(OWN_ANSWERS / f"{HOMEWORK.module}.py", homework.sheet(student))
    write_text(ROOT / "README.md", README + (HOMEWORK_NOTE if argv else ""))
    write_text(ROOT / ".gitignore", IGNORED.replace(" ", "\n") + "\n")
    for folder in ("notebooks", ".github/workflows"):
        (ROOT / folder).mkdir(parents=True)
    write_text(ROOT / ".github/workflows/marks.yml", WORKFLOW)
    write_notebooks(ROOT / "notebooks")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
