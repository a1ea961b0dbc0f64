"""Generate `toy-puzzles`: cloze questions of random words, with one clue for each task."""

import random
import re
from itertools import cycle

from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.corpus.text import TextBuilder

WORDS = """
    acorn anchor apple arrow badger banner barrel basket beacon beetle blanket bottle bridge bucket
    button cabin camel candle canoe carpet castle cellar chimney cloud comet copper cradle crayon
    curtain dagger desert dolphin dragon eagle engine falcon feather fiddle forest fountain garden
    ginger goblet hammer harbour helmet hermit island jacket jungle kettle kitten ladder lantern
    lemon lizard magnet mantle marble meadow mirror monkey needle nickel orchard otter oyster paddle
    parrot pebble pencil pepper pigeon pillow planet pocket pumpkin puppet rabbit raven ribbon river
    rocket saddle salmon shadow shovel spider statue sugar table temple thimble ticket tiger timber
    tulip tunnel turtle valley velvet violin wagon walnut weasel whistle willow window wizard zebra
"""

# A query, then the passage's sentences. A letter stands for one word throughout, and _ for a word
# that occurs nowhere else. Entities are in brackets, and A is the answer. ^ adds a capital.
_OTHERS = " | _ _ [B] _ _ | _ _ [C] _ _ | _ _ [D] _ _"
_RIVAL = " | a b [{0}] _ _ | _ _ [{0}] _ _ | _ _ [{0}] _ _"
_LONG = " | _ _ _ _ _ [{}] _ _ _ _ _"
TASKS = {
    "centre": ["a B ___ C d | a _ [A] _ d | a _ [B] _ _ | _ _ [C] _ d"],
    "order": ["a b ___ c d | a b [A] c d | c d [B] a b | b a [C] d c"],
    "votes": [
        "a b ___ c d" + " | a b [A] _ _" * 3 + "".join(map(_RIVAL.format, "BC")),
    ],
    "crowd": ["a b ___ c d | a b [A] c _" + " | _ _ [B] _ _" * 5],
    "far": [
        "a b _ _ _ ___ _ _ _ c d | a b _ _ _ [A] _ _ _ c d" + "".join(map(_LONG.format, "BCD"))
    ],
    "latest": ["_ _ ___ _ _ | _ _ [A] _ _" + _OTHERS],  # here the answer's sentence stays last
    "repeat": ["B _ _ _ a b ___ _ _ | a b [A] _ _ | a b [B] _ _"],
    "capital": ["_ _ ___ _ _ | _ _ [^A] _ _" + _OTHERS],
    "plural": ["a+s b+s ___ c+s d+s | a b [A] c d" + _OTHERS],
    "agree": [
        "_ _ ___ a+s _ | _ _ [A+s] _ _ | _ _ [B] _ _",
        "_ _ ___ a _ | _ _ [A] _ _ | _ _ [B+s] _ _",
    ],
    "small": [
        "_ in ___ _ _ | _ at [A] _ _ | _ by [B] _ _",
        "_ of ___ _ _ | _ by [A] _ _ | _ at [B] _ _",
    ],
}


def questions(rng: random.Random, size: int) -> tuple[Question, ...]:
    tasks = cycle(TASKS)
    return tuple(_question(str(n), next(tasks), rng) for n in range(1, size + 1))


def _question(id: str, task: str, rng: random.Random) -> Question:
    unused, meanings = rng.sample(words := WORDS.split(), len(words)), dict[str, str]()

    def word(sign: re.Match[str]) -> str:
        capital, letter, plural = sign.groups()
        if letter == "_" or letter not in meanings:
            meanings[letter] = unused.pop()
        return (meanings[letter].title() if capital else meanings[letter]) + "s" * bool(plural)

    filled = re.sub(r"(\^?)\b(\w)\b(\+s)?", word, rng.choice(TASKS[task]))
    query, *sentences = [[*part.split(), "."] for part in filled.replace("___", GAP).split("|")]
    answer = next(token for token in sentences[0] if token[0] == "[").strip("[]")
    sentences = sentences[::-1] if task == "latest" else rng.sample(sentences, len(sentences))
    return Question(id, _text(sentences), _text([query]), (answer,), answer.lower(), task=task)


def _text(sentences: list[list[str]]) -> Text:
    text = TextBuilder()
    for sentence in sentences:
        for token in sentence:
            if token[0] == "[":
                text.add_entity(token.strip("[]"))
            else:
                text.add_words([token])
        text.end_sentence()
    return text.finish()
