"""Compare a query with its passage: find similar words, and the words around each mention.

Shapes: N tokens and S sentences of the passage, M mentions, K candidates, Q tokens of the query.
"""

from functools import cached_property, lru_cache

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Text
from minimemnet.rivals.window_readers.spelling import shape, trigrams, whole_word

UNLIKE = 0.3  # two words with a lower cosine count as unrelated
AT_ONCE = 128  # candidates that are compared with all the others in one product


# A token's numbers are kept as bytes, because joining those is the quickest way to an array.
@lru_cache(maxsize=1 << 17)
def _shape(token: str) -> bytes:
    return np.array([*shape(token), 0], np.float32).tobytes()


@lru_cache(maxsize=1 << 17)
def _pieces(word: str, subwords: bool) -> bytes:
    pieces = trigrams(word) if subwords else whole_word(word)
    return np.array([hash(piece) for piece in pieces], np.int64).tobytes()


class Pieces:
    """This holds the pieces of some words as numbers. A piece is a trigram, or a whole word."""

    def __init__(self, words: list[str], subwords: bool) -> None:
        packed = [_pieces(word, subwords) for word in words]
        counts = np.fromiter(map(len, packed), int) // 8
        self.numbers, self.sizes = np.frombuffer(b"".join(packed), np.int64), counts.astype("f")
        self.word = np.arange(len(words)).repeat(counts)  # the word that each piece is from

    def shared_with(self, other: "Pieces") -> Array:
        """Count the pieces that each word here (a row) shares with each word of `other`."""
        order = other.numbers.argsort()
        pieces, their_words = other.numbers[order], other.word[order]
        # Our piece i equals the sorted pieces from first[i] on, and there are counts[i] of those.
        first = pieces.searchsorted(self.numbers)
        counts = pieces.searchsorted(self.numbers, side="right") - first
        places = np.arange(counts.sum()) + np.repeat(first - (counts.cumsum() - counts), counts)
        shared = np.zeros((len(self.sizes), len(other.sizes)), np.float32)
        cells = self.word.repeat(counts) * len(other.sizes) + their_words[places]
        np.add.at(shared.reshape(-1), cells, np.float32(1))
        return shared


class Tokens:
    """This holds a passage or a query as arrays."""

    def __init__(self, text: Text) -> None:
        self.text, self.words = text, list(map(str.lower, text.tokens))
        self.mentions = np.array(text.mentions, int)
        self.bounds = np.array((0, *text.sentence_ends))
        self.sentence = np.arange(len(self.bounds) - 1).repeat(self.bounds[1:] - self.bounds[:-1])

    @cached_property
    def shapes(self) -> Array:
        """Describe each token's spelling, and whether it is an entity. → (N, SHAPE_WIDTH + 1)."""
        packed = bytearray().join(map(_shape, self.text.tokens))
        shapes = np.frombuffer(packed, np.float32).reshape(len(self.words), -1)
        shapes[self.mentions, -1] = 1
        return shapes

    def around(self, values: Array, centres: Array, offsets: Array) -> Array:
        """Gather values (N, d) at offsets from each centre. Outside its sentence they are 0."""
        places, sentence = centres[:, None] + offsets, self.sentence[centres, None]
        found: Array = values.take(places, axis=0, mode="clip")
        found[(places < self.bounds[sentence]) | (places >= self.bounds[sentence + 1])] = 0
        return found


class Passage(Tokens):
    """The questions on one passage share this. Without `subwords`, words match only exactly."""

    def __init__(self, text: Text, subwords: bool) -> None:
        super().__init__(text)
        self.subwords, self.entities = subwords, text.entities()
        # The distinct words, with the candidates first, so that candidate k is word k.
        distinct = list(dict.fromkeys([*self.entities, *self.words]))
        id_of = dict(zip(distinct, range(len(distinct)), strict=True))
        self.ids = np.fromiter(map(id_of.__getitem__, self.words), int)  # (N,)
        self.pieces = Pieces(distinct, subwords)
        self.sizes = self.pieces.sizes
        self.owners = self.ids[self.mentions]  # (M,)
        self.counts = np.bincount(self.owners)  # (K,)
        self._by_owner = self.owners.argsort(kind="stable"), self.counts.cumsum() - self.counts
        self._relatives = np.zeros((len(self.counts), 2))

    @cached_property
    def aliases(self) -> Array:
        """Find the pairs of candidates (2, pairs) written as "long name ( LN )", in both orders."""
        pairs = set()
        for j in np.flatnonzero(np.diff(self.mentions) == 2) if self.subwords else ():
            marks = self.words[self.mentions[j] + 1 : self.mentions[j] + 4 : 2]
            name, alias = self.owners[j : j + 2]
            if marks in (["(", ")"], ["(", ","], ["(", ";"]) and name != alias:
                pairs |= {(name, alias), (alias, name)}
        return np.array(sorted(pairs), int).reshape(-1, 2).T

    def relatives(self, wanted: Array) -> Array:
        """Count the mentions of the entities that contain a candidate, and of those it contains.

        The result is (K, 2). Only the `wanted` candidates are sure to be filled in, to save time.
        """
        names, missing = list(self.entities), np.unique(wanted[self._relatives[wanted, 0] == 0])
        pieces = Pieces(names if len(missing) else [], self.subwords)
        for start in range(0, len(missing), AT_ONCE):
            some = missing[start : start + AT_ONCE]
            shared = pieces.shared_with(Pieces([names[k] for k in some], self.subwords))
            self._relatives[some, 0] = self.counts @ (shared / pieces.sizes[some] > 0.7)
            self._relatives[some, 1] = self.counts @ (shared / pieces.sizes[:, None] > 0.7)
        return np.maximum(self._relatives, 1)

    def of_candidates(self, reduction: np.ufunc, values: Array) -> Array:
        """Reduce values over each candidate's mentions. (M, ...) → (K, ...)."""
        order, starts = self._by_owner
        return reduction.reduceat(values[order], starts)

    def with_mean(self, values: Array) -> Array:
        """Put each window's values beside the mean over its candidate's. (M, d) → (M, 2d)."""
        means = self.of_candidates(np.add, values) / self.counts[:, None].astype("f")
        return np.concatenate([values, means[self.owners]], axis=1)


class Match:
    """A match compares one query with its passage. `kept` lists the windows in memory."""

    def __init__(self, passage: Passage, query: Text, gap: int, kept: Array | None = None) -> None:
        self.passage, self.query, self.gap = passage, Tokens(query), gap
        self.kept = np.arange(len(passage.mentions)) if kept is None else kept
        pieces, K = Pieces(self.query.words, passage.subwords), len(passage.counts)
        self.offsets, self.sizes = np.arange(len(pieces.sizes)) - gap, pieces.sizes  # (Q,)
        shared = passage.pieces.shared_with(pieces)
        shared[:, gap] = 0  # the gap matches no word
        self.shared = shared[:K]  # (K, Q)
        cosine = shared / np.sqrt(passage.sizes[:, None] * self.sizes)  # of two bags of pieces
        self.cosine = cosine[:K].copy()  # (K, Q)
        cosine *= cosine >= UNLIKE
        name, alias = passage.aliases
        np.maximum.at(cosine, name, cosine[alias])  # an entity also matches what its alias matches
        self.alike: Array = cosine.take(passage.ids, axis=0)  # (N, Q), from 0 to 1
