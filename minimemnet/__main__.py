"""Run `minimemnet COMMAND ...`, which is the same as `python -m minimemnet.COMMAND ...`."""

import importlib
import sys
from collections.abc import Sequence

from minimemnet import __version__
from minimemnet.support.console import run_command
from minimemnet.support.errors import UserError

COMMANDS = {
    "train": "train a model, score it, and write a run folder",
    "evaluate": "score a saved run, or the average of several, on any file",
    "predict": "answer a question about a passage of your own, or a file of questions",
    "compare": "score several runs against the first, with a paired interval",
    "curves": "draw the learning curves of runs",
    "explain": "write a page that shows where the network looked",
    "gradcheck": "compare every hand-derived gradient with finite differences",
    "reproduce": "make the paper's tables on any data set",
    "data": "describe, download or build a data set",
    "course": "write a student's copy of the course into a new folder",
}


def dispatch(argv: Sequence[str]) -> int:
    if not argv or argv[0] in ("-h", "--help"):
        print("usage: minimemnet COMMAND [--help]\n       minimemnet --version\n\ncommands:")
        print("\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items()))
        print("\nexample:\n  minimemnet train --model pointer")
        return 0
    if argv[0] == "--version":
        print(f"minimemnet {__version__}")
        return 0
    if argv[0] not in COMMANDS:
        raise UserError(f"there is no command {argv[0]!r}; choose from {', '.join(COMMANDS)}")
    module = "data.__main__" if argv[0] == "data" else argv[0]
    command = importlib.import_module(f"minimemnet.{module}")
    return int(command.main(argv[1:]))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(dispatch, argv)


if __name__ == "__main__":
    sys.exit(main())
