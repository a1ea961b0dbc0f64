"""The training loop: forward, backward and update, batch after batch."""

import math
from typing import Any

import numpy as np
from tqdm import tqdm

from minimemnet.backend import Array
from minimemnet.data.batches import Batch, Examples
from minimemnet.errors import UserError
from minimemnet.experiment.run import Run
from minimemnet.nn.adam import Adam
from minimemnet.nn.gradients import clip_gradients
from minimemnet.seeding import rng_for

STEPS_BETWEEN_LOOKS = 100  # reading the loss makes the host wait for a GPU


class Trainer:
    """Trains `run.weights` in place."""

    def __init__(self, run: Run, examples: Examples) -> None:
        self.run, self.examples = run, examples
        settings, specs = run.settings, run.model.weights(run.settings)
        trained = {
            name: weight
            for name, weight in run.weights.items()
            if run.model.learns and not (settings.freeze_embeddings and specs[name].is_word_table)
        }
        self.optimizer = Adam(run.backend, trained, settings.lr, settings.optimizer == "lazy-adam")
        self.rng = rng_for("order", settings.seed)
        self.usable = np.flatnonzero(examples.answerable())
        self.history: list[dict[str, Any]] = []

    def step(self, batch: Batch, answers: Array) -> Array:
        """One update. The loss that it returns is still on the device."""
        loss, backward = self.run.model.loss(self.run.weights, batch, answers)
        gradients = backward()
        gradients = {name: gradients[name] for name in self.optimizer.weights}
        if self.run.settings.clip is not None:
            gradients = clip_gradients(gradients, self.run.settings.clip)
        self.optimizer.step(gradients)
        return loss

    def epoch(self, show_progress: bool = False) -> float:
        """One pass over the questions in a new order. Returns the mean loss."""
        backend, size = self.run.backend, self.run.settings.batch_size
        order, number = self.rng.permutation(self.usable), len(self.history) + 1
        self.optimizer.lr = self.run.settings.lr * self.run.model.lr_decay ** (number - 1)
        starts = range(0, len(order), size)
        total: Any = 0.0
        quiet = None if show_progress else True  # None: quiet unless there is a terminal
        with tqdm(starts, f"epoch {number}", unit="step", leave=False, disable=quiet) as bar:
            for step, start in enumerate(bar, 1):
                indices = order[start : start + size]
                batch = self.examples.batch(indices, backend, self.rng)
                answers = backend.to_device(self.examples.text.answers[indices])
                total += self.step(batch, answers) * len(indices)
                if step % STEPS_BETWEEN_LOOKS == 0 or step == len(starts):
                    loss = float(total) / (start + len(indices))
                    if not math.isfinite(loss):
                        raise UserError(
                            f"the loss is {loss} by step {step} of epoch {number}, so training "
                            "has stopped; try a lower --lr, or --clip"
                        )
                    bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        return loss
