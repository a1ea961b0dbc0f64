"""Define a model that is not trained by gradient descent, and so brings its own training loop."""

from abc import abstractmethod

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import Examples
from minimemnet.models.base import BatchType, Model
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings


class OwnLoopModel(Model[BatchType]):
    @property
    def has_gradient(self) -> bool:
        return False

    @abstractmethod
    def train_epoch(
        self,
        weights: Weights,
        examples: Examples,
        questions: Array,
        settings: Settings,
        number: int,
        rng: np.random.Generator,
    ) -> float:
        """Train epoch `number` (from 1) on these questions, and return the mean loss.

        `weights` are NumPy arrays on every backend, and are changed in place.
        """
