"""Add and read the arguments that every command on saved runs shares."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from minimemnet.corpus.question import Split
from minimemnet.corpus.sources import files_of, load_split
from minimemnet.runs.folder import files_of_runs
from minimemnet.runs.saving import load_run
from minimemnet.support.console import Parser
from minimemnet.support.user_files import names_a_file
from minimemnet.training.origin import held_out
from minimemnet.training.run import Run


def add_run_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("runs", metavar="RUN", nargs="+", help="a folder that `train` wrote")
    parser.add_backend()
    parser.add_model()
    vectors = "the pretrained vectors that a run started from, which it needs for new words"
    add("--embeddings", metavar="FILE", action="append", help=vectors)


def add_test_arguments(parser: Parser) -> None:
    add = parser.add_argument
    questions = "questions, or a data set for its test split; repeat it for several files"
    add("--test", metavar="FILE", required=True, action="append", help=questions)
    trained = "also score the questions of a run's train and dev splits"
    add("--include-trained", action="store_true", help=trained)


def open_runs(args: argparse.Namespace) -> list[Run]:
    return [load_run(path, args.backend, args.model, args.embeddings) for path in args.runs]


def open_test(args: argparse.Namespace, runs: Sequence[Run]) -> Split:
    """Return the questions of --test that are to be scored for these runs."""
    return held_out(load_split(args.test), [run.origin for run in runs], args.include_trained)


def input_files(args: argparse.Namespace, source: Sequence[str]) -> list[Path]:
    """Return the files that a command reads to put the questions of `source` to these runs."""
    code = filter(names_a_file, [*(args.model or ()), args.backend])
    code_files = [Path(source.rpartition(":")[0]) for source in code]
    return [
        *files_of_runs(args.runs),
        *files_of(source),
        *code_files,
        *files_of(*args.embeddings or ()),
    ]
