"""Run a model on a split, and return its predictions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.question import Question
from minimemnet.corpus.spelling import as_written
from minimemnet.data.batches import Examples
from minimemnet.data.encoding import encode
from minimemnet.models.base import AnyModel
from minimemnet.models.limits import refuse_too_large
from minimemnet.nn import ops
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings
from minimemnet.support.console import warn
from minimemnet.support.errors import UserError
from minimemnet.training.batching import cut_into_batches, long_questions
from minimemnet.training.vocabulary import Lookup, Vocabulary, merge_unknown_labels

_TRY = "; for stories and questions like bAbI's, use --model memn2n"


@dataclass(frozen=True)
class Prediction:
    """This is one model's result on a question with K candidates and n attention weights."""

    question: Question
    probabilities: Array  # (K,) in the order of `Question.candidates`
    allowed: Array  # (K,) false for those that the oracle left off its shortlist
    attention: Array  # (n,)
    spans: Array  # (n, 2) the passage's tokens under each weight: first, and one past the last
    owners: Array  # (n,) the candidate under each weight, or -1
    hops: Array | None = None  # (H, n) the attention of every hop, if the model shows them all

    @staticmethod
    def without_answer(question: Question) -> "Prediction":
        """Return the prediction for a question that no model can be asked."""
        none = np.empty(0, int)
        return Prediction(question, np.empty(0), none.astype(bool), np.empty(0), none, none)

    @property
    def answer(self) -> str:
        """The answer is the best candidate, as a token. A tie goes to the earliest."""
        if self.question.fault:
            return ""
        return list(self.question.candidates().values())[self.probabilities.argmax()]

    @property
    def ranking(self) -> list[tuple[str, float]]:
        """The ranking has each allowed candidate with its probability, best first."""
        spellings = list(self.question.candidates().values())
        order = np.argsort(-self.probabilities, kind="stable")
        return [(spellings[k], float(self.probabilities[k])) for k in order if self.allowed[k]]

    @property
    def written_answer(self) -> str:
        """This is the answer as the user's file spells it."""
        return as_written(self.question.passage, self.answer)

    @property
    def written_ranking(self) -> list[tuple[str, float]]:
        return [(as_written(self.question.passage, name), p) for name, p in self.ranking]


def without_answers(questions: Sequence[Question]) -> list[Question]:
    return [replace(question, answers=(), target=None, support=()) for question in questions]


def note_on_cuts(model: AnyModel, questions: Sequence[Question], settings: Settings) -> str:
    """Say how many questions the model cannot read whole, or return "" if there are none."""
    cut = sum(model.cuts(question, settings) for question in questions)
    reads = f"{settings.model} reads only the last {settings.memory} sentences (--memory)"
    return f"{cut:,} of {len(questions):,} questions were cut, because {reads}" if cut else ""


def prepare(
    model: AnyModel, questions: Sequence[Question], settings: Settings, hide_answers: bool = False
) -> Examples:
    refuse_too_large(settings.model, model.limits, questions)
    if note := note_on_cuts(model, questions, settings):
        warn(f"note: {note}")
    text = encode(without_answers(questions) if hide_answers else questions, model.naming)
    text = replace(text, is_for_training=not hide_answers)
    if model.needs_gap and (text.gaps < 0).any():
        raise UserError(
            f"{settings.model} needs a gap in the query, and these questions have none{_TRY}"
        )
    if model.needs_entities and any(question.options for question in questions):
        raise UserError(
            f"{settings.model} chooses among marked entities, and this data has none{_TRY}"
        )
    examples = model.examples(text, settings)
    if settings.candidates is not None:  # The base class does this, so no model sees the answers.
        Examples.shortlist(examples, settings.candidates, settings.seed, questions)
    return examples


