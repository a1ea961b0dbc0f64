"""Exercises for lesson 0 (course version 0.2.0). Mark them with `python -m lessons.check 0`.

Replace each `raise` with your own Python and NumPy. Loops are welcome.

A text is a list of sentences, and a sentence is a list of tokens. An entity is one token that
starts with "[[", such as "[[red fox]]". The gap in a query is the token "@placeholder". Padding is
the token "", and has id 0.
"""

import json
import re
import string
from pathlib import Path
from typing import Any

import numpy as np

# These are only names for types.
from lessons.memnet import Batch, Example, Question, Text, Vocabulary


def tokenize(text: str) -> Text:
    r"""Cut a text into sentences at each blank line ("\n\n"), and those into lower-case tokens.

    Spaces separate the tokens. But an entity is one token, from its "[[" to its "]]", even if it
    has spaces inside.

    "A [[Red Fox]] ran .\n\nIt hid" → [["a", "[[red fox]]", "ran", "."], ["it", "hid"]]
    """
    raise NotImplementedError


def parse(record: dict[str, Any]) -> Question:
    """Turn a record into a question, which is a new dictionary with these keys:

    "id", "answer"      as in the record; the answer is a list of accepted spellings
    "passage", "query"  the record's texts, tokenized
    "candidates"        the distinct entities of the passage, in order of first mention
    "target"            the place among the candidates of the first accepted answer that is one,
                        or -1 if none is. The answer "Red Fox" is the candidate "[[red fox]]".
    """
    raise NotImplementedError


def read_questions(path: Path) -> list[Question]:
    """Read a file in UTF-8 that has a JSON record on each line, and `parse` each record.

    Skip blank lines. `json.loads` turns a line into a dictionary.
    """
    raise NotImplementedError


def windows(text: Text, centre: str, width: int = 2) -> list[list[str]]:
    """Return each token that starts with `centre`, with `width` tokens to each side of it.

    A window stays within its sentence, and is filled up with "" to T = 2 width + 1 tokens.

    [["[[owl]]", "met", "[[fox]]"]], "[[", 1 → [["", "[[owl]]", "met"], ["met", "[[fox]]", ""]]
    """
    raise NotImplementedError


def encode(question: Question, words: Vocabulary, labels: Vocabulary) -> Example:
    """Turn a question into a dictionary of four arrays of integers. Windows have width 2.

    question["passage"] and question["query"] are texts. question["candidates"] lists the K distinct
    entities of the passage. `words` maps tokens to ids, and `labels` maps entities to ids. Add to
    them whatever is new, with the next free id, in the order of the four arrays:

    "query"    (1, T)  the word ids of the gap's window, with padding in the place of the gap
    "windows"  (M, T)  the word ids of the window of each mention of an entity in the passage
    "owners"   (M,)    the place among the candidates of the entity at each window's centre
    "labels"   (K,)    the label id of each candidate
    """
    raise NotImplementedError


def make_batch(examples: list[Example]) -> Batch:
    """Stack B examples from `encode` into one dictionary. Fill short arrays up with zeros.

    "query" (B, 1, T), "windows" (B, M, T), "owners" (B, M) and "labels" (B, K), all of integers
    "window_mask" (B, M) and "mask" (B, K), true where a window or a candidate is real
    """
    raise NotImplementedError


def exact_match(prediction: str, accepted: list[str]) -> bool:
    """Say whether the prediction has the same words as one of the accepted answers, in order.

    In both, first lower the case, then delete every character of `string.punctuation`, and then
    leave out the words "a", "an" and "the".

    "[[the red fox]]", ["vixen", "Red fox."] → True
    """
    raise NotImplementedError
