"""Names that scripts may import from lessons 1, 3, 4 and 7. They work on the library's types."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from minimemnet.backend import Array, Backend, array_module
from minimemnet.corpus.question import Question
from minimemnet.data.batches import WindowBatch, WindowExamples
from minimemnet.data.encoding import Encoded, encode
from minimemnet.data.naming import numbered, real_names, shuffled
from minimemnet.data.windows import windows
from minimemnet.models import stages
from minimemnet.nn import ops
from minimemnet.nn.adam import Adam
from minimemnet.nn.gradients import RowGradient, dense
from minimemnet.seeding import rng_for
from minimemnet.settings import Settings
from minimemnet.training.trainer import Trainer

RENAMED_POINTER = replace(stages.POINTER, naming=numbered)
SHUFFLED = replace(stages.ANONYMIZED, naming=shuffled)


def match(E: Array, batch: WindowBatch, wanted: Array, cosine: Any) -> tuple[Array, Any]:
    encoded, encode_backward = ops.mean_of_bags(E, batch.query_and_keys)  # (B, 1 + M, d)
    s, cosine_backward = cosine(encoded[:, 0], encoded[:, 1:])  # (B, M)
    loss, loss_backward = ops.softmax_loss(s, batch.window_mask, wanted)

    def backward() -> RowGradient:
        d_q, d_p = cosine_backward(loss_backward())
        return encode_backward(array_module(E).concatenate([d_q[:, None], d_p], axis=1))

    return loss, backward


def learn(examples: WindowExamples, cosine: Any, how: Settings, backend: Backend) -> list[float]:
    """The mean loss before any update, and then in each epoch (one pass over the questions)."""
    rng, text = rng_for("match", how.seed), examples.text
    E = backend.to_device(rng.normal(0, 0.1, (len(text.words), how.dim)).astype(np.float32))
    adam, usable, means = Adam(backend, {"E": E}, how.lr), np.flatnonzero(examples.answerable()), []
    for epoch in range(how.epochs + 1):
        order, total = rng.permutation(usable), 0.0
        for start in range(0, len(order), how.batch_size):
            indices = order[start : start + how.batch_size]
            batch = examples.batch(indices, backend)
            wanted = (batch.owner_ids == text.answers[indices, None]).argmax(axis=1)
            loss, backward = match(E, batch, backend.to_device(wanted), cosine)
            if epoch > 0:
                adam.step({"E": backward()})
            total += float(loss) * len(indices)
        means.append(total / len(order))
    return means


def careless_cosine(q: Array, p: Array) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
    norms = ((q * q).sum(axis=1, keepdims=True) + 1e-8) ** 0.5 * ((p * p).sum(axis=2) + 1e-8) ** 0.5

    def backward(d_s: Array) -> tuple[Array, Array]:
        d_dot = (d_s / norms)[:, :, None]
        return (d_dot * p).sum(axis=1), d_dot * q[:, None, :]  # WRONG: no norm terms

    return ops.cosine(q, p)[0], backward


def shared_words(question: Question, width: int) -> int:
    """The most words that the query's window shares with any window of the answer."""
    text = encode([question], real_names)
    memory = windows(text, width)
    query = set(memory.queries[np.arange(1)][0]) - {0}
    of_answer = memory.keys[np.flatnonzero(memory.owners == text.answers[0])]
    return max(len(query & set(window)) for window in of_answer)


def earliest(text: Encoded, i: int, settings: Settings) -> Array:
    """Always answer @entity0."""
    return -np.arange(text.candidates.lengths[text.passage_of[i]], dtype=np.float32)


def first_gradients(trainer: Trainer) -> dict[str, Array]:
    run = trainer.run
    indices = trainer.rng.permutation(trainer.usable)[: run.settings.batch_size]
    batch = trainer.examples.batch(indices, run.backend)
    answers = run.backend.to_device(trainer.examples.text.answers[indices])
    gradients = run.model.loss(run.weights, batch, answers)[1]()
    return {name: run.backend.to_host(dense(gradients[name], w)) for name, w in run.weights.items()}
