"""Prepare a run for training: its vocabulary, its initial weights and its trainer."""

import hashlib
from collections.abc import Mapping

from minimemnet.backend import Array, Backend
from minimemnet.corpus.overlap import UsedQuestions
from minimemnet.corpus.question import Dataset, Text
from minimemnet.models.base import AnyModel, Weight
from minimemnet.models.limits import ENTITIES, refuse_too_large
from minimemnet.models.own_loop import OwnLoopModel
from minimemnet.settings import Settings
from minimemnet.support.console import progress
from minimemnet.support.errors import UserError
from minimemnet.training.batching import cut_into_batches, long_questions
from minimemnet.training.inference import prepare
from minimemnet.training.origin import Origin
from minimemnet.training.run import Run
from minimemnet.training.trainer import OwnLoopTrainer, Trainer
from minimemnet.training.user_models import trial_step, user_parts, weights_of
from minimemnet.training.vocabulary import Vocabulary, initial_weights, put_vectors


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
    entities = {name for passage in passages for name in passage.mention_names()}
    entities.update(*{question.options for question in questions})
    origin = Origin(
        name=data.name,
        generated=data.train.generated,
        fingerprint=fingerprint(data),
        used=UsedQuestions([data.train, data.dev]),
        answers=frozenset(question.target for question in questions if question.target),
        entities=frozenset(entities),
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
        for question in progress(split.questions if split else (), "computing a checksum"):
            digest.update(of_text(question.passage) + of_text(question.query))
            digest.update("\0".join((question.id, *question.answers)).encode())
    for word, vector in (vectors or {}).items():
        digest.update(word.encode() + vector.tobytes())
    return digest.hexdigest()
