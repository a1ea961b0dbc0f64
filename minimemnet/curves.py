"""Draw the learning curves of saved runs. It needs the `plot` extra."""

import sys
from collections.abc import Sequence

from minimemnet.reports.learning_curves import plot_curves
from minimemnet.support.console import Parser, run_command


def main(argv: Sequence[str]) -> int:
    parser = Parser(
        "minimemnet curves", __doc__, "minimemnet curves runs/1 runs/2 --out curves.png"
    )
    add = parser.add_argument
    add("runs", metavar="RUN", nargs="+", help="a folder that `train` wrote")
    add("--out", metavar="PICTURE", required=True, help="a .png, .svg or .pdf file")
    add("--overwrite", action="store_true", help="replace that file")
    add("--model", action="append", help="ignored, because this command runs no model")
    args = parser.parse_args(argv)

    plot_curves(args.runs, args.out, overwrite=args.overwrite)
    print(f"saved {args.out}")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
