"""Keep the words and labels that a model has rows for, and make rows for all the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.data.batches import Examples
from minimemnet.data.encoding import Encoded
from minimemnet.models.base import LABELS, WORDS, Weight
from minimemnet.nn.gradients import Weights
from minimemnet.support.seeding import rng_for


@dataclass(frozen=True)
class Vocabulary:
    """A vocabulary is made from the training split alone."""

    words: list[str]
    labels: list[str]
    # Pretrained vectors for words outside `words`. They are never trained.
    spare_vectors: Mapping[str, Array] = field(default_factory=dict)

    def shape(self, weight: Weight) -> tuple[int, ...]:
        sizes = {WORDS: len(self.words), LABELS: len(self.labels)}
        return tuple(sizes[axis] if isinstance(axis, str) else axis for axis in weight.shape)

    @cached_property
    def ids(self) -> dict[str, dict[str, int]]:
        lists = {WORDS: self.words, LABELS: self.labels}
        return {axis: {name: i for i, name in enumerate(names)} for axis, names in lists.items()}


def from_spelling(name: str, weight: Weight, words: Sequence[str]) -> Array:
    """Draw rows like initial ones, but seeded by each word, so that a word matches itself."""
    shape = tuple(map(int, weight.shape[1:]))
    rows = [weight.start(rng_for(name, word), shape) for word in words]
    return np.array(rows, np.float32).reshape(len(words), *shape)


def put_vectors(table: Array, words: Sequence[str], vectors: Mapping[str, Array]) -> None:
    """Overwrite the row of each word that has a vector as wide as the table."""
    for row, word in zip(table, words, strict=True):
        if word in vectors and vectors[word].shape == row.shape:
            row[:] = vectors[word]


def initial_weights(
    specs: dict[str, Weight], vocabulary: Vocabulary, seed: int, learns: bool = True
) -> Weights:
    """Draw the weights on the host, seeded by their names, so that all backends start alike."""
    return {
        name: from_spelling(name, spec, vocabulary.words)
        if spec.is_word_table and not learns
        else np.asarray(
            spec.start(rng_for("start", name, seed), vocabulary.shape(spec)), np.float32
        )
        for name, spec in specs.items()
    }


def merge_unknown_labels(text: Encoded, vocabulary: Vocabulary) -> None:
    """Give one id to all of a split's labels that training never saw, since all get zero weights.

    A weight for each pair of labels then grows with the run's labels, and not with the split's.
    """
    is_known = np.array([label in vocabulary.ids[LABELS] for label in text.labels])
    is_kept = is_known | (np.cumsum(~is_known) == 1)  # the first unknown label stands for them all
    new_ids = np.cumsum(is_kept) - 1
    new_ids[~is_known] = new_ids[is_known.argmin()]
    text.candidates.values[:] = new_ids[text.candidates.values]
    text.labels[:] = [text.labels[i] for i in np.flatnonzero(is_kept)]


class Lookup:
    """A lookup gives a model's weights in another split's numbering, with only the rows needed.

    An unknown word gets its row from its spelling. An unknown label gets zeros, and so scores 0.
    """

    def __init__(
        self, specs: dict[str, Weight], vocabulary: Vocabulary, examples: Examples, backend: Backend
    ) -> None:
        self.specs = specs
        text = examples.text
        ids = {
            axis: np.array([vocabulary.ids[axis].get(name, -1) for name in names])
            for axis, names in ((WORDS, text.words), (LABELS, text.labels))
        }
        unknown = {axis: np.flatnonzero(ids[axis] < 0) for axis in ids}
        # Drawing a row is slow, and most words of a passage are in no window.
        unknown[WORDS] = unknown[WORDS][examples.words_read()[unknown[WORDS]]]
        self.ids = {axis: backend.to_device(np.maximum(ids[axis], 0)) for axis in ids}
        self.unknown = {axis: backend.to_device(unknown[axis]) for axis in ids}
        new_words = [text.words[i] for i in unknown[WORDS]]
        self.new_rows = {}
        for name, spec in specs.items():
            if spec.is_word_table:
                rows = from_spelling(name, spec, new_words)
                put_vectors(rows, new_words, vocabulary.spare_vectors)
                self.new_rows[name] = backend.to_device(rows)

    def __call__(self, weights: Weights) -> Weights:
        found = {}
        for name, weight in weights.items():
            for position, axis in enumerate(self.specs[name].shape):
                if isinstance(axis, str):
                    weight = weight.take(self.ids[axis], axis=position)
                    weight.swapaxes(0, position)[self.unknown[axis]] = self.new_rows.get(name, 0)
            found[name] = weight
        return found
