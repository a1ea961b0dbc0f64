"""Make a whole run: train, keep the best epoch by dev exact match, and score the test split."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from minimemnet.atomic import atomic_entries, write_json
from minimemnet.backend import Array, Backend, get_backend
from minimemnet.corpus.files import display_name
from minimemnet.corpus.overlap import separated, without
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.sources import load_data
from minimemnet.corpus.vectors import vectors_for
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel
from minimemnet.runs import folder as folders
from minimemnet.runs import resuming, saving
from minimemnet.settings import Settings
from minimemnet.training.inference import Predictor, within_limits
from minimemnet.training.metrics import answerable_em
from minimemnet.training.registry import configure
from minimemnet.training.run import Run, answers_by_id, score_predictions
from minimemnet.training.start import start_training
from minimemnet.training.summary import (
    count_questions,
    describe_counts,
    introduction,
    scores_table,
)
from minimemnet.training.trainer import Trainer
from minimemnet.training.vector_file import VectorFile

LESS_MEMORY = "train with a smaller batch size or dimension, or on fewer questions"


def fit(
    data: Dataset | str | Path | Iterable[Any] = "toy-clinic",
    model: str | AnyModel | None = None,
    *,
    backend: str | Backend = "numpy",
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    verbose: bool = False,
    **changes: Any,
) -> Run:
    """Train a model and return its best epoch, with the scores in `run.metrics`.

    `changes` are the flags of `train`, such as `epochs=3`. Nothing is written without `out`.
    """
    backend = get_backend(backend)
    say = _printer(verbose)
    folder = None if out is None else Path(out)
    changes = {name: _plain(value) for name, value in changes.items()}
    if resume and not folder:
        raise UserError("--resume needs --out, the folder of the run to continue")
    with ExitStack() as afterwards, ExitStack() as locks, within_limits(LESS_MEMORY):
        if folder:
            locks.enter_context(folders.reserved_for_run(folder, resume, overwrite))
        if not isinstance(data, Dataset):
            data = load_data(os.fspath(data) if isinstance(data, os.PathLike) else data)
        saved = saving.saved_start(folder, model) if folder and resume else None
        trainer, data = _start(separated(data), model, changes, backend, folder, saved)
        run = trainer.run
        dev = run.predictor(data.dev.all_questions)
        run.folder, run.metrics = folder, _first_metrics(trainer, data)
        if folder and saved:
            resuming.restore(trainer, folder, saved)
        if folder:  # From here on, even an empty folder stays, so that --resume finds it.
            afterwards.callback(folder.mkdir, parents=True, exist_ok=True)
        say("\n".join(introduction(run)))
        _train(trainer, dev, say, verbose)
        del trainer  # Adam's state is twice the size of the weights.
        if folder:
            saving.restore_best(run, folder)
        _finish(run, data, dev, say)
    return run


def _plain(value: Any) -> Any:
    """Return a path as text, and a NumPy number as a Python number, so that JSON can hold it."""
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _start(
    data: Dataset,
    model: str | AnyModel | None,
    changes: dict[str, Any],
    backend: Backend,
    folder: Path | None,
    saved: saving.Start | None,
) -> tuple[Trainer, Dataset]:
    """Return an untrained model's trainer, and its data. Both must agree with any saved run."""
    if folder and saved:
        network, settings = resuming.same_model(folder, saved.settings, model, changes)
    else:
        network, settings = configure(model or Settings.model, changes)

    path, vector_file = settings.embeddings, None
    vectors: dict[str, Array] = {}
    if path and folder and saved and saved.version > 1 and (folder / saving.CHECKPOINT).exists():
        vectors, vector_file = resuming.same_vectors(folder, changes.get("embeddings"))
    elif path:
        vectors = vectors_for(data, path)
        settings = _with_width_of(vectors, settings, insist="dim" in changes or bool(saved))
    if path:
        settings = replace(settings, embeddings=display_name(Path(path)))

    if folder and saved:
        data = resuming.same_data(folder, saved, data, vectors)
    trainer = start_training(data, network, settings, backend, vectors)
    if path:
        words = trainer.run.vocabulary.words
        vector_file = vector_file or VectorFile.after_reading(path, vectors, data, words)
    trainer.run.vector_file = vector_file
    return trainer, data


def _printer(verbose: bool) -> Callable[[str], None]:
    return lambda line: print(line, flush=True) if verbose else None


