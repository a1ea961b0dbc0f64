"""Give a text's tokens the spelling and the spacing that they were typed with."""

import re
import unicodedata

from minimemnet.corpus.question import Text
from minimemnet.corpus.tokenizer import clean_untokenized

_CLOSING = re.compile(r"[.,;:!?)%]|n't|'(?:s|m|d|ll|re|ve)")


def typed_tokens(text: Text) -> list[str]:
    """Return each token after the white space before it: none, a space or a line break."""
    return (text.typed and _cut_as(text.typed, text.tokens)) or _spaced(text.tokens)


def _cut_as(typed: str, tokens: tuple[str, ...]) -> list[str]:
    """Cut the typed text where the tokens end, by counting the characters that are not spaces.

    The list is empty if the tokens do not fit the text.
    """
    typed = unicodedata.normalize("NFC", typed).strip()
    pieces: list[str] = []
    end = 0
    for token in tokens:
        start, left = end, len(token.replace(" ", ""))
        while left > 0 and end < len(typed):
            mark = typed[end]  # cleaning made … three characters, and a soft hyphen none
            left -= 0 if mark.isspace() else 1 if mark.isascii() else len(clean_untokenized(mark))
            end += 1
        if left:
            return []
        words = typed[start:end].lstrip()
        space = typed[start : end - len(words)]
        pieces.append(("\n" if space.count("\n") > 1 else space and " ") + " ".join(words.split()))
    return [] if clean_untokenized(typed[end:]).strip() else pieces


def _spaced(tokens: tuple[str, ...]) -> list[str]:
    """Keep the spaces of a tokenised file, except around brackets, stops and clitics."""
    pieces = []
    for before, token, after in zip(("", *tokens), tokens, (*tokens[1:], ""), strict=False):
        in_number = before[-1:].isdigit() and after[:1].isdigit()  # "2. 5" would mislead
        joined = before in ("", "(") or (_CLOSING.fullmatch(token) and not in_number)
        pieces.append(token if joined else " " + token)
    return pieces
