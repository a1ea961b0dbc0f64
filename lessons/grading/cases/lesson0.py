"""Mark lesson 0's functions, which lead from a file to batches, and score the answers."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lessons import memnet
from lessons.grading.cases.tiny import random_examples
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, Rng
from lessons.memnet import GAP, PAD, Question, Vocabulary

WORDS = ("we", "saw", "the", "old", "red", "met", "and", "ran", "far", "off", "near", "by", "then")
NAMES = ("[[ant]]", "[[bat]]", "[[red fox]]", "[[gnu]]", "[[hen]]", "[[owl]]")


def drawn(rng: Rng, tokens: tuple[str, ...], n: int) -> list[str]:
    return [tokens[i] for i in rng.permutation(len(tokens))[:n]]


def token_cases(rng: Rng) -> Iterator[Case]:
    a, b, c, d, e = drawn(rng, WORDS, 5)
    hint = "Return a list of sentences, even if there is only one. Each is a list of tokens."
    yield Case("one sentence of words", (f"{a} {b} , {c} .",), hint)
    yield Case("capitals", (f"{a.title()} [[{b.upper()}]] {c}",), "Lower the case of every token.")
    hint = 'An entity runs from "[[" to the next "]]", spaces and all, and keeps its brackets.'
    yield Case("entities of several words", (f"[[{a} {b} {c}]] {d} [[{e} {a}]] [[{b}]]",), hint)
    hint = 'Cut the text at each "\\n\\n" first, and then cut each part into tokens.'
    yield Case("several sentences", (f"{a} {GAP} .\n\n[[{b} {c}]]\n\n{d} {e}",), hint)


def record_cases(rng: Rng) -> Iterator[Case]:
    a, b = drawn(rng, WORDS, 2)
    x, z, y = sorted(drawn(rng, NAMES, 3))  # the passage is never in alphabetical order
    passage = f"{y} {a} {x}\n\n{y} {b} {z}"

    def record(passage: str, *names: str) -> dict[str, Any]:
        answer = [name.strip("[]") for name in names]
        return {"id": a, "passage": passage, "query": f"{b} {GAP} [[elk]]", "answer": answer}

    hint = "The candidates are the passage's entities, in order. An answer has no brackets."
    yield Case("entities that occur once", (record(f"{y} {a} {x}", x),), hint)
    hint = "List each entity once, at its first mention. The target is a place in that list."
    yield Case("an entity that is mentioned again", (record(passage, z),), hint)
    hint = 'Lower the answer\'s case to find it, but keep "answer" as the record has it.'
    yield Case("an answer with capitals", (record(passage, x.upper()),), hint)
    hint = "Take the first accepted answer that is a candidate, in the order of the answers."
    yield Case("several accepted answers", (record(passage, "yak", z, x),), hint)
    hint = "If no accepted answer is an entity of the passage, the target is -1."
    yield Case("an answer that is no candidate", (record(passage, "elk"),), hint)


def required_keys(question: Question) -> dict[str, Any]:
    """Return the keys that the exercise asks for."""
    return {key: value for key, value in question.items() if key != "ignores_marks"}


def parsed(record: dict[str, Any]) -> dict[str, Any]:
    return required_keys(memnet.parse(record))


def file_cases(rng: Rng) -> Iterator[Case]:
    first, second, third, *_ = (case.inputs[0] for case in record_cases(rng))
    lines = [json.dumps(record) for record in (first, second, third)]
    hint = "Give each line to `json.loads`, and each record to your `parse`. Return a list."
    yield Case("three records", ("\n".join(lines) + "\n",), hint)
    hint = "Skip a line that is blank, and read the last line even if it has no line end."
    yield Case("a blank line", ("\n\n".join(lines),), hint)
    accented = json.dumps(first | {"query": f"café {GAP}"}, ensure_ascii=False)
    yield Case("an accent", (accented,), 'Open the file with encoding="utf-8".')


def drive_reader(run: Function, function: Function, text_of_the_file: str) -> Any:
    """Write the text to a file, and return the questions that are read, keyed by their number."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "train.jsonl")
        path.write_text(text_of_the_file, encoding="utf-8")
        questions = run(function, (path,))
    if not isinstance(questions, list | tuple):
        raise Fault("it did not return a list.", "Return a list of the questions.", "return")
    if len(questions) != (count := text_of_the_file.count('"passage"')):
        raise Fault(f"it returned {len(questions)} questions, and the file has {count}.")
    return dict(enumerate(questions))


def match_cases(rng: Rng) -> Iterator[Case]:
    a, b, c = drawn(rng, ("renal", "acute", "heart", "failure", "lesion"), 3)
    whole = "Compare the whole prediction with a whole answer, word for word and in order."
    several = "It is a match if any one of the accepted answers is equal to the prediction."
    marks = "Delete each character of string.punctuation, on both sides. Put no space in its place."
    articles = 'Leave out "a", "an" and "the", on both sides, but only where they are whole words.'
    for about, prediction, accepted, hint in (
        ("equal texts", f"{a} {b}", [f"{a} {b}"], whole),
        ("a part of the answer", a, [f"{a} {b}"], whole),
        ("more than the answer", f"{a} {b}", [b], whole),
        ("words in another order", f"{b} {a}", [f"{a} {b}"], whole),
        ("several accepted answers", b, [a, b, c], several),
        ("capitals", f"{a.upper()} {b}", [f"{a} {b.title()}"], "Lower the case of both."),
        ("punctuation", f"[[{a}-{b} , {c}]]", [f"{a}{b} {c}."], marks),
        ("articles", f"[[the {a} a {b}]]", [f"An {a} {b}"], articles),
        ("a word that starts like an article", f"the{a}", [a], articles),
    ):
        yield Case(about, (prediction, accepted), hint)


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
    run: Function, function: Function, question: Question, words: Vocabulary, labels: Vocabulary
) -> Any:
    """Call `encode` on copies of the vocabularies, and return them with the example."""
    words, labels = dict(words), dict(labels)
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
    Exercise("tokenize", ("sentences",), token_cases, memnet.tokenize, "pointer"),
    Exercise("parse", ("question",), record_cases, parsed, "pointer"),
    Exercise(
        "read_questions",
        ("questions",),
        file_cases,
        lambda path: list(map(required_keys, memnet.read_questions(path))),
        "pointer",
        drive=drive_reader,
    ),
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
    Exercise("exact_match", ("is_match",), match_cases, memnet.exact_match, "pointer"),
)
