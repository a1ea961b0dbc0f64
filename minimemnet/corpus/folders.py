"""Folders that hold a data set's splits under their usual names."""

import re
from pathlib import Path

from minimemnet.atomic import write_text
from minimemnet.corpus.formats import clicr, cnn
from minimemnet.corpus.loading import recognise
from minimemnet.corpus.question import Dataset
from minimemnet.errors import UserError

USUAL_NAMES = {
    "train": {"train", "training", "trainset"},
    "dev": {"dev", "development", "devset", "val", "valid", "validation"},
    "test": {"test", "testing", "testset"},
}


def find_split(folder: Path, part: str) -> Path | None:
    """The file, or folder of `.question` files, whose name has a usual word for this split."""
    found = [path for path in _entries(folder) if _part_of(path) == part]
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


def write_folder(dataset: Dataset, folder: Path) -> None:
    """In CliCR's format and under its names. Train comes last: without it no folder loads."""
    folder.mkdir(parents=True, exist_ok=True)
    for part, split in ("test", dataset.test), ("dev", dataset.dev), ("train", dataset.train):
        if split:
            write_text(folder / f"{part}1.0.json", clicr.to_json(split.questions))


def _entries(folder: Path) -> list[Path]:
    """All but hidden files, editors' back-ups and half-written files."""
    paths = sorted(folder.iterdir())
    return [path for path in paths if not re.search(r"^[.~#]|(~|\.bak|\.partial)$", path.name)]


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
