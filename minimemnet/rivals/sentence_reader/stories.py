"""Make batches in which a slot of memory is a sentence, as sparse matrices (`sparse.py`).

A batch reads U words. Its matrices share a table of F = 2U + M rows: the words, the words again
for the part of a vector that depends on the word's place, and the M ages of a sentence.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from minimemnet.backend import Array, Backend
from minimemnet.corpus.formats.babi import is_word
from minimemnet.data.batches import Batch, Examples
from minimemnet.data.encoding import Encoded, EncodedTexts
from minimemnet.data.ragged import Ragged
from minimemnet.rivals.operations.sparse import Sparse
from minimemnet.settings import Settings
from minimemnet.support.console import warn

EMPTY_RATE = 0.15  # in training, the chance that an empty memory follows a sentence
# Without a softmax, what a hop reads grows with the story. Beyond this length it is scaled down,
# or else the gradients of long stories drown those of short ones.
LINEAR_SENTENCES = 8


def linear_share(epoch: int, linear_start: int) -> float:
    """Return the share of the attention that skips the softmax in this epoch.

    It is 1 in the first half of the linear start, and falls evenly towards 0 in the second.
    """
    return min(1.0, max(0.0, (linear_start + 1 - epoch) / (linear_start // 2 + 1)))


@dataclass
class StoryBatch(Batch):
    words: Array  # (U,) on the device
    query: Sparse  # (B, 1, F)
    memory: Sparse  # (B, M, F), in the story's order; the slots left over hold zero vectors
    slots: Array  # (1, M), all true: an empty slot takes part in the softmax, with a score of 0
    candidates: Sparse  # (B, K, F)
    linear_share: float  # how much of the attention skips the softmax; 0 after the linear start
    linear_scale: Array  # (B, 1)


class Entries(NamedTuple):
    """These are entries of a sparse matrix: X[questions, slots, rows] = values."""

    questions: Array
    slots: Array
    rows: Array
    values: Array


class Sentences:
    """This holds the words of the last `most` sentences of each text, without punctuation."""

    def __init__(self, texts: EncodedTexts, is_kept: Array, most: int) -> None:
        ends, counts = texts.flat(texts.sentence_ends), texts.sentence_ends.lengths
        self.counts = np.minimum(counts, most)
        sentence = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))  # of each token
        text = np.repeat(np.arange(len(counts)), counts)[sentence]
        slots = sentence - (np.cumsum(counts) - self.counts)[text]  # below 0 if it is too old
        kept = is_kept[texts.words.values] & (slots >= 0)
        sizes = np.bincount(text[kept], minlength=len(counts))
        self.words, self.slots = Ragged.from_lengths(texts.words.values[kept], sizes), slots[kept]
        lengths = np.bincount(sentence[kept], minlength=len(ends))
        sentence, j = _numbered(lengths)
        self.places = ((j + 0.5) / lengths[sentence] - 0.5).astype(np.float32)  # within ±1/2

    def entries(self, texts: Array) -> Entries:
        """Return an entry for each word of these texts: its text, sentence, id and place."""
        questions, j = _numbered(self.words.lengths[texts])
        at = self.words.starts[texts][questions] + j
        return Entries(questions, self.slots[at], self.words.values[at], self.places[at])


def _numbered(lengths: Array) -> tuple[Array, Array]:
    """Return each element's row and position, for rows of these lengths laid end to end."""
    row = np.repeat(np.arange(len(lengths)), lengths)
    return row, np.arange(len(row)) - (np.cumsum(lengths) - lengths)[row]


class StoryExamples(Examples):
    def __init__(self, text: Encoded, settings: Settings, ingredients: tuple[str, ...]) -> None:
        # The answer layer is a word table, so an answer such as "milk,football" is a word too.
        ids = {word: i for i, word in enumerate(dict.fromkeys([*text.words, *text.labels]))}
        super().__init__(replace(text, words=list(ids)))
        self.word_of_label = np.array([ids[label] for label in text.labels])
        is_kept = np.array([is_word(word) for word in ids])
        self.stories = Sentences(text.passages, is_kept, settings.memory)
        self.queries = Sentences(text.queries, is_kept, len(text.queries.words.values))
        self.settings, self.ingredients, self.linear_share = settings, ingredients, 0.0
        self.has_warned = False

    def start_epoch(self, number: int) -> None:
        linear = self.settings.linear_start
        self.linear_share = linear_share(number, linear)
        if self.settings.epochs <= linear and not self.has_warned:
            self.has_warned = True
            warn(
                f"warning: the first {linear} epochs are the linear start, so this run never "
                "trains the final model; raise --epochs or lower --linear-start"
            )

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> StoryBatch:
        passages, label_ids = self.text.passage_of[indices], self.label_ids(indices)
        (B, K), M, counts = label_ids.shape, self.settings.memory, self.stories.counts[passages]
        story, query = self.stories.entries(passages), self.queries.entries(indices)
        answers = self.word_of_label[label_ids].ravel()
        is_read = np.zeros(len(self.text.words), bool)
        is_read[story.rows] = is_read[query.rows] = is_read[answers] = True
        words, row_of_word = np.flatnonzero(is_read), np.cumsum(is_read) - 1
        U, F = len(words), 2 * len(words) + M

        def encoded(found: Entries) -> list[Entries]:
            """Count each word once in its first row, and by its place in its second row."""
            rows = row_of_word[found.rows]
            parts = [_ones(found.questions, found.slots, rows), found._replace(rows=U + rows)]
            return parts if "position" in self.ingredients else parts[:1]

        def matrix(width: int, parts: list[Entries]) -> Sparse:
            questions, slots, rows, values = map(np.concatenate, zip(*parts, strict=True))
            flat = questions * width + slots, questions * F + rows, values
            return Sparse((B, width, F), *map(backend.to_device, flat))

        memory = encoded(story)
        if "temporal" in self.ingredients:
            questions, slots = _numbered(counts)
            ages = counts[questions] - 1 - slots  # 0 for the latest sentence
            if rng is not None and "empty-memories" in self.ingredients:
                # An empty memory is a zero vector. All it does is to age the sentences before it.
                empties = np.cumsum(rng.random((B, M)) < EMPTY_RATE, axis=1)
                ages = np.minimum(ages + empties[questions, ages], M - 1)
            memory.append(_ones(questions, slots, 2 * U + ages))
        scale = (0.5 * np.minimum(1, LINEAR_SENTENCES / counts[:, None])).astype(np.float32)
        return StoryBatch(
            backend=backend,
            label_ids=label_ids,
            words=backend.to_device(words),
            query=matrix(1, encoded(query._replace(slots=np.zeros_like(query.slots)))),
            memory=matrix(M, memory),
            slots=backend.xp.ones((1, M), bool),
            candidates=matrix(K, [_ones(*_numbered(np.full(B, K)), row_of_word[answers])]),
            linear_share=self.linear_share,
            linear_scale=backend.to_device(scale),
        )

    def spans(self, i: int) -> Array:
        passage = self.text.passage_of[i]
        bounds = np.concatenate([[0], self.text.passages.sentence_ends.row(passage)])
        return np.stack([bounds[:-1], bounds[1:]], axis=1)[-self.stories.counts[passage] :]

    def owners(self, i: int) -> Array:
        return np.full(self.stories.counts[self.text.passage_of[i]], -1)


def _ones(questions: Array, slots: Array, rows: Array) -> Entries:
    return Entries(questions, slots, rows, np.ones(len(rows), np.float32))
