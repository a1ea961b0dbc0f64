"""Collect what the page shows, as plain data for its script. Whatever repeats is stored once."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.files import display_name
from minimemnet.corpus.question import GAP, Question, Split, Text
from minimemnet.corpus.spelling import as_written
from minimemnet.corpus.tasks import TASKS
from minimemnet.reports.page.supporting_window import on_mentions_only, unit_of, window_behind
from minimemnet.reports.page.typed_text import typed_tokens
from minimemnet.reports.question_types import QUESTION_TYPES, question_type
from minimemnet.settings import Settings, flag
from minimemnet.training.inference import Prediction
from minimemnet.training.metrics import is_right
from minimemnet.training.origin import caveats, warnings_of
from minimemnet.training.registry import changed_settings
from minimemnet.training.run import Run

Content: TypeAlias = dict[str, Any]

RANKED = 5  # candidates that are listed, apart from the answer
STEPS = 999  # a weight is stored as a whole number of steps, and the largest has this many
TIE = 1e-6  # weights that differ by a smaller share than this differ only by rounding


class _Numbers(dict[Any, int]):
    """This gives each new key the next number, so `list(self)` is the table that they index."""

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
        predictions = [on_mentions_only(prediction) for prediction in run.read(asked)]
        answers = [
            _answer(prediction, names) | _attention(prediction, run.settings, layouts)
            for prediction in predictions
        ]
        described.append(_run(name, run) | {"answers": answers, "sums": _sums(predictions)})
    return {
        "name": split.name,
        "generated": split.generated,
        "unasked": len(split.all_questions) - len(asked),
        "contexts": list(QUESTION_TYPES),
        "left_out": split.left_out,
        "warning": ". ".join(warnings_of(caveats(split))),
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
        "answers": [as_written(question.passage, answer) for answer in question.answers],
        "accepted": [k for k, name in enumerate(entities) if is_right(question, name)],
        "support": question.support,
        "kind": _kind(question),
    }


def _kind(question: Question) -> str:
    if not question.is_answerable:
        return "unanswerable"
    if not question.task:
        return question_type(question)
    name = dict(enumerate(TASKS, 1)).get(int(question.task), "").replace("-", " ")
    return f"task {question.task}: {name}".removesuffix(": ")


def _sums(predictions: Sequence[Prediction]) -> bool:
    """Tell whether a run answers by the sum of the attention on each candidate's mentions."""
    for prediction in predictions:
        on_mention = prediction.owners >= 0
        if not len(prediction.attention) or not on_mention.any():
            return False
        K = len(prediction.probabilities)
        sums = np.bincount(prediction.owners[on_mention], prediction.attention[on_mention], K)
        sums *= prediction.allowed
        if not np.allclose(sums, prediction.probabilities * sums.sum(), atol=1e-4):
            return False
    return True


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
    """Return the head of the ranking, and the best accepted answer wherever it ranks."""
    question, ranking = prediction.question, prediction.ranking
    gold = next((i for i, (name, _) in enumerate(ranking) if is_right(question, name)), None)
    probabilities = prediction.probabilities[prediction.allowed]
    listed = []
    for i, (name, probability) in enumerate(ranking):
        if i < RANKED or i == gold:
            tied = np.abs(probabilities - probability) <= TIE * probability
            rank = 1 + int((probabilities[~tied] > probability).sum())
            written = as_written(question.passage, name)
            shown = f"{rank}=" if tied.sum() > 1 else f"{rank}"
            listed.append((shown, names[written], round(probability, 4), is_right(question, name)))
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
    if prediction.hops is None:
        behind = window_behind(prediction, settings, int(prediction.probabilities.argmax()))
        attention["isElsewhere"] = behind is None or bool(weights[behind] < largest * (1 - TIE))
    else:
        attention["hops"] = _steps(prediction.hops)  # here a weight of 1 has all the steps
    return {"attention": attention}


def _steps(shares: Array) -> Any:
    return np.rint(shares * STEPS).astype(int).tolist()
