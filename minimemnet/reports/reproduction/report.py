"""Compute every figure of a study, as `results.json` holds it. The Markdown only lays them out."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.files import display_name
from minimemnet.corpus.public_sets import PUBLIC
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.stats import describe
from minimemnet.reports.bootstrap import DRAWS, LEVEL, interval
from minimemnet.reports.question_types import QUESTION_TYPES
from minimemnet.reports.reproduction import babi, published
from minimemnet.reports.reproduction.claims import CBT_CLAIMS, CLAIMS, judge
from minimemnet.reports.reproduction.evidence import Evidence
from minimemnet.reports.reproduction.jobs import Outcome
from minimemnet.reports.reproduction.rows import COMPARED_GROUPS, GROUP_OF, PAPER_MODELS
from minimemnet.reports.reproduction.study import Findings, Result
from minimemnet.reports.reproduction.sweep import make_sweep
from minimemnet.training.inference import note_on_cuts
from minimemnet.training.registry import find_model

Report: TypeAlias = dict[str, Any]


def make_report(data: Dataset, findings: Findings, command: str) -> Report:
    results = findings.results.values()
    figures = babi.figures if babi.is_babi(data) else _cloze_figures
    return {
        "command": command,
        "hardware": sorted({run.hardware for result in results for run in result.outcomes}),
        **figures(data, findings),
        "sweep": make_sweep(data, findings),
        "failures": findings.failures,
        "cuts": {result.label: note for result in results if (note := _cuts(data, result))},
    }


def _cuts(data: Dataset, result: Result) -> str | None:
    assert data.test is not None
    model, _ = find_model(result.row.source or result.row.model)
    return note_on_cuts(model, data.test.all_questions, result.settings)


def _cloze_figures(data: Dataset, findings: Findings) -> Report:
    results, relation = findings.results, published.relate(data)
    evidence = Evidence(data, results)
    plain = [name for name, result in results.items() if _can_lead(result)]
    leader = max(plain, key=lambda name: evidence.em(name)[0], default=None)
    sizes = np.bincount(evidence.bootstrap.document_of)
    return {
        "data": _data(data, relation) | {"vector_coverage": findings.vector_coverage},
        "bootstrap": {
            "draws": DRAWS,
            "level": LEVEL,
            "documents": len(sizes),
            "largest_document": int(sizes.max()),
        },
        "claims": judge(evidence, CBT_CLAIMS if relation.cbt_part else CLAIMS),
        "rows": {
            name: _row(name, results, evidence, leader)
            | {"published": published.figures(result.row.name, relation)}
            for name, result in results.items()
        },
        "answers": {"ours": _answers(data), "published": published.answer_statistics(relation)},
    }


def _can_lead(result: Result) -> bool:
    return not result.row.suffix and result.settings.candidates is None


def _data(data: Dataset, relation: published.Relation) -> dict[str, Any]:
    assert data.test is not None
    public = PUBLIC.get(f"cbt-{relation.cbt_part.lower()}" if relation.cbt_part else data.name)
    splits = {"train": describe(data.train), "dev": describe(data.dev)}
    splits["test"] = describe(data.test, data.train)
    for stats in splits.values():
        del stats["skipped_ids"]
    return {
        "name": data.name,
        "generated": data.train.generated,
        "credit": public and public.credit,
        **asdict(relation),
        "splits": splits,
    }


def _answers(data: Dataset) -> dict[str, float]:
    """Return the figures of the paper's Table 3. An answer type is a lower-cased answer."""
    assert data.test is not None
    train, test = ({q.target for q in split.questions} for split in (data.train, data.test))
    return {
        "test_questions": len(data.test.questions),
        "answer_types_in_train": len(train),
        "answer_types_in_test": len(test),
        "test_types_found_in_train": 100 * len(test & train) / len(test),
    }


