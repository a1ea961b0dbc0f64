"""Count what a split holds, and report it as JSON or as a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from minimemnet.corpus.question import Split, Text
from minimemnet.support.console import table

Stats = dict[str, Any]

_SPREADS = {
    "candidates": "candidates per question",
    "windows": "windows per question",
    "tokens": "passage tokens per question",
}
_UNSEEN = {
    "unseen": "unseen answers",
    "never_an_entity": "  never even a training entity",
}


def describe(split: Split, train: Split | None = None) -> Stats:
    """Return a split's counts. An answer is unseen if it answers no training question."""
    passages = [question.passage for question in split.questions]
    candidates = cache(_count_entities)
    stats: Stats = {
        "name": split.name,
        "questions": len(split.questions),
        "skipped": len(split.skipped),
        "skipped_ids": {},
        "left_out": split.left_out,
        "passages": len(set(passages)),
        "answers": len({question.target for question in split.questions}),
        "candidates": _spread([len(q.options) or candidates(q.passage) for q in split.questions]),
        "windows": _spread([len(passage.mentions) for passage in passages]),
        "tokens": _spread([len(passage.tokens) for passage in passages]),
    }
    for skipped in split.skipped:
        stats["skipped_ids"].setdefault(skipped.reason, []).append(skipped.id)
    if train is not None:
        unseen = Counter(question.target for question in split.questions)
        for question in train.questions:
            del unseen[question.target]
        stats["unseen"] = unseen.total()
        for passage in {question.passage for question in train.questions}:
            for name in unseen.keys() & passage.mention_names():
                del unseen[name]
        for name in train.questions[0].options:
            del unseen[name]
        stats["never_an_entity"] = unseen.total()
    return stats


def report(columns: Mapping[str, Stats]) -> str:
    """Return a table with a column for each split, and below it why questions were skipped."""
    every = columns.values()
    rows = [["", *columns]]
    for key in "questions", "skipped", "passages", "answers":
        label = f"distinct {key}" if key in ("passages", "answers") else key
        rows.append([label, *(f"{stats[key]:,}" for stats in every)])
    if any(stats["left_out"] for stats in every):
        rows.append(["left out: in another split", *(f"{stats['left_out']:,}" for stats in every)])
    for key, label in _SPREADS.items():
        spreads = ("{mean:,.1f} ({min:,} to {max:,})".format(**stats[key]) for stats in every)
        rows.append([label, *spreads])
    for key, label in _UNSEEN.items():
        if any(key in stats for stats in every):
            rows.append([label, *(_share(stats, key) for stats in every)])
    lines = [table(rows)]
    for stats in every:
        for reason, ids in stats["skipped_ids"].items():
            some = ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")
            lines.append(f"{stats['name']}: {len(ids):,} skipped because {reason} (id {some})")
    return "\n".join(lines)


def _count_entities(passage: Text) -> int:
    return len(set(passage.mention_names()))


def _spread(values: Sequence[int]) -> dict[str, float]:
    return {"mean": round(sum(values) / len(values), 2), "min": min(values), "max": max(values)}


def _share(stats: Stats, key: str) -> str:
    return f"{stats[key]:,} ({stats[key] / stats['questions']:.1%})" if key in stats else ""
