"""Write one HTML page that shows each run's attention on each passage, side by side."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from minimemnet.reports.page.content import gather
from minimemnet.reports.page.document import TITLE, to_html
from minimemnet.runs.arguments import (
    add_run_arguments,
    add_test_arguments,
    input_files,
    open_runs,
    open_test,
)
from minimemnet.support.atomic import reserved_file, write_text
from minimemnet.support.console import Parser, run_command
from minimemnet.training.inference import within_limits
from minimemnet.training.origin import caveats, warnings_of
from minimemnet.training.summary import count_questions, describe_counts


def main(argv: Sequence[str]) -> int:
    example = "minimemnet explain runs/1 runs/2 --test toy-clinic --out attention.html"
    parser = Parser("minimemnet explain", __doc__, example)
    add = parser.add_argument
    add_run_arguments(parser)
    add_test_arguments(parser)
    add("--out", metavar="PAGE.html", required=True, type=Path, help="the page to write")
    add("--overwrite", action="store_true", help="replace --out even if `explain` did not write it")
    args = parser.parse_args(argv)

    overwrite = args.overwrite or _is_page(args.out)
    with reserved_file(args.out, overwrite, input_files(args, args.test)), within_limits():
        runs = open_runs(args)
        split = open_test(args, runs)
        names = _names([Path(path) for path in args.runs])
        write_text(args.out, to_html(gather(split, list(zip(names, runs, strict=True)))))
    print(describe_counts("test", count_questions(split, runs[0])))
    for warning in warnings_of(caveats(split)):
        print(warning)
    print(f"saved {args.out}")
    return 0


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return TITLE.encode() in file.read(1000)


def _names(runs: Sequence[Path]) -> list[str]:
    """Name the runs. A page gets shared, so an absolute path keeps only what tells it apart."""
    folders = [run.parent if run.is_file() else run for run in runs]
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]
    names = []
    for folder, own in zip(folders, paths, strict=True):
        depth = 1
        while any(other != own and other[-depth:] == own[-depth:] for other in paths):
            depth += 1
        is_short = folder.name and not folder.is_absolute()
        names.append((folder if is_short else Path(*own[-depth:])).as_posix())
    return names


if __name__ == "__main__":
    sys.exit(run_command(main))
