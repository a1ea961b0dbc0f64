"""Clean and build a `Text` in the ways that all formats share."""

import re
import sys
import unicodedata
from collections.abc import Container, Iterable, Sequence
from itertools import accumulate, chain, compress, count

from minimemnet.corpus.files import Malformed
from minimemnet.corpus.question import GAP, Text

MAX_PASSAGE = 1_000_000  # characters in a passage or a query
TOO_LONG = f"the passage or query is over the limit of {MAX_PASSAGE:,} characters; cut it shorter"

# Curly quotes become straight. Soft hyphens, zero-width spaces and direction marks go.
_PLAIN = str.maketrans(
    "‘’‚‛“”„‟\u2010\u2011", "''''\"\"\"\"--", "\xad\u200b\u200e\u200f\u2060\ufeff"
)


def clean(text: str) -> str:
    """Give text that looks alike one spelling, with composed accents and straight quotes."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_PLAIN))


def squeeze(text: str) -> str:
    """Return the text cleaned, with single spaces inside and none around."""
    return " ".join(clean(text).split())


def check_length(characters: int) -> None:
    if characters > MAX_PASSAGE:
        raise Malformed(TOO_LONG)


def gap_fault(gaps: int, written: str) -> str:
    """Say why a query with this many gaps, and not one, cannot be used."""
    found = f"{gaps} gaps" if gaps else "no gap"
    return f"the query has {found}; it needs exactly one, written {written}"


def split_query(query: str, gap: re.Pattern[str], written: str) -> list[str]:
    """Return the tokens of a tokenised query, whose gap may touch a neighbour."""
    check_length(len(query))
    tokens = gap.sub(f" {GAP} ", clean(query)).split()
    if tokens.count(GAP) != 1:
        raise Malformed(gap_fault(tokens.count(GAP), written))
    return tokens


def text_with_names(sentences: Sequence[Sequence[str]], names: Container[str]) -> Text:
    """Return a text whose entities are the tokens that, lower-cased, are among the names."""
    tokens = tuple(map(sys.intern, chain.from_iterable(sentences)))
    return Text(
        tokens,
        sentence_ends=tuple(accumulate(filter(None, map(len, sentences)))),
        mentions=tuple(compress(count(), map(names.__contains__, map(str.lower, tokens)))),
    )


class TextBuilder:
    """A builder collects a text's words, entities and sentence ends from left to right."""

    def __init__(self) -> None:
        self._tokens: list[str] = []
        self._ends: dict[int, None] = {}  # an ordered set: no sentence is empty
        self._mentions: list[int] = []

    def add_words(self, words: Iterable[str]) -> None:
        self._tokens.extend(map(sys.intern, words))

    def add_entity(self, spelling: str) -> None:
        self._mentions.append(len(self._tokens))
        self._tokens.append(sys.intern(spelling))

    def end_sentence(self) -> None:
        if self._tokens:
            self._ends[len(self._tokens)] = None

    def finish(self, typed: str = "") -> Text:
        self.end_sentence()
        return Text(tuple(self._tokens), tuple(self._ends), tuple(self._mentions), typed)


def blank(sentence: Text, position: int, typed: str = "") -> Text:
    """Return the sentence as a query, with its gap at this position."""
    tokens = (*sentence.tokens[:position], GAP, *sentence.tokens[position + 1 :])
    mentions = tuple(mention for mention in sentence.mentions if mention != position)
    return Text(tokens, sentence.sentence_ends, mentions, typed)
