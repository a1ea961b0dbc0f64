"""Make the paper's tables on any data set, with error bars, or a study of any settings."""

import argparse
import hashlib
import os
import re
import shlex
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from minimemnet.backend import get_backend
from minimemnet.corpus.files import display_name
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.sources import files_of, load_data
from minimemnet.reports.figures import render
from minimemnet.reports.reproduction import babi
from minimemnet.reports.reproduction.cache import Cache
from minimemnet.reports.reproduction.markdown import to_markdown
from minimemnet.reports.reproduction.options import PAPER_GRID, Grid, parse_grid
from minimemnet.reports.reproduction.report import make_report
from minimemnet.reports.reproduction.results import RESULT_FILES, check_results, save_results
from minimemnet.reports.reproduction.rows import (
    BESIDE_USERS,
    DEFAULT_GROUPS,
    GROUPS,
    Row,
    select_rows,
)
from minimemnet.reports.reproduction.study import Findings, Plan, Study, can_vary
from minimemnet.reports.reproduction.sweep import Sweep, markdown_blocks, sweep_csv, sweep_latex
from minimemnet.reports.reproduction.sweep_plot import plot_sweep
from minimemnet.settings import flag
from minimemnet.support.atomic import refuse_inputs, reserved_folder
from minimemnet.support.console import Parser, run_command, warn
from minimemnet.support.errors import UserError

MOST_JOBS_UNASKED = 4  # each holds a model and a copy of the data


def make_parser() -> Parser:
    parser = Parser(
        "minimemnet reproduce",
        f"{__doc__}\n\ngroups and their rows (* only with --embeddings):\n{_listed_rows()}",
        "minimemnet reproduce --data toy-clinic --rows pointer --vary window=1,2,3 --out results",
    )
    add = parser.add_argument
    parser.add_data()
    add("--embeddings", metavar="FILE", help="word vectors, which add the pretrained rows")
    groups = " ".join(DEFAULT_GROUPS)
    rows = (
        f"groups, rows, or all (default: {groups}). Settings of `train` may follow a name, "
        "as in qanet:epochs=1,seeds=2"
    )
    add("--rows", metavar="NAME", nargs="+", action="extend", help=rows)
    own = f"your own model, as one more row (the default rows are then {' '.join(BESIDE_USERS)})"
    add("--model", metavar="FILE.py:NAME", action="append", help=own)
    add("--seeds", metavar="N", type=int, default=Plan.seeds, help=f"default: {Plan.seeds}")
    add("--epochs", metavar="N", type=int, help="default: each model's own")
    vary = "try these values of a setting for every row, and choose on dev; give it once for each"
    add("--vary", metavar="SETTING=A,B", action="append", help=vary)
    grid = " ".join(f"--vary {k}={','.join(map(str, values))}" for k, values in PAPER_GRID.items())
    add("--tune", action="store_true", help=f"the paper's grid: {grid}")
    parser.add_backend()
    jobs = f"runs at a time (default: one a core, up to {MOST_JOBS_UNASKED}; one on a GPU)"
    add("--jobs", metavar="N", type=int, help=jobs)
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for the results")
    add("--overwrite", action="store_true", help="replace the tables that --out already has")
    return parser


def main(argv: Sequence[str]) -> int:
    parser = make_parser()
    args = parser.parse_args(argv)
    for name in ("seeds", "epochs", "jobs"):
        if getattr(args, name) is not None and getattr(args, name) < 1:
            parser.error(f"--{name} must be at least 1")
    inputs = files_of(args.data, args.train, args.dev, args.test, args.embeddings)
    refuse_inputs([args.out / name for name in RESULT_FILES], inputs)
    grid = parse_grid(args.vary or ())
    get_backend(args.backend)

    data = load_data(args.data, train=args.train, dev=args.dev, test=args.test)
    if data.test is None:
        raise UserError(f"{data.name} has no test split; give --train FILE --test FILE")
    study = Study(data, _plan(args, data, grid), Cache(args.out / "cache"))
    with reserved_folder(args.out):
        check_results(args.out, _digest_of_flags(args), args.overwrite)
        try:
            findings = study.run()
        except KeyboardInterrupt:
            raise KeyboardInterrupt("interrupted; repeat the command to continue") from None
        _report(data, findings, _command(parser, args), args)
    if findings.failures:
        raise UserError(f"the report lacks the rows that failed: {', '.join(findings.failures)}")
    return 0


