"""Several runs as one reader. Any models will do: all rank the same entities in the same order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minimemnet.experiment.reading import Reading


def average(readings: Sequence[Reading]) -> Reading:
    """The mean of several runs' probabilities for one question, with the first run's attention."""
    return replace(
        readings[0],
        probabilities=np.mean([reading.probabilities for reading in readings], axis=0),
        allowed=np.any([reading.allowed for reading in readings], axis=0),
    )
