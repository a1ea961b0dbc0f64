"""Turn questions into arrays of ids, once. A passage that questions share is stored once.

Each split numbers its own words and labels. The training split's lists are the model's
vocabulary; to score another split, the model's rows are looked up in that split's order.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from minimemnet.backend import Array
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.data.naming import Naming
from minimemnet.data.ragged import Ragged

PADDING = ""  # word 0 and label 0
GAP_ID = 1  # the word id of the gap


@dataclass(frozen=True)
class EncodedTexts:
    """Passages or queries, a row each. Positions count from the start of the row."""

    words: Ragged
    sentence_ends: Ragged
    mentions: Ragged

    def flat(self, positions: Ragged) -> Array:
        """Positions within rows, as positions in `words.values`."""
        flat: Array = positions.values + np.repeat(self.words.starts[:-1], positions.lengths)
        return flat


@dataclass(frozen=True)
class Encoded:
    """N questions about P passages. Candidates are in the order of `Question.candidates`."""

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


def encode(questions: Sequence[Question], naming: Naming) -> Encoded:
    word_ids, label_ids = _Ids(PADDING, GAP), _Ids(PADDING)
    passages, queries = _TextRows(word_ids), _TextRows(word_ids)
    owners, candidates = _Rows(), _Rows()
    rows: dict[tuple[Text, tuple[str, ...]], int] = {}  # of each passage, with its options
    passage_of, answers = [], []
    for question in questions:
        passage, key = question.passage, (question.passage, question.options)
        entities = passage.entities()
        candidate_of = {name: k for k, name in enumerate(question.candidates())}
        only_in_query = [name for name in question.query.entities() if name not in entities]
        symbols = naming(list(entities), only_in_query)
        if key not in rows:
            rows[key] = len(rows)
            passages.add(passage, symbols)
            owners.add(candidate_of.get(name, -1) for name in passage.mention_names())
            candidates.add(label_ids[symbols.get(name, name)] for name in candidate_of)
        queries.add(question.query, symbols)
        passage_of.append(rows[key])
        answers.append(candidate_of.get(question.target or "", -1))
    return Encoded(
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


class _Ids(dict[str, int]):
    """Gives each new lower-cased token the next id."""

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


class _Rows:
    """Collects the rows of a `Ragged`, at four bytes a number."""

    def __init__(self) -> None:
        self.values, self.starts = array("i"), [0]

    def add(self, row: Iterable[int]) -> None:
        self.values.fromlist(list(row))
        self.starts.append(len(self.values))

    def finish(self) -> Ragged:
        return Ragged(np.asarray(self.values), np.array(self.starts))


class _TextRows:
    def __init__(self, word_ids: _Ids) -> None:
        self.word_ids = word_ids
        self.words, self.sentence_ends, self.mentions = _Rows(), _Rows(), _Rows()

    def add(self, text: Text, symbols: dict[str, str]) -> None:
        tokens = list(text.tokens)
        for position, name in zip(text.mentions, text.mention_names(), strict=True):
            tokens[position] = symbols[name]
        self.words.add(map(self.word_ids.__getitem__, tokens))
        self.sentence_ends.add(text.sentence_ends)
        self.mentions.add(text.mentions)

    def finish(self) -> EncodedTexts:
        return EncodedTexts(
            self.words.finish(), self.sentence_ends.finish(), self.mentions.finish()
        )
