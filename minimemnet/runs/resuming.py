"""Check that a command continues the saved run, and bring its trainer to where that one stopped."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from minimemnet.backend import Array
from minimemnet.corpus.overlap import cut_off_dev, same_questions, separate, without
from minimemnet.corpus.question import Dataset, Split
from minimemnet.models.base import AnyModel
from minimemnet.runs import folder as folders
from minimemnet.runs import format_1, saving
from minimemnet.runs.archive import open_archive
from minimemnet.settings import Settings
from minimemnet.support.console import warn
from minimemnet.support.errors import UserError
from minimemnet.training.registry import MODELS, configure, find_model
from minimemnet.training.run import Run
from minimemnet.training.start import fingerprint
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
    # Only format 1 has the vectors in its fingerprint.
    fingerprint_of = partial(format_1.fingerprint_with, vectors=vectors)
    for reading in chain([data], _older_readings(data)):
        if (fingerprint_of if saved.version == 1 else fingerprint)(reading) == saved.fingerprint:
            return reading
    raise UserError(
        f"{folder} was trained on other data than {data.name}; resume with the same "
        "--data (or --train, --dev and --test) and --embeddings, or start a new run"
    )


def _older_readings(data: Dataset) -> Iterator[Dataset]:
    """Yield the data as earlier releases read it. A run goes on with the questions that it had."""
    readings = [data]
    if data.as_read:
        train, dev = data.as_read
        # In 0.2.0, a question that only gave another away stayed in its split.
        yield separate(data.name, train, dev, data.test, shared=same_questions)
        # In 0.1.0, every question stayed.
        train, dev = cut_off_dev(train) if dev is None else (train, dev)
        train, dev = replace(train, part="train"), replace(dev, part="dev")
        readings.append(Dataset(data.name, train, dev, data.test))
        yield readings[-1]
    for reading in readings:  # 0.1.0 also numbered the questions of ReCoRD, and ignored their ids.
        yield Dataset.of(data.name, {part: _numbered(s) for part, s in reading.splits().items()})


def _numbered(split: Split) -> Split:
    return replace(split, questions=tuple(replace(q, id=str(q.number)) for q in split.questions))


def without_used_test_questions(data: Dataset, run: Run) -> Dataset:
    """Take out of the test split whatever a run of an earlier release has trained on."""
    test = data.test and without(data.test, run.origin.used.among(data.test) or ())
    if test and not test.questions:
        warn("note: there is no test score, because the run trained on every test question's text")
        test = None
    return replace(data, test=test)


def restore(trainer: Trainer, folder: Path) -> None:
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
