"""A run is a trained model with all that it needs to answer questions."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from minimemnet.backend import Array, Backend
from minimemnet.corpus.formats.babi import parse_story
from minimemnet.corpus.question import Question, Split, as_split
from minimemnet.corpus.untokenized import has_gap, parse_question
from minimemnet.corpus.vectors import tokens_of
from minimemnet.models.base import AnyModel
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings
from minimemnet.support.errors import UserError
from minimemnet.training.inference import Prediction, Predictor, average
from minimemnet.training.metrics import Scores, score
from minimemnet.training.origin import Origin, caveats, held_out
from minimemnet.training.vector_file import VectorFile
from minimemnet.training.vocabulary import Vocabulary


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
    vector_file: VectorFile | None = None  # if it started from pretrained vectors

    def __repr__(self) -> str:
        return f"<Run of {self.settings.model} on {self.origin.name}, epoch {self.epoch}>"

    @property
    def name(self) -> str:
        """The name is the run's folder or, if it was not saved, the name of its model."""
        return str(self.folder or self.settings.model)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """This is the content of `metrics.json`."""
        return read_metrics(self.folder or Path())

    @property
    def oracle(self) -> str | None:
        """This warning goes with every result of a run that was shown a shortlist."""
        size = self.settings.candidates
        return f"ORACLE: chooses among {size} candidates that include the answer" if size else None

    @property
    def parameters(self) -> int:
        return sum(weight.size for weight in self.weights.values()) if self.model.learns else 0

    def predictor(self, questions: Sequence[Question]) -> Predictor:
        if self.vector_file:
            self._add_vectors(self.vector_file, questions)
        return Predictor(questions, self.model, self.settings, self.vocabulary, self.backend)

    def _add_vectors(self, file: VectorFile, questions: Sequence[Question]) -> None:
        """Read the pretrained vectors of those words that the run meets for the first time."""
        words, spare = self.vocabulary.words, self.vocabulary.spare_vectors
        new_words = tokens_of(questions).difference(words, spare, file.words_without_vector)
        if new_words:
            found = file.look_up(new_words, words, self.settings.dim)
            self.vocabulary = replace(self.vocabulary, spare_vectors={**spare, **found})

    def read(self, questions: Sequence[Question]) -> list[Prediction]:
        """Return a prediction for each question."""
        return self.predictor(questions).read(self.weights)

    def evaluate(
        self, questions: Split | Iterable[Question], include_trained: bool = False
    ) -> Scores:
        """Return exact match and F1 in percent, for all, seen and unseen answers."""
        return score_runs([self], held_out(as_split(questions), [self.origin], include_trained))

    def answer(self, questions: Split | Iterable[Question]) -> dict[str, str]:
        """Return the answer to each question by its id, as in `predictions.json`."""
        return answers_by_id(self.read(as_split(questions).all_questions))

    def attention(self, questions: Split | Iterable[Question]) -> dict[str, Array]:
        """Return each question's attention weights by its id, as a NumPy array in passage order."""
        predictions = self.read(as_split(questions).questions)
        if not len(predictions[0].attention):
            raise UserError(f"{self.settings.model} has no attention")
        return {p.question.id: p.attention.copy() for p in predictions}

    def predict(
        self, passage: str, query: str, candidates: Sequence[str] = ()
    ) -> list[tuple[str, float]]:
        """Return the passage's [[bracketed]] entities with their probabilities, best first.

        `candidates` can name the entities in place of brackets. For a run on bAbI, the passage is
        a story and the query a question in plain words.
        """
        if isinstance(candidates, str):
            raise UserError('candidates must be a list, such as ["aspirin", "heparin"]')
        parse = parse_story if self.takes_story(query) else parse_question
        return self.read([parse(passage, query, candidates)])[0].written_ranking

    def takes_story(self, query: str) -> bool:
        """Tell whether to read this query as bAbI's are: with no gap, and any word as answer."""
        return not (self.model.needs_gap or self.model.needs_entities or has_gap(query))


def read_metrics(folder: Path) -> dict[str, Any]:
    path = folder / "metrics.json"
    try:
        metrics = dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"{path} cannot be read: {error}") from None
    if not metrics.keys() >= {"settings", "data", "oracle", "history", "dev"}:
        raise UserError(f"{path} is not one that `train` wrote")
    return metrics


def read_together(runs: Sequence[Run], questions: Sequence[Question]) -> list[Prediction]:
    """Return for each question the prediction that has the mean of the runs' probabilities."""
    by_run = [run.read(questions) for run in runs]
    if len(runs) == 1:
        return by_run[0]
    return [average(predictions) for predictions in zip(*by_run, strict=True)]


def score_runs(runs: Sequence[Run], split: Split) -> Scores:
    """Score what the runs answer together, on a split that `held_out` has returned."""
    scores = score_predictions(read_together(runs, split.all_questions), runs)
    return scores | caveats(split)


def score_predictions(predictions: Sequence[Prediction], runs: Sequence[Run]) -> Scores:
    """Score what `runs` answered. An answer is seen if any of them was trained on it."""
    seen = frozenset().union(*(run.origin.answers for run in runs))
    questions = [prediction.question for prediction in predictions]
    scores = score(questions, [prediction.answer for prediction in predictions], seen)
    if cut := sum(any(run.model.cuts(q, run.settings) for run in runs) for q in questions):
        scores["cut"] = cut
    oracle = next((run.oracle for run in runs if run.oracle), None)
    return scores | {"oracle": oracle} if oracle else scores


def answers_by_id(predictions: Sequence[Prediction]) -> dict[str, str]:
    return {p.question.id: p.written_answer for p in in_file_order(predictions)}


def in_file_order(predictions: Sequence[Prediction]) -> list[Prediction]:
    return sorted(predictions, key=lambda prediction: prediction.question.number)
