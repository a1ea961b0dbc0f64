"""Define the entity-centric classifier of Chen, Bolton and Manning (2016).

It has a weight for each feature. Their own learner is in `lambdamart.py`, and their feature from
a dependency parse is left out. `nn/ops.py` explains the shapes; F is the number of features.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.data.batches import Batch, Examples
from minimemnet.data.encoding import GAP_ID, Encoded
from minimemnet.data.ragged import Ragged
from minimemnet.models.base import Model, ModelBackward, Output, Weight, constant
from minimemnet.models.limits import TOKEN_PAIRS, Limit
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.nn.layers import linear
from minimemnet.rivals.window_readers.spelling import is_small
from minimemnet.rivals.window_readers.word_distance import best_of_mentions, distances
from minimemnet.settings import Settings, remaining
from minimemnet.support.errors import UserError

# These are Chen et al.'s features 1 to 7, with the count of numbers in each.
WIDTHS = {
    "in-passage": 1,
    "in-query": 1,
    "frequency": 1,
    "position": 1,
    "co-occurrence": 1,
    "word-distance": 1,
    "n-gram": 4,
}
FEATURES = tuple(WIDTHS)
ABSENT = 50  # the distance to a word that is further away, or not in the passage


def entity_features(text: Encoded, i: int) -> dict[str, Array]:
    """Compute each feature of question i's K candidates, as (K,) or (K, width)."""
    row, query, gap = text.passage_of[i], text.queries.words.row(i), text.gaps[i]
    passage, mentions = text.passages.words.row(row), text.passages.mentions.row(row)
    owners, ends = text.owners.row(row), text.passages.sentence_ends.row(row)
    first = mentions[np.unique(owners, return_index=True)[1]]  # (K,)

    is_content = np.array([word != GAP_ID and not is_small(text.words[word]) for word in query])
    is_content[text.queries.mentions.row(i)] = True
    content = np.unique(query[is_content])
    other = content != passage[mentions, None]  # (M, Q): a mention is no evidence for itself
    starts = np.concatenate([[0], ends[:-1]])
    in_sentence = np.logical_or.reduceat(passage[:, None] == content, starts)
    together = in_sentence[np.searchsorted(ends, mentions, side="right")] & other
    away = distances(passage, content, np.broadcast_to(mentions[:, None], other.shape))
    away = np.where(other, np.minimum(away, ABSENT), ABSENT)
    mean_distance = away.sum(axis=1) / max(len(content), 1)

    offsets = np.array([[-1, -2], [1, 2]])  # outwards, on each side
    around_gap = np.pad(query, 2, constant_values=-1)[gap + 2 + offsets]
    same = np.pad(passage, 2)[mentions[:, None, None] + 2 + offsets] == around_gap  # (M, 2, 2)
    n_grams = same.cumprod(axis=2, dtype=float).reshape(-1, 4)  # one word, and both words

    return {
        "in-passage": np.ones(len(first)),  # every candidate is, so it cannot change a ranking
        "in-query": np.isin(passage[first], query),
        "frequency": np.log(np.bincount(owners)),
        "position": first / len(passage),
        "co-occurrence": np.bincount(owners, together.any(axis=1)) > 0,
        "word-distance": best_of_mentions(-mean_distance / 10, owners),  # scaled like the others
        "n-gram": best_of_mentions(n_grams, owners),
    }


@dataclass
class FeatureBatch(Batch):
    features: Array  # (B, K, F)


class FeatureExamples(Examples):
    def __init__(self, text: Encoded, names: tuple[str, ...]) -> None:
        super().__init__(text)
        each = (entity_features(text, i) for i in range(len(text.questions)))
        rows = [np.column_stack([found[name] for name in names]) for found in each]
        self.features = Ragged(np.concatenate(rows, dtype=np.float32), self.allowed.starts)

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> FeatureBatch:
        return FeatureBatch(backend, self.label_ids(indices), self.features.stack(indices))


@dataclass(frozen=True, kw_only=True)
class EntityFeatures(Model[FeatureBatch]):
    reads: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = (TOKEN_PAIRS,)
    features: tuple[str, ...] = FEATURES

    def parts(self) -> dict[str, Any]:
        return {"without": ",".join(name for name in FEATURES if name not in self.features)}

    def with_parts(self, settings: Settings) -> "EntityFeatures":
        if not remaining(FEATURES, settings):
            raise UserError(f"--without leaves {settings.model} no feature; keep at least one")
        return replace(self, features=remaining(FEATURES, settings))

    def weights(self, settings: Settings) -> dict[str, Weight]:
        return {"w": Weight((sum(WIDTHS[name] for name in self.features), 1), constant(0))}

    def examples(self, text: Encoded, settings: Settings) -> FeatureExamples:
        return FeatureExamples(text, self.features)

    def forward(self, weights: Weights, batch: FeatureBatch) -> tuple[Output, ModelBackward]:
        f = batch.backend.to_device(batch.features)
        z, linear_backward = linear(f, weights["w"])  # z_k = w · f(candidate k)

        def backward(d_scores: Array) -> Gradients:
            return {"w": linear_backward(d_scores[:, :, None])[1]}

        return Output(z[:, :, 0]), backward


MODEL = EntityFeatures()
