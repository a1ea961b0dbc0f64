"""Train the paper's four models, and write a page on which you can put questions to them."""

import sys
from collections.abc import Sequence
from pathlib import Path

from lessons.playground.page import write_playground
from minimemnet.support.atomic import reserved_file
from minimemnet.support.console import Parser, run_command


def main(argv: Sequence[str]) -> int:
    command = "python -m lessons.playground"
    parser = Parser(command, __doc__, f"{command} --out playground.html")
    add = parser.add_argument
    add("--out", metavar="FILE", type=Path, required=True, help="the HTML file to write")
    add("--overwrite", action="store_true", help="replace FILE if it exists")
    args = parser.parse_args(argv)
    with reserved_file(args.out, args.overwrite):
        print("Training four models on generated stories.", flush=True)
        write_playground(args.out)
    print(f"Open {args.out} in a browser.")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
