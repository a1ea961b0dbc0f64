"""Make the batches of `deep-pointer`, which also hold the windows' ages and the whole query."""

from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import Encoded
from minimemnet.data.windows import windows
from minimemnet.settings import Settings

AGES = 32  # a window's age is how much text follows it; any greater age counts as the last


@dataclass
class DeepBatch(WindowBatch):
    whole_query_ids: Array  # (B, L)
    age_ids: Array  # (B, M, 2) a window's age in sentences and in windows, as rows of a table


class DeepExamples(WindowExamples):
    def __init__(self, text: Encoded, settings: Settings) -> None:
        super().__init__(text, windows(text, settings.window), settings.memory)
        self.dropout, passages = settings.dropout, text.passages
        mentions, ends = passages.mentions, passages.sentence_ends
        sentence = np.searchsorted(passages.flat(ends), passages.flat(mentions), side="right")
        later_sentences = np.repeat(ends.starts[1:], mentions.lengths) - 1 - sentence
        later_windows = (
            np.repeat(mentions.starts[1:], mentions.lengths) - 1 - np.arange(len(sentence))
        )
        ages = np.minimum(np.stack([later_sentences, later_windows], axis=1), AGES - 1)
        self.age_ids = (ages + np.array([1, 1 + AGES])).astype(np.int32)  # row 0 is padding

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> DeepBatch:
        plain, query = super().batch(indices, backend), self.text.queries.words[indices]
        ages = self.age_ids[self.slots[indices]] * self.slots.mask(indices)[:, :, None]
        batch = DeepBatch(**vars(plain), whole_query_ids=query, age_ids=ages)
        if rng is not None and self.dropout:
            self._swap_names(batch, rng)
        return batch

    def _swap_names(self, batch: DeepBatch, rng: np.random.Generator) -> None:
        """Put a random word in place of some names, so that the model practises on new ones."""
        names = np.unique(batch.key_ids[:, :, batch.key_ids.shape[2] // 2])
        names = names[(names != 0) & (rng.random(len(names)) < self.dropout)]
        new_id = np.arange(len(self.text.words), dtype=np.int32)
        new_id[names] = rng.integers(2, len(new_id), len(names))  # neither padding nor the gap
        batch.key_ids = batch.value_ids = new_id[batch.key_ids]
        batch.query_ids = new_id[batch.query_ids]
        batch.whole_query_ids = new_id[batch.whole_query_ids]
