"""A whole run: train, keep the best epoch by dev exact match, and score the test split."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from minimemnet.atomic import write_json
from minimemnet.backend import Array, Backend, get_backend
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.sources import load_data
from minimemnet.corpus.vectors import coverage, vectors_for
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel
from minimemnet.runs import folder as folders
from minimemnet.runs import saving
from minimemnet.settings import Settings
from minimemnet.training.inference import Predictor, within_limits
from minimemnet.training.registry import MODELS, configure, find_model
from minimemnet.training.run import Run, score_predictions
from minimemnet.training.summary import (
    count_questions,
    describe_counts,
    introduction,
    scores_table,
)
from minimemnet.training.trainer import Trainer, start_training


def fit(
    data: Dataset | str | os.PathLike[str] = "toy-clinic",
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
    folder = None if out is None else Path(out)
    changes = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in changes.items()}
    if resume and not folder:
        raise UserError("--resume needs --out, the folder of the run to continue")
    with ExitStack() as locks, within_limits():
        if folder:
            locks.enter_context(folders.reserved_for_run(folder, resume, overwrite))
        saved = saving.saved_start(folder, model) if folder and resume else None
        if folder and saved:
            network, settings = _resumed(folder, saved.settings, model, changes)
        else:
            network, settings = configure(model or Settings.model, changes)
        if not isinstance(data, Dataset):
            data = load_data(os.fspath(data))
        vectors = {} if settings.embeddings is None else vectors_for(data, settings.embeddings)
        settings = _with_width_of(vectors, settings, insist="dim" in changes or bool(saved))
        trainer = start_training(data, network, settings, backend, vectors)
        run, say = trainer.run, _printer(verbose)
        if saved and saved.fingerprint != run.origin.fingerprint:
            raise UserError(
                f"{folder} was trained on other data than {data.name}; resume with the same "
                "--data (or --train, --dev and --test) and --embeddings, or start a new run"
            )
        dev = run.predictor(data.dev.questions)
        run.folder, run.metrics = folder, _first_metrics(trainer, data, dev, vectors)
        if folder:
            _open_folder(trainer, folder, resume, overwrite)
        say("\n".join(introduction(run)))
        _train(trainer, dev, say, verbose)
        del trainer  # Adam's state is twice the size of the weights
        if folder:
            saving.restore_best(run, folder)
        _finish(run, data, dev, say)
    return run


def _resumed(
    folder: Path, saved: Settings, model: str | AnyModel | None, changes: dict[str, Any]
) -> tuple[AnyModel, Settings]:
    """A setting that is not given again is as it was."""
    model, earlier = model or saved.model, asdict(saved)  # without `model`, the run is of ours
    name = find_model(model)[1].model
    if name != earlier.pop("model") and (name in MODELS or saved.model in MODELS):
        folders.check_same_settings(folder, saved, {"model": name})
    before = configure(model, earlier, quiet=True)[1]
    network, settings = configure(model, changes, start=before)
    folders.check_same_settings(folder, before, asdict(settings))
    return network, settings


def _printer(verbose: bool) -> Callable[[str], None]:
    return lambda line: print(line, flush=True) if verbose else None


def _with_width_of(vectors: dict[str, Array], settings: Settings, insist: bool) -> Settings:
    width = next((len(vector) for vector in vectors.values()), settings.dim)
    if insist and width != settings.dim:
        raise UserError(
            f"{settings.embeddings} has vectors of width {width}, and --dim is {settings.dim}; "
            "leave --dim out"
        )
    return replace(settings, dim=width)


def _first_metrics(
    trainer: Trainer, data: Dataset, dev: Predictor, vectors: dict[str, Array]
) -> dict[str, Any]:
    run = trainer.run
    return {
        "data": data.name,
        "generated": run.origin.generated,
        "oracle": run.oracle,
        "settings": asdict(run.settings),
        "parameters": run.parameters,
        "vector_coverage": coverage(vectors, run.vocabulary.words[2:]) if vectors else None,
        "splits": {
            "train": count_questions(data.train, trainer.examples, run),
            "dev": count_questions(data.dev, dev.examples, run),
        },
        "resumed_from": None,
        "history": [],
        "best_epoch": None,
        "dev": None,
        "test": None,
    }


def _open_folder(trainer: Trainer, folder: Path, resume: bool, overwrite: bool) -> None:
    """Only now, when nothing more can be refused, is an earlier run touched."""
    if overwrite:
        folders.clear_run(folder)
    if resume and (folder / saving.CHECKPOINT).exists():
        saving.restore_checkpoint(trainer, folder)
        done = trainer.run.metrics["resumed_from"] = len(trainer.history)
        if done > trainer.run.settings.epochs:
            raise UserError(f"{folder} has trained for {done} epochs; --epochs cannot be fewer")
    elif resume and saving.best_epoch(folder) > min(1, trainer.run.settings.epochs):
        # Only a run that stopped before its first checkpoint may start again: it loses nothing.
        raise folders.lost(folder, saving.CHECKPOINT)


def _train(trainer: Trainer, dev: Predictor, say: Callable[[str], None], verbose: bool) -> None:
    """Leaves the best epoch in the run's folder or, without one, in the run."""
    run, history, best = trainer.run, trainer.history, trainer.run.weights
    epochs = run.settings.epochs if run.model.learns else 0
    run.metrics["history"] = history
    if run.folder and epochs == 0:
        saving.save_model(run, run.folder)
        saving.save_checkpoint(trainer, run.folder)
    for epoch in range(len(history) + 1, epochs + 1):
        started = time.perf_counter()
        loss = trainer.epoch(verbose)
        dev_em = score_predictions(dev.read(run.weights), [run])["all"]["em"]
        is_best = all(dev_em > earlier["dev_em"] for earlier in history)
        history.append({"epoch": epoch, "loss": loss, "dev_em": dev_em})
        if is_best:
            run.epoch = epoch
        if run.folder:
            # The best epoch lives on disk. It goes first, so no checkpoint is ever ahead of it.
            if is_best:
                saving.save_model(run, run.folder)
            saving.save_checkpoint(trainer, run.folder)
            (run.folder / folders.PREDICTIONS).unlink(missing_ok=True)  # of a shorter run
            write_json(run.folder / folders.METRICS, run.metrics)
        elif is_best:
            best = {name: weight.copy() for name, weight in run.weights.items()}
        seconds, mark = time.perf_counter() - started, "  best so far" if is_best else ""
        say(f"epoch {epoch:2}  loss {loss:.3f}  dev EM {dev_em:4.1f}  {seconds:.1f} s{mark}")
    run.weights = best


def _finish(run: Run, data: Dataset, dev: Predictor, say: Callable[[str], None]) -> None:
    scores = {"dev": score_predictions(dev.read(run.weights), [run])}
    if data.test:
        test = run.predictor(data.test.questions)
        predictions = test.read(run.weights)
        scores["test"] = score_predictions(predictions, [run])
        counts = run.metrics["splits"]["test"] = count_questions(data.test, test.examples, run)
        say(describe_counts("test", counts))
        if run.folder:
            answers = {prediction.question.id: prediction.answer for prediction in predictions}
            write_json(run.folder / folders.PREDICTIONS, answers)
    run.metrics |= {"best_epoch": run.epoch, **scores}
    if run.folder:
        write_json(run.folder / folders.METRICS, run.metrics)
    which = f"best epoch {run.epoch}" if run.epoch else "untrained"
    say(f"\n{run.settings.model} on {run.origin.name}, {which}\n{scores_table(scores)}")
