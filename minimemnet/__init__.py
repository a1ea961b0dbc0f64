"""A window memory network with hand-derived gradients, on NumPy or CuPy.

The names in `__all__` are the public API (docs/api.md). Everything else is there to be read.
"""

from minimemnet.data.question import Dataset, Split
from minimemnet.data.reading import read_questions
from minimemnet.data.sources import load_data
from minimemnet.errors import UserError
from minimemnet.experiment.fitting import fit
from minimemnet.experiment.run import Run
from minimemnet.experiment.saving import load_run

__all__ = ["Dataset", "Run", "Split", "UserError", "fit", "load_data", "load_run", "read_questions"]
