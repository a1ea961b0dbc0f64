"""A query laid beside its passage: which words are alike, and which stand around each mention.

Shapes: N tokens and S sentences of the passage, M mentions, K candidates, Q tokens of the query.
"""

from collections import defaultdict
from functools import cached_property
from itertools import chain

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Text
from minimemnet.rivals.shallow.spelling import shape, trigrams, whole_word
from minimemnet.rivals.shallow.word_distance import best_of_mentions

UNLIKE = 0.3  # a cosine below this is chance


class Tokens:
    """A passage or a query, as arrays."""

    def __init__(self, text: Text) -> None:
        self.text, self.words = text, [token.lower() for token in text.tokens]
        self.mentions = np.array(text.mentions, int)
        self.sentence = np.searchsorted(text.sentence_ends, np.arange(len(self.words)), "right")

    @cached_property
    def shapes(self) -> Array:
        """(N, SHAPE_WIDTH + 1): each token's shape, and whether it is an entity."""
        N = len(self.words)
        shapes = np.fromiter(chain.from_iterable(map(shape, self.text.tokens)), np.float32)
        is_entity = np.zeros(N, np.float32)
        is_entity[self.mentions] = 1
        return np.column_stack([shapes.reshape(N, -1), is_entity])

    def around(self, values: Array, centres: Array, offsets: Array) -> Array:
        """values (N, d) → (centres, offsets, d), and zero where a centre's sentence has ended."""
        places = centres[:, None] + offsets
        clipped = places.clip(0, len(self.words) - 1)
        inside = (places == clipped) & (self.sentence[clipped] == self.sentence[centres, None])
        found: Array = values[clipped] * inside[:, :, None]
        return found


class Passage(Tokens):
    """What all the questions on a passage share. Without `subwords`, words match only exactly."""

    def __init__(self, text: Text, subwords: bool) -> None:
        super().__init__(text)
        self.subwords, self.pieces_of = subwords, trigrams if subwords else whole_word
        self.entities = text.entities()
        # The distinct words, with the candidates first, so that candidate k is word k.
        ids = {word: i for i, word in enumerate(dict.fromkeys([*self.entities, *self.words]))}
        self.ids = np.array([ids[word] for word in self.words])  # (N,)
        self.owners = self.ids[self.mentions]  # (M,)
        self.counts = np.bincount(self.owners)  # (K,)
        pieces = [self.pieces_of(word) for word in ids]
        self.sizes = np.array([len(own) for own in pieces], np.float32)
        self._holders: dict[str, list[int]] = defaultdict(list)  # the words that have each piece
        for i, own in enumerate(pieces):
            for piece in own:
                self._holders[piece].append(i)
        self._shared: dict[str, Array] = {}

    def shared_pieces(self, words: list[str]) -> Array:
        """(distinct words, len(words)): how many pieces two words have in common."""
        for word in set(words) - self._shared.keys():
            holders = [i for piece in self.pieces_of(word) for i in self._holders.get(piece, ())]
            self._shared[word] = np.bincount(np.array(holders, int), minlength=len(self.sizes))
        return np.stack([self._shared[word] for word in words], axis=1, dtype=np.float32)

    @cached_property
    def aliases(self) -> Array:
        """(K, K): true for a candidate and itself, and for the two in "long name ( LN )"."""
        same = np.eye(len(self.counts), dtype=bool)
        for j in np.flatnonzero(np.diff(self.mentions) == 2) if self.subwords else ():
            marks = self.words[self.mentions[j] + 1 : self.mentions[j] + 4 : 2]
            if marks in (["(", ")"], ["(", ","], ["(", ";"]):
                same[self.owners[j], self.owners[j + 1]] = True
        return same | same.T

    @cached_property
    def holds(self) -> Array:
        """(K, K): the share of candidate k's pieces that another candidate holds."""
        K = len(self.counts)
        shares: Array = self.shared_pieces(list(self.entities))[:K] / self.sizes[:K, None]
        return shares

    def with_mean(self, values: Array) -> Array:
        """values (M, d) → (M, 2d): a window's own, and the mean over its candidate's."""
        sums = np.zeros((len(self.counts), values.shape[1]), np.float32)
        np.add.at(sums, self.owners, values)
        return np.hstack([values, (sums / self.counts[:, None])[self.owners]])


class Match:
    """One query against its passage. It is never given the answer."""

    def __init__(self, passage: Passage, query: Text, gap: int) -> None:
        self.passage, self.query, self.gap = passage, Tokens(query), gap
        words, K = self.query.words, len(passage.counts)
        self.offsets = np.arange(len(words)) - gap  # (Q,)
        self.sizes = np.array([len(passage.pieces_of(word)) for word in words], np.float32)
        shared = passage.shared_pieces(words) * (self.offsets != 0)  # the gap is like nothing
        self.shared = shared[:K]  # (K, Q)
        cosine = shared / np.sqrt(passage.sizes[:, None] * self.sizes)  # of two bags of pieces
        self.cosine = cosine[:K].copy()  # (K, Q)
        cosine[cosine < UNLIKE] = 0
        name, alias = np.nonzero(passage.aliases)
        cosine[:K] = best_of_mentions(cosine[alias], name)  # an entity answers to its alias too
        self.alike: Array = cosine[passage.ids]  # (N, Q), from 0 to 1
