"""Check the gradient of a whole model, at a tiny size."""

from dataclasses import replace

import numpy as np

from minimemnet.backend import Backend
from minimemnet.corpus.question import Question
from minimemnet.corpus.untokenized import parse_question
from minimemnet.models.base import AnyModel
from minimemnet.nn.checker import Comparison, check_gradients
from minimemnet.settings import Settings
from minimemnet.training.inference import prepare
from minimemnet.training.user_models import trial_step, weights_of
from minimemnet.training.vocabulary import Vocabulary

# These questions have repeated words, an entity with two windows, a window that is all padding once
# its centre is left out, a query with no words, and a passage with one window and one candidate.
_PASSAGE = "so so [[red fox]] met [[owl]] here\n\n[[hen]]\n\nthe [[red fox]] ran"
_QUESTIONS = (
    (_PASSAGE, "so ___ met [[owl]]", "red fox"),
    (_PASSAGE, "___", "hen"),
    ("the [[hen]] ran", "[[cat]] met the ___", "hen"),
    ("[[owl]] ran here\n\nso [[hen]] met the", "the ___ ran", "owl"),
)


def check_questions() -> list[Question]:
    """Return the four small questions on which gradients are checked."""
    return [
        replace(parse_question(passage, query), id=str(number), answers=(answer,), target=answer)
        for number, (passage, query, answer) in enumerate(_QUESTIONS, 1)
    ]


def check_model(
    model: AnyModel, settings: Settings, backend: Backend, rng: np.random.Generator, dim: int = 3
) -> list[Comparison]:
    """Check the loss's gradient at every coordinate of every weight."""
    settings = replace(settings, dim=dim, hidden=2)
    specs = weights_of(model, settings)
    examples = prepare(model, check_questions(), settings)
    indices = np.flatnonzero(examples.answerable())
    batch = examples.batch(indices, backend, rng)
    answers = backend.to_device(examples.text.answers[indices])

    # All weights are random, because a weight of 0 could hide a wrong gradient.
    vocabulary = Vocabulary(examples.text.words, examples.text.labels)
    weights = {name: rng.normal(0, 0.5, vocabulary.shape(spec)) for name, spec in specs.items()}
    on_device = {name: backend.to_device(weight) for name, weight in weights.items()}
    trial_step(model, on_device, examples.batch(indices, backend), answers)
    return check_gradients(lambda **w: model.loss(w, batch, answers), weights, rng, backend)
