"""Compute the hand-made features that `memnet-plus` has for each window.

Each function gives (M, width): a row for each window, of numbers whose size is about 1.
`matching.py` explains the shapes.
"""

from collections.abc import Callable

import numpy as np

from minimemnet.backend import Array
from minimemnet.rivals.window_readers.matching import Match
from minimemnet.rivals.window_readers.spelling import SHAPE_WIDTH, abbreviates

REACH = 8  # tokens to each side, in which a word of the query counts as near a mention
GAP_WIDTH = 4 * (SHAPE_WIDTH + 1)


def beside(width: int) -> Array:
    """Return the offsets of a window's places, with its centre left out."""
    return np.array([*range(-width, 0), *range(1, width + 1)])


def alignment(match: Match, width: int) -> Array:
    """Measure how like each word of the window is to the word at the same offset from the gap."""
    passage, offsets = match.passage, beside(width)
    same_place = (match.offsets[:, None] == offsets).astype(np.float32)  # (Q, places)
    window = passage.around(match.alike @ same_place, passage.mentions, offsets)
    return passage.with_mean(window.diagonal(axis1=1, axis2=2))


def whole_query(match: Match) -> Array:
    """Measure how much of the query is found around the mention, within several distances."""
    passage, offsets, ends = match.passage, beside(REACH), match.passage.text.sentence_ends
    window = passage.around(match.alike, passage.mentions, offsets)  # (M, places, Q)
    window = np.ascontiguousarray(window.swapaxes(0, 1))  # a maximum over axis 0 is the fastest
    sentences = np.maximum.reduceat(match.alike, passage.bounds[:-1])  # (S, Q)

    # Each word of the query may be found near the mention, near its own place, or in the sentence.
    nearness = np.exp((1 - abs(offsets)) / 3)[:, None]
    fit = np.exp(-abs(offsets[:, None] - match.offsets) / 2) * (
        offsets[:, None] * match.offsets > 0
    )
    itself = match.alike[passage.mentions]
    found = [
        (window * nearness[:, None].astype(np.float32)).max(axis=0),
        (window * fit[:, None].astype(np.float32)).max(axis=0),
        sentences[passage.sentence[passage.mentions]] * (1 - itself),
    ]  # (M, Q) each

    # A word counts for more if it is long, if few sentences hold it, and if it is near the gap.
    length = np.minimum([len(word) / 6 for word in match.query.words], 1)
    rarity = 1 - np.log(np.maximum((sentences > 0.7).sum(axis=0), 1)) / np.log(2 * len(ends))
    fading = np.exp((1 - abs(match.offsets))[:, None] / [1.5, 5, np.inf])  # (Q, 3)
    weights = (length * rarity * (match.offsets != 0))[:, None] * fading
    weights *= 3 / (weights.sum(axis=0) + 0.3)
    anywhere = [passage.of_candidates(np.maximum, words)[passage.owners] for words in found]
    return np.hstack([words @ weights for words in (*found, *anywhere)])


def salience(match: Match) -> Array:
    """Measure how often the candidate is named, and how early and how recently."""
    passage = match.passage
    owners, counts, M = passage.owners, passage.counts, len(passage.mentions)
    position, sentence = passage.mentions / len(passage.words), passage.sentence[passage.mentions]
    first, last = (passage.of_candidates(end, position) for end in (np.minimum, np.maximum))
    name, alias = passage.aliases
    as_alias = np.bincount(name, counts[alias], len(counts))
    of_candidate = [
        np.log(counts),
        counts / counts.max(),
        np.log(counts + as_alias),
        as_alias > 0,
        np.log(passage.relatives(owners[match.kept])),  # with what it is part of, and its parts
        first,
        np.log1p((-last).argsort().argsort()) / 2,  # the other candidates named since
    ]
    of_window = [
        position,
        sentence == 0,
        np.log(passage.sentence[-1] + 1 - sentence) / 2,
        np.log(M - np.arange(M)) / 3,
    ]
    return np.column_stack([np.column_stack(of_candidate)[owners], *of_window])


def repeats(match: Match) -> Array:
    """Measure whether the query names the candidate: in full, in part, or by an abbreviation."""
    passage, tokens, cosine = match.passage, match.query.text.tokens, match.cosine
    sizes, first = passage.sizes[: len(cosine)], passage.of_candidates(np.minimum, passage.mentions)
    abbreviations = np.zeros((len(cosine), 2))
    for place in match.query.mentions if passage.subwords else ():
        for k, name in enumerate(passage.entities.values()):
            if abbreviates(name, tokens[place]) or abbreviates(tokens[place], name):
                in_brackets = (
                    abs(place - match.gap) == 2 and tokens[(place + match.gap) // 2] == "("
                )
                abbreviations[k, int(in_brackets)] = 1
    of_candidate = [
        cosine.max(axis=1) > 0.999,
        cosine.max(axis=1),
        (cosine / np.maximum(abs(match.offsets), 1)).max(axis=1),  # close to the gap
        (cosine * (match.offsets < 0)).max(axis=1),  # before the gap
        match.alike[first].max(axis=1),  # under an alias, maybe
        match.shared.max(axis=1) / sizes,  # within one of its tokens
        np.minimum(match.shared.sum(axis=1) / sizes, 1),  # spread over its tokens
        (match.shared / np.maximum(match.sizes, 4)).max(axis=1),  # holding one of its tokens
        abbreviations,
    ]
    of_window: Array = np.column_stack(of_candidate)[passage.owners]
    return of_window


def shapes(match: Match) -> Array:
    """Describe the spelling of the mention and two tokens to each side: capitals, marks, length."""
    passage = match.passage
    found = passage.around(passage.shapes, passage.mentions, np.array([-1, 0, 1, -2, 2]))
    near, far = found[:, :3].reshape(len(found), -1), found[:, 3:].reshape(len(found), -1)
    return np.concatenate([passage.with_mean(near), far], axis=1)


def gap_shapes(match: Match) -> Array:
    """Describe the spelling of two tokens to each side of the gap. → (GAP_WIDTH,)."""
    return match.query.around(match.query.shapes, np.array([match.gap]), beside(2)).ravel()


# These ingredients are features. Each has its function and its width.
FEATURES: dict[str, tuple[Callable[[Match], Array], int]] = {
    "whole-query": (whole_query, 18),
    "salience": (salience, 12),
    "repeats": (repeats, 10),
    "shapes": (shapes, 8 * (SHAPE_WIDTH + 1)),
}