def _plan(args: argparse.Namespace, data: Dataset, grid: Grid) -> Plan:
    rows = _rows(args, data)
    for setting in grid:
        if not any(can_vary(row, setting) for row in rows.values()):
            raise UserError(f"--vary: {flag(setting)} is fixed or has no effect in all these rows")
    if args.tune:
        can_be_tuned = [k for k in PAPER_GRID if any(can_vary(row, k) for row in rows.values())]
        grid = {setting: PAPER_GRID[setting] for setting in can_be_tuned} | grid
    cores = min(os.cpu_count() or 1, MOST_JOBS_UNASKED)
    processes = args.jobs or (1 if get_backend(args.backend).is_on_gpu else cores)
    return Plan(rows, args.seeds, args.epochs, args.embeddings, grid, args.backend, processes)


def _rows(args: argparse.Namespace, data: Dataset) -> dict[str, Row]:
    own_models = args.model or []
    if babi.is_babi(data):
        if args.tune or args.embeddings:
            raise UserError("--tune and --embeddings are for cloze questions, not for bAbI")
        return select_rows([*(args.rows or ["all"]), *own_models], False, {"babi": babi.ROWS})
    default = BESIDE_USERS if own_models else DEFAULT_GROUPS
    return select_rows([*(args.rows or default), *own_models], has_vectors=bool(args.embeddings))


def _report(data: Dataset, findings: Findings, command: str, args: argparse.Namespace) -> None:
    """Save the report's files, and print its page."""
    report = make_report(data, findings, command)
    page = to_markdown(report)
    files = {"results.md": page.encode()}
    if report["sweep"]:
        files |= _sweep_files(report["sweep"])
    save_results(args.out, report | {"study": _digest_of_flags(args)}, files)
    print(page, end="")
    warn(f"saved in {args.out}: results.json, {', '.join(files)}")


def _sweep_files(sweep: Sweep) -> dict[str, bytes]:
    files = {
        "sweep.md": ("\n\n".join(markdown_blocks(sweep)) + "\n").encode(errors="replace"),
        "sweep.csv": sweep_csv(sweep),
        "sweep.tex": sweep_latex(sweep).encode(errors="replace"),
    }
    try:
        figure = plot_sweep(sweep)
    except UserError as error:  # Matplotlib is optional.
        warn(f"note: {error}, and repeat the command to draw the plot from the finished jobs")
        return files
    return files | {f"sweep.{format}": render(figure, format) for format in ("pdf", "png")}


def _listed_rows() -> str:
    return "\n".join(
        textwrap.fill(
            ", ".join(row.name + "*" * row.pretrained for row in rows),
            width=100,
            initial_indent=f"  {group:<11}",
            subsequent_indent=" " * 13,
            break_on_hyphens=False,
        )
        for group, rows in (*GROUPS.items(), ("with bAbI", babi.ROWS))
    )


def _command(parser: Parser, args: argparse.Namespace) -> str:
    """Return the command that repeats this one."""
    words = ["minimemnet", "reproduce"]
    for name, value in vars(args).items():
        if value == parser.get_default(name) or name == "overwrite":
            continue
        values = [] if value is True else value if isinstance(value, list) else [value]
        values = [_without_private_folders(str(one)) for one in values]
        if name == "rows" or not values:
            words += [f"--{name}", *values]
        else:
            words += [word for one in values for word in (f"--{name}", one)]
    return shlex.join(words)


def _digest_of_flags(args: argparse.Namespace) -> str:
    """Return a digest of the flags that define a study. It hides any path among them."""
    flags = {k: v for k, v in vars(args).items() if k not in ("out", "jobs", "overwrite")}
    return hashlib.sha256(ascii(flags).encode()).hexdigest()[:16]


def _without_private_folders(argument: str) -> str:
    """Make each absolute path relative, or keep only its name, because a report gets published."""
    pieces = re.split("([=,])", argument)
    pieces = [piece.removeprefix(os.path.join(os.getcwd(), "")) for piece in pieces]
    return "".join(display_name(Path(p)) if os.path.isabs(p) else p for p in pieces)


if __name__ == "__main__":
    sys.exit(run_command(main))
