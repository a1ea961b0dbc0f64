"""Make the paper's tables on any data set, with error bars, and rank the rivals beside them."""

import argparse
import os
import shlex
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from minimemnet.atomic import refuse_inputs, reserved_folder
from minimemnet.backend import BACKENDS, get_backend
from minimemnet.console import Parser, run_command, warn
from minimemnet.corpus.files import NOT_TEXT
from minimemnet.corpus.sources import files_of, load_data
from minimemnet.errors import UserError
from minimemnet.reports.reproduction import babi
from minimemnet.reports.reproduction.cache import Cache
from minimemnet.reports.reproduction.markdown import to_markdown
from minimemnet.reports.reproduction.report import make_report
from minimemnet.reports.reproduction.results import RESULT_FILES, check_results, save_results
from minimemnet.reports.reproduction.rows import (
    BESIDE_USERS,
    DEFAULT_GROUPS,
    GROUPS,
    select_rows,
    user_row,
)
from minimemnet.reports.reproduction.study import Plan, Study

MOST_JOBS_UNASKED = 4  # each holds a model and a copy of the data


def make_parser() -> Parser:
    parser = Parser(
        "minimemnet reproduce",
        f"{__doc__}\n\ngroups and their rows (* only with --embeddings):\n{_listed_rows()}",
        "minimemnet reproduce --data toy-clinic --rows paper --seeds 2 --out results",
    )
    add = parser.add_argument
    add("--data", metavar="SOURCE", help="as for `train`; default: toy-clinic, which is generated")
    add("--train", metavar="FILE", help="training questions, in place of --data")
    add("--dev", metavar="FILE", help="default: about a fifth of --train")
    add("--test", metavar="FILE", help="needed with --train")
    add("--embeddings", metavar="FILE", help="word vectors, which add the pretrained rows")
    groups = " ".join(DEFAULT_GROUPS)
    rows = f"groups, rows, or all (default: {groups}); with settings, as in qanet:epochs=1,seeds=2"
    add("--rows", metavar="NAME", nargs="+", help=rows)
    own = f"your own model, as one more row (the default rows are then {' '.join(BESIDE_USERS)})"
    add("--model", metavar="FILE.py:NAME", action="append", help=own)
    add("--seeds", metavar="N", type=int, default=Plan.seeds, help=f"default: {Plan.seeds}")
    add("--epochs", metavar="N", type=int, help="default: each model's own")
    add("--tune", action="store_true", help="first search the paper's grid, on dev")
    add("--backend", choices=BACKENDS, default="numpy", help="default: numpy")
    jobs = f"runs at a time (default: one a core, up to {MOST_JOBS_UNASKED}; one on a GPU)"
    add("--jobs", metavar="N", type=int, help=jobs)
    add("--out", metavar="DIR", type=Path, required=True, help="for the report and finished jobs")
    add(
        "--overwrite", action="store_true", help="replace a results file that is not this command's"
    )
    return parser


def main(argv: Sequence[str]) -> int:
    parser = make_parser()
    args = parser.parse_args(argv)
    for name in ("seeds", "epochs", "jobs"):
        if getattr(args, name) is not None and getattr(args, name) < 1:
            parser.error(f"--{name} must be at least 1")
    if args.out.exists() and not args.out.is_dir():
        raise UserError(f"{args.out} is a file, and --out must be a folder")
    inputs = files_of(args.data, args.train, args.dev, args.test, args.embeddings)
    refuse_inputs([args.out / name for name in RESULT_FILES], inputs)
    own_rows = [user_row(source) for source in args.model or ()]
    get_backend(args.backend)

    data = load_data(args.data, train=args.train, dev=args.dev, test=args.test)
    if data.test is None:
        raise UserError(f"{data.name} has no test split; give --train FILE --test FILE")
    if is_babi := data.test.questions[0].any_word:
        if args.tune or args.embeddings:
            raise UserError("--tune and --embeddings are for cloze questions, not for bAbI")
        rows = babi.select_rows(args.rows)
    else:
        default = BESIDE_USERS if args.model else DEFAULT_GROUPS
        rows = select_rows(args.rows or default, has_vectors=bool(args.embeddings))
    for row in own_rows:
        if row not in rows and any(row.name == other.name for other in rows):
            raise UserError(f"two models are called {row.name}; rename one of the files")
        rows += [row] * (row not in rows)
    cores = min(os.cpu_count() or 1, MOST_JOBS_UNASKED) if args.backend == "numpy" else 1
    plan = Plan(
        rows, args.seeds, args.epochs, args.embeddings, args.tune, args.backend, args.jobs or cores
    )
    cache = Cache(args.out / "cache")
    study = Study(data, plan, cache)
    with reserved_folder(args.out):
        check_results(args.out, args.overwrite)
        cache.folder.mkdir(exist_ok=True)
        try:
            findings = study.run()
        except KeyboardInterrupt:
            raise KeyboardInterrupt("interrupted; repeat the command to continue") from None
        report = (babi.make_report if is_babi else make_report)(
            data, findings, _command(parser, args)
        )
        page = babi.to_markdown(report) if is_babi else to_markdown(report)
        page = NOT_TEXT.sub("?", page)  # a file's name need not be UTF-8
        save_results(args.out, report, {"results.md": page.encode()})
    print(page, end="")
    warn(f"saved {args.out / 'results.md'} and results.json")
    if findings.failures:
        raise UserError(f"the report lacks the rows that failed: {', '.join(findings.failures)}")
    return 0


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
    """The command that repeats this one, from the same working folder."""
    words = ["minimemnet", "reproduce"]
    for name, value in vars(args).items():
        if value == parser.get_default(name) or name == "overwrite":
            continue
        values = [] if value is True else value if isinstance(value, list) else [value]
        # A page is for publishing, so a path inside the working folder is made relative.
        values = [str(one).removeprefix(os.path.join(os.getcwd(), "")) for one in values]
        if name == "model":
            words += [word for one in values for word in ("--model", one)]
        else:
            words += [f"--{name}", *values]
    return shlex.join(words)


if __name__ == "__main__":
    sys.exit(run_command(main))