def _with_width_of(vectors: dict[str, Array], settings: Settings, insist: bool) -> Settings:
    """Return the settings with the vectors' width as `dim`, or insist that it is so."""
    width = len(next(iter(vectors.values())))
    if insist and width != settings.dim:
        raise UserError(
            f"{settings.embeddings} has vectors of width {width}, and --dim is {settings.dim}; "
            "leave --dim out"
        )
    return replace(settings, dim=width)


def _first_metrics(trainer: Trainer, data: Dataset) -> dict[str, Any]:
    run = trainer.run
    kept_answer = trainer.examples.answerable()[: len(data.train.questions)]
    return {
        "data": data.name,
        "generated": run.origin.generated,
        "oracle": run.oracle,
        "settings": asdict(run.settings),
        "parameters": run.parameters,
        "vector_coverage": run.vector_file and run.vector_file.coverage(run.vocabulary.words[2:]),
        "splits": {
            "train": count_questions(data.train, run, answer_lost=int((~kept_answer).sum())),
            "dev": count_questions(data.dev, run),
        },
        "resumed_from": None,
        "history": [],
        "best_epoch": None,
        "dev": None,
        "test": None,
    }


def _train(trainer: Trainer, dev: Predictor, say: Callable[[str], None], verbose: bool) -> None:
    """Train, and leave the best epoch in the run's folder or, if it has none, in the run."""
    run, history = trainer.run, trainer.history
    best_weights = run.weights
    epochs = run.settings.epochs if run.model.learns else 0
    run.metrics["history"] = history
    if run.folder and epochs == 0:
        _save_epoch(trainer, run.folder, is_best=True)
    for epoch in range(len(history) + 1, epochs + 1):
        started = time.perf_counter()
        loss = trainer.epoch(verbose)
        dev_scores = score_predictions(dev.read(run.weights), [run])
        dev_em = answerable_em(dev_scores)
        is_best = all(dev_em > earlier["dev_em"] for earlier in history)
        history.append({"epoch": epoch, "loss": loss, "dev_em": dev_em})
        if is_best:
            run.epoch = epoch
        if run.folder:
            _save_epoch(trainer, run.folder, is_best)  # The best epoch is then kept on disk.
        elif is_best:
            best_weights = {name: weight.copy() for name, weight in run.weights.items()}
        seconds = time.perf_counter() - started
        score = f"dev EM {dev_em:4.1f}" + (" of answerable" if "answerable" in dev_scores else "")
        mark = "  best so far" if is_best else ""
        say(f"epoch {epoch:2}  loss {loss:.3f}  {score}  {seconds:.1f} s{mark}")
    run.weights = best_weights


def _save_epoch(trainer: Trainer, folder: Path, is_best: bool) -> None:
    """Save the run. No file of the folder changes until all the new ones are complete."""
    replaces: tuple[str, ...] = folders.RUN_FILES
    updates: tuple[str, ...] = ()
    if len(trainer.history) > 1:  # The model goes first, so that no checkpoint is ahead of it.
        replaces, updates = (
            (folders.PREDICTIONS, folders.METRICS),
            (saving.MODEL, saving.CHECKPOINT),
        )
    with atomic_entries(folder, replaces, updates) as new:
        if is_best:
            saving.save_model(trainer.run, new)
        saving.save_checkpoint(trainer, new)
        write_json(new / folders.METRICS, trainer.run.metrics)


def _finish(run: Run, data: Dataset, dev: Predictor, say: Callable[[str], None]) -> None:
    """Score the best epoch on dev and test, then save and print the scores."""
    scores = {"dev": score_predictions(dev.read(run.weights), [run])}
    test = data.test
    if test and run.metrics["resumed_from"] is not None:  # An older run may have used some.
        test = without(test, run.origin.used.among(test) or ())
        if not test.questions:
            say("test: no score, because the run trained on the text of every test question")
            test = None
    if test:
        predictions = run.read(test.all_questions)
        scores["test"] = score_predictions(predictions, [run])
        run.metrics["splits"]["test"] = count_questions(test, run)
        if run.folder:
            write_json(run.folder / folders.PREDICTIONS, answers_by_id(predictions))
    run.metrics |= {"best_epoch": run.epoch, **scores}
    if run.folder:
        write_json(run.folder / folders.METRICS, run.metrics)
    if test:
        say(describe_counts("test", run.metrics["splits"]["test"]))
    which = f"best epoch {run.epoch}" if run.epoch else "untrained"
    say(f"\n{run.settings.model} on {run.origin.name}, {which}\n{scores_table(scores)}")
