"""Run a lesson in a terminal as a notebook would: prose, then code, then what the code prints."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lessons.kit.cells import CAPSTONE, Script, course
from lessons.kit.lesson import DATA, EPOCHS, Lesson
from lessons.kit.prose import HINT, blocks, show_prose, show_source
from lessons.kit.terminal import DIM, in_notebook, spell_signs, styled
from minimemnet import UserError
from minimemnet.support.console import Parser, run_command

_playing: dict[Script, Lesson] = {}


def begin(number: int | str, data: str = DATA, **options: Any) -> Lesson:
    """Load the data of a lesson or of "capstone". `options` are `backend`, `seed` and `epochs`.

    Lesson 12 also has the options `questions` and `weights`.

    In a notebook or a script of your own, this returns a `Lesson`. If the lesson's own file is the
    program, this plays it from its first cell, with the flags in place of the arguments, and exits.
    """
    scripts: dict[int | str, Script] = {script.number: script for script in course()}
    scripts["capstone"] = CAPSTONE
    if number not in scripts:
        raise UserError(f"there is no lesson {number!r}; choose from {list(scripts)}")
    script = scripts[number]
    if script in _playing:  # the player has come to the cell that started it
        return _playing.pop(script)
    caller = sys._getframe(1).f_globals.get("__file__")
    if in_notebook() or caller is None or Path(caller).resolve() != script.path:
        return Lesson(script, data, **options)
    sys.exit(run_command(partial(play, script, data=data, **options)))


def play(script: Script, argv: Sequence[str], **defaults: Any) -> int:
    """Show and run each cell in turn. A terminal waits before each section, hint and answer."""
    flags = vars(_parser(script, defaults).parse_args(argv))
    pauses = not flags.pop("no_pause") and sys.stdout.isatty() and sys.stdin.isatty()
    spell_signs()
    _playing[script] = Lesson(script, **flags)
    namespace: dict[str, Any] = {"__name__": "__main__"}
    in_answer = False
    for cell in script.cells():
        starts_answer = "answer" in cell.tags and not in_answer  # an answer may have several cells
        in_answer = "answer" in cell.tags
        if pauses and starts_answer:
            pauses = _pause("for the answer")
        for block in blocks(cell.text) if cell.is_prose else [""]:
            if pauses and block.startswith(("## ", HINT)):
                pauses = _pause("for a hint" if block.startswith(HINT) else "to go on")
            if cell.is_prose:
                show_prose(block)
        if not cell.is_prose:
            if cell.is_shown:
                show_source(cell.code)
            exec(compile("\n" * cell.lines_above + cell.text, script.path, "exec"), namespace)
    return 0


def _pause(purpose: str) -> bool:
    """Wait until the reader presses Enter. Return False if their input has ended."""
    print(styled(f"[Enter {purpose}]", DIM), end="", flush=True)
    return bool(sys.stdin.readline())


def _parser(script: Script, defaults: dict[str, Any]) -> Parser:
    parser = Parser(script.command, script.title, f"{script.command} --seed 1 --epochs 2")
    default = "(default: %(default)s)"
    parser.add_argument("--data", metavar="SOURCE", help=f"as for `minimemnet train` {default}")
    parser.add_backend()
    parser.add_argument("--seed", type=int, default=0, help=f"for training {default}")
    parser.add_argument("--epochs", type=int, default=EPOCHS, help=f"for each model {default}")
    if "weights" in defaults:
        parser.add_argument("--questions", metavar="N", type=int, help=f"for GPT-2 {default}")
        parser.add_argument("--weights", metavar="DIR", help="GPT-2's folder (default: download)")
    parser.add_argument("--no-pause", action="store_true", help="do not wait between sections")
    parser.set_defaults(**defaults)
    return parser
