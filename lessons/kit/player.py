"""Run a lesson in a terminal as a notebook would: prose, then code, then what the code prints."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from lessons.kit.cells import Script, course
from lessons.kit.display import in_notebook, show_prose, show_source, spell_signs
from lessons.kit.lesson import DATA, EPOCHS, Lesson
from minimemnet.backend import BACKENDS
from minimemnet.console import Parser, run_command

_playing: dict[Script, Lesson] = {}


def begin(number: int, data: str = DATA, **options: Any) -> Lesson:
    """The lesson's data and settings. `options` are `backend`, `seed` and `epochs`.

    In a notebook that is all. Run as a program, this plays the whole file from its first cell,
    with the command line's flags in place of these arguments, and exits.
    """
    script = next(script for script in course() if script.number == number)
    if script in _playing:  # the player has come to the cell that started it
        return _playing.pop(script)
    if in_notebook() or hasattr(sys, "ps1"):  # someone is running the cells one by one
        return Lesson(script, data, **options)
    sys.exit(run_command(partial(play, script, data=data, **options)))


def play(script: Script, argv: Sequence[str], **defaults: Any) -> int:
    flags = vars(_parser(script, defaults).parse_args(argv))
    spell_signs()
    lesson = Lesson(script, **flags)
    namespace: dict[str, Any] = {"__name__": "__main__"}
    _playing[script] = lesson
    for cell in script.cells():
        if cell.is_prose:
            show_prose(cell.text)
            continue
        if not cell.text.startswith(("if __name__", "from ", "import ")):
            show_source(cell.text)  # a definition is part of the text; an experiment has output
        exec(compile("\n" * cell.lines_above + cell.text, script.path, "exec"), namespace)
    return 0


def _parser(script: Script, defaults: dict[str, Any]) -> Parser:
    parser = Parser(script.command, script.title, f"{script.command} --data toy-stories --seed 1")
    default = "(default: %(default)s)"
    parser.add_argument("--data", metavar="SOURCE", help=f"as for `minimemnet train` {default}")
    parser.add_argument("--backend", choices=BACKENDS, default="numpy", help=default)
    parser.add_argument("--seed", type=int, default=0, help=f"for training {default}")
    parser.add_argument("--epochs", type=int, default=EPOCHS, help=f"for each model {default}")
    parser.set_defaults(**defaults)
    return parser
