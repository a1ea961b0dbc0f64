"""What the page shows, as plain data for its script. Whatever repeats is stored once."""

from collections.abc import Hashable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from minimemnet.data.files import display_name
from minimemnet.data.question import Question, Split, Text
from minimemnet.experiment.catalog import make_settings
from minimemnet.experiment.page.focus import unit_of, window_behind
from minimemnet.experiment.page.kinds import kind_of
from minimemnet.experiment.reading import Reading
from minimemnet.experiment.run import Run
from minimemnet.experiment.scores import normalize
from minimemnet.settings import Settings, flag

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
        readings = run.read(split.questions)
        answers = [
            _answer(reading, run.settings, question["accepted"], layouts)
            for reading, question in zip(readings, questions, strict=True)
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
    accepted = set(map(normalize, question.answers))
    candidates = question.passage.entities().values()
    return {
        "id": question.id,
        "query": question.query.tokens,
        "gap": question.gap,
        "gold": question.answers[0],
        "accepted": [k for k, name in enumerate(candidates) if normalize(name) in accepted],
        "kind": kind_of(question),
    }


def _passage(passage: Text, sentences: _Numbers) -> Content:
    candidates = _Numbers()
    return {
        "sentences": [sentences[sentence] for sentence in passage.sentences()],
        "mentions": passage.mentions,
        "owners": [candidates[name] for name in passage.mention_names()],
    }


def _run(name: str, run: Run) -> Content:
    defaults, flags = asdict(make_settings(run.settings.model)), []
    for setting, value in asdict(run.settings).items():
        if value != defaults[setting]:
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
    reading: Reading, settings: Settings, accepted: list[int], layouts: _Numbers
) -> Content:
    order = [
        k for k in np.argsort(-reading.probabilities, kind="stable").tolist() if reading.allowed[k]
    ]
    gold = next((k for k in order if k in accepted), None)
    answer: Content = {
        "right": order[0] == gold,
        "lost": gold is None,
        "ranking": [
            (rank, k, round(float(reading.probabilities[k]), 4))
            for rank, k in enumerate(order, 1)
            if rank <= RANKED or k == gold
        ],
    }
    if len(reading.attention):
        unit, largest = unit_of(reading, settings), float(reading.attention.max())
        answer["attention"] = {
            "unit": unit,
            "layout": None if unit == "token" else layouts[tuple(reading.spans.ravel().tolist())],
            "largest": float(f"{largest:.4g}"),
            "steps": np.rint(reading.attention * (STEPS / largest)).astype(int).tolist(),
            "behind": window_behind(reading, settings, order[0]),
        }
    return answer
