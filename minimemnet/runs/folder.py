"""Decide which folder a run may write to, and whether it may continue what is there."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from minimemnet.runs.saving import CHECKPOINT, MODEL
from minimemnet.settings import Settings, flag
from minimemnet.support.atomic import reserved_folder
from minimemnet.support.errors import UserError

METRICS, PREDICTIONS = "metrics.json", "predictions.json"
RUN_FILES = (PREDICTIONS, METRICS, CHECKPOINT, MODEL)  # A run writes them from last to first.


def numbered_folder(parent: Path) -> Path:
    """Make the next of parent/1, parent/2, ..., even if another process is doing the same."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = [int(path.name) for path in parent.iterdir() if path.name.isdecimal()]
    for number in count(max(taken, default=0) + 1):
        try:
            (parent / str(number)).mkdir()
            break
        except FileExistsError:
            continue
    return parent / str(number)


@contextmanager
def reserved_for_run(folder: Path, resume: bool, overwrite: bool) -> Iterator[None]:
    """Reserve a folder that `check_folder` accepts."""
    if not folder.is_dir():
        check_folder(folder, resume, overwrite)
    with reserved_folder(folder):
        check_folder(folder, resume, overwrite)
        yield


def files_of_runs(paths: Iterable[str | Path]) -> list[Path]:
    """Return the files of these runs, each of which is given as a folder or as its model file."""
    return [file for path in paths for file in (Path(path), *(Path(path, n) for n in RUN_FILES))]


def check_folder(folder: Path, resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise UserError("--resume keeps a run and --overwrite discards it; give one or the other")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and --out must be a folder")
    if resume and not folder.exists():
        raise UserError(f"{folder} does not exist, so there is no run to resume")
    present = {name for name in RUN_FILES if (folder / name).exists()}
    if resume and present - {MODEL}:
        for name in {CHECKPOINT, MODEL} - present:
            raise lost(folder, name)
    if not resume and not overwrite and present:
        raise UserError(
            f"{folder} already holds a run; give another --out, "
            "--resume to continue it, or --overwrite to replace it"
        )


def lost(folder: Path, name: str) -> UserError:
    return UserError(
        f"{folder} has lost its {name}, so it cannot be resumed; "
        "give another --out, or --overwrite to replace what is there"
    )


def check_same_settings(folder: Path, saved: Settings, changes: dict[str, Any]) -> None:
    """Refuse a changed setting, except those on which no step of training depends."""
    for name, before in asdict(saved).items():
        now = changes.get(name, before)
        if now != before and name not in ("epochs", "trees", "embeddings"):
            raise UserError(
                f"{folder} was trained with {flag(name)} {before}, not {now}; "
                "resume with the same settings, or start a new run"
            )
