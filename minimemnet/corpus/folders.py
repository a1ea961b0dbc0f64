"""Read and write folders that hold a data set's splits under their usual names."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from minimemnet.corpus.formats import clicr, tokenized
from minimemnet.corpus.loading import recognise
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.split_names import (
    USUAL_NAMES,
    are_shards,
    entries,
    files_of_one_split,
    files_of_split,
    listed,
    split_files,
)
from minimemnet.support.atomic import atomic_entries, refuse_inputs, reserved_folder, write_text
from minimemnet.support.errors import UserError

CLICR, JSONL = "1.0.json", ".jsonl"  # how the names of the files that we write end


def find_split(folder: Path, part: str) -> list[Path]:
    """Return the file, the folder or the shards whose names have a usual word for this split."""
    found = files_of_split(folder, part)
    if len(found) > 1:  # CBT's folder has cbt_valid.txt, a book, beside cbtest_NE_valid_2000ex.txt.
        found = [path for path in found if _holds_questions(path)] or found
    if not are_shards(found) and len(found) > 1:
        raise UserError(
            f"{folder}: more than one file could be the {part} split ({listed(found)}); "
            f"name the one you mean, as in --{part} {found[0]}, or repeat the flag to read several"
        )
    return found


def missing_split(folder: Path, part: str, remedy: str) -> UserError:
    held = listed(entries(folder)) or "nothing"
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


def _holds_questions(path: Path) -> bool:
    try:
        files = files_of_one_split(path)[:1] if path.is_dir() else [path]
        return bool(recognise(files[0]))
    except UserError:  # It is not text: perhaps a spreadsheet beside the file made from it.
        return False
