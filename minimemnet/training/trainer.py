"""The training loop: forward, backward and update, batch after batch."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from minimemnet.backend import Array, Backend
from minimemnet.backend.fused import FusedBackend
from minimemnet.corpus.question import Dataset, Text
from minimemnet.data.batches import Batch, Examples
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel
from minimemnet.models.host_model import HostModel, has_gradient
from minimemnet.nn.adam import Adam
from minimemnet.nn.fused import fused_on
from minimemnet.nn.gradients import clip_gradients
from minimemnet.seeding import rng_for
from minimemnet.settings import Settings
from minimemnet.training.inference import prepare
from minimemnet.training.run import Origin, Run
from minimemnet.training.user_models import names_a_file, rehearse, user_parts, weights_of
from minimemnet.training.vocabulary import Vocabulary, initial_weights, put_vectors

STEPS_BETWEEN_LOOKS = 100  # reading the loss makes the host wait for a GPU


class Trainer:
    """Trains `run.weights` in place."""

    def __init__(self, run: Run, examples: Examples) -> None:
        self.run, self.examples = run, examples
        settings, specs = run.settings, run.model.weights(run.settings)
        trained = {
            name: weight
            for name, weight in run.weights.items()
            if has_gradient(run.model)
            and not (settings.freeze_embeddings and specs[name].is_word_table)
        }
        self.optimizer = Adam(run.backend, trained, settings.lr, settings.optimizer == "lazy-adam")
        self.rng = rng_for("order", settings.seed)
        self.usable = np.flatnonzero(examples.answerable())
        self.history: list[dict[str, Any]] = []

    def batch(self, indices: Array) -> tuple[Batch, Array]:
        """These questions, and their answers on the device."""
        backend, answers = self.run.backend, self.examples.text.answers[indices]
        batch = self.examples.batch(indices, backend, self.rng)
        if not isinstance(backend, FusedBackend):
            return batch, backend.to_device(answers)
        with backend.one_transfer():
            batch.send()
            return batch, backend.to_device(answers)

    def step(self, batch: Batch, answers: Array) -> Array:
        """One update. The loss that it returns is still on the device."""
        with fused_on(self.run.backend):
            loss, backward = self.run.model.loss(self.run.weights, batch, answers)
            gradients = backward()
        gradients = {name: gradients[name] for name in self.optimizer.weights}
        if self.run.settings.clip is not None:
            gradients = clip_gradients(gradients, self.run.settings.clip)
        self.optimizer.step(gradients)
        for weight in self.optimizer.weights.values() if self.run.model.weight_decay else ():
            weight *= 1 - self.optimizer.lr * self.run.model.weight_decay
        return loss

    def epoch(self, show_progress: bool = False) -> float:
        """One pass over the questions in a new order. Returns the mean loss."""
        size, number = self.run.settings.batch_size, len(self.history) + 1
        order = self.rng.permutation(self.usable)[: self.run.settings.epoch_size]
        if isinstance(self.run.model, HostModel):
            return self._host_epoch(self.run.model, order, number)
        self.optimizer.lr = self.run.model.learning_rate(self.run.settings.lr, number)
        self.examples.start_epoch(number)
        starts = range(0, len(order), size)
        total: Any = 0.0
        quiet = None if show_progress else True  # None: quiet unless there is a terminal
        with tqdm(starts, f"epoch {number}", unit="step", leave=False, disable=quiet) as bar:
            for step, start in enumerate(bar, 1):
                indices = order[start : start + size]
                total += self.step(*self.batch(indices)) * len(indices)
                if step % STEPS_BETWEEN_LOOKS == 0 or step == len(starts):
                    loss = float(total) / (start + len(indices))
                    if not math.isfinite(loss):
                        raise UserError(
                            f"the loss is {loss} by step {step} of epoch {number}, so training "
                            "has stopped; try a lower --lr, or --clip"
                        )
                    bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        return loss

    def _host_epoch(self, model: HostModel[Any], order: Array, number: int) -> float:
        run, backend = self.run, self.run.backend
        weights = {name: backend.to_host(weight) for name, weight in run.weights.items()}
        loss = model.train_epoch(weights, self.examples, order, run.settings, number, self.rng)
        run.weights.update({name: backend.to_device(weight) for name, weight in weights.items()})
        return loss


def start_training(
    data: Dataset,
    model: AnyModel,
    settings: Settings,
    backend: Backend,
    vectors: Mapping[str, Array] | None = None,
) -> Trainer:
    vectors, specs = vectors or {}, weights_of(model, settings)
    tables = [name for name, spec in specs.items() if spec.is_word_table]
    if (vectors or settings.freeze_embeddings) and not tables:
        raise UserError(f"{settings.model} has no word vectors to load or to freeze")
    if settings.freeze_embeddings and model.learns and len(tables) == len(specs):
        raise UserError(
            f"{settings.model} has no weights but its word vectors, so --freeze-embeddings "
            "leaves nothing to train; sim-window is the pointer with fixed vectors"
        )

    questions = data.train.questions
    examples = prepare(model, model.training_questions(questions), settings)
    words, known = examples.text.words, set(examples.text.words)
    spare = {word: vector for word, vector in vectors.items() if word not in known}
    vocabulary = Vocabulary(words, examples.text.labels, spare)
    weights = initial_weights(specs, vocabulary, settings.seed, model.learns)
    for name in tables if vectors else ():
        put_vectors(weights[name], words, vectors)

    passages = {question.passage for question in questions}
    origin = Origin(
        name=data.name,
        generated=data.train.generated,
        fingerprint=fingerprint(data, vectors),
        answers=frozenset(question.target for question in questions if question.target),
        entities=frozenset(name for passage in passages for name in passage.mention_names()).union(
            *{question.options for question in questions}
        ),
    )
    on_device = {name: backend.to_device(weight) for name, weight in weights.items()}
    trainer = Trainer(Run(settings, model, backend, vocabulary, origin, on_device), examples)
    if model.learns and not len(trainer.usable):
        raise UserError("no training question keeps its answer in memory; raise --memory")
    if len(first := trainer.usable[: settings.batch_size]) and user_parts(model):
        batch, answers = examples.batch(first, backend), examples.text.answers[first]
        rehearse(model, on_device, batch, backend.to_device(answers), names_a_file(settings.model))
    return trainer


def fingerprint(data: Dataset, vectors: Mapping[str, Array] | None = None) -> str:
    """A digest of the questions themselves, so a file may move or be saved again."""
    digest = hashlib.sha256()
    seen: dict[Text, bytes] = {}

    def of_text(text: Text) -> bytes:
        if text not in seen:
            words = ["\0".join(piece) for piece in text.pieces() if piece]
            parts = (*words, str(text.sentence_ends), str(text.mentions))
            seen[text] = hashlib.sha256("\0".join(parts).encode()).digest()
        return seen[text]

    for split in (data.train, data.dev, data.test):
        digest.update(b"split")
        for question in split.questions if split else ():
            digest.update(of_text(question.passage) + of_text(question.query))
            digest.update("\0".join((question.id, *question.answers)).encode())
    for word, vector in (vectors or {}).items():
        digest.update(word.encode() + vector.tobytes())
    return digest.hexdigest()
