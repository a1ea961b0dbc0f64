"""`memnet-plus`: the pointer's memory of windows, with a learned score in place of the cosine.

    x_j = [window j's clues; the gap's shapes; the vectors of small words beside either]
    s_j = u · x_j + v · relu(x_j W + b)
    α = softmax(s), and a candidate's probability is the sum of α over its windows.

Shapes: see `nn/ops.py`; F is the width of x, and H that of the hidden layer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import PADDING, Encoded, EncodedTexts
from minimemnet.data.question import GAP, Question
from minimemnet.data.ragged import Ragged
from minimemnet.data.windows import windows
from minimemnet.models.base import (
    Model,
    ModelBackward,
    Output,
    Weight,
    constant,
    embeddings,
    normal,
)
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.rivals.shallow import clues
from minimemnet.rivals.shallow.blanking import Blanked, blanked_questions
from minimemnet.rivals.shallow.matching import Match, Passage
from minimemnet.rivals.shallow.parts import linear, relu, stack_rows, summed_attention
from minimemnet.rivals.shallow.spelling import is_small
from minimemnet.settings import Settings

INGREDIENTS = (*clues.CLUES, "subwords", "hidden-layer", "small-words", "extra-questions")
ENOUGH_QUESTIONS = 10_000  # a smaller training set is topped up towards this
NEIGHBOURS = 4  # the words that have vectors: left and right of the mention, and of the gap


def input_width(ingredients: tuple[str, ...], settings: Settings) -> int:
    """F. The alignment is always there, and so is whether the question is `Blanked`."""
    widths = {name: width for name, (_, width) in clues.CLUES.items()}
    widths["shapes"] += clues.GAP_WIDTH
    widths["small-words"] = NEIGHBOURS * settings.dim
    return 4 * settings.window + 1 + sum(widths.get(name, 0) for name in ingredients)


@dataclass
class ClueBatch(WindowBatch):
    clues: Array  # (B, M, F without the word vectors)
    neighbour_ids: Array  # (B, M, NEIGHBOURS)
    kept: Array | None  # (B, M, NEIGHBOURS · d): dropout's factors, in training


class ClueExamples(WindowExamples):
    def __init__(self, text: Encoded, settings: Settings, ingredients: tuple[str, ...]) -> None:
        super().__init__(text, windows(text, settings.window), settings.memory)
        self.settings, self.ingredients = settings, ingredients
        self.text = only_small_words(text)
        self.memories = windows(self.text, settings.window)
        of_windows, of_gaps = [], []
        for i, match in enumerate(self._matches()):
            found = [clues.alignment(match, settings.window)]
            found += [clues.CLUES[name][0](match) for name in ingredients if name in clues.CLUES]
            x = np.hstack(found)[self.kept.row(i) - self.memories.starts[text.passage_of[i]]]
            # What counts is how a window differs from the others of its question.
            of_windows.append((x - x.mean(axis=0)).astype(np.float16))
            gap = clues.gap_shapes(match) if "shapes" in ingredients else []
            of_gaps.append(np.append(gap, isinstance(text.questions[i], Blanked)))
        self.of_windows = Ragged(np.concatenate(of_windows), self.kept.starts)
        self.of_gaps = np.array(of_gaps, np.float32)

    def _matches(self) -> Iterator[Match]:
        passage = None
        for question in self.text.questions:
            if passage is None or passage.text is not question.passage:
                passage = Passage(question.passage, "subwords" in self.ingredients)
            yield Match(passage, question.query, question.gap)

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> ClueBatch:
        plain, dropout = super().batch(indices, backend), self.settings.dropout
        B, M = plain.owner_ids.shape
        of_gaps = self.of_gaps[indices, None].repeat(M, axis=1)
        x = np.concatenate([stack_rows(self.of_windows, indices), of_gaps], axis=2)
        sides = self.settings.window + clues.beside(1)
        ids = np.dstack(
            [plain.key_ids[:, :, sides], plain.query_ids[:, :, sides].repeat(M, axis=1)]
        )
        kept = None
        if rng is not None and dropout:
            chance = rng.random((B, M, NEIGHBOURS * self.settings.dim), np.float32)
            kept = (chance >= dropout) * np.float32(1 / (1 - dropout))
        return ClueBatch(**vars(plain), clues=x, neighbour_ids=ids, kept=kept)


def only_small_words(text: Encoded) -> Encoded:
    """The same text with entities and longer words as padding, so that no name can be learned."""
    small = [i for i, word in enumerate(text.words) if word in (PADDING, GAP) or is_small(word)]
    new_ids = np.zeros(len(text.words), np.int32)
    new_ids[small] = np.arange(len(small))

    def renumbered(texts: EncodedTexts) -> EncodedTexts:
        ids = new_ids[texts.words.values]
        ids[texts.flat(texts.mentions)] = 0
        return replace(texts, words=Ragged(ids, texts.words.starts))

    passages, queries = renumbered(text.passages), renumbered(text.queries)
    return replace(text, words=[text.words[i] for i in small], passages=passages, queries=queries)


@dataclass(frozen=True, kw_only=True)
class MemNetPlus(Model[ClueBatch]):
    ingredients: tuple[str, ...] = INGREDIENTS
    lr_decay: float = 0.6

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

    def examples(self, text: Encoded, settings: Settings) -> ClueExamples:
        return ClueExamples(text, settings, self.ingredients)

    def forward(self, weights: Weights, batch: ClueBatch) -> tuple[Output, ModelBackward]:
        x, inputs_backward = inputs(weights, batch)
        s, scores_backward = window_scores(weights, x)
        output, attention_backward = summed_attention(s, batch)

        def backward(d_scores: Array) -> Gradients:
            d_x, gradients = scores_backward(attention_backward(d_scores))
            return gradients | inputs_backward(d_x)

        return output, backward


def inputs(weights: Weights, batch: ClueBatch) -> tuple[Array, ModelBackward]:
    """x (B, M, F): the clues and then, if the model has `E`, the neighbours' vectors."""
    backend, (B, M, width) = batch.backend, batch.clues.shape
    fixed = backend.to_device(batch.clues)
    if "E" not in weights:
        return fixed, lambda d_x: {}
    words = backend.bags(batch.neighbour_ids.reshape(B, M * NEIGHBOURS, 1))
    vectors, lookup_backward = ops.mean_of_bags(weights["E"], words)
    kept = 1 if batch.kept is None else backend.to_device(batch.kept)
    x = backend.xp.concatenate([fixed, vectors.reshape(B, M, -1) * kept], axis=2)

    def backward(d_x: Array) -> Gradients:
        d_vectors = d_x[:, :, width:] * kept  # what was dropped gets no gradient
        return {"E": lookup_backward(d_vectors.reshape(vectors.shape))}

    return x, backward


def window_scores(
    weights: Weights, x: Array
) -> tuple[Array, Callable[[Array], tuple[Array, Gradients]]]:
    """x (B, M, F) → s (B, M): u · x_j and, if the model has `W`, the hidden layer's part."""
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
