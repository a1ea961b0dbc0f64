"""Exercises for lesson 0 (course version 0.2.0). Mark them with `python -m lessons.check 0`.

Replace each `raise` with your own Python and NumPy. Loops are welcome.

A text is a list of sentences, and a sentence is a list of tokens. An entity is one token that
starts with "[[", such as "[[red fox]]". The gap in a query is the token "@placeholder". Padding is
the token "", and has id 0.
"""

import numpy as np

from lessons.memnet import Dict  # only names for types


def windows(text: list[list[str]], centre: str, width: int = 2) -> list[list[str]]:
    """A window for each token that starts with `centre`: it, and `width` tokens to each side.

    A window stays within its sentence, and is filled up with "" to T = 2 width + 1 tokens.

    [["[[owl]]", "met", "[[fox]]"]], "[[", 1 → [["", "[[owl]]", "met"], ["met", "[[fox]]", ""]]
    """
    raise NotImplementedError


def encode(question: Dict, words: Dict, labels: Dict) -> Dict:
    """A question as an example: a dictionary of four arrays of integers. Windows have width 2.

    question["passage"] and question["query"] are texts. question["candidates"] lists the K distinct
    entities of the passage. `words` maps tokens to ids, and `labels` maps entities to ids. Add to
    them whatever is new, with the next free id, in the order of the four arrays:

    "query"    (1, T)  the word ids of the gap's window, with padding in the place of the gap
    "windows"  (M, T)  the word ids of the window of each mention of an entity in the passage
    "owners"   (M,)    the place among the candidates of the entity at each window's centre
    "labels"   (K,)    the label id of each candidate
    """
    raise NotImplementedError


def make_batch(examples: list[Dict]) -> Dict:
    """B examples from `encode` as one dictionary. Fill short arrays with zeros at their end.

    "query" (B, 1, T), "windows" (B, M, T), "owners" (B, M) and "labels" (B, K), all of integers
    "window_mask" (B, M) and "mask" (B, K), true where a window or a candidate is real
    """
    raise NotImplementedError
