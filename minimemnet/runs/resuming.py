"""Check that a command continues the saved run, and bring its trainer to where that one stopped."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from minimemnet.backend import Array
from minimemnet.corpus.overlap import same_questions, separate
from minimemnet.corpus.question import Dataset
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel
from minimemnet.runs import folder as folders
from minimemnet.runs import format_1, saving
from minimemnet.runs.archive import open_archive
from minimemnet.settings import Settings
from minimemnet.training.registry import MODELS, configure, find_model
from minimemnet.training.trainer import Trainer
from minimemnet.training.vector_file import VectorFile


def same_model(
    folder: Path, saved: Settings, model: str | AnyModel | None, changes: dict[str, Any]
) -> tuple[AnyModel, Settings]:
    """Return the model and the settings of the saved run, and refuse any that differ.

    A setting that is not given again stays as it was. If `model` is not given, the run must use
    a built-in model.
    """
    model = model or saved.model
    earlier = asdict(saved)
    name = find_model(model)[1].model
    if name != earlier.pop("model") and (name in MODELS or saved.model in MODELS):
        folders.check_same_settings(folder, saved, {"model": name})
    before = configure(model, earlier, quiet=True)[1]
    network, settings = configure(model, changes, start=before)
    folders.check_same_settings(folder, before, asdict(settings))
    return network, settings


def same_vectors(folder: Path, path: str | None) -> tuple[dict[str, Array], VectorFile | None]:
    """Return the vectors that the run has saved, and the record of their file.

    The checkpoint has the vectors of the training words, so the file itself is not needed. If
    `path` is given, it is checked to be the same file.
    """
    with open_archive(folder / saving.MODEL, "model") as archive:
        words, d = archive.header["words"], archive.header["settings"]["dim"]
        vectors, file = saving.spare_vectors(archive), saving.vector_file(archive)
    if file and path:
        file.choose_among([Path(path)])
        file.look_up([], words, d)
    return vectors, file


def same_data(
    folder: Path, saved: saving.Start, data: Dataset, vectors: Mapping[str, Array]
) -> Dataset:
    """Return the data as the saved run had it, and refuse any other data."""
    vectors_in_fingerprint = vectors if saved.version == 1 else {}
    readings = format_1.ways_to_read(data)
    if data.as_read:  # Until 0.3.0, a question that only gave another away stayed in its split.
        readings = chain(readings, _as_before_0_3(data))
    for reading in readings:
        if format_1.fingerprint_with(reading, vectors_in_fingerprint) == saved.fingerprint:
            return reading
    raise UserError(
        f"{folder} was trained on other data than {data.name}; resume with the same "
        "--data (or --train, --dev and --test) and --embeddings, or start a new run"
    )


def _as_before_0_3(data: Dataset) -> Iterator[Dataset]:
    assert data.as_read
    yield separate(data.name, *data.as_read, data.test, shared=same_questions)


def restore(trainer: Trainer, folder: Path, saved: saving.Start) -> None:
    """Load the checkpoint into the trainer."""
    run = trainer.run
    if not (folder / saving.CHECKPOINT).exists():
        # Only a run that stopped before its first checkpoint may start again: it loses nothing.
        if saving.best_epoch(folder) > min(1, run.settings.epochs):
            raise folders.lost(folder, saving.CHECKPOINT)
        return
    saving.restore_checkpoint(trainer, folder)
    done = len(trainer.history)
    run.metrics["resumed_from"] = done
    if done > run.settings.epochs:
        raise UserError(f"{folder} has trained for {done} epochs; --epochs cannot be fewer")
    if saved.version == 1:  # The best epoch is saved again, so that both files have one format.
        best = replace(run)
        saving.restore_best(best, folder)
        saving.save_model(best, folder)
