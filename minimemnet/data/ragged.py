"""Keep rows of different lengths in one flat array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from minimemnet.backend import Array


@dataclass(frozen=True)
class Ragged:
    values: Array  # every row, end to end
    starts: Array  # row i is values[starts[i]:starts[i + 1]]

    @staticmethod
    def from_lengths(values: npt.ArrayLike, lengths: npt.ArrayLike) -> "Ragged":
        ends = np.cumsum(np.asarray(lengths, np.int64))
        return Ragged(np.asarray(values), np.concatenate([[0], ends]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    def row(self, i: int | np.integer[Any]) -> Array:
        return self.values[self.starts[i] : self.starts[i + 1]]

    def mask(self, rows: Array) -> Array:
        """Return which places of `self[rows]` are not padding."""
        lengths = self.lengths[rows]
        real: Array = np.arange(max(1, lengths.max())) < lengths[..., None]
        return real

    def __getitem__(self, rows: Array) -> Array:
        """Return these rows, padded with zeros to the longest: (*rows.shape, longest)."""
        real = self.mask(rows)
        places = self.starts[rows][..., None] + np.arange(real.shape[-1])
        padded: Array = self.values.take(places, mode="clip") * real
        return padded

    def stack(self, rows: Array) -> Array:
        """Return rows of vectors as (B, longest, F) in float32, padded with zero vectors."""
        real = self.mask(rows)
        stacked = np.zeros((*real.shape, self.values.shape[1]), np.float32)
        stacked[real] = np.concatenate([self.row(row) for row in rows])
        return stacked
