"""Train Chen et al.'s entity-centric classifier by their learner, LambdaMART (Wu et al. 2010).

A candidate's score is a sum of regression trees over the features of `entity_features.py`. Each
new tree takes a Newton step on the ranking. It runs on the host, whatever the backend.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import Examples
from minimemnet.models.base import ModelBackward, Output, Weight, constant
from minimemnet.models.own_loop import OwnLoopModel
from minimemnet.nn.gradients import Weights
from minimemnet.rivals.operations.gru import sigmoid
from minimemnet.rivals.window_readers import trees
from minimemnet.rivals.window_readers.entity_features import (
    EntityFeatures,
    FeatureBatch,
    FeatureExamples,
)
from minimemnet.settings import Settings
from minimemnet.support.errors import UserError

TREES_IN_AN_EPOCH = 20


def lambdas(s: Array, question: Array, is_answer: Array) -> tuple[Array, Array, float]:
    """Return the loss's first and second derivatives in the scores s (R,), and the loss itself.

    The loss sums Δ_k log(1 + exp(s_k - s_a)) over each answer a and its question's other
    candidates k. Δ_k is what NDCG would gain or lose if the two changed places, and counts as
    fixed. `question` (R,) numbers the questions in order, from 0.
    """
    rank = np.empty(len(s))
    rank[np.lexsort((-s, question))] = np.arange(len(s)) - np.searchsorted(question, question)
    discount = 1 / np.log2(2 + rank)  # the NDCG of an answer at that rank
    answer = np.flatnonzero(is_answer)[question]  # (R,) the row of each row's answer
    delta, margin = np.abs(discount - discount[answer]), s - s[answer]
    rho = sigmoid(margin)
    g, h = delta * rho, delta * rho * (1 - rho)
    g[is_answer] = -np.bincount(question, g)  # the answer is the other half of every pair
    h[is_answer] = np.bincount(question, h)
    return g, h, float((delta * np.logaddexp(0, margin)).sum())


def forest_scores(weights: Weights, x: Array) -> Array:
    """Add up the trees' values. x (R, F) → (R,). A tree not yet grown has only zeros."""
    forest = map(trees.Tree, weights["features"], weights["thresholds"], weights["leaves"])
    return sum((tree(x) for tree in forest if tree.leaves.any()), np.zeros(len(x), np.float32))


@dataclass(frozen=True, kw_only=True)
class LambdaMart(EntityFeatures, OwnLoopModel[FeatureBatch]):
    trees: int = Settings.trees

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"trees": self.trees}

    def with_parts(self, settings: Settings) -> EntityFeatures:
        return LambdaMart(features=super().with_parts(settings).features, trees=settings.trees)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        """Declare a row for each tree. The rows of trees that are not yet grown hold zeros."""
        rows = max(settings.trees, settings.epochs * TREES_IN_AN_EPOCH)
        sizes = {"features": trees.NODES, "thresholds": trees.NODES, "leaves": trees.LEAVES}
        return {name: Weight((rows, size), constant(0)) for name, size in sizes.items()}

    def forward(self, weights: Weights, batch: FeatureBatch) -> tuple[Output, ModelBackward]:
        on_host = {name: batch.backend.to_host(weight) for name, weight in weights.items()}
        real, scores = batch.label_ids != 0, np.zeros(batch.label_ids.shape, np.float32)
        scores[real] = forest_scores(on_host, batch.features[real])

        def backward(d_scores: Array) -> NoReturn:
            raise UserError("trees have no gradient; train lambdamart with `fit`")

        return Output(batch.backend.to_device(scores)), backward

    def train_epoch(
        self,
        weights: Weights,
        examples: Examples,
        questions: Array,
        settings: Settings,
        number: int,
        rng: np.random.Generator,
    ) -> float:
        """Grow the epoch's trees, each on `batch_size` random questions and scaled by `lr`."""
        assert isinstance(examples, FeatureExamples)
        x, allowed = examples.features.values, examples.allowed
        question = np.repeat(np.arange(len(allowed)), allowed.lengths)
        is_answer = np.arange(len(x)) == (allowed.starts[:-1] + examples.text.answers)[question]
        thresholds, losses = trees.thresholds_of(x), []
        bins, s = trees.to_bins(x, thresholds), forest_scores(weights, x)
        for t in range((number - 1) * TREES_IN_AN_EPOCH, number * TREES_IN_AN_EPOCH):
            drawn = np.zeros(len(allowed), bool)
            drawn[rng.permutation(questions)[: settings.batch_size]] = True
            rows = np.flatnonzero(drawn[question] & allowed.values)
            g, h, loss = lambdas(s[rows], (drawn.cumsum() - 1)[question[rows]], is_answer[rows])
            tree = trees.grow(bins[:, rows], thresholds, g, h)
            weights["features"][t], weights["thresholds"][t] = tree.features, tree.thresholds
            weights["leaves"][t] = settings.lr * tree.leaves
            s += tree._replace(leaves=weights["leaves"][t])(x)
            losses.append(loss / drawn.sum())
        return float(np.mean(losses))


MODEL = LambdaMart()
