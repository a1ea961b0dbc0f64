"""List the course."""

import sys
from collections.abc import Sequence

from lessons.kit.cells import CAPSTONE, course
from minimemnet.support.console import Parser, run_command

HOW = """
A lesson prints its text and runs its experiments as it goes. It takes --data, --backend, --seed
and --epochs. The same file reads well in an editor, and opens as a notebook (lessons/README.md).

  python -m lessons.check [N]               marks your answers in lessons/exercises/
  python -m lessons.check --scratch FILE    marks a network that you wrote from an empty file
  python -m lessons.train NAME              trains a network with your function in it"""


def main(argv: Sequence[str]) -> int:
    Parser("python -m lessons", __doc__, "python -m lessons").parse_args(argv)
    print("A memory network from scratch: why it cannot read, and what helps\n")
    for script in (*course(), CAPSTONE):
        print(f"  {script.command:<42}{script.title.partition(': ')[2]}")
    print(HOW)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
