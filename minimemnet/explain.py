"""Write one HTML page that paints each run's attention on each passage, side by side."""

import sys
from collections.abc import Sequence
from pathlib import Path

from minimemnet.atomic import write_text
from minimemnet.backend import BACKENDS
from minimemnet.console import Parser, run_command
from minimemnet.corpus.files import display_name
from minimemnet.corpus.sources import load_split
from minimemnet.errors import UserError
from minimemnet.reports.page.content import gather
from minimemnet.reports.page.document import to_html
from minimemnet.runs.saving import load_run
from minimemnet.training.inference import within_limits


def main(argv: Sequence[str]) -> int:
    example = "minimemnet explain runs/1 runs/2 --test toy-clinic --out attention.html"
    parser = Parser("minimemnet explain", __doc__, example)
    add = parser.add_argument
    add("runs", metavar="RUN", nargs="+", type=Path, help="a folder that `train` wrote")
    add("--test", metavar="FILE", required=True, help="questions, or a data set for its test split")
    add("--out", metavar="PAGE.html", required=True, type=Path, help="the page to write")
    add("--backend", choices=BACKENDS, default="numpy", help="default: numpy")
    parser.add_model()
    args = parser.parse_args(argv)
    if args.out.is_dir() or (
        args.out.exists() and args.out.suffix.lower() not in (".html", ".htm")
    ):
        raise UserError(
            f"{args.out} exists and is not a page; give --out a name that ends in .html"
        )

    with within_limits():
        runs = [(_name(path), load_run(path, args.backend, args.model)) for path in args.runs]
        split = load_split(args.test)
        page = to_html(gather(split, runs))
    args.out.parent.mkdir(parents=True, exist_ok=True)
    write_text(args.out, page)
    skipped = f" ({len(split.skipped):,} skipped; `data stats` says why)" if split.skipped else ""
    print(f"saved {args.out}, with {len(split.questions):,} questions{skipped}")
    return 0


def _name(run: Path) -> str:
    """A page is for sharing, so it holds no absolute path."""
    return display_name(run) if run.is_absolute() else run.as_posix()


if __name__ == "__main__":
    sys.exit(run_command(main))
