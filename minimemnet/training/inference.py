"""Put a split's questions to a model, and get back what it made of each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.question import Question
from minimemnet.data.batches import Examples
from minimemnet.data.encoding import encode
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel
from minimemnet.nn import ops
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings
from minimemnet.training.vocabulary import Lookup, Vocabulary


@dataclass(frozen=True)
class Prediction:
    """One model on one question with K candidates and n attention weights (maybe none)."""

    question: Question
    probabilities: Array  # (K,) for the passage's entities, in order of first occurrence
    allowed: Array  # (K,) false for those lost to the memory's limit or left off a shortlist
    attention: Array  # (n,)
    spans: Array  # (n, 2) the passage's tokens under each weight: first, and one past the last
    owners: Array  # (n,) the candidate under each weight, or -1

    @property
    def answer(self) -> str:
        """The best candidate, as the passage first spells it. A tie goes to the earliest."""
        return list(self.question.passage.entities().values())[self.probabilities.argmax()]

    @property
    def ranking(self) -> list[tuple[str, float]]:
        spellings = list(self.question.passage.entities().values())
        order = np.argsort(-self.probabilities, kind="stable")
        return [(spellings[k], float(self.probabilities[k])) for k in order if self.allowed[k]]


def prepare(model: AnyModel, questions: Sequence[Question], settings: Settings) -> Examples:
    examples = model.examples(encode(questions, model.naming), settings)
    if settings.candidates is not None:
        examples.shortlist(settings.candidates, settings.seed)
    return examples


class Predictor:
    """Questions that are encoded once, and can be put to the model after every epoch."""

    def __init__(
        self,
        questions: Sequence[Question],
        model: AnyModel,
        settings: Settings,
        vocabulary: Vocabulary,
        backend: Backend,
    ) -> None:
        self.model, self.backend, self.batch_size = model, backend, settings.batch_size
        self.examples = prepare(model, questions, settings)
        self.lookup = Lookup(model.weights(settings), vocabulary, self.examples.text, backend)

    def read(self, weights: Weights) -> list[Prediction]:
        examples, questions = self.examples, self.examples.text.questions
        weights, predictions = self.lookup(weights), []
        for start in range(0, len(questions), self.batch_size):
            indices = np.arange(start, min(start + self.batch_size, len(questions)))
            probabilities, attention = self._forward(weights, indices)
            for row, i in enumerate(indices.tolist()):
                allowed, spans = examples.allowed.row(i), examples.spans(i)
                own = probabilities[row, : len(allowed)], allowed, attention[row, : len(spans)]
                predictions.append(Prediction(questions[i], *own, spans, examples.owners(i)))
        return predictions

    def _forward(self, weights: Weights, indices: Array) -> tuple[Array, Array]:
        batch = self.examples.batch(indices, self.backend)
        output, _ = self.model.forward(weights, batch)
        on_device, _ = ops.softmax(self.model.ranking(output, batch), batch.mask)
        probabilities = self.backend.to_host(on_device)
        if not np.isfinite(probabilities).all():
            raise UserError("the model's scores are not finite; train with a lower --lr or --clip")
        if output.attention is None:
            return probabilities, np.empty((len(indices), 0))
        return probabilities, self.backend.to_host(output.attention)


def average(predictions: Sequence[Prediction]) -> Prediction:
    """The mean of several runs' probabilities for one question, with the first run's attention."""
    return replace(
        predictions[0],
        probabilities=np.mean([prediction.probabilities for prediction in predictions], axis=0),
        allowed=np.any([prediction.allowed for prediction in predictions], axis=0),
    )


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # a loss that is not finite is reported once, by name
            yield
    except MemoryError as error:  # CuPy's OutOfMemoryError is one too
        raise UserError(
            f"out of memory ({error}); lower --batch-size, --memory or --dim, "
            "or use a model with fewer labels, such as pointer or anonymized"
        ) from None
