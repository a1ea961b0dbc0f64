"""Train a model: run forward, run backward and update the weights, batch after batch."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from minimemnet.backend import Array, Backend
from minimemnet.corpus.overlap import UsedQuestions
from minimemnet.corpus.question import Dataset, Text
from minimemnet.data.batches import Batch, Examples
from minimemnet.errors import UserError
from minimemnet.models.base import AnyModel, Weight
from minimemnet.models.limits import ENTITIES, refuse_too_large
from minimemnet.models.own_loop import OwnLoopModel
from minimemnet.nn.adam import Adam
from minimemnet.nn.gradients import Weights
from minimemnet.seeding import rng_for
from minimemnet.settings import Settings
from minimemnet.training.batching import UNUSUAL, cut_into_batches, long_questions
from minimemnet.training.inference import prepare
from minimemnet.training.origin import Origin
from minimemnet.training.run import Run
from minimemnet.training.user_models import trial_step, user_parts, weights_of
from minimemnet.training.vocabulary import Vocabulary, initial_weights, put_vectors

STEPS_BETWEEN_READINGS = 100  # of the loss, because reading it makes the host wait for a GPU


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
        )
        self.rng = rng_for("order", run.settings.seed)
        self.usable = np.flatnonzero(examples.answerable())  # the questions to train on
        self.history: list[dict[str, Any]] = []  # one record for each finished epoch

    def batch(self, indices: Array) -> tuple[Batch, Array]:
        """Return these questions as a batch, and their answers on the device."""
        backend = self.run.backend
        batch = self.examples.batch(indices, backend, self.rng)
        with backend.one_transfer():
            batch.send()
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
                if step % STEPS_BETWEEN_READINGS == 0 or step == len(batches):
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
    """This trainer hands each epoch over to a model that has its own training loop."""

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


def start_training(
    data: Dataset,
    model: AnyModel,
    settings: Settings,
    backend: Backend,
    vectors: Mapping[str, Array] | None = None,
) -> Trainer:
    """Encode the training split, initialize the weights, and return a trainer for them."""
    vectors = vectors or {}
    specs = weights_of(model, settings)
    tables = [name for name, spec in specs.items() if spec.is_word_table]
    if (vectors or settings.freeze_embeddings) and not tables:
        raise UserError(f"{settings.model} has no word vectors to load or to freeze")
    if settings.freeze_embeddings and model.learns and len(tables) == len(specs):
        raise UserError(
            f"{settings.model} has no weights but its word vectors, so --freeze-embeddings "
            "leaves nothing to train; sim-window is the pointer with fixed vectors"
        )
    _check_sizes(data, model, settings, specs)

    questions = data.train.questions
    examples = prepare(model, model.training_questions(questions), settings)
    words, known = examples.text.words, set(examples.text.words)
    spare = {word: vector for word, vector in vectors.items() if word not in known}
    vocabulary = Vocabulary(words, examples.text.labels, spare)
    weights = initial_weights(specs, vocabulary, settings.seed, model.learns)
    if vectors:
        for name in tables:
            put_vectors(weights[name], words, vectors)

    passages = {question.passage for question in questions}
    origin = Origin(
        name=data.name,
        generated=data.train.generated,
        fingerprint=fingerprint(data),
        used=UsedQuestions([data.train, data.dev]),
        answers=frozenset(question.target for question in questions if question.target),
        entities=frozenset(name for passage in passages for name in passage.mention_names()).union(
            *{question.options for question in questions}
        ),
    )
    on_device = {name: backend.to_device(weight) for name, weight in weights.items()}
    run = Run(settings, model, backend, vocabulary, origin, on_device)
    trainer_class = OwnLoopTrainer if isinstance(model, OwnLoopModel) else Trainer
    trainer = trainer_class(run, examples)
    if model.learns and not len(trainer.usable):
        raise UserError("no training question keeps its answer in memory; raise --memory")
    if user_parts(model):
        _try_first_batch(trainer)
    return trainer


def _check_sizes(
    data: Dataset, model: AnyModel, settings: Settings, specs: dict[str, Weight]
) -> None:
    """Refuse a question that is too large for the model now, and not after the training."""
    if any(spec.has_label_pairs for spec in specs.values()):
        refuse_too_large(settings.model, [ENTITIES], data.train.questions)
    for split in (data.dev, data.test):  # `prepare` checks the training split
        if split:
            refuse_too_large(settings.model, model.limits, split.all_questions)


def _try_first_batch(trainer: Trainer) -> None:
    """Look for the usual mistakes in a user's own model, before any time is spent on training."""
    run, examples = trainer.run, trainer.examples
    batches = cut_into_batches(
        trainer.usable, run.settings.batch_size, long_questions(examples.text)
    )
    if batches:
        batch = examples.batch(batches[0], run.backend)
        answers = run.backend.to_device(examples.text.answers[batches[0]])
        trial_step(run.model, run.weights, batch, answers)


def fingerprint(data: Dataset, vectors: Mapping[str, Array] | None = None) -> str:
    """Return a digest of the questions and vectors, which stays the same if their files move."""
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
