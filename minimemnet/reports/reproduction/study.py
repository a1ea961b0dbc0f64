"""Train every row with every combination of the grid, and choose each row's best one on dev."""

import statistics
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from tqdm import tqdm

from minimemnet.corpus.question import Dataset
from minimemnet.corpus.vectors import coverage, tokens_of, vectors_for
from minimemnet.reports.reproduction.cache import Cache, digest_of
from minimemnet.reports.reproduction.jobs import Job, Outcome
from minimemnet.reports.reproduction.options import Grid
from minimemnet.reports.reproduction.rows import Row
from minimemnet.reports.reproduction.workers import run_jobs
from minimemnet.settings import Settings
from minimemnet.support.console import warn
from minimemnet.support.errors import UserError
from minimemnet.support.user_files import digest_of as digest_of_file
from minimemnet.support.user_files import names_a_file, path_and_name
from minimemnet.training.registry import make_settings, takes


@dataclass(frozen=True)
class Plan:
    rows: Mapping[str, Row]  # by the names that they have in the report
    seeds: int = 3
    epochs: int | None = None  # With None, each model has its own.
    embeddings: str | None = None
    grid: Grid = field(default_factory=dict)
    backend: str = "numpy"
    processes: int = 1


@dataclass(frozen=True)
class Result:
    """A result holds the runs of one row at one point of the grid."""

    row: Row
    settings: Settings  # of seed 0
    outcomes: list[Outcome]  # for seeds 0, 1, ...
    point: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.row.label(self.point)

    @property
    def dev_em(self) -> float:
        return statistics.fmean(outcome.dev_em for outcome in self.outcomes)


@dataclass
class Findings:
    results: dict[str, Result] = field(default_factory=dict)  # each row's best result on dev
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by label
    trials: dict[str, list[Result]] = field(default_factory=dict)  # all the results of each row
    grid: Grid = field(default_factory=dict)
    epochs: int | None = None  # as --epochs gave them to all rows
    vector_coverage: float | None = None


class _Trial(NamedTuple):
    name: str
    row: Row
    point: dict[str, Any]
    jobs: list[Job]  # one for each seed


class _Vectors(NamedTuple):
    fingerprint: str
    width: int
    coverage: float


class Study:
    def __init__(self, data: Dataset, plan: Plan, cache: Cache) -> None:
        """Plan the jobs. Whatever can be refused is refused here, before any training."""
        self.data, self.plan, self.cache = data, plan, cache
        self.fingerprint = digest_of(data)
        self.vectors: dict[str, _Vectors] = {}  # by the path of their file
        self.trials = [
            _Trial(name, row, point, self._jobs(row, point))
            for name, row in plan.rows.items()
            for point in _points(row, plan.grid)
        ]

    def run(self) -> Findings:
        findings = Findings(grid=self.plan.grid, epochs=self.plan.epochs)
        if self.plan.embeddings:
            findings.vector_coverage = self._vectors(self.plan.embeddings).coverage
        ends = self._finish_jobs()
        for name, row, point, jobs in self.trials:
            errors = [ends[job] for job in jobs if isinstance(ends[job], UserError)]
            outcomes = [end for job in jobs if isinstance(end := ends[job], Outcome)]
            if errors:
                findings.failures[row.label(point)] = str(errors[0])
            elif len(outcomes) > 1 or not row.ensemble:  # One run is no ensemble.
                result = Result(row, jobs[0].settings, outcomes, point)
                findings.trials.setdefault(name, []).append(result)
        for name, results in findings.trials.items():
            # Only dev decides, and a tie goes to the earlier point. An oracle is a last resort.
            fair = [result for result in results if result.settings.candidates is None]
            findings.results[name] = max(fair or results, key=lambda result: result.dev_em)
        return findings

    def _jobs(self, row: Row, point: Mapping[str, Any]) -> list[Job]:
        """Return a job for each seed. A row's own settings override those of the plan."""
        plan = self.plan
        changes: dict[str, Any] = {} if plan.epochs is None else {"epochs": plan.epochs}
        if row.pretrained:
            changes["embeddings"] = plan.embeddings
        changes |= {**point, **row.given, **row.changes}
        digest = self.fingerprint
        if changes.get("embeddings"):
            vectors = self._vectors(changes["embeddings"])
            changes["dim"] = vectors.width
            digest = vectors.fingerprint
        for source, flag in (row.source, "--model"), (plan.backend, "--backend"):
            if source and names_a_file(source):  # After an edit, the model is trained again.
                digest += digest_of_file(path_and_name(source, flag)[0])
        settings = make_settings(row.source or row.model, **changes)
        seeds = range(row.seeds or plan.seeds)
        return [Job(replace(settings, seed=s), digest, plan.backend, row.source) for s in seeds]

    def _vectors(self, path: str) -> _Vectors:
        if path not in self.vectors:
            vectors = vectors_for(self.data, path)
            width = len(next(iter(vectors.values())))
            share = coverage(vectors, tokens_of(self.data.train.questions))
            self.vectors[path] = _Vectors(digest_of(self.data, vectors), width, share)
        return self.vectors[path]

    def _finish_jobs(self) -> dict[Job, Outcome | UserError]:
        """Run the jobs that the cache lacks, and return how each job ended."""
        labels: dict[Job, str] = {}
        for trial in self.trials:
            for job in trial.jobs:
                labels.setdefault(job, f"{trial.row.label(trial.point)}, seed {job.settings.seed}")
        ends: dict[Job, Outcome | UserError] = {}
        for job in labels:
            if outcome := self.cache.load(job):
                ends[job] = outcome
        missing = [job for job in labels if job not in ends]
        warn(f"{len(ends)} of {len(labels)} jobs are already finished")
        if not missing:
            return ends
        with closing(run_jobs(missing, self.data, self.plan.processes)) as ending:
            for job, end in tqdm(ending, total=len(missing), unit="job", leave=False, disable=None):
                ends[job] = end
                if isinstance(end, Outcome):
                    self.cache.save(job, end)
                tqdm.write(f"{labels[job]}: {_describe(end)}", sys.stderr)
        return ends


def can_vary(row: Row, setting: str) -> bool:
    """Tell whether the setting has an effect on this row, and the row leaves it open."""
    fixed = {*row.changes, *row.given}
    if row.pretrained or row.given.get("embeddings"):  # The vectors decide the dimension.
        fixed |= {"embeddings", "dim"}
    return setting not in fixed and takes(row.source or row.model, setting)


def _points(row: Row, grid: Grid) -> list[dict[str, Any]]:
    """Return every combination of the settings that can vary for this row."""
    names = [name for name in grid if can_vary(row, name)]
    combinations = product(*(grid[name] for name in names))
    return [dict(zip(names, values, strict=True)) for values in combinations]


def _describe(end: Outcome | UserError) -> str:
    if isinstance(end, UserError):
        return f"failed: {end}"
    return f"dev EM {end.dev_em:.1f}, {end.seconds:.0f} s"
