"""Report each bAbI task's test error, beside the published table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from minimemnet.corpus.question import Dataset
from minimemnet.corpus.tasks import TASKS
from minimemnet.reports.formatting import mean_and_spread, paragraph, seconds, table
from minimemnet.reports.reproduction.rows import Row
from minimemnet.reports.reproduction.study import Findings, Result

ROWS = [Row("memn2n"), Row("memn2n", "2-hops", {"hops": 2}), Row("memn2n", "1-hop", {"hops": 1})]
FAILED = 5  # a task with more test error than this, in percent, counts as failed

# Test error in percent with 1,000 training questions a task (Sukhbaatar et al. 2015), all with
# position encoding and linear start. Only the last two columns have random empty memories.
JOINT = ("1 hop", "2 hops", "3 hops", "3 hops, RN")
ALONE = "3 hops, RN, each task alone"
PUBLISHED = {
    "1": (0.8, 0.0, 0.1, 0.0, 0.0),
    "2": (62.0, 15.6, 14.0, 11.4, 8.3),
    "3": (76.9, 31.6, 33.1, 21.9, 40.3),
    "4": (22.8, 2.2, 5.7, 13.4, 2.8),
    "5": (11.0, 13.4, 14.8, 14.4, 13.1),
    "6": (7.2, 2.3, 3.3, 2.8, 7.6),
    "7": (15.9, 25.4, 17.9, 18.3, 17.3),
    "8": (13.2, 11.7, 10.1, 9.3, 10.0),
    "9": (5.1, 2.0, 3.1, 1.9, 13.2),
    "10": (10.6, 5.0, 6.6, 6.5, 15.1),
    "11": (8.4, 1.2, 0.9, 0.3, 0.9),
    "12": (0.4, 0.0, 0.3, 0.1, 0.2),
    "13": (6.3, 0.2, 1.4, 0.2, 0.4),
    "14": (36.9, 8.1, 8.2, 6.9, 1.7),
    "15": (46.4, 0.5, 0.0, 0.0, 0.0),
    "16": (47.4, 51.3, 3.5, 2.7, 1.3),
    "17": (44.4, 41.2, 44.5, 40.4, 51.0),
    "18": (9.6, 10.3, 9.2, 9.4, 11.1),
    "19": (90.7, 89.9, 90.2, 88.0, 82.8),
    "20": (0.0, 0.1, 0.0, 0.0, 0.0),
}


def is_babi(data: Dataset) -> bool:
    return data.train.questions[0].any_word


def figures(data: Dataset, findings: Findings) -> dict[str, Any]:
    assert data.test is not None
    tasks = [question.task for question in data.test.all_questions]
    return {
        "data": data.name,
        "columns": [_column(result, tasks) for result in reversed(findings.results.values())],
        "published": _published(data),
    }


def _column(result: Result, tasks: list[str]) -> dict[str, Any]:
    """Return every run of one model, and the seed with the least training error."""
    masks = {task: np.array(tasks) == task for task in dict.fromkeys(tasks)}
    runs: list[dict[str, Any]] = []
    for outcome in result.outcomes:
        assert outcome.train_em is not None
        errors = {task: 100 * float(1 - outcome.em[own].mean()) for task, own in masks.items()}
        runs.append(
            {
                "train_error": 100 - outcome.train_em,
                "dev_error": 100 - outcome.dev_em,
                "test_error": float(np.mean([*errors.values()])),
                "tasks": errors,
                "cpu_seconds": outcome.cpu_seconds,
            }
        )
    is_plain = result.row.source is None and result.label == result.row.name
    hops, errors_of_runs = result.settings.hops, [run["test_error"] for run in runs]
    return {
        "name": f"{hops} hop{'s' * (hops > 1)}" if is_plain else result.label,
        "settings": asdict(result.settings),
        "runs": runs,
        "chosen_seed": int(np.argmin([run["train_error"] for run in runs])),
        "mean": float(np.mean(errors_of_runs)),
        "sd": float(np.std(errors_of_runs, ddof=1)) if len(runs) > 1 else None,
    }


def _published(data: Dataset) -> dict[str, dict[str, float]]:
    """Return the paper's columns, if the data has all twenty of its tasks or just one of them."""
    assert data.test is not None
    as_read = filter(None, data.as_read or (data.train, data.dev))
    sizes = Counter(question.task for split in as_read for question in split.questions)
    test_sizes = Counter(question.task for question in data.test.questions)
    if sizes != test_sizes or set(sizes.values()) != {1000} or sizes.keys() - PUBLISHED.keys():
        return {}
    if len(sizes) == 1:
        return {ALONE: {task: PUBLISHED[task][-1] for task in sizes}}
    columns = enumerate(JOINT if len(sizes) == len(PUBLISHED) else ())
    return {name: {task: PUBLISHED[task][i] for task in sizes} for i, name in columns}


def tables(report: dict[str, Any]) -> Iterator[str]:
    columns, published = report["columns"], report["published"]
    if not columns:
        return
    yield paragraph(
        "Test error in percent. Each of our columns is the run with the least training error",
        "among its seeds.",
        "The paper (Sukhbaatar et al. 2015) takes the best of ten in the same way, on "
        "version 1.1 of the data. RN is random empty memories, which all our columns have."
        if published
        else "The paper's figures are for other tasks or sizes, so they are left out.",
    )
    yield _by_task(columns, published)
    yield "Single runs, with the mean and standard deviation of their test error:"
    yield _single_runs(columns)
    yield paragraph(f"Hardware: {'; '.join(report['hardware'])}.")


def _by_task(columns: list[dict[str, Any]], published: dict[str, dict[str, float]]) -> str:
    errors = {column["name"]: column["runs"][column["chosen_seed"]]["tasks"] for column in columns}
    errors |= {f"Paper: {name}": own for name, own in published.items()}
    every = errors.values()
    names = {
        str(n): f"{n} {name.replace('-', ' ')}" for n, name in enumerate(TASKS, 1) if published
    }
    rows = [
        [names.get(task, task or "all"), *(f"{own[task]:.1f}" for own in every)]
        for task in next(iter(every))
    ]
    if len(rows) > 1:
        rows.append(["**Mean**", *(f"**{np.mean([*own.values()]):.1f}**" for own in every)])
        failed = (sum(round(error, 3) > FAILED for error in own.values()) for own in every)
        rows.append([f"Tasks over {FAILED}%", *map(str, failed)])
    return table(["Task", *errors], rows)


def _single_runs(columns: list[dict[str, Any]]) -> str:
    def by_seed(column: dict[str, Any], key: str) -> str:
        return ", ".join(f"{run[key]:.1f}" for run in column["runs"])

    header = ["Model", "Training error by seed", "Test error by seed", "Mean", "CPU seconds a run"]
    rows = (
        [
            column["name"],
            by_seed(column, "train_error"),
            by_seed(column, "test_error"),
            mean_and_spread(column),
            seconds(float(np.mean([run["cpu_seconds"] for run in column["runs"]]))),
        ]
        for column in columns
    )
    return table(header, rows)
