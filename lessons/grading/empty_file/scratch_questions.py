"""Draw the questions and weights on which a program from an empty file is marked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from lessons import memnet
from lessons.grading.running.exercise import Rng
from lessons.memnet import GAP

Record: TypeAlias = dict[str, Any]  # a line of a file that `minimemnet data export` wrote
Tables: TypeAlias = dict[str, dict[str, Any]]  # weights or gradients, keyed by token or label

WORDS = (
    *("we", "saw", "old", "red", "met", "ran", "far", "off", "near", "by", "then", "sat", "hid"),
    *("ate", "big", "shy", "dug", "hill", "pond", "nest", "barn", "gate", "moss", "dusk", "rain"),
)
NAMES = ("ant", "bat", "cat", "doe", "elk", "fox", "gnu", "hen", "jay", "koi", "owl", "ram")
REPEATS = 7  # with the first, that is over e² windows, which outweigh any one under the cosine
TIED = 30  # the questions that test the pointer's rule for equal windows
COPIED = 0.3  # the share of training queries that use their passage's own words
ON_EQUAL_WINDOWS = "Of windows with equal attention, the best is the earliest, and only that one."
PARTS_OF_H = ("o", "q", "o + q", "o ⊙ q")


@dataclass(frozen=True)
class Trial:
    """Holds one batch of records. Each trial adds one difficulty to those before it.

    `uses` names what the scores may depend on: a part of h, or "W_phi". The weights of the rest
    are zero. If it is None, no weight is zero.
    """

    about: str
    records: list[Record]
    forward: str  # the hint if the loss is wrong
    backward: str  # the hint if the loss is right and a gradient is wrong
    uses: tuple[str, ...] | None = None
    best_window: int | None = None  # if given, the weights are drawn so that this window wins
    has_tie: bool = False  # true if its windows are exactly equal, on purpose


def reread(lesson: int, *sections: str) -> str:
    """Return a sentence that names some sections of a lesson."""
    titles = " and ".join(f'"{section}"' for section in sections)
    return f"Reread lesson {lesson}, {titles}."


def make_record(passage: str, query: str, *answers: str) -> Record:
    """Return a record. In the texts, | ends a sentence and _ stands for the gap."""
    return {
        "passage": passage.replace(" | ", "\n\n"),
        "query": query.replace(" | ", "\n\n").replace("_", GAP),
        "answer": [answer.strip("[]") for answer in answers],
        "tokenized": True,
    }


def trials(model: str, rng: Rng) -> Iterator[Trial]:
    """Yield the trials for one model, from the easiest to the hardest."""
    a, b, c, d, e, f, g, h, i, j, k, m, n, o, *_ = map(str, rng.permutation(WORDS))
    y, z, x, v = (f"[[{name}]]" for name in sorted(rng.choice(NAMES, 4, replace=False)))
    first, second, query = f"{a} {b} {x} {c} {d}", f"{e} {f} {y} {g} {h}", f"{i} {j} _ {k} {m}"
    plain = make_record(f"{first} | {second}", query, y)
    yield from _steps_of_the_model(model, plain)

    hint = f"A window has two tokens to each side, and no more. {reread(0, 'Windows')}"
    record = make_record(f"{n} {first} {o} | {second}", f"{o} {query} {n}", x)
    yield Trial("sentences that are longer than a window", [record], hint, hint)

    bags = reread(1, "Bags of embeddings")
    forward = f"A word counts each time that it stands in a window. {bags}"
    backward = (
        "A word gets the sum of the gradients of all its places, in the query and in the windows. "
        f"`d_E[ids] += g` counts a repeated word once; use np.add.at, or a loop. {bags}"
    )
    record = make_record(f"{a} {a} {x} {c} {i} | {a} {f} {y} {i} {h}", f"{i} {c} _ {k} {k}", y)
    yield Trial("repeated words", [record], forward, backward)

    forward = (
        "A window stops where its sentence stops, and the query's does too. Padding is no word: "
        f"divide each bag by its own number of real words. {reread(0, 'Windows')} {bags}"
    )
    backward = f"Divide a window's gradient by its own number of real words. {bags}"
    record = make_record(f"{x} {c} {d} | {e} {y} {g} | {a} {b} {z}", f"{i} {j} | {k} _ {m}", x)
    yield Trial("windows that reach the end of a sentence", [record], forward, backward)

    owners = "Every mention has a window, but an entity is one candidate however often it occurs."
    forward, backward = _on_repeated_mentions(model)
    passage = f"{first} | {n} {x} {o} | {second} | {a} {z} {k} | {j} {o} {x} {e}"
    repeated = make_record(passage, query, x)
    for best in (2, 4):  # an entity's only window, and then the last of another's three
        about = "an entity with several mentions"
        yield Trial(about, [repeated], f"{owners} {forward}", backward, best_window=best)

    hint = (
        "An entity is one token, with its brackets and any spaces inside, and can stand in "
        f"another entity's window. Tokens are in lower case. {reread(0, 'Tokens')}"
    )
    long_name = f"[[{n.title()} {o}]]"
    passage = f"{a.title()} {b} {long_name} {x} , {c} . | {e} {long_name.upper()} {g} ."
    capitals = make_record(passage, f"{i.title()} _ {a} .", long_name)
    yield Trial("capitals, punctuation and an entity of two words", [capitals], hint, hint)

    hint = (
        f"An entity in the query is a word of its window, and no candidate. {reread(0, 'Tokens')}"
    )
    if memnet.MODELS[model].anonymized:
        hint = (
            "Rename the query's entities too. Number the passage first; an entity that only the "
            f"query has takes the next free number. {reread(4, 'The remedy')}"
        )
    in_query = make_record(f"{first} | {second}", f"{v} {i} {z} {j} _ {y} {m}", x)
    yield Trial("entities in the query", [in_query], hint, hint)

    if model == "attention-feat":
        record = make_record(f"{x} {y}", query, y)
        about = "two windows that have the same tokens"
        yield Trial(about, [record], ON_EQUAL_WINDOWS, ON_EQUAL_WINDOWS, has_tie=True)

    hint = "The target is the first of the accepted answers that is a candidate. " + reread(
        0, "From a record to a question"
    )
    record = make_record(f"{first} | {second}", query, v, y, x)
    yield Trial("several accepted answers", [record], hint, hint)

    forward = (
        f"A batch's loss is the mean of its questions' losses. {reread(1, 'The softmax loss')}"
    )
    backward = (
        "Divide d_z by the number of questions, once. A word that is in several questions gets "
        f"the sum of their gradients. {reread(1, 'The softmax loss', 'Bags of embeddings')}"
    )
    if model != "pointer":
        backward += " So does a label, and `d_W[labels] += g` counts it once. "
        backward += reread(2, "Backwards through the classifier")
    record = make_record(f"{n} {a} {y} {i} {o} | {e} {b} {x} {m} {h}", f"{a} {g} _ {c} {o}", x)
    yield Trial("two questions of one size", [plain, record], forward, backward)

    masks = reread(0, "Batches and masks")
    forward = (
        "The shorter questions are padded. A padded window must get no attention, and a padded "
        f"candidate no probability: give both the score -inf, and not 0. {masks}"
    )
    backward = f"No gradient may flow into a padded window or candidate, or come from one. {masks}"
    batch = [plain, repeated, capitals, in_query]
    yield Trial("questions of different sizes", batch, forward, backward)


def _steps_of_the_model(model: str, plain: Record) -> Iterator[Trial]:
    """Yield trials on one question with full windows and no repeats, which test the equations."""
    attention = (
        "q and p are means of rows of E. The gap is padding, so a full window gives q a mean of "
        "four words, and each p of five, with the entity. α is the softmax of the cosines."
    )
    equations = reread(2, "The network in four equations", "One question by hand")
    through_attention = (
        "Go back through the softmax, the cosine and the mean. The softmax subtracts Σ α d_α, "
        "and the cosine gives q the sum over all windows. "
        f"{reread(2, 'Backwards through the attention')} {reread(1, 'The cosine')}"
    )
    if model == "pointer":
        remedy = reread(3, "The remedy")
        forward = f"{attention} The loss is -log of the answer's attention. {equations} {remedy}"
        backward = f"The logarithm divides d_z by the total. {remedy} {through_attention}"
        yield Trial("one plain question", [plain], forward, backward)
        return

    def trial(about: str, forward: str, backward: str, *uses: str) -> Trial:
        return Trial(f"one plain question and {about}", [plain], forward, backward, uses)

    loss, classifier = reread(1, "The softmax loss"), reread(2, "Backwards through the classifier")
    forward = f"Here z is the bias alone. The softmax is over this question's candidates. {loss}"
    if memnet.MODELS[model].anonymized:
        forward += f" Number entities from 0, by first mention. {reread(4, 'The remedy')}"
    yield trial("W = 0", forward, f"d_z is y minus the one-hot answer. {loss} {classifier}")
    yield trial(
        "W = 0 except in its columns for q",
        f"The gap is padding, so q is the mean of four rows of E. It is second in h. {equations}",
        f"q is used by the head as well as by the cosine, and gets both gradients. {classifier}",
        "q",
    )
    yield trial(
        "W = 0 except in its columns for o",
        f"{attention} o blends the windows' means of E_prime, and is first in h. {equations}",
        f"d_α is each p' dotted with d_o. {through_attention}",
        "o",
    )
    for part in PARTS_OF_H[2:]:
        yield trial(
            f"W = 0 except in its columns for {part}",
            f"h is [o; q; o + q; o ⊙ q], in that order. {equations}",
            f"Both o and q get a gradient through {part}. {classifier}",
            part,
        )
    if model == "attention-feat":
        remedy = reread(5, "The paper's remedy")
        forward = f"Candidate k gains W_phi[k's label][the best window's label]. {remedy}"
        backward = f"Only the best window's column of W_phi gets a gradient. {remedy}"
        for best in (0, 1):
            about = "one plain question and W = 0, but not W_phi"
            yield Trial(about, [plain], forward, backward, ("W_phi",), best)
    forward = f"z is the sum of all the terms. {equations}"
    backward = f"What is used several times gets the sum of its gradients. {classifier}"
    yield Trial("one plain question", [plain], forward, backward)


def _on_repeated_mentions(model: str) -> tuple[str, str]:
    """Return the hints for a wrong loss and a wrong gradient, for an entity of many windows."""
    if model == "pointer":
        remedy = reread(3, "The remedy")
        forward = f"The loss uses the sum of the attention on the answer's windows. {remedy}"
        return forward, f"Divide by the total of all the owner's windows. {remedy}"
    forward = reread(0, "From tokens to ids")
    if memnet.MODELS[model].anonymized:
        forward += f" A repeated entity keeps its number. {reread(4, 'The remedy')}"
    if model == "attention-feat":
        remedy = reread(5, "The paper's remedy")
        forward += f" φ marks the owner of the single best window, not the best sum. {remedy}"
    backward = "A word gets the sum over all its windows, in E and in E_prime. "
    return forward, backward + reread(1, "Bags of embeddings")


def questions_for(model: str, records: list[Record]) -> list[memnet.Question]:
    """Return the records as the model sees them: parsed, and anonymized if it uses numbers."""
    questions = [memnet.parse(record) for record in records]
    return list(map(memnet.anonymize, questions)) if memnet.MODELS[model].anonymized else questions


def tokens_of(model: str, records: list[Record]) -> list[str]:
    """Return the distinct tokens that the model sees in the records, in alphabetical order."""
    texts = [q["passage"] + q["query"] for q in questions_for(model, records)]
    return sorted({token for text in texts for sentence in text for token in sentence} - {GAP})


def draw_weights(model: str, trial: Trial, d: int, rng: Rng) -> Tables:
    """Draw the model's weights for every token and every entity of the trial's records."""
    found = tokens_of(model, trial.records)
    tokens = [found[i] for i in rng.permutation(len(found))]  # so that the order means nothing
    weights = random_weights(model, tokens, d, rng, trial.uses)
    if trial.has_tie:  # With only one number in each vector, no sum can be rounded in two ways.
        for entity in memnet.mentions([tokens]):
            weights["E"][entity][1:] = 0
    return weights


def random_weights(
    model: str, tokens: list[str], d: int, rng: Rng, uses: tuple[str, ...] | None = None
) -> Tables:
    """Draw standard normal weights for these tokens. `uses` is as in a `Trial`."""
    labels = memnet.mentions([tokens])
    weights: Tables = {"E": {token: rng.normal(size=d) for token in tokens}}
    if model == "pointer":
        return weights

    uses = (*PARTS_OF_H, "W_phi") if uses is None else uses
    is_used = np.repeat([part in uses for part in PARTS_OF_H], d)
    weights["E_prime"] = {token: rng.normal(size=d) for token in tokens}
    weights["W"] = {label: np.where(is_used, rng.normal(size=4 * d), 0) for label in labels}
    weights["b"] = {label: float(rng.normal()) for label in labels}
    if model == "attention-feat":
        weights["W_phi"] = {
            label: {best: float(rng.normal()) if "W_phi" in uses else 0.0 for best in labels}
            for label in labels
        }
    return weights


def training_data(model: str, rng: Rng, sizes: tuple[int, ...]) -> list[list[Record]]:
    """Draw splits of these sizes, which the model can learn in about a hundred steps.

    A passage says of three animals what each did. The query asks who did one of those things, in
    other words, so an untrained network can only guess. Some questions of the later splits have
    an entity that training never meets. In the pointer's, a wrong entity is mentioned so often
    that it has the largest sum of attention, though not the best window.

    Some training queries repeat the passage's words, so attention is right on those from the
    start. Without them, a right classifier can settle on attending away from the answer.
    """
    # With few deeds, an untrained pointer could pair them all rightly by luck.
    n_deeds = 20 if model == "pointer" else 3
    words = rng.permutation([first + second for first in WORDS for second in WORDS])
    deeds = words[: 4 * n_deeds].reshape(n_deeds, 4)  # two words for a passage, two for a query
    names = [f"[[{name.title()} {rng.choice(WORDS)}]]" for name in rng.permutation(NAMES)[:4]]

    def question(is_held_out: bool) -> Record:
        who = rng.permutation(names)[:3]
        what = rng.permutation(deeds)[:3]
        asked = rng.integers(3)
        sentences = [f"{deed[0]} {x} {deed[1]} ." for x, deed in zip(who, what, strict=True)]
        if is_held_out and model == "pointer":
            sentences += [sentences[asked - 1]] * REPEATS
        if rng.random() < 0.1:
            sentences.append("Later [[newcomers]] left" if is_held_out else "Then [[guests]] left")
        is_copied = not is_held_out and rng.random() < COPIED
        before, after = what[asked, :2] if is_copied else what[asked, 2:]
        query = f"{before} _ {after} ?"
        return make_record(" | ".join(sentences), query, str(who[asked]))

    return [[question(split > 0) for _ in range(size)] for split, size in enumerate(sizes)]


def tied_questions(rng: Rng) -> list[Record]:
    """Draw questions whose two windows have the same tokens. The answer owns the earlier one."""
    names = rng.permutation([f"[[{word} {name}]]" for word in WORDS for name in NAMES])
    pairs = names[: 2 * TIED].reshape(TIED, 2)
    return [make_record(f"{x} {y}", f"{rng.choice(WORDS)} _ ?", str(x)) for x, y in pairs]
