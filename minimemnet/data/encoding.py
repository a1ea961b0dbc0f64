"""Turn questions into arrays of ids, once. A passage that questions share is stored once.

Each split numbers its own words and labels. The training split's lists are the model's
vocabulary; to score another split, the model's rows are looked up in that split's order.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, groupby

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.data.naming import Naming
from minimemnet.data.ragged import Ragged
from minimemnet.support.console import progress

PADDING = ""  # word 0 and label 0
GAP_ID = 1  # the word id of the gap
_BLOCK = 1 << 16  # ids that are renumbered at a time, so that no large array is copied


@dataclass(frozen=True)
class EncodedTexts:
    """This holds passages or queries, a row each. Positions count from the start of the row."""

    words: Ragged
    sentence_ends: Ragged
    mentions: Ragged

    def flat(self, positions: Ragged) -> Array:
        """Convert positions within rows to positions in `words.values`."""
        flat: Array = positions.values + np.repeat(self.words.starts[:-1], positions.lengths)
        return flat


@dataclass(frozen=True)
class Encoded:
    """This holds N questions about P passages. Candidates keep their usual order."""

    questions: Sequence[Question]
    words: list[str]  # the word that each word id stands for
    labels: list[str]  # the same for label ids
    passages: EncodedTexts  # P rows
    owners: Ragged  # P rows: the candidate at each mention, or -1
    candidates: Ragged  # P rows: the label id of each candidate
    queries: EncodedTexts  # N rows
    passage_of: Array  # (N,)
    gaps: Array  # (N,) the gap's position in the query, or -1
    answers: Array  # (N,) the candidate that is the answer, or -1 outside training
    is_for_training: bool = True  # Only then does --memory limit the windows.


def encode(questions: Sequence[Question], naming: Naming) -> Encoded:
    word_ids, label_ids = _Ids(PADDING, GAP), _Ids(PADDING)
    passages, queries = _TextRows(word_ids), _TextRows(word_ids)
    owners, candidates = _Rows(), _Rows()
    rows: dict[tuple[Text, tuple[str, ...]], int] = {}  # of each passage, with its options
    passage_of, answers = [], []
    counted = progress(questions, "encoding")
    for key, group in groupby(counted, lambda question: (question.passage, question.options)):
        (passage, options), on_passage = key, list(group)
        in_passage = passage.mention_names()
        entities = dict.fromkeys(in_passage)
        symbols = naming(list(entities), [])
        names = on_passage[0].candidates() if options else entities
        candidate_of = dict(zip(names, count()))
        if key not in rows:
            rows[key] = len(rows)
            passages.add(passage, map(symbols.__getitem__, in_passage))
            owners.add([candidate_of.get(name, -1) for name in in_passage])
            candidates.add([label_ids[symbols.get(name, name)] for name in names])
        for question in on_passage:
            in_query = question.query.mention_names()
            only_in_query = [name for name in dict.fromkeys(in_query) if name not in entities]
            with_query = naming(list(entities), only_in_query) if only_in_query else symbols
            queries.add(question.query, map(with_query.__getitem__, in_query))
            passage_of.append(rows[key])
            answers.append(candidate_of.get(question.target or "", -1))
    encoded = Encoded(
        questions=questions,
        words=word_ids.names,
        labels=label_ids.names,
        passages=passages.finish(),
        owners=owners.finish(),
        candidates=candidates.finish(),
        queries=queries.finish(),
        passage_of=np.array(passage_of),
        gaps=np.array([question.gap for question in questions]),
        answers=np.array(answers),
    )
    _renumber_words(encoded)
    return encoded


def _renumber_words(text: Encoded) -> None:
    """Number the words in the order in which a model meets them: passage, query, next passage.

    A name that occurs only where a symbol has replaced it is dropped.
    """
    _, first_question = np.unique(text.passage_of, return_index=True)  # (P,)
    turns = 2 * first_question, 2 * np.arange(len(text.questions)) + 1
    tables = text.passages.words, text.queries.words
    found = [(-1, 0, 0), (-1, 1, GAP_ID)]  # when each word is met, where in its row, and its id
    for words, turn_of_row in zip(tables, turns, strict=True):
        ids, places = _first_places(words.values, len(text.words))
        turn = turn_of_row[np.searchsorted(words.starts, places, side="right") - 1]
        found += zip(turn.tolist(), places.tolist(), ids.tolist(), strict=True)
    old_ids = list(dict.fromkeys(id for _, _, id in sorted(found)))
    new_ids = np.zeros(len(text.words), np.int32)
    new_ids[old_ids] = np.arange(len(old_ids))
    for words in tables:
        for start in range(0, len(words.values), _BLOCK):
            block = words.values[start : start + _BLOCK]
            block[:] = new_ids.take(block)
    text.words[:] = [text.words[id] for id in old_ids]


def _first_places(values: Array, size: int) -> tuple[Array, Array]:
    """Return the ids below `size` that occur among the values, and where each first does."""
    first, is_new = np.zeros(size, np.int64), np.ones(size, bool)
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        places = np.flatnonzero(is_new.take(block))
        ids, earliest = np.unique(block[places], return_index=True)
        first[ids], is_new[ids] = start + places[earliest], False
    return np.flatnonzero(~is_new), first[~is_new]


class _Ids(dict[str, int]):
    """This dictionary gives each new lower-cased token the next id."""

    def __init__(self, *reserved: str) -> None:
        super().__init__({name: i for i, name in enumerate(reserved)})
        self.names = list(reserved)

    def __missing__(self, token: str) -> int:
        name = token.lower()
        if name not in self:
            self[name] = len(self.names)
            self.names.append(name)
        self[token] = self[name]
        return self[name]


def _packed(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"{len(numbers)}i", *numbers)


class _Rows:
    """This collects the rows of a `Ragged`, at four bytes a number."""

    def __init__(self) -> None:
        self.values, self.starts = bytearray(), [0]

    def add(self, row: Sequence[int]) -> None:
        self.add_packed(_packed(row))

    def add_packed(self, row: bytes) -> None:
        self.values += row
        self.starts.append(len(self.values) // 4)

    def finish(self) -> Ragged:
        return Ragged(np.frombuffer(self.values, np.int32), np.array(self.starts))


class _TextRows:
    def __init__(self, word_ids: _Ids) -> None:
        self.words, self.sentence_ends, self.mentions = _Rows(), _Rows(), _Rows()
        self.symbols: list[int] = []  # the word id that goes in place of each mention
        self.word_id = word_id = word_ids.__getitem__
        # Neighbouring passages of CBT share most of their pieces, which are encoded once.
        self.encode = lru_cache(maxsize=256)(lambda piece: _packed(list(map(word_id, piece))))

    def add(self, text: Text, symbols: Iterable[str]) -> None:
        self.words.add_packed(b"".join(map(self.encode, text.pieces())))
        self.sentence_ends.add(text.sentence_ends)
        self.mentions.add(text.mentions)
        self.symbols += map(self.word_id, symbols)

    def finish(self) -> EncodedTexts:
        texts = EncodedTexts(
            self.words.finish(), self.sentence_ends.finish(), self.mentions.finish()
        )
        texts.words.values[texts.flat(texts.mentions)] = self.symbols
        return texts
