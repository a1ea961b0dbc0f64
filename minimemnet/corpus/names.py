"""Finding the names in a text by their capital letters, with no tagger."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

_NOT_NAMES = {"i", "o", "oh"}
_TITLES = {"miss", "sir", "mr", "mrs", "ms", "dr", "st"}  # part of a name, but never a whole one


class Names:
    """The names of one text, learned from how the whole text writes each word."""

    def __init__(self, sentences: Iterable[Sequence[str]]) -> None:
        capitalised: Counter[str] = Counter()
        lower_case: Counter[str] = Counter()
        self._pairs: set[tuple[str, ...]] = set()  # of capitalised words inside a sentence
        for tokens in sentences:
            lower_case.update(filter(str.islower, tokens))
            for position, token in enumerate(tokens):
                if _is_capitalised(token) and _is_inside(tokens, position):
                    self._pairs.add(tuple(tokens[position : position + 2]))
                    if not token.isupper() and token[-1] != ".":
                        capitalised[token.lower()] += 1
        # A name is capitalised inside a sentence more often than it is written in lower case.
        self.words = {word for word, n in capitalised.items() if n > lower_case[word]} - _TITLES

    def spans(self, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The start and end of each run of capitalised words that holds a name."""
        end = 0
        for capitalised, run in groupby(tokens, self._may_be_in_name):
            start, end = end, end + len(list(run))
            if not capitalised:
                continue
            # Every sentence starts with a capital: "Then Ada" is no name, but "Old Tom" may be.
            first = tokens[start].lower()
            known = first in self.words or first.rstrip(".") in _TITLES
            if not (known or tuple(tokens[start : start + 2]) in self._pairs):
                start += 1
            if any(token.lower() in self.words for token in tokens[start:end]):
                yield start, end

    def _may_be_in_name(self, token: str) -> bool:
        """A word in capitals only, as in a heading, must be a name itself. An initial may join."""
        in_capitals = token.isupper() and len(token.rstrip(".")) > 1
        return _is_capitalised(token) and (not in_capitals or token.lower() in self.words)


def _is_capitalised(token: str) -> bool:
    return token[0].isupper() and token.lower() not in _NOT_NAMES


def _is_inside(tokens: Sequence[str], position: int) -> bool:
    """Not at the start of a sentence or of a quotation."""
    return position > 0 and (tokens[position - 1][0].isalpha() or tokens[position - 1] == ",")
