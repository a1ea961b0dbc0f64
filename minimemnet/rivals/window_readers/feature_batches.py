"""Make the batches of `memnet-plus`. Its features are computed once for a split, on the host."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.question import GAP
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import PADDING, Encoded, EncodedTexts
from minimemnet.data.ragged import Ragged
from minimemnet.data.windows import windows
from minimemnet.nn import layers
from minimemnet.rivals.window_readers import window_features
from minimemnet.rivals.window_readers.blanking import Blanked
from minimemnet.rivals.window_readers.matching import Match, Passage
from minimemnet.rivals.window_readers.spelling import is_small
from minimemnet.settings import Settings
from minimemnet.support.console import progress

NEIGHBOURS = 4  # the words that have vectors: left and right of the mention, and of the gap


@dataclass
class PlusBatch(WindowBatch):
    features: Array  # (B, M, F without the word vectors)
    neighbour_ids: Array  # (B, M, NEIGHBOURS)
    dropout_mask: Array | None  # (B, M, NEIGHBOURS · d), on the device


class PlusExamples(WindowExamples):
    def __init__(self, text: Encoded, settings: Settings, ingredients: tuple[str, ...]) -> None:
        super().__init__(text, windows(text, settings.window), settings.memory)
        self.settings, self.ingredients = settings, ingredients
        self.text = only_small_words(text)
        self.memories = windows(self.text, settings.window)
        chosen = [name for name in ingredients if name in window_features.FEATURES]
        width = 4 * settings.window + sum(window_features.FEATURES[name][1] for name in chosen)
        rows = np.empty((len(self.slots.values), width), np.float16)
        self.of_windows = Ragged(rows, self.slots.starts)
        gap_width = window_features.GAP_WIDTH if "shapes" in ingredients else 0
        self.of_gaps = np.empty((len(text.questions), gap_width + 1), np.float32)
        for i, match in enumerate(self._matches()):
            found = [window_features.alignment(match, settings.window)]
            found += [window_features.FEATURES[name][0](match) for name in chosen]
            x = np.concatenate(found, axis=1, dtype=np.float32)[match.kept]
            # What counts is how a window differs from the others of its question.
            self.of_windows.row(i)[:] = x - x.mean(axis=0)
            self.of_gaps[i, :-1] = window_features.gap_shapes(match) if gap_width else ()
            self.of_gaps[i, -1] = isinstance(text.questions[i], Blanked)

    def _matches(self) -> Iterator[Match]:
        passage, questions = None, self.text.questions
        for i, question in enumerate(progress(questions, "computing features")):
            if passage is None or passage.text is not question.passage:
                passage = Passage(question.passage, "subwords" in self.ingredients)
            kept = self.slots.row(i) - self.memories.starts[self.text.passage_of[i]]
            yield Match(passage, question.query, question.gap, kept)

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> PlusBatch:
        plain, dropout = super().batch(indices, backend), self.settings.dropout
        B, M = plain.owner_ids.shape
        of_gaps = self.of_gaps[indices, None].repeat(M, axis=1)
        x = np.concatenate([self.of_windows.stack(indices), of_gaps], axis=2)
        sides = self.settings.window + window_features.beside(1)
        ids = np.dstack(
            [plain.key_ids[:, :, sides], plain.query_ids[:, :, sides].repeat(M, axis=1)]
        )
        mask = None
        if rng is not None and dropout:
            shape = B, M, NEIGHBOURS * self.settings.dim
            mask = backend.to_device(layers.dropout_mask(rng, shape, dropout))
        return PlusBatch(**vars(plain), features=x, neighbour_ids=ids, dropout_mask=mask)


def only_small_words(text: Encoded) -> Encoded:
    """Turn entities and longer words into padding, so that the model cannot learn a name."""
    small = [i for i, word in enumerate(text.words) if word in (PADDING, GAP) or is_small(word)]
    new_ids = np.zeros(len(text.words), np.int32)
    new_ids[small] = np.arange(len(small))

    def renumbered(texts: EncodedTexts) -> EncodedTexts:
        ids = new_ids[texts.words.values]
        ids[texts.flat(texts.mentions)] = 0
        return replace(texts, words=Ragged(ids, texts.words.starts))

    passages, queries = renumbered(text.passages), renumbered(text.queries)
    return replace(text, words=[text.words[i] for i in small], passages=passages, queries=queries)
