"""Fill the network's memory: one slot for the window of words around each mention."""

from dataclasses import dataclass, replace

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.encoding import GAP_ID, Encoded, EncodedTexts
from minimemnet.data.ragged import Ragged


@dataclass(frozen=True)
class Memories:
    """This holds the S slots of all passages, and the N queries, as word ids."""

    queries: Array | Ragged  # N rows
    keys: Array | Ragged  # S rows: the words that are compared with the query
    values: Array | Ragged  # S rows: the words that are read
    starts: Array  # passage i has the slots from starts[i] to starts[i + 1]
    owners: Array  # (S,) the candidate at a slot's centre
    spans: Array  # (S, 2) the passage's tokens that a slot covers: the first, and one past the last

    def candidates_in(self, text: Encoded, passage: int, slots: Array) -> Array:
        """Return the candidates that these slots of a passage offer."""
        candidates: Array = self.owners[slots]
        return candidates


def windows(text: Encoded, width: int) -> Memories:
    """Take `width` tokens to each side of every mention, and of each query's gap."""
    passages = text.passages
    words, spans = _around(passages, passages.flat(passages.mentions), width)
    spans -= np.repeat(passages.words.starts[:-1], passages.mentions.lengths)[:, None]
    queries, _ = _around(text.queries, text.queries.words.starts[:-1] + text.gaps, width)
    queries[:, width] = 0
    return Memories(queries, words, words, passages.mentions.starts, text.owners.values, spans)


def key_value(text: Encoded, width: int) -> Memories:
    """Compare the words around an entity, and read the entity itself, as Miller et al. do."""
    whole = windows(text, width)
    assert isinstance(whole.keys, np.ndarray)
    context = whole.keys.copy()
    context[:, width] = 0
    return replace(whole, keys=context, values=whole.keys[:, width : width + 1].copy())


def _around(texts: EncodedTexts, centres: Array, width: int) -> tuple[Array, Array]:
    """Return windows (n, 2·width + 1), padded where the sentence ends, and their spans (n, 2)."""
    bounds = np.concatenate([[0], texts.flat(texts.sentence_ends)])
    sentence = np.searchsorted(bounds, centres, side="right")
    first = np.maximum(centres - width, bounds[sentence - 1])
    end = np.minimum(centres + width + 1, bounds[sentence])
    places = centres[:, None] + np.arange(-width, width + 1)
    inside = (places >= first[:, None]) & (places < end[:, None])
    return texts.words.values.take(places, mode="clip") * inside, np.stack([first, end], axis=1)


def select_slots(text: Encoded, memories: Memories, size: int) -> Ragged:
    """Return N rows: the slots that each question keeps, in passage order.

    To be answered, a question keeps them all. In training it keeps at most `size`: those with
    most words from the query, and the earliest on a tie. The answer plays no part.
    """
    first = memories.starts[text.passage_of]
    counts = np.diff(memories.starts)[text.passage_of]
    size = size if text.is_for_training else counts.max()
    lengths = np.minimum(counts, size)
    selected = Ragged.from_lengths(np.arange(lengths.sum(), dtype=np.int32), lengths)
    selected.values[:] += np.repeat((first - selected.starts[:-1]).astype(np.int32), lengths)
    in_query = np.zeros(len(text.words), bool)
    for i in np.flatnonzero(counts > size):
        slots, query = first[i] + np.arange(counts[i]), text.queries.words.row(i)
        in_query[query] = True
        shared = in_query[memories.keys[slots]].sum(axis=1)
        in_query[query] = False
        selected.row(i)[:] = np.sort(slots[np.argsort(-shared, kind="stable")[:size]])
    return selected


class SentenceMemories(Memories):
    def candidates_in(self, text: Encoded, passage: int, slots: Array) -> Array:
        mentions = text.passages.mentions.row(passage)[:, None]
        inside = (mentions >= self.spans[slots, 0]) & (mentions < self.spans[slots, 1])
        candidates: Array = text.owners.row(passage)[inside.any(axis=1)]
        return candidates


def sentences(text: Encoded, width: int) -> Memories:
    """Make a slot of each sentence that has a mention. Its owner is its first candidate."""
    passages = text.passages
    bounds = np.concatenate([[0], passages.flat(passages.sentence_ends)])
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
