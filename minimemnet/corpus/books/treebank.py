"""Cut English text into the Penn Treebank's tokens and sentences, as CBT has it."""

import re
from collections.abc import Iterator

_ABBREVIATION = r"(?:(?i:mrs?|messrs|dr|st|rev|esq|prof|capt|col|gen|jr|etc)|[A-HJ-Z])\."
_CLITIC = r"(?i:n't|'(?:s|m|d|ll|re|ve))(?![\w-])"
_TOKEN = re.compile(
    rf"""
      {_ABBREVIATION}
    | (?i:can(?=not\b) | \w+?(?=n't\b))           # can|not, did|n't
    | {_CLITIC} | (?<!\w)(?i:'t(?=is\b|was\b) | '(?:em|cause|n)\b)
    | \d+(?:[.,:]\d+)+
    | \w+(?:-\w+ | (?!{_CLITIC})'\w+)*            # to-night, o'clock
    | --+ | \.\.\.+ | [!?]+ | \S
    """,
    re.VERBOSE,
)
_BRACKETS = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
_QUOTES = {'"': ("``", "''"), "'": ("`", "'")}  # opening and closing
_CLOSERS = {"''", "'", "-RRB-", "-RSB-", "-RCB-"}


def tokenize(text: str) -> list[str]:
    tokens = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in _QUOTES:
            opening, closing = _QUOTES[token]
            token = opening if _opens(text, match.start()) else closing
        tokens.append("--" if token.startswith("--") else _BRACKETS.get(token, token))
    return tokens


def sentences(tokens: list[str]) -> Iterator[list[str]]:
    """Yield the sentences. Each ends at a stop, with the quotes and brackets that close after it.

    So `"Why?" asked Dan.` is two sentences, and a heading joins the sentence below it.
    """
    start, stopped = 0, False
    for position, token in enumerate(tokens):
        if stopped and token not in _CLOSERS:
            yield tokens[start:position]
            start, stopped = position, False
        stopped = stopped or token == "." or token[0] in "!?"
    if tokens:
        yield tokens[start:]


def _opens(text: str, position: int) -> bool:
    """Tell whether a quote opens: it does not touch the word before it, and a word follows."""
    before, after = text[position - 1 : position], text[position + 1 : position + 4]
    if text[position] == "'" and after[1:2] == " ":  # CBT has `' I am`, with a closing quote
        return False
    return not before.isalnum() and after.lstrip("\"'([")[:1].isalnum()
