"""What the training loop needs of any model. A model holds no state: weights are passed in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Question
from minimemnet.data.batches import Batch, Examples
from minimemnet.data.encoding import Encoded
from minimemnet.data.naming import NAMINGS, Naming, real_names
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings

WORDS, LABELS = "words", "labels"  # in a shape: an axis with a place for each word, or each label

Initializer: TypeAlias = Callable[[np.random.Generator, tuple[int, ...]], Array]
ModelBackward: TypeAlias = Callable[[Array], Gradients]
BatchType = TypeVar("BatchType", bound=Batch)


def normal(std: float) -> Initializer:
    def draw(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        values: Array = rng.standard_normal(shape, np.float32)
        values *= std
        return values

    return draw


def constant(value: float) -> Initializer:
    return lambda rng, shape: np.full(shape, value, np.float32)


@dataclass(frozen=True)
class Weight:
    """The shape of one weight, and its initializer."""

    shape: tuple[int | str, ...]
    start: Initializer

    @property
    def is_word_table(self) -> bool:
        return self.shape[:1] == (WORDS,)


def embeddings(d: int) -> Weight:
    return Weight((WORDS, d), normal(0.1))


@dataclass(frozen=True)
class Output:
    scores: Array  # (B, K); their softmax is what training fits to the answer
    attention: Array | None = None  # (B, M), for people to look at
    hops: Sequence[Array] = ()  # the same for every hop, if a model shows them all


@dataclass(frozen=True, kw_only=True)
class Model(ABC, Generic[BatchType]):
    naming: Naming = real_names
    learns: bool = True
    needs_gap: bool = True  # in every query
    needs_entities: bool = True  # as the candidates
    lr_decay: float = 1.0  # the learning rate is multiplied by this after each epoch
    weight_decay: float = 0.0  # each step multiplies the weights by 1 - lr * weight_decay

    @abstractmethod
    def weights(self, settings: Settings) -> dict[str, Weight]:
        """Every weight, by name."""

    @abstractmethod
    def examples(self, text: Encoded, settings: Settings) -> Examples:
        """Prepare a split once, so that its batches are quick to make."""

    @abstractmethod
    def forward(self, weights: Weights, batch: BatchType) -> tuple[Output, ModelBackward]:
        """Score the candidates. `backward` turns ∂L/∂scores into every weight's gradient."""

    def parts(self) -> dict[str, Any]:
        """The parts that can be exchanged, as the settings that describe them now."""
        return {}

    def with_parts(self, settings: Settings) -> "AnyModel":
        """This model with the `parts` that `settings` describe."""
        return replace(self, naming=NAMINGS.get(settings.names, self.naming))

    def learning_rate(self, lr: float, epoch: int) -> float:
        """The rate for this epoch, counted from 1."""
        return lr * self.lr_decay ** (epoch - 1)

    def training_questions(self, questions: Sequence[Question]) -> Sequence[Question]:
        """The training split's questions, followed by any that the model makes from them."""
        return questions

    def loss(
        self, weights: Weights, batch: BatchType, answers: Array
    ) -> tuple[Array, Callable[..., Gradients]]:
        """The mean loss for `answers` (B,), and a function that gives its gradients."""
        output, model_backward = self.forward(weights, batch)
        loss, loss_backward = ops.softmax_loss(output.scores, batch.mask, answers)
        return loss, lambda d_loss=1.0: model_backward(loss_backward(d_loss))

    def ranking(self, output: Output, batch: BatchType) -> Array:
        """(B, K): the scores that choose the answer, if not those that are trained."""
        return output.scores


AnyModel: TypeAlias = Model[Any]


@dataclass(frozen=True)
class Entry:
    """A model that has a name."""

    summary: str  # one line, for --help
    model: AnyModel
    defaults: Mapping[str, Any] = field(default_factory=dict)  # where they differ from `Settings`
