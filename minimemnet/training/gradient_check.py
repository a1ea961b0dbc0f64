"""A whole model at a tiny size: to check its gradient, and to see what a setting changes."""

from dataclasses import replace
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.question import Question
from minimemnet.corpus.untokenized import parse_question
from minimemnet.data.batches import Batch
from minimemnet.models.base import AnyModel
from minimemnet.models.variants import vary
from minimemnet.nn.checker import Comparison, check_gradients
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings
from minimemnet.training.inference import prepare
from minimemnet.training.user_models import names_a_file, rehearse, weights_of
from minimemnet.training.vocabulary import Vocabulary

# Repeated words, an entity with two windows, a window that is all padding once its centre is left
# out, a query with no words (a zero vector), and a passage with one window and one candidate.
_PASSAGE = "so so [[red fox]] met [[owl]] here\n\n[[hen]]\n\nthe [[red fox]] ran"
_QUESTIONS = (
    (_PASSAGE, "so ___ met [[owl]]", "red fox"),
    (_PASSAGE, "___", "hen"),
    ("the [[hen]] ran", "[[cat]] met the ___", "hen"),
    ("[[owl]] ran here\n\nso [[hen]] met the", "the ___ ran", "owl"),
)
# Two values of each setting that a model may or may not read.
PROBES: dict[str, tuple[Any, Any]] = {"dim": (4, 8), "hidden": (2, 4), "dropout": (0, 0.5)}
PROBES |= {"window": (1, 2), "memory": (1, 9), "seed": (0, 1)}


def check_questions() -> list[Question]:
    return [
        replace(parse_question(passage, query), id=str(number), answers=(answer,), target=answer)
        for number, (passage, query, answer) in enumerate(_QUESTIONS, 1)
    ]


def _tiny_step(
    model: AnyModel, settings: Settings, backend: Backend, rng: np.random.Generator
) -> tuple[Weights, Batch, Array]:
    """Weights, a batch and its answers. The weights are random, so that none is 0."""
    specs, examples = weights_of(model, settings), prepare(model, check_questions(), settings)
    text, indices = examples.text, np.flatnonzero(examples.answerable())
    batch, vocabulary = examples.batch(indices, backend, rng), Vocabulary(text.words, text.labels)
    weights = {name: rng.normal(0, 0.5, vocabulary.shape(spec)) for name, spec in specs.items()}
    return weights, batch, text.answers[indices]


def check_model(
    model: AnyModel, settings: Settings, backend: Backend, rng: np.random.Generator, dim: int = 3
) -> list[Comparison]:
    """Check the loss's gradient at every coordinate of every weight."""
    weights, batch, answers = _tiny_step(model, replace(settings, dim=dim, hidden=2), backend, rng)
    rehearse(model, weights, batch, answers, strict=names_a_file(settings.model))
    return check_gradients(lambda **weights: model.loss(weights, batch, answers), weights, rng)


def depends_on(model: AnyModel, settings: Settings, name: str) -> bool:
    """Whether the scores change with this setting. Trying it works for anyone's model."""

    def scores(value: Any) -> Array:
        tiny = replace(replace(settings, dim=4, hidden=2, candidates=None), **{name: value})
        weights, batch, _ = _tiny_step(vary(model, tiny), tiny, Backend(), np.random.default_rng(0))
        return model.forward(weights, batch)[0].scores

    try:
        one, other = map(scores, PROBES[name])
        return not np.array_equal(one, other)
    except Exception:  # a user's model may need a certain value; `rehearse` reports real faults
        return True
