"""From a data set and settings to a model that is ready for its first step."""

import hashlib
from collections.abc import Mapping

from minimemnet.backend import Array, Backend
from minimemnet.data.question import Dataset, Text
from minimemnet.errors import UserError
from minimemnet.experiment.reading import prepare
from minimemnet.experiment.run import Origin, Run
from minimemnet.experiment.trainer import Trainer
from minimemnet.experiment.vocabulary import Vocabulary, initial_weights, put_vectors
from minimemnet.models.base import AnyModel
from minimemnet.settings import Settings


def start_training(
    data: Dataset,
    model: AnyModel,
    settings: Settings,
    backend: Backend,
    vectors: Mapping[str, Array] | None = None,
) -> Trainer:
    vectors, specs = vectors or {}, model.weights(settings)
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
        entities=frozenset(name for passage in passages for name in passage.mention_names()),
    )
    on_device = {name: backend.to_device(weight) for name, weight in weights.items()}
    trainer = Trainer(Run(settings, model, backend, vocabulary, origin, on_device), examples)
    if model.learns and not len(trainer.usable):
        raise UserError("no training question keeps its answer in memory; raise --memory")
    return trainer


def fingerprint(data: Dataset, vectors: Mapping[str, Array] | None = None) -> str:
    """A digest of the questions themselves, so a file may move or be saved again."""
    digest = hashlib.sha256()
    seen: dict[Text, bytes] = {}

    def of_text(text: Text) -> bytes:
        if text not in seen:
            parts = (*text.tokens, str(text.sentence_ends), str(text.mentions))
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
