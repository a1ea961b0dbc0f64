"""Define the baselines that learn nothing. A rule gives each of a passage's candidates a score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.data.batches import Batch, Examples
from minimemnet.data.encoding import Encoded
from minimemnet.data.ragged import Ragged
from minimemnet.models.base import Model, ModelBackward, Output, Weight
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings
from minimemnet.support.seeding import rng_for

Rule: TypeAlias = Callable[[Encoded, int, Settings], Array]  # scores for question i's candidates


def at_random(text: Encoded, i: int, settings: Settings) -> Array:
    """Return almost equal scores, with just enough noise to pick a winner."""
    question = text.questions[i]
    names = question.candidates()
    rng = rng_for("random", settings.seed, *question.query.tokens, *names)
    return rng.uniform(0, 0.01, len(names))


def by_frequency(text: Encoded, i: int, settings: Settings) -> Array:
    """Return log counts, so that a candidate's probability is its share of the mentions."""
    scores: Array = np.log(np.bincount(text.owners.row(text.passage_of[i])))
    return scores


@dataclass
class ScoredBatch(Batch):
    scores: Array  # (B, K)


class ScoredExamples(Examples):
    def __init__(self, text: Encoded, scores: list[Array]) -> None:
        super().__init__(text)
        self.scores = Ragged(np.concatenate(scores, dtype=np.float32), self.allowed.starts)

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> ScoredBatch:
        return ScoredBatch(backend, self.label_ids(indices), self.scores[indices])


@dataclass(frozen=True, kw_only=True)
class Baseline(Model[ScoredBatch]):
    rule: Rule
    learns: bool = False
    needs_gap: bool = False

    def weights(self, settings: Settings) -> dict[str, Weight]:
        return {}

    def examples(self, text: Encoded, settings: Settings) -> ScoredExamples:
        scores = [self.rule(text, i, settings) for i in range(len(text.questions))]
        return ScoredExamples(text, scores)

    def forward(self, weights: Weights, batch: ScoredBatch) -> tuple[Output, ModelBackward]:
        return Output(batch.backend.to_device(batch.scores)), lambda d_scores: {}
