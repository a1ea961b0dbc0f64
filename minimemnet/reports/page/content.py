"""What the page shows, as plain data for its script. Whatever repeats is stored once."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from minimemnet.corpus.files import display_name
from minimemnet.corpus.question import Question, Split, Text
from minimemnet.reports.page.question_types import question_type
from minimemnet.reports.page.supporting_window import unit_of, window_behind
from minimemnet.settings import Settings, flag
from minimemnet.training.inference import Prediction
from minimemnet.training.metrics import is_right
from minimemnet.training.registry import changed_settings
from minimemnet.training.run import Run

Content: TypeAlias = dict[str, Any]

RANKED = 5  # candidates that are listed, apart from the answer
STEPS = 999  # a weight is stored as a whole number of steps, and the largest has this many


class _Numbers(dict[Any, int]):
    """Gives each new key the next number, so `list(self)` is the table that they index."""

    def __missing__(self, key: Hashable) -> int:
        return self.setdefault(key, len(self))


def gather(split: Split, runs: Sequence[tuple[str, Run]]) -> Content:
    """Put the split to each of the named runs."""
    passages, sentences, layouts = _Numbers(), _Numbers(), _Numbers()
    seen = frozenset().union(*(run.origin.answers for _, run in runs))
    questions: list[Content] = [
        _question(question)
        | {"passage": passages[question.passage], "seen": question.target in seen}
        for question in split.questions
    ]
    described = []
    for name, run in runs:
        predictions = run.read(split.questions)
        answers = [
            _answer(prediction, run.settings, question["accepted"], layouts)
            for prediction, question in zip(predictions, questions, strict=True)
        ]
        described.append(_run(name, run) | {"answers": answers})
    return {
        "name": split.name,
        "generated": split.generated,
        "skipped": len(split.skipped),
        "steps": STEPS,
        "questions": questions,
        "runs": described,
        "passages": [_passage(passage, sentences) for passage in passages],
        "sentences": list(sentences),
        "layouts": list(layouts),
    }


def _question(question: Question) -> Content:
    candidates = question.passage.entities().values()
    return {
        "id": question.id,
        "query": question.query.tokens,
        "gap": question.gap,
        "gold": question.answers[0],
        "accepted": [k for k, name in enumerate(candidates) if is_right(question, name)],
        "kind": question_type(question),
    }


def _passage(passage: Text, sentences: _Numbers) -> Content:
    candidates = _Numbers()
    return {
        "sentences": [sentences[sentence] for sentence in passage.sentences()],
        "mentions": passage.mentions,
        "owners": [candidates[name] for name in passage.mention_names()],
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


def _answer(
    prediction: Prediction, settings: Settings, accepted: list[int], layouts: _Numbers
) -> Content:
    order = [
        k
        for k in np.argsort(-prediction.probabilities, kind="stable").tolist()
        if prediction.allowed[k]
    ]
    gold = next((k for k in order if k in accepted), None)
    answer: Content = {
        "right": order[0] == gold,
        "lost": gold is None,
        "ranking": [
            (rank, k, round(float(prediction.probabilities[k]), 4))
            for rank, k in enumerate(order, 1)
            if rank <= RANKED or k == gold
        ],
    }
    if len(prediction.attention):
        unit, largest = unit_of(prediction, settings), float(prediction.attention.max())
        answer["attention"] = {
            "unit": unit,
            "layout": None
            if unit == "token"
            else layouts[tuple(prediction.spans.ravel().tolist())],
            "largest": float(f"{largest:.4g}"),
            "steps": np.rint(prediction.attention * (STEPS / largest)).astype(int).tolist(),
            "behind": window_behind(prediction, settings, order[0]),
        }
    return answer