def _row(
    name: str, results: Mapping[str, Result], evidence: Evidence, leader: str | None
) -> dict[str, Any]:
    result = results[name]
    row, settings = result.row, asdict(result.settings)
    runs, seen, answerable = evidence.runs[name], evidence.seen, evidence.answerable
    del settings["seed"]
    if settings["embeddings"]:
        settings["embeddings"] = display_name(Path(settings["embeddings"]))
    subsets = {"all": np.ones_like(seen), "seen": seen, "unseen": ~seen}
    if not answerable.all():
        subsets["answerable"] = answerable
    # The paper scores answerable questions only, and each of its tables has its own "seen".
    papers_subsets = {
        "answerable": answerable,
        "training_entity": evidence.seen_entity,
        "training_answer": seen & answerable,
    }
    return {
        "label": result.label,
        "name": row.name,
        "group": GROUP_OF[row.name],
        "oracle": result.settings.candidates is not None,
        "settings": settings,
        "seeds": len(result.outcomes),
        "best_epochs": [outcome.best_epoch for outcome in result.outcomes],
        "dev_em": None if row.ensemble else _over_seeds([run.dev_em for run in runs]),
        "test": {key: _scores(runs, where) for key, where in subsets.items()},
        "as_in_the_paper": {key: _scores(runs, where) for key, where in papers_subsets.items()},
        "by_kind": {kind: _kind(name, evidence, kind) for kind in QUESTION_TYPES},
        "comparison": _comparison(name, results, evidence, leader),
        "attention": None if row.ensemble else _attention(result),
        "parameters": runs[0].parameters,
        "seconds": statistics.fmean(run.seconds for run in runs),
        "cpu_seconds": statistics.fmean(run.cpu_seconds for run in runs),
    }


def _scores(runs: Sequence[Outcome], where: Array) -> dict[str, Any]:
    def percent(marks: Sequence[Array]) -> dict[str, Any] | None:
        if not where.any():
            return None
        return _over_seeds([100 * float(own[where].mean(dtype=float)) for own in marks])

    em, f1 = percent([run.em for run in runs]), percent([run.f1 for run in runs])
    return {"n": int(where.sum()), "em": em, "f1": f1}


def _kind(name: str, evidence: Evidence, kind: str) -> dict[str, Any]:
    where = evidence.kinds == kind
    found = interval(evidence.em(name, where))
    return {"n": int(where.sum()), "em": found and asdict(found)}


def _over_seeds(values: list[float]) -> dict[str, Any]:
    spread = statistics.stdev(values) if len(values) > 1 else None
    return {"mean": statistics.fmean(values), "sd": spread, "by_seed": values}


def _comparison(
    name: str, results: Mapping[str, Result], evidence: Evidence, leader: str | None
) -> dict[str, Any] | None:
    """Set a variant or an ablation against its plain model, and any other row against the best."""
    result = results[name]
    compared = GROUP_OF[result.row.name] in COMPARED_GROUPS
    other = leader
    if compared:
        plain = [key for key in results if results[key].row.name == result.row.model]
        alike = [key for key in plain if results[key].row.given == result.row.given]
        other = next(iter(alike + plain), None)
    if other is None or other == name or other not in evidence.runs:
        return None
    seeds = len(result.outcomes) if compared else None
    change = interval(evidence.em(name) - evidence.em(other, seeds=seeds))
    assert change is not None
    dev_change = None
    if compared:
        pairs = zip(result.outcomes, evidence.runs[other], strict=False)
        dev_change = statistics.fmean(own.dev_em - plain.dev_em for own, plain in pairs)
    return {"against": other, "test_em": asdict(change), "dev_em": dev_change}


def _attention(result: Result) -> dict[str, Any] | None:
    was_asked = result.outcomes[0].weights > 0
    if not was_asked.any():
        return None
    counts = result.outcomes[0].weights[was_asked]
    peaks = np.array([outcome.peak[was_asked] for outcome in result.outcomes], float)  # (seeds, N)
    # A cosine lies in [-1, 1], so of n weights none can exceed e / (e + (n - 1) / e).
    bound = math.e**2 / (math.e**2 + counts - 1)
    is_bound = result.row.model in PAPER_MODELS and result.settings.attention == "cosine"
    return {
        "weights": float(counts.mean()),
        "even": float((1 / counts).mean()),
        "peak": float(peaks.mean()),
        "deviation": float(np.abs(peaks - peaks.mean(axis=1, keepdims=True)).mean()),
        "bound": float(bound.mean()) if is_bound else None,
    }
