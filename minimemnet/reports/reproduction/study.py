"""From rows to their outcomes: tune if asked, then run whatever the cache lacks."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from tqdm import tqdm

from minimemnet.console import warn
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.vectors import coverage, vectors_for
from minimemnet.errors import UserError
from minimemnet.models.variants import parts_of
from minimemnet.reports.reproduction.cache import Cache
from minimemnet.reports.reproduction.jobs import Job, Outcome
from minimemnet.reports.reproduction.rows import PAPER_MODELS, Row
from minimemnet.reports.reproduction.workers import run_jobs
from minimemnet.settings import Settings
from minimemnet.training.registry import MODELS, make_settings
from minimemnet.training.trainer import fingerprint
from minimemnet.training.user_models import code_digest

GRID: dict[str, Sequence[float]] = {  # the paper's, §3
    "lr": (0.01, 0.005, 0.001, 0.0005),
    "dim": (50, 100, 200),
    "hops": (1, 2, 3),
}


@dataclass(frozen=True)
class Plan:
    rows: Sequence[Row]
    seeds: int = 3
    epochs: int | None = None  # None: each model's own
    embeddings: str | None = None
    tune: bool = False
    backend: str = "numpy"
    processes: int = 1


@dataclass(frozen=True)
class Result:
    row: Row
    settings: Settings  # of seed 0
    outcomes: list[Outcome]  # for seeds 0, 1, ...


@dataclass
class Findings:
    results: dict[str, Result] = field(default_factory=dict)  # by the row's name
    failures: dict[str, str] = field(default_factory=dict)  # why a row has no result
    trials: dict[str, list[dict[str, float]]] = field(default_factory=dict)  # best first, by model
    vector_coverage: float | None = None


class Study:
    def __init__(self, data: Dataset, plan: Plan, cache: Cache) -> None:
        self.data, self.plan, self.cache = data, plan, cache
        self.fingerprint, self.findings = fingerprint(data), Findings()
        self.finished: dict[Job, Outcome | UserError] = {}
        if plan.embeddings:
            vectors = vectors_for(data, plan.embeddings)
            self.vector_fingerprint = fingerprint(data, vectors)
            self.vector_width = len(next(iter(vectors.values())))
            texts = {text for q in data.train.questions for text in (q.passage, q.query)}
            words = {token.lower() for text in texts for token in text.tokens}
            self.findings.vector_coverage = coverage(vectors, words)

    def run(self) -> Findings:
        chosen = self._tune() if self.plan.tune else {}
        jobs = {row.name: self._jobs(row, chosen.get(row.model, {})) for row in self.plan.rows}
        self._finish(jobs)
        for row in self.plan.rows:
            ends = [self.finished[job] for job in jobs[row.name]]
            outcomes = [end for end in ends if isinstance(end, Outcome)]
            if len(outcomes) < len(ends):
                reason = next(end for end in ends if isinstance(end, UserError))
                self.findings.failures[row.name] = str(reason)
            elif len(outcomes) > 1 or not row.ensemble:  # one run is no ensemble
                self.findings.results[row.name] = Result(row, jobs[row.name][0].settings, outcomes)
        return self.findings

    def _jobs(self, row: Row, chosen: Mapping[str, Any]) -> list[Job]:
        """One for each seed. What a row sets itself comes before the plan and the tuning."""
        plan, changes = self.plan, dict(chosen)
        if plan.epochs is not None:
            changes["epochs"] = plan.epochs
        if row.pretrained:
            changes |= {"embeddings": plan.embeddings, "dim": self.vector_width}
        settings = make_settings(row.source or row.model, **(changes | dict(row.changes)))
        digest = self.vector_fingerprint if row.pretrained else self.fingerprint
        if row.source:  # an edited model is trained again
            digest += code_digest(row.source)
        seeds = range(row.seeds or (1 if row.one_seed else plan.seeds))
        return [
            Job(replace(settings, seed=seed), digest, plan.backend, row.source) for seed in seeds
        ]

    def _tune(self) -> dict[str, dict[str, float]]:
        """For each of the paper's models, the point of the grid with the best dev EM on seed 0."""
        models = dict.fromkeys(row.model for row in self.plan.rows if row.model in PAPER_MODELS)
        points = {model: _grid(model) for model in models if _learns(model)}
        jobs = {
            model: [self._jobs(Row(model), point)[0] for point in points[model]] for model in points
        }
        self._finish(jobs)
        chosen = {}
        for model in points:
            ends = zip(points[model], map(self.finished.get, jobs[model]), strict=True)
            tried = [(point, end.dev_em) for point, end in ends if isinstance(end, Outcome)]
            tried.sort(key=lambda trial: -trial[1])  # stable: a tie goes to the earlier point
            if tried:
                chosen[model] = tried[0][0]
                self.findings.trials[model] = [point | {"dev_em": em} for point, em in tried]
        return chosen

    def _finish(self, jobs: Mapping[str, Sequence[Job]]) -> None:
        """Put an end for every job in `finished`. Rows may share a job."""
        names = {job: name for name in reversed(list(jobs)) for job in jobs[name]}
        wanted = dict.fromkeys(job for own in jobs.values() for job in own)
        for job in wanted:
            if job not in self.finished and (outcome := self.cache.load(job)):
                self.finished[job] = outcome
        missing = [job for job in wanted if job not in self.finished]
        warn(f"{len(wanted) - len(missing)} of {len(wanted)} jobs are already finished")
        if not missing:
            return
        with closing(run_jobs(missing, self.data, self.plan.processes)) as ends:
            for job, end in tqdm(ends, total=len(missing), unit="job", leave=False, disable=None):
                self.finished[job] = end
                if isinstance(end, Outcome):
                    self.cache.save(job, end)
                tqdm.write(f"{self._label(names[job], job)}: {_describe(end)}", sys.stderr)

    def _label(self, name: str, job: Job) -> str:
        shown = [*GRID, "seed"] if self.plan.tune else ["seed"]
        return ", ".join([name, *(f"{key} {getattr(job.settings, key)}" for key in shown)])


def _describe(end: Outcome | UserError) -> str:
    if isinstance(end, UserError):
        return f"failed: {end}"
    return f"dev EM {end.dev_em:.1f}, {end.seconds:.0f} s"


def _learns(model: str) -> bool:
    return MODELS[model].model.learns


def _grid(model: str) -> list[dict[str, float]]:
    axes = [axis for axis in GRID if axis != "hops" or axis in parts_of(MODELS[model].model)]
    return [dict(zip(axes, point, strict=True)) for point in product(*(GRID[a] for a in axes))]
