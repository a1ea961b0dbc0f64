"""Make the `%%exercise` cells of a notebook, and save and mark an answer when its cell runs."""

import secrets
import tempfile
from pathlib import Path
from typing import Any

from lessons.grading import VERSION
from lessons.grading.catalog import FILES, MODULE_OF, OWN_NETWORK
from lessons.grading.classes.notebook_files import MAGIC
from lessons.grading.classes.submissions import own_files
from lessons.grading.credit.homework import declared_id
from lessons.grading.running import editing
from lessons.grading.running.isolation import OWN_ANSWERS, Job, mark_apart
from lessons.grading.running.marking import BLANK, Mark
from lessons.grading.running.report import describe, notes_of
from minimemnet.support.atomic import write_text

REPLACED = OWN_ANSWERS / "replaced_answers.txt"
MOST_OUTPUT = 5000  # characters of what an answer prints; it is called many times


def cells(number: int) -> list[str]:
    """Return the code cells of a lesson's exercises, all blank."""
    if number not in FILES:
        return []
    file = FILES[number]
    text = (OWN_ANSWERS / f"{file.module}.py").read_text(encoding="utf-8-sig")
    source = editing.blank(text, file.names)
    return [
        f"# These are the exercises of course version {VERSION}.\n"
        f"# When you run one, it is saved in lessons/exercises/{file.module}.py and marked.\n"
        "# It can use np and your earlier answers, but not the names that the lesson defined.\n"
        "# Only imports, constants and functions are kept. Try things out in an ordinary cell.\n"
        f"%reload_ext {__name__}",
        *(
            f"{MAGIC}\n{editing.text_of(source, node)}"
            for node in editing.functions(source).values()
        ),
        *([f"%check {OWN_NETWORK}"] if number == 5 else []),
    ]


def load_ipython_extension(ipython: Any) -> None:
    ipython.register_magic_function(exercise, "cell")
    ipython.register_magic_function(check, "line")


def exercise(line: str, cell: str) -> None:
    """Save the cell in its exercise's file, and mark it."""
    try:
        defined = {
            name: node for name, node in editing.functions(cell).items() if name in MODULE_OF
        }
    except SyntaxError as error:
        print(f"Not saved. Line {(error.lineno or 0) + 1} of this cell: {error.msg}")
        return
    if not defined:
        print("This cell defines no exercise. Keep the function's name as it was given.")
    for name, node in defined.items():
        path = OWN_ANSWERS / f"{MODULE_OF[name]}.py"
        try:
            before = path.read_text(encoding="utf-8-sig")
            saved = editing.functions(before).get(name)
        except (OSError, SyntaxError, ValueError) as error:
            print(f"Not saved. First mend {path} in an editor: {error}")
            continue
        if not editing.is_blank(node):
            _save(name, cell, path, before)
        elif saved is None or editing.is_blank(saved):
            print(describe(Mark(name, BLANK)))
        else:
            print(f"This cell is blank, so this is the mark of the answer in {path.name}.")
            check(name)


def _save(name: str, cell: str, path: Path, before: str) -> None:
    after, replaced = editing.merge(before, cell)
    if replaced:  # it may have been written in an editor, and be nowhere else
        with REPLACED.open("a", encoding="utf-8") as file:
            print(*replaced, sep="\n\n\n", end="\n\n\n", file=file)
    write_text(path, after)
    _mark_and_show([name])


def check(line: str) -> None:
    """Mark the saved answers that `line` names."""
    names = line.split()
    if not names or set(names) - {*MODULE_OF, OWN_NETWORK}:
        print(f"Name an exercise, as in `%check cosine`, or `%check {OWN_NETWORK}`.")
    else:
        _mark_and_show(names)


def _mark_and_show(names: list[str]) -> None:
    files = own_files()
    job = Job(files, names, secrets.randbelow(10**6), student=declared_id(files))
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        marks = mark_apart(job, output)
        output.seek(0)
        print(output.read(MOST_OUTPUT), end="")
    print(*notes_of(marks), *map(describe, marks), sep="\n")
