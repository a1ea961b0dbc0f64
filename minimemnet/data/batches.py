"""Make batches of encoded questions. No batch holds an answer, so no model can look at one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from minimemnet.backend import Array, Backend, Bags
from minimemnet.corpus.question import Question
from minimemnet.data.encoding import Encoded
from minimemnet.data.ragged import Ragged
from minimemnet.data.windows import Memories, select_slots
from minimemnet.support.seeding import rng_for

Encoder: TypeAlias = Callable[[Backend, Array], Bags]


@dataclass
class Batch:
    """Every model gets a batch. Its fields are on the host, and its properties on the device.

    A property is computed and sent when it is first read, so a model pays only for what it reads.
    """

    backend: Backend
    label_ids: Array  # (B, K) the label of each candidate that may be chosen, or else 0
    # This is true if the scores will choose answers, and false if they will be trained.
    is_answering: bool = field(default=False, kw_only=True)

    @cached_property
    def mask(self) -> Array:
        """This (B, K) array is true for the candidates that may be chosen."""
        return self.backend.to_device(self.label_ids != 0)

    @cached_property
    def labels(self) -> Bags:
        """These (B, K, 1) bags hold the label of each candidate."""
        return self.backend.bags(self.label_ids[:, :, None])


class Examples:
    """Examples are a split as one model sees it. A subclass adds what its model reads."""

    def __init__(self, text: Encoded) -> None:
        self.text = text
        counts = text.candidates.lengths[text.passage_of]
        # N rows: which of the passage's candidates a question may choose
        self.allowed = Ragged.from_lengths(np.ones(counts.sum(), bool), counts)

    def answerable(self) -> Array:
        """Return (N,): whether each training question's answer is still among its candidates."""
        answers = self.text.answers
        is_allowed: Array = (answers >= 0) & self.allowed.values[self.allowed.starts[:-1] + answers]
        return is_allowed

    def shortlist(self, size: int, seed: int, questions: Sequence[Question] = ()) -> None:
        """Allow only the answer and others drawn at random, `size` in all. This is the oracle."""
        for i, question in enumerate(questions or self.text.questions):
            if question.target in question.candidates():
                names, allowed = list(question.candidates()), self.allowed.row(i)
                rng = rng_for("candidates", seed, *question.query.tokens, *names)
                answer, others = names.index(question.target), np.flatnonzero(allowed)
                others = rng.permutation(others[others != answer])
                allowed[others[size - int(allowed[answer]) :]] = False

    def start_epoch(self, number: int) -> None:
        """Prepare for an epoch of training. Override it if batches change as training goes on."""

    def words_read(self) -> Array:
        """Return (V,): whether some batch may hold each word of the split."""
        return np.ones(len(self.text.words), bool)

    def label_ids(self, indices: Array) -> Array:
        ids: Array = self.text.candidates[self.text.passage_of[indices]] * self.allowed[indices]
        return ids

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> Batch:
        """Return the questions at `indices` as a batch.

        `rng` draws the dropout masks. It is `None` at evaluation.
        """
        return Batch(backend, self.label_ids(indices))

    def spans(self, i: int) -> Array:
        """Return (n, 2): the tokens of the passage under each attention weight of question i."""
        return np.empty((0, 2), int)

    def owners(self, i: int) -> Array:
        """Return (n,): the candidate under each attention weight of question i, or -1 for none."""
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
        """These (B, 1, T) bags hold the words around each query's gap."""
        return self.encoder(self.backend, self.query_ids)

    @cached_property
    def query_and_keys(self) -> Bags:
        """These (B, 1 + M, T) bags hold the query, and the windows that are compared with it.

        Those windows are the keys. Both read E, so as one set of bags they give one gradient.
        """
        (B, M, T), query_length = self.key_ids.shape, self.query_ids.shape[2]
        ids = np.zeros((B, 1 + M, max(T, query_length)), self.key_ids.dtype)
        ids[:, :1, :query_length], ids[:, 1:, :T] = self.query_ids, self.key_ids
        return self.encoder(self.backend, ids)

    @cached_property
    def values(self) -> Bags:
        """These (B, M, T) bags hold the words that are read from each window."""
        return self.encoder(self.backend, self.value_ids)

    @cached_property
    def window_mask(self) -> Array:
        """This (B, M) array is true for the windows that are not padding."""
        return self.backend.to_device(self.owner_label_ids != 0)

    @cached_property
    def owners(self) -> Array:
        return self.backend.to_device(self.owner_ids)

    @cached_property
    def owner_labels(self) -> Array:
        return self.backend.to_device(self.owner_label_ids)


def plain_encoder(backend: Backend, ids: Array) -> Bags:
    """Return bags in which every word counts the same, as in Eq. 1."""
    return backend.bags(ids)


class WindowExamples(Examples):
    """In training, a question keeps at most `size` windows, whose entities are its candidates."""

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

    def words_read(self) -> Array:
        if type(self) is not WindowExamples:  # A subclass may read more than the windows.
            return super().words_read()
        is_read = np.zeros(len(self.text.words), bool)
        for ids in (self.memories.queries, self.memories.keys, self.memories.values):
            is_read[ids.values if isinstance(ids, Ragged) else ids] = True
        return is_read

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
