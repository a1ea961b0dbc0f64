"""Describe a token by its spelling alone, with no vocabulary and nothing learned."""

import math
import re

SMALL = 3  # characters; longer words mostly carry content
SHAPE_WIDTH = 7


def is_small(word: str) -> bool:
    """Guess whether a token is a function word or punctuation, such as "the", "of" or "("."""
    return len(word) <= SMALL


def whole_word(word: str) -> frozenset[str]:
    return frozenset([word])


def trigrams(word: str) -> frozenset[str]:
    """Return the runs of three characters in a token's words: "owl" has <ow, owl and wl>."""
    parts = [f"<{part}>" for part in re.findall(r"\w+", word) or [word]]
    return frozenset(part[i : i + 3] for part in parts for i in range(len(part) - 2))


def abbreviates(short: str, long: str) -> bool:
    """Return whether `short` has capitals, and its letters occur in order in `long`."""
    if len(short) > 8 or len(long) < len(short) + 3 or sum(map(str.isupper, short)) < 2:
        return False
    letters, rest = short.removesuffix("s").lower(), iter(long.lower())
    return letters[0] == long[0].lower() and all(c in rest for c in letters if c.isalnum())


def shape(token: str) -> tuple[float, ...]:
    """Return SHAPE_WIDTH numbers that describe a token's spelling."""
    return (
        1,  # there is a token here; beyond the sentence's end all are 0
        token[0].isupper(),
        any(map(str.isupper, token[1:])),
        not token[0].isalnum(),
        " " in token,
        token.endswith("s"),
        math.log(len(token)) / 2,
    )
