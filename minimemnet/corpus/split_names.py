"""Tell from the names of files which split they hold."""

import re
from pathlib import Path

from minimemnet.support.errors import UserError

USUAL_NAMES = {
    "train": {"train", "training", "trainset"},
    "dev": {"dev", "development", "devset", "val", "valid", "validation"},
    "test": {"test", "testing", "testset"},
}

_SHARD = re.compile(r"(.*?)(\d+)-of-(\d+)(?:-[0-9a-f]+)?(\..*)?")  # as train-00001-of-00004.csv
_HIDDEN_OR_BACKUP = re.compile(r"^[.~#]|(~|\.bak)$")
_BESIDE_SHARDS = re.compile(r"_|(readme|licen[cs]e)\b|(dataset_info|state)\.json$", re.IGNORECASE)


def entries(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden files and editors' back-ups."""
    return [path for path in sorted(folder.iterdir()) if not _HIDDEN_OR_BACKUP.search(path.name)]


def part_of(path: Path) -> str | None:
    """Return the split that a name stands for. The last usual word in it decides."""
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", path.name)]
    parts = [part for word in words for part, names in USUAL_NAMES.items() if word in names]
    return parts[-1] if parts else None


def split_files(folder: Path) -> list[Path]:
    """Return everything in the folder whose name has a usual word for any split."""
    return [path for path in entries(folder) if part_of(path)]


def files_of_split(folder: Path, part: str) -> list[Path]:
    """Return everything in the folder whose name has a usual word for this split."""
    return [path for path in entries(folder) if part_of(path) == part]


def files_of_one_split(folder: Path) -> list[Path]:
    """Return the files of a folder that is read as one split."""
    files = [path for path in entries(folder) if path.is_file()]
    files = [path for path in files if not _BESIDE_SHARDS.match(path.name)]
    if not files:
        raise UserError(f"{folder}: this folder holds no file of questions")
    if len(set(filter(None, map(part_of, files)))) > 1:
        raise UserError(
            f"{folder}: this folder holds several splits ({listed(files)}); "
            "give it as --data, or name one of its files"
        )
    are_shards(files)
    return files


def are_shards(paths: list[Path]) -> bool:
    """Tell whether these are the numbered shards of one file, and refuse them if one is missing."""
    shards = [match for path in paths if (match := _SHARD.fullmatch(path.name))]
    if len(shards) < len(paths) or len({shard.group(1, 3, 4) for shard in shards}) != 1:
        return False
    if len(shards) != int(shards[0][3]):
        raise UserError(
            f"{paths[0].parent}: it has {len(shards)} of the {int(shards[0][3])} shards that the "
            f"name {paths[0].name} promises; add the others, or name the files that you mean"
        )
    return True


def listed(paths: list[Path]) -> str:
    more = f" and {len(paths) - 6:,} more" if len(paths) > 6 else ""
    return ", ".join(path.name for path in paths[:6]) + more
