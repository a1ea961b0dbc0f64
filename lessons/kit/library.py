"""Help to compare the plain network with the library's: copy its start, and time its steps."""

import time
from collections import defaultdict

from lessons.memnet import Vocabulary, Weights
from minimemnet.training.trainer import Trainer


def copy_of(trainer: Trainer) -> tuple[Weights, Vocabulary, Vocabulary]:
    """Return the library's weights and vocabularies, in the form that the plain network takes."""
    run = trainer.run
    w = {name: run.backend.to_host(weight).copy() for name, weight in run.weights.items()}
    if "b" in w:
        w["b"] = w["b"][:, 0]
    words, labels = (
        {token: i for i, name in enumerate(names) for token in (name, f"[[{name}]]")}
        for names in (run.vocabulary.words, run.vocabulary.labels)
    )
    return w, words, labels


def time_steps(trainer: Trainer, size: int, steps: int = 21) -> dict[str, float]:
    """Return the fewest milliseconds that each part of a step took, for batches of `size`.

    The parts are the lines of `Trainer.batch` and `Trainer.step`, so this is the path of training.
    """
    run, times = trainer.run, defaultdict(list)

    def lap(part: str, since: float) -> float:
        run.backend.to_host(run.weights["E"][0, :1])  # wait until a GPU has finished
        times[part].append(1000 * (time.perf_counter() - since))
        return time.perf_counter()

    for _ in range(steps):
        indices, clock = trainer.rng.choice(trainer.usable, size), time.perf_counter()
        batch, answers = trainer.batch(indices)
        clock = lap("batch", clock)
        _, backward = run.model.loss(run.weights, batch, answers)
        clock = lap("forward", clock)
        gradients = backward()
        clock = lap("backward", clock)
        trainer.optimizer.step(gradients)
        lap("update", clock)
    return {part: min(laps) for part, laps in times.items()}
