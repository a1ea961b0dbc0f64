"""The arguments that every command on saved runs shares, and what they stand for."""

import argparse
from pathlib import Path

from minimemnet.backend import BACKENDS
from minimemnet.console import Parser
from minimemnet.corpus.sources import files_of
from minimemnet.runs.folder import files_of_runs
from minimemnet.runs.saving import load_run
from minimemnet.training.run import Run


def add_run_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("runs", metavar="RUN", nargs="+", help="a folder that `train` wrote")
    add("--backend", choices=BACKENDS, default="numpy", help="default: numpy")
    parser.add_model()


def open_runs(args: argparse.Namespace) -> list[Run]:
    return [load_run(path, args.backend, args.model) for path in args.runs]


def input_files(args: argparse.Namespace, source: str) -> list[Path]:
    """Return the files that a command reads to put the questions of `source` to these runs."""
    model_files = [Path(model.rpartition(":")[0]) for model in args.model or ()]
    return [*files_of_runs(args.runs), *files_of(source), *model_files]
