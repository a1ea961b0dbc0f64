"""A model that is not trained by gradient steps, and that computes on the host only."""

from abc import abstractmethod

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.batches import Examples
from minimemnet.models.base import AnyModel, BatchType, Model
from minimemnet.nn.gradients import Weights
from minimemnet.settings import Settings


class HostModel(Model[BatchType]):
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
        """Epoch `number` (from 1) on these questions. Changes the weights, and returns the loss."""


def has_gradient(model: AnyModel) -> bool:
    return model.learns and not isinstance(model, HostModel)
