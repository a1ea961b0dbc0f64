"""Exercises for lesson 4 (course version 0.2.0). Mark them with `python -m lessons.check 4`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Question


def renumber(passage: list[str], query: list[str]) -> tuple[list[int], list[int]]:
    """Return the number of each mention, given the names in the passage and in the query.

    Number from 0, in order of first occurrence in the passage. Names that only the query has take
    the next numbers, in the query's order.

    ["owl", "fox", "owl"], ["hen", "fox"] → [0, 1, 0], [2, 1]
    """
    raise NotImplementedError


def anonymize(question: Question) -> Question:
    """Return a new question, in which the entity that `renumber` numbers 3 is "[[@entity3]]".

    Rename in question["passage"] and question["query"], which are lists of sentences of tokens, and
    in question["candidates"]. An entity is a token that starts with "[[". Keep every other key.
    """
    raise NotImplementedError
