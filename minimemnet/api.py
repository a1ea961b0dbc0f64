"""Gather the names that `import minimemnet` offers. docs/api.md describes them."""

from minimemnet.corpus.loading import read_questions
from minimemnet.corpus.question import Dataset, Split
from minimemnet.corpus.sources import load_data
from minimemnet.reports.comparison import compare_runs
from minimemnet.reports.learning_curves import plot_curves
from minimemnet.runs.saving import load_run
from minimemnet.support.errors import UserError
from minimemnet.training.fitting import fit
from minimemnet.training.run import Run

__all__ = [
    "Dataset",
    "Run",
    "Split",
    "UserError",
    "compare_runs",
    "fit",
    "load_data",
    "load_run",
    "plot_curves",
    "read_questions",
]
