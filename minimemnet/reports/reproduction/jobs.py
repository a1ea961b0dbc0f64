"""A job trains one model with one seed. Its outcome is all that a report needs of that run."""

import os
import platform
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Dataset, Question
from minimemnet.reports.reproduction.rows import ROWS
from minimemnet.settings import Settings
from minimemnet.support.user_files import code_that_ran, names_a_file
from minimemnet.training.fitting import fit
from minimemnet.training.inference import Prediction, within_limits
from minimemnet.training.metrics import answerable_em, score_answer
from minimemnet.training.registry import changed_settings

_ENSEMBLED = {row.model for row in ROWS.values() if row.ensemble}


@dataclass(frozen=True)
class Job:
    settings: Settings
    fingerprint: str  # of the questions, and of the word vectors if it reads any
    backend: str  # a name, or FILE.py:NAME
    source: str | None = None  # FILE.py:NAME, for a user's own model


@dataclass(frozen=True)
class Outcome:
    """An outcome describes one run on the N test questions."""

    em: Array  # (N,) 0 or 1
    f1: Array  # (N,)
    peak: Array  # (N,) the largest attention weight
    weights: Array  # (N,) how many attention weights there are; 0 for a model without attention
    probabilities: Array  # every question's candidates, end to end; empty if no ensemble needs it
    dev_em: float
    best_epoch: int
    parameters: int
    seconds: float
    cpu_seconds: float
    hardware: str
    train_em: float | None = None  # on bAbI only, where it chooses among the runs
    code: Mapping[str, str] = field(default_factory=dict)  # digests of the user's modules that ran


def run_job(job: Job, data: Dataset) -> Outcome:
    assert data.test is not None
    started, cpu_started = time.perf_counter(), time.process_time()
    # `fit` would score the test split too. It needs it only to know which vectors to keep.
    shown = data if job.settings.embeddings else replace(data, test=None)
    is_own = job.source or names_a_file(job.backend)
    model = job.source or job.settings.model
    run = fit(shown, model, backend=job.backend, **changed_settings(job.settings))
    with within_limits():
        predictions = run.read(data.test.all_questions)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return Outcome(
        *mark(data.test.all_questions, [prediction.answer for prediction in predictions]),
        peak=np.array(
            [prediction.attention.max(initial=0) for prediction in predictions], np.float32
        ),
        weights=np.array([len(prediction.attention) for prediction in predictions], np.float32),
        probabilities=_probabilities(predictions if job.settings.model in _ENSEMBLED else []),
        dev_em=answerable_em(run.metrics["dev"]),
        best_epoch=run.epoch,
        parameters=run.parameters,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        hardware=_hardware(run.backend.name),
        train_em=run.evaluate(data.train)["all"]["em"]
        if data.train.questions[0].any_word
        else None,
        code={os.path.relpath(file): digest for file, digest in code_that_ran().items()}
        if is_own
        else {},
    )


def mark(questions: Sequence[Question], answers: Sequence[str]) -> tuple[Array, Array]:
    """Return each answer's exact match and F1."""
    marks = [score_answer(*pair) for pair in zip(questions, answers, strict=True)]
    exact, overlap = np.array(marks, np.float32).reshape(-1, 2).T
    return exact, overlap


def _probabilities(predictions: Sequence[Prediction]) -> Array:
    return np.concatenate(
        [[], *(prediction.probabilities for prediction in predictions)], dtype=np.float32
    )


def _hardware(backend: str) -> str:
    cpuinfo = Path("/proc/cpuinfo")  # where Linux names the processor
    named = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text("utf-8"))
    processor = named[1] if named else platform.processor() or platform.machine()
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {np.__version__}, backend {backend}"
    )
