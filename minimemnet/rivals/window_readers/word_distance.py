"""Define the word-distance baseline of Hermann et al. (2015), which learns nothing.

Lay the query over the passage with its gap on a mention. The mention fits well if each word of
the query then lies near the same word in the passage.
"""

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.encoding import Encoded
from minimemnet.models.baselines import Baseline
from minimemnet.models.limits import TOKEN_PAIRS
from minimemnet.settings import Settings

FAR = 8  # a word that is further away, or absent, counts as this far


def distances(passage: Array, words: Array, places: Array) -> Array:
    """Measure how far each of `places` (M, Q) is from an occurrence of its column's word."""
    result = np.full(places.shape, np.inf)
    for column, word in enumerate(words):
        occurrences = np.flatnonzero(passage == word)
        if len(occurrences):
            after = occurrences.searchsorted(places[:, column])
            nearest = occurrences.take([after - 1, after], mode="clip")  # on either side
            result[:, column] = np.abs(places[:, column] - nearest).min(axis=0)
    return result


def best_of_mentions(values: Array, owners: Array) -> Array:
    """Take the largest value among each candidate's mentions. (M, ...) → (K, ...)."""
    best = np.full((owners.max() + 1, *values.shape[1:]), -np.inf, values.dtype)
    np.maximum.at(best, owners, values)
    return best


def by_word_distance(text: Encoded, i: int, settings: Settings) -> Array:
    """Score each candidate (K,) by minus the summed distance of its best mention."""
    passage, query = text.passage_of[i], text.queries.words.row(i)
    aligned = text.passages.mentions.row(passage)[:, None] + np.arange(len(query)) - text.gaps[i]
    misfit = np.minimum(distances(text.passages.words.row(passage), query, aligned), FAR)
    return best_of_mentions(-misfit.sum(axis=1), text.owners.row(passage))


MODEL = Baseline(rule=by_word_distance, reads=(), limits=(TOKEN_PAIRS,), needs_gap=True)
