"""Start a run and keep its best epoch, in memory or in a folder from which it can be resumed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.files import display_name
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.vectors import vectors_for
from minimemnet.models.base import AnyModel
from minimemnet.nn.gradients import Weights
from minimemnet.runs import resuming, saving
from minimemnet.runs.folder import METRICS, PREDICTIONS, RUN_FILES, reserved_for_run
from minimemnet.runs.saving import CHECKPOINT, MODEL
from minimemnet.settings import Settings
from minimemnet.support.atomic import atomic_entries, write_json
from minimemnet.support.errors import UserError
from minimemnet.training.inference import Prediction
from minimemnet.training.registry import configure
from minimemnet.training.run import Run, answers_by_id
from minimemnet.training.start import start_training
from minimemnet.training.summary import first_metrics
from minimemnet.training.trainer import Trainer
from minimemnet.training.vector_file import VectorFile


@contextmanager
def keeper_for(
    out: str | os.PathLike[str] | None, resume: bool, overwrite: bool
) -> Iterator["Keeper"]:
    """Give the keeper of a run. A folder is reserved for as long as the block lasts."""
    if out is None:
        if resume:
            raise UserError("--resume needs --out, the folder of the run to continue")
        yield Keeper()
        return
    with ExitStack() as afterwards, reserved_for_run(Path(out), resume, overwrite):
        yield FolderKeeper(Path(out), resume, afterwards)


class Keeper:
    """This keeper holds a copy of the best epoch's weights in memory, and writes nothing."""

    best_weights: Weights | None = None

    def start(
        self, data: Dataset, model: str | AnyModel | None, changes: dict[str, Any], backend: Backend
    ) -> tuple[Trainer, Dataset]:
        """Return a trainer that is ready for its next epoch, and the data as the run uses it."""
        network, settings = configure(model or Settings.model, _plain(changes))
        vectors, settings = _read_vectors(data, settings, insist_on_dim="dim" in changes)
        return _new_trainer(data, network, settings, backend, vectors), data

    def begin(self, trainer: Trainer) -> None:
        """Note that nothing stands in the way of the training any more."""

    def keep(self, trainer: Trainer, is_best: bool) -> None:
        """Keep the epoch that has just ended."""
        if is_best:
            self.best_weights = {name: w.copy() for name, w in trainer.run.weights.items()}

    def restore_best(self, run: Run) -> None:
        """Give the run the weights of its best epoch."""
        run.weights = self.best_weights or run.weights

    def finish(self, run: Run, predictions: Sequence[Prediction]) -> None:
        """Keep the run's final scores, and its predictions for the test split."""


class FolderKeeper(Keeper):
    """This keeper saves every epoch in a folder, and can continue the run that it finds there."""

    def __init__(self, folder: Path, resume: bool, afterwards: ExitStack) -> None:
        self.folder, self.resume, self.afterwards = folder, resume, afterwards

    def start(
        self, data: Dataset, model: str | AnyModel | None, changes: dict[str, Any], backend: Backend
    ) -> tuple[Trainer, Dataset]:
        folder, changes = self.folder, _plain(changes)
        saved = saving.saved_start(folder, model) if self.resume else None
        if saved is None:
            return super().start(data, model, changes, backend)

        network, settings = resuming.same_model(folder, saved.settings, model, changes)
        if settings.embeddings and saved.version > 1 and (folder / CHECKPOINT).exists():
            vectors, file = resuming.same_vectors(folder, changes.get("embeddings"))
        else:
            vectors, settings = _read_vectors(data, settings, insist_on_dim=True)
            file = None
        data = resuming.same_data(folder, saved, data, vectors)
        trainer = _new_trainer(data, network, settings, backend, vectors, file)
        resuming.restore(trainer, folder)
        if saved.version == 1 and (folder / CHECKPOINT).exists():
            saving.save_in_current_format(trainer, folder)
        return trainer, resuming.without_used_test_questions(data, trainer.run)

    def begin(self, trainer: Trainer) -> None:
        trainer.run.folder = self.folder
        # From here on, even an empty folder stays, so that --resume finds it.
        self.afterwards.callback(self.folder.mkdir, parents=True, exist_ok=True)
        if not trainer.history and not trainer.remaining_epochs():
            self.keep(trainer, is_best=True)

    def keep(self, trainer: Trainer, is_best: bool) -> None:
        """Save the run. No file of the folder changes until all the new ones are complete."""
        replaces: tuple[str, ...] = RUN_FILES
        updates: tuple[str, ...] = ()
        if len(trainer.history) > 1:  # The model goes first, so that no checkpoint is ahead of it.
            replaces, updates = (PREDICTIONS, METRICS), (MODEL, CHECKPOINT)
        with atomic_entries(self.folder, replaces, updates) as new:
            if is_best:
                saving.save_model(trainer.run, new)
            saving.save_checkpoint(trainer, new)
            write_json(new / METRICS, trainer.run.metrics)

    def restore_best(self, run: Run) -> None:
        saving.restore_best(run, self.folder)

    def finish(self, run: Run, predictions: Sequence[Prediction]) -> None:
        if predictions:
            write_json(self.folder / PREDICTIONS, answers_by_id(predictions))
        write_json(self.folder / METRICS, run.metrics)


def _plain(changes: dict[str, Any]) -> dict[str, Any]:
    """Turn paths into text, and NumPy's numbers into Python's, so that JSON can hold them."""
    numbers = {k: v.item() for k, v in changes.items() if isinstance(v, np.generic)}
    paths = {k: os.fspath(v) for k, v in changes.items() if isinstance(v, os.PathLike)}
    return changes | numbers | paths


def _read_vectors(
    data: Dataset, settings: Settings, insist_on_dim: bool
) -> tuple[dict[str, Array], Settings]:
    """Return any pretrained vectors, and the settings with their width as `dim`."""
    if not settings.embeddings:
        return {}, settings
    vectors = vectors_for(data, settings.embeddings)
    width = len(next(iter(vectors.values())))
    if insist_on_dim and width != settings.dim:
        raise UserError(
            f"{settings.embeddings} has vectors of width {width}, and --dim is {settings.dim}; "
            "leave --dim out"
        )
    return vectors, replace(settings, dim=width)


def _new_trainer(
    data: Dataset,
    model: AnyModel,
    settings: Settings,
    backend: Backend,
    vectors: dict[str, Array],
    file: VectorFile | None = None,
) -> Trainer:
    """Return an untrained model's trainer, whose run has its first metrics."""
    path = settings.embeddings
    settings = replace(settings, embeddings=path and display_name(Path(path)))  # A run is shared.
    trainer = start_training(data, model, settings, backend, vectors)
    run = trainer.run
    if path:
        run.vector_file = file or VectorFile.after_reading(
            path, vectors, data, run.vocabulary.words
        )
    run.metrics = first_metrics(trainer, data)
    return trainer
