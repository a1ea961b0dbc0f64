"""Define what training needs of a model. A model holds no state: its weights are passed in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import Question
from minimemnet.data.batches import Batch, Examples
from minimemnet.data.encoding import Encoded
from minimemnet.data.naming import NAMINGS, Naming, real_names
from minimemnet.models.limits import Limit
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.settings import Settings

# In a weight's shape, these stand for the number of words and the number of labels.
WORDS, LABELS = "words", "labels"
# Only some models read these settings. Each model lists its own in `Model.reads`.
OPTIONAL_SETTINGS = ("dim", "hidden", "dropout", "window", "memory", "seed")

Initializer: TypeAlias = Callable[[np.random.Generator, tuple[int, ...]], Array]
ModelBackward: TypeAlias = Callable[[Array], Gradients]
BatchType = TypeVar("BatchType", bound=Batch)


def normal(std: float) -> Initializer:
    """Return an initializer that draws from a normal distribution with mean 0."""

    def draw(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        values: Array = rng.standard_normal(shape, np.float32)
        values *= std
        return values

    return draw


def constant(value: float) -> Initializer:
    """Return an initializer that fills a weight with one value."""
    return lambda rng, shape: np.full(shape, value, np.float32)


@dataclass(frozen=True)
class Weight:
    """A model declares each of its weights by a shape and an initializer."""

    shape: tuple[int | str, ...]
    start: Initializer
    rate: float = 1.0  # Its learning rate is this many times that of the run.

    @property
    def is_table(self) -> bool:
        """Return whether it has a place for each word or for each label."""
        return WORDS in self.shape or LABELS in self.shape

    @property
    def has_label_pairs(self) -> bool:
        """Return whether it has a place for each pair of labels."""
        return self.shape.count(LABELS) > 1

    @property
    def is_word_table(self) -> bool:
        return self.shape[:1] == (WORDS,)


def embeddings(d: int) -> Weight:
    """Declare a table with a vector of width d for each word."""
    return Weight((WORDS, d), normal(0.1))


@dataclass(frozen=True)
class Output:
    """This is what a forward pass gives."""

    scores: Array  # (B, K), the logits of the candidates
    attention: Array | None = None  # (B, M), only for display
    hops: Sequence[Array] = ()  # the attention of every hop, if the model shows them all


@dataclass(frozen=True, kw_only=True)
class Model(ABC, Generic[BatchType]):
    """A model defines `weights`, `examples` and `forward`. The other methods have defaults."""

    naming: Naming = real_names
    reads: tuple[str, ...] = OPTIONAL_SETTINGS  # any other of those settings has no effect on it
    limits: tuple[Limit, ...] = ()  # a question that exceeds one is refused
    learns: bool = True
    needs_gap: bool = True  # every query must have a gap
    needs_entities: bool = True  # the candidates must be the passage's entities
    lr_decay: float = 1.0  # the learning rate is multiplied by this after each epoch
    weight_decay: float = 0.0  # each step multiplies the weights by 1 - lr * weight_decay

    @abstractmethod
    def weights(self, settings: Settings) -> dict[str, Weight]:
        """Declare every weight by name."""

    @abstractmethod
    def examples(self, text: Encoded, settings: Settings) -> Examples:
        """Prepare a split once, so that its batches are quick to make."""

    @abstractmethod
    def forward(self, weights: Weights, batch: BatchType) -> tuple[Output, ModelBackward]:
        """Score the candidates. `backward` turns ∂L/∂scores into every weight's gradient."""

    def loss(
        self, weights: Weights, batch: BatchType, answers: Array
    ) -> tuple[Array, Callable[..., Gradients]]:
        """Return the mean loss for `answers` (B,), and a function that gives its gradients."""
        output, model_backward = self.forward(weights, batch)
        loss, loss_backward = ops.softmax_loss(output.scores, batch.mask, answers)

        def backward(d_loss: float = 1.0) -> Gradients:
            return model_backward(loss_backward(d_loss))

        return loss, backward

    @property
    def has_gradient(self) -> bool:
        """Return whether it is trained by gradient descent."""
        return self.learns

    def learning_rate(self, lr: float, epoch: int) -> float:
        """Return the learning rate for this epoch, counted from 1."""
        return lr * self.lr_decay ** (epoch - 1)

    def training_questions(self, questions: Sequence[Question]) -> Sequence[Question]:
        """Return the training split's questions, followed by any that the model makes from them."""
        return questions

    def cuts(self, question: Question, settings: Settings) -> bool:
        """Return whether the model would answer this question without reading all its passage."""
        return False

    def parts(self) -> dict[str, Any]:
        """Return the settings that name this model's exchangeable parts, with their values."""
        return {}

    def with_parts(self, settings: Settings) -> "AnyModel":
        """Return a copy of this model with the parts that `settings` name."""
        return replace(self, naming=NAMINGS.get(settings.names, self.naming))

    def defaults_for(self, settings: Settings) -> dict[str, Any]:
        """Return the defaults that depend on the other settings of a new run."""
        return {}


AnyModel: TypeAlias = Model[Any]
