"""Give an answer back as the user's file spells it.

A model sees cleaned tokens, such as `Crohn's` with a straight quote, or `Na ( v ) 1 . 5`.
`Text.typed` keeps the text that they were cut from.
"""

import re
from functools import lru_cache

from minimemnet.corpus.question import Text
from minimemnet.corpus.text import clean
from minimemnet.corpus.tokenizer import clean_untokenized

# One character, with the accents and vowel signs that follow it.
_LETTER = re.compile(r"\S[\u0300-\u036f\u0900-\u0dff\u1160-\u11ff\u3099\u309a]*")


def as_written(passage: Text, token: str) -> str:
    """Return the first stretch of the typed passage that is cleaned to this token."""
    typed = passage.typed
    if not typed or token in typed:
        return token
    letters, starts, ends = _cleaned_letters(typed)
    wanted = clean_untokenized(token).replace(" ", "")
    first = letters.find(wanted)
    if first < 0 or not wanted:
        return token
    return " ".join(typed[starts[first] : ends[first + len(wanted) - 1]].split())


def if_respelt(text: str) -> str:
    """Return a tokenised text if cleaning changes it, and else nothing, to save memory."""
    return "" if clean(text) == text else text


@lru_cache(maxsize=1)  # The answers about one passage come together.
def _cleaned_letters(typed: str) -> tuple[str, list[int], list[int]]:
    """Return the text cleaned and without spaces, and where each of its letters starts and ends."""
    letters, starts, ends = [], [], []
    for match in _LETTER.finditer(typed):
        for letter in match[0] if match[0].isascii() else clean_untokenized(match[0]):
            letters.append(letter)
            starts.append(match.start())
            ends.append(match.end())
    return "".join(letters), starts, ends
