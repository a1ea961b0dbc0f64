"""Generated batches at the paper's scale, and this library's side of the contest."""

from dataclasses import dataclass, replace

import numpy as np

from minimemnet.data.batches import WindowBatch, plain_encoder
from minimemnet.nn.adam import Adam
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.vocabulary import Vocabulary, initial_weights

WORDS, ENTITIES, NUMBERS = 200_000, 567_000, 443
B, M, T, K, DIM = 32, 300, 5, 112, 100


class Zipf:
    """Ids from 1 to n, the r-th with a chance of 1/r."""

    def __init__(self, n, rng):
        self.cumulative, self.rng = np.cumsum(1 / np.arange(1, n + 1)), rng

    def draw(self, *shape):
        return 1 + self.cumulative.searchsorted(self.rng.random(shape) * self.cumulative[-1])

    def distinct(self, k):
        return list(dict.fromkeys(self.draw(20 * k).tolist()))[:k]


@dataclass
class Workload:
    name: str
    scale: float = 1.0  # of the paper's vocabulary and labels

    def __post_init__(self):
        self.settings = make_settings(self.name, dim=DIM)
        self.model = build_model(self.settings)
        self.anonymized = self.settings.names != "real"
        self.n_words = int(WORDS * self.scale)
        self.n_labels = NUMBERS if self.anonymized else int(ENTITIES * self.scale)

    def weights(self):
        sizes = Vocabulary([""] * (1 + self.n_words + self.n_labels), [""] * (1 + self.n_labels))
        return initial_weights(self.model.weights(self.settings), sizes, seed=0)

    def batches(self, count, backend):
        """Pairs of a batch and its answers. Every window is full, and every candidate has one."""
        rng = np.random.default_rng(0)
        words, entities = Zipf(self.n_words, rng), Zipf(self.n_labels, rng)
        for _ in range(count):
            rows = [range(1, K + 1) if self.anonymized else entities.distinct(K) for _ in range(B)]
            labels = np.array(rows, np.int32)
            owners = np.hstack([np.tile(np.arange(K), (B, 1)), Zipf(K, rng).draw(B, M - K) - 1])
            centres = np.take_along_axis(labels, owners, axis=1)
            ids = words.draw(B, 1 + M, T).astype(np.int32)
            ids[:, 0, T // 2], ids[:, 1:, T // 2] = 0, self.n_words + centres
            keys = ids[:, 1:].copy()
            fields = labels, plain_encoder, ids[:, :1].copy(), keys, keys, owners, centres
            yield WindowBatch(backend, *fields), rng.integers(K, size=B)


class OurReader:
    def __init__(self, workload, weights, backend):
        self.model, self.backend = workload.model, backend
        self.weights = {name: backend.to_device(weight) for name, weight in weights.items()}
        self.optimizer = Adam(backend, self.weights, workload.settings.lr)
        for moment in (*self.optimizer.m.values(), *self.optimizer.v.values()):
            moment[...] = 0  # claims the memory now, as PyTorch does, and not during timed steps

    def step(self, x):
        """A copy of a batch has no sorted rows, so finding them counts as part of a step."""
        loss, backward = self.model.loss(self.weights, replace(x[0]), x[1])
        self.optimizer.step(backward())
        return loss

    def infer(self, x):
        output, _ = self.model.forward(self.weights, replace(x[0], is_answering=True))
        return output.scores.argmax(axis=1)
