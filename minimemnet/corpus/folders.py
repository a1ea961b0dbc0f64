"""Folders that hold a data set's splits under their usual names."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from minimemnet.atomic import atomic_entries, refuse_inputs, reserved_folder, write_text
from minimemnet.corpus.formats import clicr, cnn, tokenized
from minimemnet.corpus.loading import recognise
from minimemnet.corpus.question import Dataset
from minimemnet.errors import UserError

CLICR, JSONL = "1.0.json", ".jsonl"  # how the names of the files that we write end
USUAL_NAMES = {
    "train": {"train", "training", "trainset"},
    "dev": {"dev", "development", "devset", "val", "valid", "validation"},
    "test": {"test", "testing", "testset"},
}


def split_files(folder: Path) -> list[Path]:
    """Return everything in the folder whose name has a usual word for any split."""
    return [path for path in _entries(folder) if _part_of(path)]


def files_of_split(folder: Path, part: str) -> list[Path]:
    """Everything in the folder whose name has a usual word for this split."""
    return [path for path in _entries(folder) if _part_of(path) == part]


def find_split(folder: Path, part: str) -> Path | None:
    """The file, or folder of `.question` files, whose name has a usual word for this split."""
    found = files_of_split(folder, part)
    if len(found) > 1:  # CBT's folder has cbt_valid.txt, a book, beside cbtest_NE_valid_2000ex.txt
        found = [path for path in found if _holds_questions(path)] or found
    if len(found) > 1:
        raise UserError(
            f"{folder}: more than one file could be the {part} split ({_listed(found)}); "
            f"name the one you mean, as in --{part} {found[0]}"
        )
    return found[0] if found else None


def missing_split(folder: Path, part: str, remedy: str) -> UserError:
    held = _listed(_entries(folder)) or "nothing"
    return UserError(f'{folder}: no file has "{part}" in its name (it holds {held}); {remedy}')


@contextmanager
def reserved_for_splits(
    folder: Path, suffix: str, overwrite: bool, inputs: Iterable[str | Path]
) -> Iterator[None]:
    """Reserve a folder, unless it holds splits that are inputs or that may not be replaced."""
    our_names = [part + suffix for part in USUAL_NAMES]
    refuse_inputs([folder / name for name in our_names], inputs)
    with reserved_folder(folder):
        old_names = [path.name for path in split_files(folder)]
        if others := [name for name in old_names if name not in our_names]:
            raise UserError(
                f"{folder}: the folder already holds {others[0]}; give --out a new folder"
            )
        if old_names and not overwrite:
            raise UserError(
                f"{folder}: the folder already holds {old_names[-1]}; give --out a new folder, "
                "or add --overwrite"
            )
        yield


def write_folder(dataset: Dataset, folder: Path, suffix: str = CLICR) -> None:
    """Write the splits as `train<suffix>` and so on, in the format that the suffix stands for."""
    to_text = {CLICR: clicr.to_json, JSONL: tokenized.to_jsonl}[suffix]
    # No folder loads without train, which leaves first and arrives last. Old and new never mix.
    with atomic_entries(folder, replaces=[part + suffix for part in USUAL_NAMES]) as new:
        for part, split in dataset.splits().items():
            write_text(new / f"{part}{suffix}", to_text(split.all_questions))


def _entries(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden files and editors' back-ups."""
    paths = sorted(folder.iterdir())
    return [path for path in paths if not re.search(r"^[.~#]|(~|\.bak)$", path.name)]


def _part_of(path: Path) -> str | None:
    """The last usual word decides: `test_set_train.jsonl` is for training."""
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", path.name)]
    parts = [part for word in words for part, names in USUAL_NAMES.items() if word in names]
    return parts[-1] if parts else None


def _holds_questions(path: Path) -> bool:
    try:
        return bool(cnn.question_files(path) if path.is_dir() else recognise(path))
    except UserError:  # not text: a spreadsheet or an archive beside the file made from it
        return False


def _listed(paths: list[Path]) -> str:
    more = f" and {len(paths) - 6:,} more" if len(paths) > 6 else ""
    return ", ".join(path.name for path in paths[:6]) + more
