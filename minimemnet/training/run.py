"""A trained model with all that it needs to answer questions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from minimemnet.backend import Backend
from minimemnet.corpus.formats.babi import parse_story
from minimemnet.corpus.question import Question, Split
from minimemnet.corpus.untokenized import has_gap, parse_question
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings
from minimemnet.training.inference import Prediction, Predictor
from minimemnet.training.metrics import Scores, score
from minimemnet.training.vocabulary import Vocabulary


@dataclass(frozen=True)
class Origin:
    """What a run was trained on."""

    name: str
    generated: bool
    fingerprint: str
    answers: frozenset[str]  # the training answers, which are the "seen" ones
    entities: frozenset[str]  # every entity of a training passage


@dataclass(repr=False)
class Run:
    settings: Settings
    model: AnyModel
    backend: Backend
    vocabulary: Vocabulary
    origin: Origin
    weights: Weights  # on the backend's device
    epoch: int = 0  # the epoch that `weights` are from
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"<Run of {self.settings.model} on {self.origin.name}, epoch {self.epoch}>"

    @property
    def name(self) -> str:
        """Its folder or, if it was not saved, its model."""
        return str(self.folder or self.settings.model)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What `metrics.json` holds."""
        path = Path(self.folder or "", "metrics.json")
        try:
            return dict(json.loads(path.read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"{path} cannot be read: {error}") from None

    @property
    def oracle(self) -> str | None:
        """The warning that goes with every result of a run that was shown a shortlist."""
        size = self.settings.candidates
        return f"ORACLE: chooses among {size} candidates that include the answer" if size else None

    @property
    def parameters(self) -> int:
        return sum(weight.size for weight in self.weights.values()) if self.model.learns else 0

    def predictor(self, questions: Sequence[Question]) -> Predictor:
        return Predictor(questions, self.model, self.settings, self.vocabulary, self.backend)

    def read(self, questions: Sequence[Question]) -> list[Prediction]:
        return self.predictor(questions).read(self.weights)

    def evaluate(self, split: Split) -> Scores:
        """Exact match and F1 in percent, for all, seen and unseen answers."""
        return score_predictions(self.read(split.questions), [self])

    def answer(self, split: Split) -> dict[str, str]:
        """The answer to each question by its id, as in `predictions.json`."""
        return {p.question.id: p.answer for p in self.read(split.questions)}

    def predict(self, passage: str, query: str) -> list[tuple[str, float]]:
        """The passage's [[bracketed]] entities with their probabilities, best first.

        For a run on bAbI, the passage is a story and the query a question in plain words.
        """
        parse = parse_story if self.takes_story(query) else parse_question
        return self.read([parse(passage, query)])[0].ranking

    def takes_story(self, query: str) -> bool:
        """Whether this query is to be read as bAbI's are: with no gap, and any word as answer."""
        return not (self.model.needs_gap or self.model.needs_entities or has_gap(query))


def score_predictions(predictions: Sequence[Prediction], runs: Sequence[Run]) -> Scores:
    """Scores for what `runs` answered. An answer is seen if any of them was trained on it."""
    seen = frozenset().union(*(run.origin.answers for run in runs))
    scores = score([r.question for r in predictions], [r.answer for r in predictions], seen)
    oracle = next((run.oracle for run in runs if run.oracle), None)
    return scores | {"oracle": oracle} if oracle else scores
