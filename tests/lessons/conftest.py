import inspect
import json
import linecache
import zipfile
from pathlib import Path

import numpy as np

from lessons.grading.catalog import EXERCISES, FILES
from lessons.grading.credit import homework
from lessons.grading.running.marking import mark
from tests.lessons import small_autograd, solutions

SOLUTIONS = inspect.getsource(solutions)
_RIGHT = {"__name__": "learner"}
exec(SOLUTIONS, _RIGHT)


def written(name, old="", new=""):
    """The solution as a learner's own code, with `old` changed to `new` in that function."""
    source = inspect.getsource(getattr(solutions, name))
    assert old in source
    return compiled(source.replace(old, new))[name]


def compiled(source, file="learner.py"):
    """The names of a learner's file that holds `source`, beside the right answers."""
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace = dict(_RIGHT)
    exec(compile(source, file, "exec"), namespace)
    return namespace


def marked(name, function, seed=0):
    return mark(EXERCISES[name], function, np.random.default_rng(seed))


def write_answers(folder, changes=None, lessons=FILES):
    """A folder of right answers, with some code added to the end of some sheets."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in lessons:
        text, file = SOLUTIONS + (changes or {}).get(number, ""), f"{FILES[number].module}.py"
        (folder / file).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return folder


def write(path, text=SOLUTIONS):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def zipped(path, files):
    """Write a zip of these names and contents, and return its bytes."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Path(path).read_bytes()


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [code]} for code in cells]})


def derived_homework(student, wrong=()):
    """Return a homework.py whose answers are right, except those named in `wrong`."""
    text = homework.homework_file(student) + "\n\n" + inspect.getsource(small_autograd)
    for problem in homework.problems(student):
        factor = 2 if problem.name in wrong else 1
        text += f"\n\ndef {problem.name}_backward(upstream, *inputs):\n"
        text += f"    return gradients_of({problem.name}, {factor} * upstream, inputs)\n"
    return text
