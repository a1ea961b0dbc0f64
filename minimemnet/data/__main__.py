"""Count, download, build or export questions, as `minimemnet data` does."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from minimemnet.corpus import cloze, public_sets
from minimemnet.corpus.books import like_cbt
from minimemnet.corpus.books.questions import book_dataset
from minimemnet.corpus.books.reading import book_paths
from minimemnet.corpus.folders import CLICR, JSONL, reserved_for_splits, write_folder
from minimemnet.corpus.loading import read_questions, recognise
from minimemnet.corpus.question import Dataset, Split
from minimemnet.corpus.sources import files_of, is_one_file, load_data
from minimemnet.corpus.stats import Stats, describe, report
from minimemnet.support.atomic import reserved_file
from minimemnet.support.console import Parser, run_command, warn
from minimemnet.support.errors import UserError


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
    train = "count the answers that are unseen in this file"
    command.add_argument("--train", metavar="FILE", action="append", help=train)
    command.add_argument("--json", action="store_true", help="print one JSON object")

    command = add(get, "cbt-ne")
    names = list(public_sets.PUBLIC)
    command.add_argument("name", metavar="NAME", choices=names, help=", ".join(names))

    command = add(build, "book.txt --out book-questions")
    files = "a file of PubTator abstracts, or plain-text books and folders of them"
    command.add_argument("files", metavar="FILE", type=Path, nargs="+", help=files)
    out = "folder to write; with --like-cbt, a file"
    command.add_argument("--out", metavar="DIR", type=Path, required=True, help=out)
    like = "write one training file by the recipe, and in the format, of CBT's named-entity part"
    command.add_argument("--like-cbt", action="store_true", help=like)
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
    """Make train, dev and test questions from annotated abstracts or from books."""
    paths, out = book_paths(arguments.files), arguments.out
    readers = [recognise(path) for path in paths]
    for path, reader in zip(paths, readers, strict=True):
        if reader is cloze.read and (len(paths) > 1 or arguments.like_cbt):
            raise UserError(f"{path}: this is PubTator; give it alone, and without --like-cbt")
        if reader not in (None, cloze.read):
            raise UserError(f"{path}: this file holds questions already; train with --data {path}")
    if arguments.like_cbt:
        _build_like_cbt(paths, out, arguments.overwrite)
        return
    with reserved_for_splits(out, CLICR, arguments.overwrite, inputs=paths):
        if readers == [cloze.read]:
            dataset = load_data(paths[0])
        else:
            dataset, repeated = book_dataset(*paths)
            if repeated:
                warn(f"left out {repeated:,} sentences that an earlier split also has")
        write_folder(dataset, out)
    print(report(_describe_splits(dataset)))
    print(f"Wrote {out}. To train on it: minimemnet train --data {out}")


def _build_like_cbt(paths: list[Path], out: Path, overwrite: bool) -> None:
    if out.is_dir():
        raise UserError(f"{out}: this is a folder; with --like-cbt, --out names a file")
    if out.suffix.lower() == ".gz":
        raise UserError(f"{out}: the questions are plain text; give --out a name without .gz")
    with reserved_file(out, overwrite, inputs=paths):
        questions, books = like_cbt.write_questions(paths, out)
    print(f"Wrote {out}: {questions:,} questions from {books:,} book{'s' * (books > 1)}")
    print(f"To train on it: minimemnet train --train {out} --dev FILE --test FILE")


def export(arguments: argparse.Namespace) -> None:
    """Write any source as train.jsonl, dev.jsonl and test.jsonl, already cut into tokens."""
    inputs = files_of(arguments.source)
    with reserved_for_splits(arguments.out, JSONL, arguments.overwrite, inputs):
        dataset = load_data(arguments.source)
        if dataset.train.questions[0].options:
            raise UserError(
                f"{dataset.name}: its questions have no gap and no entities, which our format "
                "needs; train on it as it is"
            )
        write_folder(dataset, arguments.out, JSONL)
    counts = [f"{len(split.all_questions):,} {part}" for part, split in dataset.splits().items()]
    print(f"Wrote {arguments.out}: {', '.join(counts)} questions of {dataset.name}")
    if left_out := dataset.train.left_out + dataset.dev.left_out:
        print(f"Left {left_out:,} questions out of train and dev, because another split has them")


def _describe_splits(dataset: Dataset, train: Split | None = None) -> dict[str, Stats]:
    splits = {"train": describe(dataset.train, train)}
    for part, split in ("dev", dataset.dev), ("test", dataset.test):
        if split is not None:
            splits[part] = describe(split, train or dataset.train)
    return splits


if __name__ == "__main__":
    sys.exit(run_command(main))
