"""Each run's exact match against the first run's, with a paired interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minimemnet.corpus.question import Split
from minimemnet.errors import UserError
from minimemnet.reports.bootstrap import Bootstrap, documents, interval
from minimemnet.training.metrics import is_right
from minimemnet.training.run import Run


def compare_runs(runs: Sequence[Run], split: Split) -> list[dict[str, Any]]:
    """For each run: `run`, `em`, its `difference` from the first, and that one's `low` and `high`.

    The 95% interval is over test documents, not over seeds. With too few, its bounds are `None`.
    """
    if len(runs) < 2 or not split.questions:
        raise UserError("a comparison needs two runs or more, and at least one question")
    bootstrap, scores, rows = Bootstrap(documents(split)), [], []
    for run in runs:
        marks = [is_right(p.question, p.answer) for p in run.read(split.questions)]
        scores.append(100 * bootstrap.mean(np.array(marks)))
        gain = interval(scores[-1] - scores[0])
        assert gain is not None
        row = {"run": run.name, "em": float(scores[-1][0]), "difference": gain.value}
        row |= {"low": gain.low, "high": gain.high}
        rows.append(row | {"oracle": run.oracle} if run.oracle else row)
    return rows
