"""Sentence memories: one slot for each sentence that holds a candidate, and the whole query."""

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.encoding import GAP_ID, Encoded
from minimemnet.data.ragged import Ragged
from minimemnet.data.windows import Memories


class SentenceMemories(Memories):
    def candidates_in(self, text: Encoded, passage: int, slots: Array) -> Array:
        mentions = text.passages.mentions.row(passage)[:, None]
        inside = (mentions >= self.spans[slots, 0]) & (mentions < self.spans[slots, 1])
        candidates: Array = text.owners.row(passage)[inside.any(axis=1)]
        return candidates


def sentences(text: Encoded, width: int) -> Memories:
    """A sentence has no width and no centre: `owners` holds its first candidate."""
    passages = text.passages
    bounds = np.append(0, passages.flat(passages.sentence_ends))
    lengths = np.diff(bounds)
    sentence_of_mention = np.searchsorted(bounds, passages.flat(passages.mentions), "right") - 1
    used, first_mention = np.unique(sentence_of_mention, return_index=True)
    is_used = np.isin(np.arange(len(lengths)), used)
    words = Ragged.from_lengths(passages.words.values[np.repeat(is_used, lengths)], lengths[used])

    starts = np.searchsorted(used, passages.sentence_ends.starts)
    offsets = np.repeat(passages.words.starts[:-1], np.diff(starts))
    spans = np.stack([bounds[used], bounds[used + 1]], axis=1) - offsets[:, None]
    query = text.queries.words
    queries = Ragged(query.values * (query.values != GAP_ID), query.starts)
    owners = text.owners.values[first_mention]
    return SentenceMemories(queries, words, words, starts, owners, spans)
