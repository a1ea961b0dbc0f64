"""Score the models, and find for each step of the course's story a question that shows it."""

from typing import Any

import numpy as np

from lessons import memnet
from lessons.memnet import Array, Question
from lessons.playground.tables import Tables, is_right

# No generated story has these names. The page numbers them if a passage needs more.
NEW_NAMES = ["Zibble", "Quorp", "Vexil", "Jumbik", "Wazzle", "Plonx", "Krindle", "Snoof"]
SHARP = 10  # a scale at which the attention is sharp

ORDINARY_ENGLISH = {
    "title": "Your own text",
    "caption": "The models never saw most of these words. Each new word gets a fixed random "
    "vector, so the pointer can still match words that are spelled alike. Type anything here.",
    "passage": "The capital of France is [[Paris]], which lies on the [[Seine]].\n"
    "Many visitors then travel south to [[Lyon]] by train.\n"
    "The oldest port is [[Marseille]], founded by Greek sailors.",
    "query": "We will travel south to ___ by car.",
    "answer": "Lyon",
    "model": "pointer",
    "renamed": False,
}


def with_new_names(question: Question) -> Question:
    names = (f"[[{name.lower()}]]" for name in NEW_NAMES)
    return memnet.rename(question, dict(zip(question["candidates"], names, strict=False)))


def scores_and_examples(
    models: dict[str, Tables], records: list[dict[str, Any]]
) -> tuple[dict[str, list[float]], list[dict[str, Any]]]:
    """Return each model's score with the stories' own names and with new ones, and the examples."""
    questions = [memnet.parse(record) for record in records]
    renamed = [with_new_names(question) for question in questions]
    own = {name: is_right(name, tables, questions) for name, tables in models.items()}
    new = {name: is_right(name, tables, renamed) for name, tables in models.items()}
    sharp = is_right("anonymized", models["anonymized"], questions, SHARP)
    scores = {name: [100 * own[name].mean(), 100 * new[name].mean()] for name in models}

    shared = np.array([_shared_words(question) for question in questions])
    is_fair = shared > 1  # A person can answer these by matching words.
    is_known = [sum(name in models["vanilla"]["b"] for name in q["candidates"]) for q in questions]
    pointer_reads = is_fair & own["pointer"] & new["pointer"]

    def example(
        title: str, model: str, shows_it: Array, caption: str, renamed: bool = False
    ) -> dict[str, Any]:
        """Of the questions that show the step, take the clearest."""
        best = max(np.flatnonzero(shows_it), key=lambda i: (shared[i], is_known[i]))
        record = records[best]
        return {
            "title": title,
            "caption": caption,
            "passage": record["passage"].replace(" .", ".").replace("\n\n", "\n"),
            "query": record["query"].replace(" .", ".").replace(memnet.GAP, "___"),
            "answer": record["answer"][0],
            "model": model,
            "renamed": renamed,
        }

    needs_names = pointer_reads & own["vanilla"] & ~new["vanilla"]
    needs_help = pointer_reads & ~own["anonymized"] & own["attention-feat"] & sharp
    examples = [
        example(
            "How it reads",
            "pointer",
            needs_names,
            "Which name fills the gap? A memory network keeps a window of five words around each "
            "name, and attends most to the windows that resemble the words around the gap.",
        ),
        example(
            "Why vanilla fails",
            "vanilla",
            needs_names,
            "Press “New names”, which changes nothing else in the story. The vanilla network "
            "still looks at the right window, but it can now only guess: it answers with weights "
            "that it learned for each name, and a new name has none.",
        ),
        example(
            "Remedy 1: point",
            "pointer",
            needs_names,
            "The pointer needs no weights for each answer. It answers with the name in the window "
            "that has most attention, so it is still right with the new names.",
            renamed=True,
        ),
        example(
            "Remedy 2: number",
            "anonymized",
            needs_help,
            "The anonymized network sees numbers in place of names, so new names cannot harm it. "
            "But this other story shows a second fault, which vanilla shares. At scale 1 the "
            "attention is so flat that the network reads a blend of all the windows, and misses "
            f"the answer. Move the scale to {SHARP} to mend that.",
        ),
        example(
            "Remedy 3: tell it",
            "attention-feat",
            needs_help,
            "The attention feature tells the anonymized network which name has the best window. "
            "That is enough for the right answer, even with flat attention.",
        ),
        ORDINARY_ENGLISH,
    ]
    return scores, examples


def _shared_words(question: Question) -> int:
    """Count the words by which the answer's best window matches the query better than any other."""
    [query] = memnet.windows(question["query"], memnet.GAP)
    answer = question["candidates"][question["target"]]
    counts: dict[bool, list[int]] = {True: [0], False: [0]}
    for window in memnet.windows(question["passage"], "[["):
        counts[answer in window].append(len(set(window) & set(query)))
    return max(counts[True]) - max(counts[False])