class Predictor:
    """A predictor encodes questions once, without their answers, to answer after every epoch."""

    def __init__(
        self,
        questions: Sequence[Question],
        model: AnyModel,
        settings: Settings,
        vocabulary: Vocabulary,
        backend: Backend,
    ) -> None:
        self.model, self.backend, self.batch_size = model, backend, settings.batch_size
        self.questions = _with_known_words(questions, vocabulary)
        self.asked = questions = [question for question in self.questions if not question.fault]
        if not questions:
            raise UserError(
                f"no model can answer any of these questions: {self.questions[0].fault}"
            )
        self.examples = prepare(model, questions, settings, hide_answers=True)
        specs = model.weights(settings)
        if any(spec.has_label_pairs for spec in specs.values()):
            merge_unknown_labels(self.examples.text, vocabulary)
        self.lookup = Lookup(specs, vocabulary, self.examples, backend)

    def read(self, weights: Weights) -> list[Prediction]:
        examples, questions = self.examples, self.asked
        weights, predictions = self.lookup(weights), {}
        order = np.arange(len(questions))
        for indices in cut_into_batches(order, self.batch_size, long_questions(examples.text)):
            probabilities, attention, hops = self._forward(weights, indices)
            for row, i in enumerate(indices.tolist()):
                allowed, spans = examples.allowed.row(i), examples.spans(i)
                own = probabilities[row, : len(allowed)], allowed, attention[row, : len(spans)]
                own_hops = None if hops is None else hops[row, :, : len(spans)]
                predictions[i] = Prediction(questions[i], *own, spans, examples.owners(i), own_hops)
        # A question that was not asked gets an empty prediction, in its own place.
        answered = (predictions[i] for i in range(len(questions)))
        return [
            Prediction.without_answer(question) if question.fault else next(answered)
            for question in self.questions
        ]

    def _forward(self, weights: Weights, indices: Array) -> tuple[Array, Array, Array | None]:
        batch = replace(self.examples.batch(indices, self.backend), is_answering=True)
        output, _ = self.model.forward(weights, batch)
        on_device, _ = ops.softmax(output.scores, batch.mask)
        probabilities = self.backend.to_host(on_device)
        if not np.isfinite(probabilities).all():
            raise UserError("the model's scores are not finite; train with a lower --lr or --clip")
        if output.attention is None:
            return probabilities, np.empty((len(indices), 0)), None
        hops = np.stack([*map(self.backend.to_host, output.hops)], axis=1) if output.hops else None
        return probabilities, self.backend.to_host(output.attention), hops


def _with_known_words(questions: Sequence[Question], vocabulary: Vocabulary) -> Sequence[Question]:
    """Give bAbI's questions the run's words as options, since the file's would be a hint."""
    tokens = set().union(*(q.passage.tokens for q in questions if q.any_word))
    spellings = {token.lower(): token for token in sorted(tokens)}  # Lower case is preferred.
    options = tuple(spellings.get(label, label) for label in vocabulary.labels[1:] if tokens)
    return [replace(q, options=options) if q.any_word else q for q in questions]


def average(predictions: Sequence[Prediction]) -> Prediction:
    """Return the mean of several runs' probabilities, with the first run's attention."""
    if len({prediction.question.options for prediction in predictions}) > 1:
        raise UserError("these runs know different words, so they cannot answer together")
    return replace(
        predictions[0],
        probabilities=np.mean([prediction.probabilities for prediction in predictions], axis=0),
        allowed=np.any([prediction.allowed for prediction in predictions], axis=0),
    )


@contextmanager
def within_limits(remedy: str = "cut very long passages into parts") -> Iterator[None]:
    """Report a lack of memory inside the block as a `UserError` that ends with this remedy."""
    try:
        with np.errstate(all="ignore"):  # A loss that is not finite is reported once, by name.
            yield
    except MemoryError as error:  # CuPy's OutOfMemoryError is one too.
        cause = f" ({error})" if str(error) else ""
        raise UserError(f"out of memory{cause}; {remedy}") from None
