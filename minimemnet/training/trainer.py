"""Train a model: run forward, run backward and update the weights, batch after batch."""

import math
from typing import Any

import numpy as np
from tqdm import tqdm

from minimemnet.backend import Array
from minimemnet.data.batches import Batch, Examples
from minimemnet.models.own_loop import OwnLoopModel
from minimemnet.nn.adam import Adam
from minimemnet.nn.gradients import Weights
from minimemnet.support.errors import UserError
from minimemnet.support.seeding import rng_for
from minimemnet.training.batching import UNUSUAL, cut_into_batches, long_questions
from minimemnet.training.run import Run

STEPS_BETWEEN_LOSS_CHECKS = 100  # Reading the loss makes the host wait for a GPU.


class Trainer:
    """A trainer changes `run.weights` in place, by gradient descent."""

    def __init__(self, run: Run, examples: Examples) -> None:
        self.run = run
        self.examples = examples
        self.optimizer = Adam(
            run.backend,
            _weights_to_train(run),
            run.settings.lr,
            lazy=run.settings.optimizer == "lazy-adam",
            clip=run.settings.clip,
            weight_decay=run.model.weight_decay,
            rates={name: spec.rate for name, spec in run.model.weights(run.settings).items()},
        )
        self.rng = rng_for("order", run.settings.seed)
        self.usable = np.flatnonzero(examples.answerable())  # the questions to train on
        self.history: list[dict[str, Any]] = []  # one record for each finished epoch

    def remaining_epochs(self) -> range:
        """Return the numbers of the epochs that are still to be trained, counted from 1."""
        epochs = self.run.settings.epochs if self.run.model.learns else 0
        return range(len(self.history) + 1, epochs + 1)

    def record(self, loss: float, dev_em: float) -> bool:
        """Add an epoch to the history, and return whether it is the best so far on dev."""
        is_best = all(dev_em > earlier["dev_em"] for earlier in self.history)
        self.history.append({"epoch": len(self.history) + 1, "loss": loss, "dev_em": dev_em})
        if is_best:
            self.run.epoch = len(self.history)
        return is_best

    def batch(self, indices: Array) -> tuple[Batch, Array]:
        """Return these questions as a batch, and their answers on the device."""
        backend = self.run.backend
        batch = self.examples.batch(indices, backend, self.rng)
        answers = backend.to_device(self.examples.text.answers[indices])
        return batch, answers

    def step(self, batch: Batch, answers: Array) -> Array:
        """Update the weights once, and return the loss, which is still on the device."""
        loss, backward = self.run.model.loss(self.run.weights, batch, answers)
        gradients = backward()
        self.optimizer.step(gradients)
        return loss

    def epoch(self, show_progress: bool = False) -> float:
        """Train on the questions once, in a new order, and return the mean loss."""
        settings = self.run.settings
        number = len(self.history) + 1
        self.optimizer.lr = self.run.model.learning_rate(settings.lr, number)
        self.examples.start_epoch(number)
        outliers = long_questions(self.examples.text, times_the_median=UNUSUAL)
        batches = cut_into_batches(self.new_order(), settings.batch_size, outliers)

        total_loss: Any = 0.0
        questions = 0
        hidden = None if show_progress else True  # with None, tqdm shows only on a terminal
        with tqdm(batches, f"epoch {number}", unit="step", leave=False, disable=hidden) as bar:
            for step, indices in enumerate(bar, 1):
                batch, answers = self.batch(indices)
                total_loss += self.step(batch, answers) * len(indices)
                questions += len(indices)
                if step % STEPS_BETWEEN_LOSS_CHECKS == 0 or step == len(batches):
                    mean_loss = float(total_loss) / questions
                    _stop_unless_finite(mean_loss, step, number)
                    bar.set_postfix_str(f"loss {mean_loss:.3f}", refresh=False)
        return mean_loss

    def new_order(self) -> Array:
        """Draw the questions of the next epoch, in a random order."""
        order: Array = self.rng.permutation(self.usable)
        return order[: self.run.settings.epoch_size]


def _weights_to_train(run: Run) -> Weights:
    if not run.model.has_gradient:
        return {}
    specs = run.model.weights(run.settings)
    return {
        name: weight
        for name, weight in run.weights.items()
        if not (run.settings.freeze_embeddings and specs[name].is_word_table)
    }


def _stop_unless_finite(loss: float, step: int, epoch: int) -> None:
    if not math.isfinite(loss):
        raise UserError(
            f"the loss is {loss} by step {step} of epoch {epoch}, so training "
            "has stopped; try a lower --lr, or --clip"
        )


class OwnLoopTrainer(Trainer):
    """This trainer hands each epoch over to a model with its own loop, such as lambdamart."""

    def epoch(self, show_progress: bool = False) -> float:
        run = self.run
        assert isinstance(run.model, OwnLoopModel)
        number = len(self.history) + 1
        weights = {name: run.backend.to_host(weight) for name, weight in run.weights.items()}
        order = self.new_order()
        loss = run.model.train_epoch(weights, self.examples, order, run.settings, number, self.rng)
        for name, weight in weights.items():
            run.weights[name] = run.backend.to_device(weight)
        return loss
