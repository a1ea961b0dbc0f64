"""Cut typed text into tokens and sentences that are close to those of CliCR and CBT."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from minimemnet.corpus.question import GAP
from minimemnet.corpus.text import clean

# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, kana, Chinese characters.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
_TITLE = r"(?:[Mm]rs?|Ms|[Dd]r|[Pp]rof|[Ss]t)\."  # but not the MS, MR and ms of medicine
_PLAIN_MARKS = str.maketrans({"–": "-", "—": "--", "…": "..."})
_ABBREVIATIONS = {"al", "approx", "cf", "etc", "fig", "inc", "sp", "spp", "vs"}
_WIDE_STOPS = set("。！？")  # these need no space after them
_STOPS = set(".!?।؟۔") | _WIDE_STOPS
_CLOSERS = set("\"')]»」』）") | {"''"}

Words = tuple[str, ...]


class Token(NamedTuple):
    text: str
    start: int  # offsets into the text
    end: int
    entity: bool = False


@cache
def _word_pattern() -> re.Pattern[str]:
    """Match a run of word characters or one other mark, and in an unspaced script one character."""
    # `\w` leaves out combining marks, which hold the vowels of Hindi, Tamil and many more.
    marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
    letter = rf"[^\W{_UNSPACED}]"
    return re.compile(rf"{letter}+(?:[{marks}\u200c\u200d]+{letter}*)*|\S[{marks}]*")


@cache
def _token_pattern() -> re.Pattern[str]:
    """Match words, and the Penn Treebank's tokens that CBT has: did|n't, Tom|'s, Mr., --."""
    clitic = r"(?:n't|(?<=\w)'(?:s|m|d|ll|re|ve)|(?<=\s)'(?:s|m|d|ll|re|ve)(?!\S))\b"
    treebank = rf"[a-z]{{1,6}}(?=n't\b)|{clitic}|``|''|--|\.\.\.|-[LR][RSC]B-"
    return re.compile(rf"{GAP}|(?i:{treebank})|{_TITLE}|{_word_pattern().pattern}")


def clean_untokenized(text: str) -> str:
    """Clean the text, and put back the dashes and dots that a word processor replaces."""
    return clean(text).translate(_PLAIN_MARKS)


def plain_words(text: str) -> list[str]:
    """Return runs of word characters and single other marks, with no rule for English."""
    return _word_pattern().findall(text)


def tokenize(text: str, start: int, end: int) -> list[Token]:
    """Return the tokens of `text[start:end]`."""
    matches = _token_pattern().finditer(text, start, end)
    return [Token(match[0], match.start(), match.end()) for match in matches]


@lru_cache(maxsize=4096)
def words(phrase: str) -> Words:
    """Return a phrase's lower-cased tokens, by which it is found in a text."""
    return tuple(token.lower() for token in _token_pattern().findall(phrase))


def sentence_ends(text: str, tokens: Sequence[Token]) -> Iterator[int]:
    """Yield the end of each sentence but the last. A blank line ends one; a line end does not."""
    stop: int | None = None  # where the stop is, while only closing quotes and brackets follow it
    for position in range(1, len(tokens)):
        before, token = tokens[position - 1], tokens[position]
        space = text[before.end : token.start]
        if before.text in _STOPS and not before.entity:
            stop = position - 1
        if space.count("\n") > 1:
            yield position
        elif stop is None:
            continue
        elif token.text in _CLOSERS and (not space or not text[token.end : token.end + 1].strip()):
            continue  # it closes the sentence before, as it does not start a word
        elif (space or tokens[stop].text in _WIDE_STOPS) and _is_final(tokens, stop, position):
            yield position
        stop = None


def _is_final(tokens: Sequence[Token], stop: int, following: int) -> bool:
    """Tell whether a stop ends its sentence, unlike in `"Go!" he said`, `E. coli` or `Fig. 2`."""
    first = tokens[following].text[0]
    if first in _STOPS or first in ",;:":
        return False
    if not (first.islower() or first.isdigit()):
        return True
    before = tokens[stop - 1]
    if first.isdigit() and before.end < tokens[stop].start:
        return False
    word = before.text.lower()
    abbreviated = (len(word) == 1 and word.isalpha()) or word in _ABBREVIATIONS
    return following == stop + 1 and not (tokens[stop].text == "." and abbreviated)
