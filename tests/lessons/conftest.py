import inspect
import linecache

import numpy as np

from lessons.grading.catalog import EXERCISES, FILES
from lessons.grading.marking import mark
from tests.lessons import solutions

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
