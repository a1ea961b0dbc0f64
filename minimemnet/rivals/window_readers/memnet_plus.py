"""Define `memnet-plus`: the pointer's memory, with a learned score in place of the cosine.

    x_j = [window j's features; the gap's shapes; the vectors of small words beside either]
    s_j = u · x_j + v · relu(x_j W + b)
    α = softmax(s), and a candidate's probability is the sum of α over its windows.

Shapes: see `nn/ops.py`; F is the width of x, and H that of the hidden layer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from minimemnet.backend import Array
from minimemnet.corpus.question import Question
from minimemnet.data.encoding import Encoded
from minimemnet.models.base import (
    Model,
    ModelBackward,
    Output,
    Weight,
    constant,
    embeddings,
    normal,
)
from minimemnet.models.limits import ENTITIES, TOKEN_PAIRS, Limit
from minimemnet.nn import ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.nn.layers import dropout, linear, relu
from minimemnet.rivals.window_readers import window_features
from minimemnet.rivals.window_readers.blanking import blanked_questions
from minimemnet.rivals.window_readers.feature_batches import NEIGHBOURS, PlusBatch, PlusExamples
from minimemnet.settings import Settings, remaining

INGREDIENTS = (
    *window_features.FEATURES,
    "subwords",
    "hidden-layer",
    "small-words",
    "extra-questions",
)
ENOUGH_QUESTIONS = 10_000  # a smaller training set is topped up towards this


def input_width(ingredients: tuple[str, ...], settings: Settings) -> int:
    """Return F, the width of x. It always has the alignment, and a mark for `Blanked` questions."""
    widths = {name: width for name, (_, width) in window_features.FEATURES.items()}
    widths["shapes"] += window_features.GAP_WIDTH
    widths["small-words"] = NEIGHBOURS * settings.dim
    return 4 * settings.window + 1 + sum(widths.get(name, 0) for name in ingredients)


@dataclass(frozen=True, kw_only=True)
class MemNetPlus(Model[PlusBatch]):
    reads: tuple[str, ...] = ("dim", "hidden", "dropout", "window", "memory")
    limits: tuple[Limit, ...] = (TOKEN_PAIRS, ENTITIES)  # it compares entities with each other
    ingredients: tuple[str, ...] = INGREDIENTS
    lr_decay: float = 0.6

    def parts(self) -> dict[str, Any]:
        return {"without": ",".join(name for name in INGREDIENTS if name not in self.ingredients)}

    def with_parts(self, settings: Settings) -> "MemNetPlus":
        ingredients = remaining(INGREDIENTS, settings)
        reads = ["window", "memory"]
        if "small-words" in ingredients:
            reads += ["dim", "dropout"]
        if "hidden-layer" in ingredients:
            reads += ["hidden"]
        return replace(self, ingredients=ingredients, reads=tuple(reads))

    def weights(self, settings: Settings) -> dict[str, Weight]:
        F, H, weights = input_width(self.ingredients, settings), settings.hidden, {}
        if "small-words" in self.ingredients:
            weights["E"] = embeddings(settings.dim)
        if "hidden-layer" in self.ingredients:
            weights["W"] = Weight((F, H), normal(0.5 * F**-0.5))
            weights["b"] = Weight((H,), constant(0))
            weights["v"] = Weight((H, 1), normal(0.5 * H**-0.5))
        return weights | {"u": Weight((F, 1), constant(0))}

    def training_questions(self, questions: Sequence[Question]) -> Sequence[Question]:
        wanted = ENOUGH_QUESTIONS - len(questions) if "extra-questions" in self.ingredients else 0
        return (*questions, *blanked_questions(questions, wanted))

    def examples(self, text: Encoded, settings: Settings) -> PlusExamples:
        return PlusExamples(text, settings, self.ingredients)

    def forward(self, weights: Weights, batch: PlusBatch) -> tuple[Output, ModelBackward]:
        x, inputs_backward = inputs(weights, batch)
        s, scores_backward = window_scores(weights, x)
        alpha, softmax_backward = ops.softmax(s, batch.window_mask)
        K = batch.mask.shape[1]
        z, sum_backward = selection.log_sum_by_owner(alpha, batch.owners, K, batch.backend)

        def backward(d_scores: Array) -> Gradients:
            d_x, gradients = scores_backward(softmax_backward(sum_backward(d_scores)))
            return gradients | inputs_backward(d_x)

        return Output(z, alpha), backward


def inputs(weights: Weights, batch: PlusBatch) -> tuple[Array, ModelBackward]:
    """Build x (B, M, F) from the features and, if the model has `E`, the neighbours' vectors."""
    backend, (B, M, width) = batch.backend, batch.features.shape
    fixed = backend.to_device(batch.features)
    if "E" not in weights:
        return fixed, lambda d_x: {}
    words = backend.bags(batch.neighbour_ids.reshape(B, M * NEIGHBOURS, 1))
    vectors, lookup_backward = ops.mean_of_bags(weights["E"], words)
    dropped, dropout_backward = dropout(vectors.reshape(B, M, -1), batch.dropout_mask)
    x = backend.xp.concatenate([fixed, dropped], axis=2)

    def backward(d_x: Array) -> Gradients:
        d_vectors = dropout_backward(d_x[:, :, width:])
        return {"E": lookup_backward(d_vectors.reshape(vectors.shape))}

    return x, backward


def window_scores(
    weights: Weights, x: Array
) -> tuple[Array, Callable[[Array], tuple[Array, Gradients]]]:
    """Score each window by u · x_j, plus the hidden layer's part if there is one. → (B, M)."""
    s, direct_backward = linear(x, weights["u"])
    if "W" in weights:
        z, first_backward = linear(x, weights["W"])
        h, relu_backward = relu(z + weights["b"])
        extra, second_backward = linear(h, weights["v"])
        s = s + extra

    def backward(d_s: Array) -> tuple[Array, Gradients]:
        d_x, d_u = direct_backward(d_s)
        if "W" not in weights:
            return d_x, {"u": d_u}
        d_h, d_v = second_backward(d_s)
        d_z = relu_backward(d_h)
        d_x_hidden, d_W = first_backward(d_z)
        return d_x + d_x_hidden, {"u": d_u, "v": d_v, "W": d_W, "b": d_z.sum(axis=(0, 1))}

    return s[:, :, 0], backward


MODEL = MemNetPlus()
