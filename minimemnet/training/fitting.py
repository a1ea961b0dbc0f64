"""Make a whole run: train, keep the best epoch by dev exact match, and score the test split."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from minimemnet.backend import Backend, get_backend
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.sources import as_dataset
from minimemnet.models.base import AnyModel
from minimemnet.runs.keeper import keeper_for
from minimemnet.training import summary
from minimemnet.training.inference import within_limits
from minimemnet.training.metrics import answerable_em
from minimemnet.training.run import Run, score_predictions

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
    backend, say = get_backend(backend), summary.printer(verbose)
    # The keeper starts or resumes the model, and holds its best epoch in memory or in `out`.
    with keeper_for(out, resume, overwrite) as keeper, within_limits(LESS_MEMORY):
        trainer, data = keeper.start(as_dataset(data), model, changes, backend)
        run = trainer.run
        dev = run.predictor(data.dev.all_questions)
        keeper.begin(trainer)
        say(summary.introduction(run))

        for epoch in trainer.remaining_epochs():
            started = time.perf_counter()
            loss = trainer.epoch(verbose)
            dev_scores = score_predictions(dev.read(run.weights), [run])
            is_best = trainer.record(loss, answerable_em(dev_scores))
            keeper.keep(trainer, is_best)
            seconds = time.perf_counter() - started
            say(summary.describe_epoch(epoch, loss, dev_scores, seconds, is_best))

        del trainer  # This frees Adam's state, which is twice the size of the weights.
        keeper.restore_best(run)
        run.metrics["best_epoch"] = run.epoch
        run.metrics["dev"] = score_predictions(dev.read(run.weights), [run])
        predictions = []
        if data.test:
            predictions = run.read(data.test.all_questions)
            run.metrics["test"] = score_predictions(predictions, [run])
            run.metrics["splits"]["test"] = summary.count_questions(data.test, run)
        keeper.finish(run, predictions)
        say(summary.conclusion(run))
    return run
