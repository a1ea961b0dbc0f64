"""From encoded questions to batches. No batch holds an answer, so no model can look at one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend, Bags
from minimemnet.corpus.question import Question
from minimemnet.data.encoding import Encoded
from minimemnet.data.ragged import Ragged
from minimemnet.data.windows import Memories, select_slots
from minimemnet.seeding import rng_for

Encoder: TypeAlias = Callable[[Backend, Array], Bags]


@dataclass
class Batch:
    """What every model gets. Fields are on the host; properties move to the device when used."""

    backend: Backend
    label_ids: Array  # (B, K) the label of each candidate that may be chosen, or else 0
    is_answering = False  # true when the scores will choose answers, and not be trained

    @cached_property
    def mask(self) -> Array:
        """(B, K): the candidates that may be chosen."""
        return self.backend.to_device(self.label_ids != 0)

    @cached_property
    def labels(self) -> Bags:
        """(B, K, 1)"""
        return self.backend.bags(self.label_ids[:, :, None])

    def send(self) -> None:
        """Move the properties to the device now, so that a GPU can take them in one transfer."""
        _ = self.mask


class Examples:
    """A split as one model sees it. A subclass adds what its model reads."""

    def __init__(self, text: Encoded) -> None:
        self.text = text
        counts = text.candidates.lengths[text.passage_of]
        # N rows: which of the passage's candidates a question may choose
        self.allowed = Ragged.from_lengths(np.ones(counts.sum(), bool), counts)

    def answerable(self) -> Array:
        """(N,): whether a training question's answer is still among its candidates."""
        answers = self.text.answers
        is_allowed: Array = (answers >= 0) & self.allowed.values[self.allowed.starts[:-1] + answers]
        return is_allowed

    def shortlist(self, size: int, seed: int, questions: Sequence[Question] = ()) -> None:
        """The oracle: allow only the answer and others drawn at random, `size` in all."""
        for i, question in enumerate(questions or self.text.questions):
            if question.target in question.candidates():
                names, allowed = list(question.candidates()), self.allowed.row(i)
                rng = rng_for("candidates", seed, *question.query.tokens, *names)
                answer, others = names.index(question.target), np.flatnonzero(allowed)
                others = rng.permutation(others[others != answer])
                allowed[others[size - int(allowed[answer]) :]] = False

    def start_epoch(self, number: int) -> None:
        """Called before each epoch of training, for batches that change as training goes on."""

    def label_ids(self, indices: Array) -> Array:
        ids: Array = self.text.candidates[self.text.passage_of[indices]] * self.allowed[indices]
        return ids

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> Batch:
        """The questions at `indices`.

        `rng` draws the dropout masks. It is `None` at evaluation.
        """
        return Batch(backend, self.label_ids(indices))

    def spans(self, i: int) -> Array:
        """(n, 2): the tokens of the passage under each of question i's attention weights."""
        return np.empty((0, 2), int)

    def owners(self, i: int) -> Array:
        """(n,): the candidate under each of question i's attention weights, or -1 for none."""
        return np.empty(0, int)


@dataclass
class WindowBatch(Batch):
    encoder: Encoder
    query_ids: Array  # (B, 1, T)
    key_ids: Array  # (B, M, T)
    value_ids: Array  # (B, M, T)
    owner_ids: Array  # (B, M) the candidate at each window's centre
    owner_label_ids: Array  # (B, M) its label, or 0 for a window that is padding

    @cached_property
    def query(self) -> Bags:
        """(B, 1, T)"""
        return self.encoder(self.backend, self.query_ids)

    @cached_property
    def query_and_keys(self) -> Bags:
        """(B, 1 + M, T): both read E, so as one set of bags they give one gradient."""
        (B, M, T), query_length = self.key_ids.shape, self.query_ids.shape[2]
        ids = np.zeros((B, 1 + M, max(T, query_length)), self.key_ids.dtype)
        ids[:, :1, :query_length], ids[:, 1:, :T] = self.query_ids, self.key_ids
        return self.encoder(self.backend, ids)

    @cached_property
    def values(self) -> Bags:
        """(B, M, T)"""
        return self.encoder(self.backend, self.value_ids)

    @cached_property
    def window_mask(self) -> Array:
        """(B, M): the windows that are real."""
        return self.backend.to_device(self.owner_label_ids != 0)

    @cached_property
    def owners(self) -> Array:
        return self.backend.to_device(self.owner_ids)

    @cached_property
    def owner_labels(self) -> Array:
        return self.backend.to_device(self.owner_label_ids)

    def send(self) -> None:
        _: object = self.mask, self.labels, self.window_mask, self.owners, self.owner_labels
        if self.encoder is plain_encoder:  # another may compute on the device
            _ = self.query_and_keys, self.values


def plain_encoder(backend: Backend, ids: Array) -> Bags:
    """Every word of a bag counts the same, as in Eq. 1."""
    return backend.bags(ids)


class WindowExamples(Examples):
    """Questions with at most `size` slots of memory. Candidates are the entities in those slots."""

    def __init__(
        self, text: Encoded, memories: Memories, size: int, encoder: Encoder = plain_encoder
    ) -> None:
        super().__init__(text)
        self.memories, self.encoder = memories, encoder
        self.slots = select_slots(text, memories, size)
        for i in np.flatnonzero(self.slots.lengths < np.diff(memories.starts)[text.passage_of]):
            allowed = self.allowed.row(i)
            allowed[:] = False
            allowed[memories.candidates_in(text, text.passage_of[i], self.slots.row(i))] = True

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> WindowBatch:
        text, memories = self.text, self.memories
        slots, real = self.slots[indices], self.slots.mask(indices)  # (B, M)
        keys = memories.keys[slots] * real[:, :, None]
        same = memories.values is memories.keys
        values = keys if same else memories.values[slots] * real[:, :, None]
        owners = memories.owners[slots] * real
        first_label = text.candidates.starts[text.passage_of[indices], None]
        return WindowBatch(
            backend=backend,
            label_ids=self.label_ids(indices),
            encoder=self.encoder,
            query_ids=memories.queries[indices][:, None, :],
            key_ids=keys,
            value_ids=values,
            owner_ids=owners,
            owner_label_ids=text.candidates.values[first_label + owners] * real,
        )

    def spans(self, i: int) -> Array:
        spans: Array = self.memories.spans[self.slots.row(i)]
        return spans

    def owners(self, i: int) -> Array:
        owners: Array = self.memories.owners[self.slots.row(i)]
        return owners
