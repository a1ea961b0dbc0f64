"""`minimemnet data`: count, download, build or export questions."""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from minimemnet.console import Parser, warn
from minimemnet.corpus import cloze, public_sets
from minimemnet.corpus.books import book_dataset
from minimemnet.corpus.folders import CLICR, JSONL, check_new_folder, write_folder
from minimemnet.corpus.loading import read_questions, recognise
from minimemnet.corpus.question import Dataset, Split
from minimemnet.corpus.sources import is_one_file, load_data
from minimemnet.corpus.stats import Stats, describe, report
from minimemnet.errors import UserError


def main(argv: Sequence[str]) -> int:
    arguments = _parser().parse_args(argv)
    arguments.run(arguments)
    return 0


def _parser() -> Parser:
    parser = Parser(
        "minimemnet data",
        "Count, download, build or export questions.",
        "minimemnet data stats toy-clinic",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(run: Callable[[argparse.Namespace], None], example: str) -> Parser:
        name, summary = run.__name__, run.__doc__
        example = f"minimemnet data {name} {example}"
        prog = f"minimemnet data {name}"
        command = commands.add_parser(
            name, help=summary, prog=prog, description=summary, example=example
        )
        command.set_defaults(run=run)
        return command

    command = add(stats, "test.jsonl --train train.jsonl")
    command.add_argument("source", metavar="SOURCE", help="a file, a folder or a data set's name")
    command.add_argument("--train", metavar="FILE", help="count the answers unseen in this file")
    command.add_argument("--json", action="store_true", help="print one JSON object")

    command = add(get, "cbt-ne")
    names = list(public_sets.PUBLIC)
    command.add_argument("name", metavar="NAME", choices=names, help=", ".join(names))

    command = add(build, "book.txt --out book-questions")
    command.add_argument("file", metavar="FILE", type=Path, help="PubTator abstracts or plain text")
    command.add_argument("--out", metavar="DIR", type=Path, required=True, help="folder to write")
    command.add_argument("--overwrite", action="store_true", help="replace what --out holds")

    command = add(export, "medmentions-cloze --out medmentions-jsonl")
    command.add_argument("source", metavar="SOURCE", help="a file, a folder or a data set's name")
    command.add_argument("--out", metavar="DIR", type=Path, required=True, help="folder to write")
    command.add_argument("--overwrite", action="store_true", help="replace what --out holds")
    return parser


def stats(arguments: argparse.Namespace) -> None:
    """Count questions, those skipped and why, candidates, windows and unseen answers."""
    train = None if arguments.train is None else read_questions(arguments.train)
    if is_one_file(arguments.source):
        result = describe(read_questions(arguments.source), train)
        text = report({result["name"]: result})
    else:
        dataset = load_data(arguments.source)
        splits = _describe_splits(dataset, train)
        totals = {key: sum(s[key] for s in splits.values()) for key in ("questions", "skipped")}
        result = {"name": dataset.name, **totals, "splits": splits}
        text = f"{dataset.name}\n{report(splits)}"
    print(json.dumps(result) if arguments.json else text)


def get(arguments: argparse.Namespace) -> None:
    """Download a public data set into the cache, once, and print its folder."""
    print(public_sets.get(arguments.name))


def build(arguments: argparse.Namespace) -> None:
    """Make train, dev and test questions from annotated abstracts or from a book."""
    path, out = arguments.file, arguments.out
    check_new_folder(out, CLICR, arguments.overwrite)
    reader = recognise(path)
    if reader is cloze.read:
        dataset = cloze.cut_by_id(read_questions(path))
    elif reader is None:
        dataset, repeated = book_dataset(path)
        if repeated:
            warn(f"left out {repeated:,} sentences that an earlier split also has")
    else:
        raise UserError(f"{path}: this file holds questions already; train with --data {path}")
    write_folder(dataset, out)
    print(report(_describe_splits(dataset)))
    print(f"Wrote {out}. To train on it: minimemnet train --data {out}")


def export(arguments: argparse.Namespace) -> None:
    """Write any source as train.jsonl, dev.jsonl and test.jsonl, already cut into tokens."""
    check_new_folder(arguments.out, JSONL, arguments.overwrite)
    dataset = load_data(arguments.source)
    write_folder(dataset, arguments.out, JSONL)
    splits = {"train": dataset.train, "dev": dataset.dev, "test": dataset.test}
    counts = [f"{len(split.questions):,} {part}" for part, split in splits.items() if split]
    print(f"Wrote {arguments.out}: {', '.join(counts)} questions of {dataset.name}")


def _describe_splits(dataset: Dataset, train: Split | None = None) -> dict[str, Stats]:
    splits = {"train": describe(dataset.train, train)}
    for part, split in ("dev", dataset.dev), ("test", dataset.test):
        if split is not None:
            splits[part] = describe(split, train or dataset.train)
    return splits
