"""Compare each run's exact match with the first run's, by a paired interval."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minimemnet.corpus.question import Question, Split, as_split
from minimemnet.reports.bootstrap import Bootstrap, documents, interval
from minimemnet.support.errors import UserError
from minimemnet.training.metrics import is_right
from minimemnet.training.origin import caveats, held_out
from minimemnet.training.run import Run


def compare_runs(
    runs: Sequence[Run], split: Split | Iterable[Question], include_trained: bool = False
) -> list[dict[str, Any]]:
    """Return for each run its `em`, its `difference` from the first, and that one's interval.

    The 95% interval, from `low` to `high`, is over test documents and not over seeds. With too
    few documents its bounds are `None`. Questions that any of the runs has used are left out.
    """
    origins = [run.origin for run in runs]
    return compare_held_out(runs, held_out(as_split(split), origins, include_trained))


def compare_held_out(runs: Sequence[Run], split: Split) -> list[dict[str, Any]]:
    """Do the same on a split that `held_out` has returned."""
    if len(runs) < 2 or not split.questions:
        raise UserError("a comparison needs two runs or more, and at least one question")
    bootstrap, scores, rows = Bootstrap(documents(split)), [], []
    for run in runs:
        marks = np.array([is_right(p.question, p.answer) for p in run.read(split.all_questions)])
        scores.append(100 * bootstrap.mean(marks))
        gain = interval(scores[-1] - scores[0])
        assert gain is not None
        row = {"run": run.name, "em": float(scores[-1][0]), "difference": gain.value}
        row |= {"low": gain.low, "high": gain.high, **caveats(split)}
        if split.unanswerable:
            row["answerable_em"] = 100 * float(marks[: len(split.questions)].mean())
        if run.oracle:
            row["oracle"] = run.oracle
        rows.append(row)
    return rows
