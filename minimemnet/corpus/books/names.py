"""Find the names in a text by their capital letters, with no tagger."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from minimemnet.corpus.tokenizer import Token, clean_untokenized, sentence_ends, tokenize

_NOT_NAMES = {"i", "o", "oh"}
_TITLES = {"miss", "sir", "mr", "mrs", "ms", "dr", "st"}  # part of a name, but never a whole one
_OPENERS = set(  # words that often start a sentence, and are no names
    """a about after all also although an and any are as at because before both but by can could did
    do does during each every finally for from had has have he her here his how however if in is it
    its last later let many meanwhile most my next no not nothing now of on once one only or our
    perhaps she since so some soon still such suddenly that the their then there these they this
    those though three thus to today tomorrow two until was we well were what when where which while
    who why with would yes yesterday yet you your""".split()  # noqa: SIM905
)


class Names:
    """This learns the names of one text from how the whole text writes each word."""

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
        """Yield the start and end of each run of capitalised words that holds a name."""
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
        """Tell whether a word can be part of a name.

        One in capitals must be a name or an initial.
        """
        in_capitals = token.isupper() and len(token.rstrip(".")) > 1
        return _is_capitalised(token) and (not in_capitals or token.lower() in self.words)


def split_sentences(text: str) -> Iterator[list[Token]]:
    tokens = tokenize(text, 0, len(text))
    for start, end in pairwise([0, *sentence_ends(text, tokens), len(tokens)]):
        yield tokens[start:end]


def names_in_passage(passage: str) -> list[str]:
    """Return the names of a text as people type it, in order of first occurrence.

    In a short text, a name may only ever start a sentence. So if there are other names, a first
    word counts too, unless it is a common one or the text also has it in lower case.
    """
    text = clean_untokenized(passage)
    sentences = list(split_sentences(text))
    names = Names([token.text for token in tokens] for tokens in sentences)
    if names.words:
        common = _OPENERS | _TITLES | {token.text for tokens in sentences for token in tokens}
        first_words = (tokens[0].text for tokens in sentences if tokens)
        names.words |= {word.lower() for word in first_words if word.isalpha()} - common
    found = (
        " ".join(text[tokens[start].start : tokens[end - 1].end].split())
        for tokens in sentences
        for start, end in names.spans([token.text for token in tokens])
    )
    return list(dict.fromkeys(found))


def _is_capitalised(token: str) -> bool:
    return token[0].isupper() and token.lower() not in _NOT_NAMES


def _is_inside(tokens: Sequence[str], position: int) -> bool:
    """Tell whether the token stands after the start of its sentence or quotation."""
    return position > 0 and (tokens[position - 1][0].isalpha() or tokens[position - 1] == ",")
