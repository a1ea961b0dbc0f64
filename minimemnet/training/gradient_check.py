"""A whole model, small enough to check its gradient at every coordinate."""

from dataclasses import replace
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.question import Question
from minimemnet.corpus.untokenized import parse_question
from minimemnet.models.base import AnyModel
from minimemnet.nn.checker import Comparison, check_gradients
from minimemnet.settings import Settings
from minimemnet.training.inference import prepare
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


def check_questions() -> list[Question]:
    return [
        replace(parse_question(passage, query), id=str(number), answers=(answer,), target=answer)
        for number, (passage, query, answer) in enumerate(_QUESTIONS, 1)
    ]


def check_model(
    model: AnyModel, settings: Settings, backend: Backend, rng: np.random.Generator
) -> list[Comparison]:
    """Check the loss's gradient for every weight. The weights are random, so that none is 0."""
    settings = replace(settings, dim=3, hidden=2)
    examples = prepare(model, check_questions(), settings)
    text, indices = examples.text, np.flatnonzero(examples.answerable())
    batch, vocabulary = examples.batch(indices, backend, rng), Vocabulary(text.words, text.labels)

    def loss(**weights: Array) -> Any:
        return model.loss(weights, batch, text.answers[indices])

    specs = model.weights(settings)
    weights = {name: rng.normal(0, 0.5, vocabulary.shape(spec)) for name, spec in specs.items()}
    return check_gradients(loss, weights, rng)
