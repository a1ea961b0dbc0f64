"""What the page shows, as plain data for its script. Whatever repeats is stored once."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.files import display_name
from minimemnet.corpus.question import GAP, Question, Split, Text
from minimemnet.reports.page.supporting_window import unit_of
from minimemnet.reports.page.typed_text import typed_tokens
from minimemnet.reports.question_types import question_type
from minimemnet.settings import Settings, flag
from minimemnet.training.inference import Prediction
from minimemnet.training.metrics import is_right
from minimemnet.training.origin import trained_on_label
from minimemnet.training.registry import changed_settings
from minimemnet.training.run import Run

Content: TypeAlias = dict[str, Any]

RANKED = 5  # candidates that are listed, apart from the answer
STEPS = 999  # a weight is stored as a whole number of steps, and the largest has this many
TIE = 1e-6  # weights that differ by a smaller share than this differ only by rounding


class _Numbers(dict[Any, int]):
    """Gives each new key the next number, so `list(self)` is the table that they index."""

    def __missing__(self, key: Hashable) -> int:
        return self.setdefault(key, len(self))


def gather(split: Split, runs: Sequence[tuple[str, Run]]) -> Content:
    """Run each of the named runs on the split, and collect all that the page shows."""
    passages, sentences, layouts, names = _Numbers(), _Numbers(), _Numbers(), _Numbers()
    asked = [question for question in split.all_questions if not question.fault]
    seen = frozenset().union(*(run.origin.answers for _, run in runs))
    questions: list[Content] = [
        _question(question)
        | {"passage": passages[question.passage], "seen": question.answer_name in seen}
        for question in asked
    ]
    described = []
    for name, run in runs:
        answers = [
            _answer(prediction, names) | _attention(prediction, run.settings, layouts)
            for prediction in run.read(asked)
        ]
        described.append(_run(name, run) | {"answers": answers})
    return {
        "name": split.name,
        "generated": split.generated,
        "skipped": len(split.questions) + len(split.skipped) - len(asked),
        "left_out": split.left_out,
        "warning": trained_on_label(split.trained_on) if split.trained_on else "",
        "steps": STEPS,
        "questions": questions,
        "runs": described,
        "passages": [_passage(passage, sentences) for passage in passages],
        "sentences": list(sentences),
        "layouts": list(layouts),
        "names": list(names),
    }


def _question(question: Question) -> Content:
    entities = question.passage.entities().values()
    query, gap = typed_tokens(question.query), question.gap
    if gap < 0:
        around = ["".join(query)]
    else:
        around = ["".join(query[: gap + 1]).removesuffix(GAP), "".join(query[gap + 1 :])]
    return {
        "id": question.id,
        "query": around,  # the text to each side of the gap
        "answers": question.answers,
        "accepted": [k for k, name in enumerate(entities) if is_right(question, name)],
        "support": question.support,
        "kind": f"task {question.task}" if question.task else question_type(question),
    }


def _passage(passage: Text, sentences: _Numbers) -> Content:
    tokens, entities = tuple(typed_tokens(passage)), _Numbers()
    bounds = pairwise((0, *passage.sentence_ends))
    return {
        "sentences": [sentences[tokens[start:end]] for start, end in bounds],
        "mentions": passage.mentions,
        "owners": [entities[name] for name in passage.mention_names()],
    }


def _run(name: str, run: Run) -> Content:
    flags = []
    for setting, value in changed_settings(run.settings).items():
        shown = display_name(Path(value)) if setting == "embeddings" else value
        flags.append(flag(setting) if value is True else f"{flag(setting)} {shown}")
    return {
        "name": name,
        "model": run.settings.model,
        "flags": " ".join(flags),
        "data": run.origin.name,
        "oracle": run.oracle,
    }


def _answer(prediction: Prediction, names: _Numbers) -> Content:
    """The head of the ranking, and the best accepted answer wherever it ranks."""
    question, ranking = prediction.question, prediction.ranking
    gold = next((i for i, (name, _) in enumerate(ranking) if is_right(question, name)), None)
    probabilities = prediction.probabilities[prediction.allowed]
    listed = []
    for i, (name, probability) in enumerate(ranking):
        if i < RANKED or i == gold:
            tied = np.abs(probabilities - probability) <= TIE * probability
            rank = 1 + int((probabilities[~tied] > probability).sum())
            shown = f"{rank}=" if tied.sum() > 1 else f"{rank}"
            listed.append((shown, names[name], round(probability, 4), is_right(question, name)))
    entities = list(question.passage.entities().values())
    picked = entities.index(ranking[0][0]) if ranking[0][0] in entities else None
    return {"right": gold == 0, "lost": gold is None, "picked": picked, "ranking": listed}


def _attention(prediction: Prediction, settings: Settings, layouts: _Numbers) -> Content:
    weights = prediction.attention
    if not len(weights):
        return {}
    unit, largest = unit_of(prediction, settings), float(weights.max())
    attention = {
        "unit": unit,
        "layout": None if unit == "token" else layouts[tuple(prediction.spans.ravel().tolist())],
        "largest": float(f"{largest:.4g}"),
        "steps": _steps(weights / (largest or 1)),
        "strongest": np.flatnonzero(weights >= largest * (1 - TIE)).tolist(),
    }
    if prediction.hops is not None:
        attention["hops"] = _steps(prediction.hops)  # here a weight of 1 has all the steps
    return {"attention": attention}


def _steps(shares: Array) -> Any:
    return np.rint(shares * STEPS).astype(int).tolist()
