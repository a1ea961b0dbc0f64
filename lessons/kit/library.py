"""For comparing the plain network with the library's: the same start, and a stopwatch."""

import time
from collections import defaultdict

from lessons.memnet import Dict
from minimemnet.training.trainer import Trainer


def copy_of(trainer: Trainer) -> tuple[Dict, Dict, Dict]:
    """The library's weights and vocabularies, in the form that the plain network takes."""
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
    """The fewest milliseconds taken by each part of a step, for batches of `size` questions."""
    run, times = trainer.run, defaultdict(list)

    def lap(part: str, since: float) -> float:
        run.backend.to_host(run.weights["E"][0, :1])
        times[part].append(1000 * (time.perf_counter() - since))
        return time.perf_counter()

    for _ in range(steps):
        indices, clock = trainer.rng.choice(trainer.usable, size), time.perf_counter()
        batch = trainer.examples.batch(indices, run.backend)
        answers = run.backend.to_device(trainer.examples.text.answers[indices])
        clock = lap("batch", clock)
        _, backward = run.model.loss(run.weights, batch, answers)
        clock = lap("forward", clock)
        gradients = backward()
        clock = lap("backward", clock)
        trainer.optimizer.step(gradients)
        lap("update", clock)
    return {part: min(laps) for part, laps in times.items()}
