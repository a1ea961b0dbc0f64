"""Checks for the way from tokens to batches."""

from collections.abc import Iterator
from typing import Any

from lessons import memnet
from lessons.grading.exercise import Case, Exercise, Function, Rng
from lessons.grading.tiny import random_examples
from lessons.memnet import GAP, PAD, Dict

WORDS = ("we", "saw", "the", "old", "red", "met", "and", "ran", "far", "off", "near", "by", "then")
NAMES = ("[[ant]]", "[[bat]]", "[[red fox]]", "[[gnu]]", "[[hen]]", "[[owl]]")


def drawn(rng: Rng, tokens: tuple[str, ...], n: int) -> list[str]:
    return [tokens[i] for i in rng.permutation(len(tokens))[:n]]


def window_cases(rng: Rng) -> Iterator[Case]:
    (x, y), (a, b, c, d, e, f) = drawn(rng, NAMES, 2), drawn(rng, WORDS, 6)
    hint = "A window is `width` tokens, the centre itself, and `width` more tokens."
    yield Case("an entity in mid-sentence", ([[a, b, c, x, d, e, f]], "[[", 2), hint)
    hint = 'Fill up with "" where the sentence starts or ends. A negative index wraps round.'
    yield Case("entities at the ends", ([[x, a, b, c, y]], "[[", 2), hint)
    hint = "A window stays inside its sentence, and every mention has one, in order."
    yield Case("several sentences", ([[a, x], [c, d], [y, x, b, x]], "[[", 2), hint)
    hint = "Use the arguments `centre` and `width`."
    yield Case("another centre", ([[a, x, GAP, b]], GAP, 2), hint)
    yield Case("another width", ([[a, b, x, c, y]], "[[", int(rng.choice([1, 3]))), hint)


def encode_cases(rng: Rng) -> Iterator[Case]:
    (x, y, z), (a, b, c, d, e) = drawn(rng, NAMES, 3), drawn(rng, WORDS, 5)
    query, passage = [[d, a, GAP, e, b]], [[a, b, x, c], [y, d]]
    question = {"passage": passage, "query": query, "candidates": [x, y]}
    known = {token: i for i, token in enumerate([PAD, z, e, d, y, c, b, x, a])}
    labels = {PAD: 0, z: 1, y: 2, x: 3}
    hint = "The gap counts as padding, id 0. The query has one window, so its shape is (1, T)."
    yield Case("words that all have an id", (question, known, labels), hint)
    hint = (
        "Add a new token with `words.setdefault(token, len(words))`: the query's window first, "
        "then the passage's windows. Labels are numbered in the same way, in their own dictionary."
    )
    yield Case("new words", (question, {PAD: 0, c: 1}, {PAD: 0, y: 1}), hint)
    hint = "Each mention has a window and an owner: its entity's place among the candidates."
    repeated = question | {"passage": [*passage, [x, z, x]], "candidates": [x, y, z]}
    yield Case("an entity that is mentioned again", (repeated, known, labels), hint)


def drive_encode(
    run: Function, function: Function, question: Dict, words: Dict, labels: Dict
) -> Any:
    words, labels = dict(words), dict(labels)  # they are meant to grow
    example = run(function, (question, words, labels))
    return None if example is None else (example, words, labels)


def batch_cases(rng: Rng, B: int, M: int) -> Iterator[Case]:
    hint = (
        "Stack each of the four arrays along a new first axis, and add the two masks. Owner 0 is a "
        "real candidate, so take the masks from the lengths, or from the word and label ids."
    )
    yield Case("questions of one size", (random_examples(rng, B, M, ragged=False),), hint)
    hint = (
        "Fill each array with zeros at its end, up to the longest. The masks are false only there: "
        "a window that starts or ends with padding is still a real window."
    )
    examples = random_examples(rng, B, M, ragged=True)
    yield Case("questions of different sizes", (examples,), hint)


EXERCISES = (
    Exercise("windows", ("windows",), window_cases, memnet.windows, "pointer"),
    Exercise(
        "encode",
        ("example", "words", "labels"),
        encode_cases,
        memnet.encode,
        "pointer",
        drive=drive_encode,
    ),
    Exercise("make_batch", ("batch",), batch_cases, memnet.make_batch, "pointer"),
)
