"""Build the lessons' plain models with a learner's functions in the place of the course's.

Each model is made from a fresh copy of its lesson's module, so the course's own code is never
changed. `yours` holds the learner's functions by name, and is empty for the course's run.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from lessons import memnet
from lessons.grading.running.exercise import Function, Rng
from lessons.grading.running.own_network import Problem, copy_of, set_up, through_a_file
from lessons.kit.stories import story_records
from lessons.memnet import DIM, Array, Example, Model, Question, Vocabulary, Weights
from minimemnet import Dataset

Yours: TypeAlias = Mapping[str, Function]


def plain_network(yours: Yours, model: str) -> dict[str, Function]:
    """Return the functions of `memnet.py`, joined to the exercises that it does not itself call."""
    functions = vars(copy_of("memnet", yours))
    functions.setdefault("scaled_network", functions["network"])
    if "renumber" in yours:
        functions["anonymize"] = partial(_anonymize_by, yours["renumber"])
    if "max_by_owner" in yours:
        functions["predict"] = partial(_predict_by, yours["max_by_owner"])
    if model == "best-window":
        backward = yours.get("best_window_backward", _best_window_backward)
        functions["weighted_sum"] = yours.get("best_window", _best_window)
        functions["weighted_sum_backward"] = lambda d_o, alpha, values: backward(d_o, alpha)
    return functions


def _anonymize_by(renumber: Function, question: Question) -> Question:
    in_passage, in_query = memnet.mentions(question["passage"]), memnet.mentions(question["query"])
    passage_numbers, query_numbers = renumber(in_passage, in_query)
    pairs = zip(in_passage + in_query, [*passage_numbers, *query_numbers], strict=True)
    return memnet.rename(question, {name: f"[[@entity{int(n)}]]" for name, n in pairs})


def _predict_by(
    max_by_owner: Function, model: Model, w: Weights, examples: list[Example], point: bool
) -> Iterator[int]:
    for example in examples:
        batch = memnet.make_batch([example])
        z, alpha, _ = model(w, batch)
        yield int(np.argmax(max_by_owner(alpha, batch["owners"], z.shape[1])))


def _one_hot_of_best(alpha: Array) -> Array:
    return np.eye(alpha.shape[1], dtype=alpha.dtype)[alpha.argmax(axis=1)]


def _best_window(alpha: Array, values: Array) -> Array:
    return memnet.weighted_sum(_one_hot_of_best(alpha), values)


def _best_window_backward(d_o: Array, alpha: Array) -> tuple[Array, Array]:
    return np.zeros_like(alpha), np.einsum("bd,bm->bmd", d_o, _one_hot_of_best(alpha))


def papers_model(functions: Yours, model: str, data: Dataset, rng: Rng, scale: float) -> Problem:
    """Set up a model of lessons 2 to 5 from `functions`, starting with a file of its questions."""
    training = through_a_file(functions["read_questions"], data.train)
    dev = through_a_file(functions["read_questions"], data.dev)
    if model == "scaled":
        return set_up(functions, "anonymized", training, dev, rng, DIM, scale=10)
    name = "anonymized" if model == "best-window" else model
    return set_up(functions, name, training, dev, rng, DIM, scale)


def _on_windows(data: Dataset, build: Callable[[Vocabulary], tuple[Model, Weights]]) -> Problem:
    """Set up a model that reads lesson 0's batches. `build` makes it from the words."""
    training = through_a_file(memnet.read_questions, data.train)
    dev = through_a_file(memnet.read_questions, data.dev)
    examples, words, _ = memnet.encode_all({"train": training, "dev": dev})
    model, w = build(words)

    def score(w: Weights) -> float:
        return memnet.score(dev, list(memnet.predict(model, w, examples["dev"], point=True)))

    answers = np.array([question["target"] for question in training])
    return Problem(model, w, examples["train"], answers, score)


def _on_pairs(
    model: Model, w: Weights, training: list[tuple[Example, int]], dev: list[tuple[Example, int]]
) -> Problem:
    """Set up a model whose questions are pairs of an example and the id of its answer."""

    def score(w: Weights) -> float:
        picks = list(memnet.predict(model, w, [example for example, _ in dev]))
        return 100 * float(np.mean(np.equal(picks, [answer for _, answer in dev])))

    examples = [example for example, _ in training]
    return Problem(model, w, examples, np.array([answer for _, answer in training]), score)


def gru_pointer(yours: Yours, data: Dataset, rng: Rng) -> Problem:
    lesson = copy_of("l08_rivals", yours)
    return _on_windows(
        data, lambda words: (lesson.gru_pointer, lesson.gru_weights(len(words), DIM, rng))
    )


def sharp_pointer(yours: Yours, data: Dataset, rng: Rng) -> Problem:
    lesson = copy_of("l09_beyond", yours)
    return _on_windows(
        data, lambda words: (lesson.sharp_pointer, lesson.sharp_weights(len(words), DIM, rng))
    )


def feature_pointer(yours: Yours, data: Dataset, rng: Rng) -> Problem:
    lesson = copy_of("l09_beyond", yours)

    def build(words: Vocabulary) -> tuple[Model, Weights]:
        model = partial(lesson.feature_pointer, is_plural=lesson.plurals(words))
        return model, lesson.feature_weights(16, rng)

    return _on_windows(data, build)


def position_pointer(yours: Yours, data: Dataset, rng: Rng) -> Problem:
    """Set up lesson 8's pointer, with lesson 10's position encoding as its encoder."""
    lesson = copy_of("l10_hops", yours)

    def encoder(w: Weights, ids: Array) -> tuple[Array, Function]:
        vectors = [[lesson.position_encoding(w["E"][window]) for window in row] for row in ids]

        def backward(d_vectors: Array) -> Weights:
            d_E = np.zeros_like(w["E"])
            place_weights = lesson.position_weights(ids.shape[2], DIM)
            np.add.at(d_E, ids, d_vectors[:, :, None] * place_weights)
            return {"E": d_E}

        return np.array(vectors), backward

    def build(words: Vocabulary) -> tuple[Model, Weights]:
        model = partial(copy_of("l08_rivals", {}).pointer_network, encoder=encoder)
        return model, memnet.weights_for("pointer", len(words), 1, DIM, rng)

    return _on_windows(data, build)


def three_hops(yours: Yours, data: Dataset, rng: Rng) -> Problem:
    lesson = copy_of("l10_hops", yours)
    stories, _ = story_records(data)
    words = lesson.number_words(stories["train"] + stories["dev"])
    training, dev = (
        [(lesson.encode(story, words), words[story["answer"]]) for story in stories[split]]
        for split in ("train", "dev")
    )
    w = lesson.initial_weights(len(words), 30, 3, rng)
    return _on_pairs(partial(lesson.network, hops=3), w, training, dev)


def block(yours: Yours, data: Dataset, rng: Rng) -> Problem:
    """Set up lesson 11's block on its own generated texts, as many as `data` has questions."""
    lesson = copy_of("l11_transformer", yours)
    training = [lesson.recall_question(rng) for _ in data.train.questions]
    dev = [lesson.recall_question(rng) for _ in data.dev.questions]
    w = lesson.initial_weights(32, lesson.BLOCK, rng)
    return _on_pairs(partial(lesson.network, parts=lesson.BLOCK), w, training, dev)


# The models of lessons 8 to 11, by the name that an exercise gives as its `model`.
LATER_MODELS = {
    "GRU pointer": gru_pointer,
    "sharp-pointer": sharp_pointer,
    "feature pointer": feature_pointer,
    "position pointer": position_pointer,
    "three hops": three_hops,
    "block": block,
}
