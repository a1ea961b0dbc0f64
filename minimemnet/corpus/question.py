"""The question type that every reader produces and every model starts from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

GAP = "@placeholder"  # the token that stands in a query's gap, however the file wrote it

Pieces = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Text:
    """A passage or a query. Questions that share a passage hold the same `Text` object."""

    tokens: tuple[str, ...]  # as written; a multi-word entity is one token, with spaces inside
    sentence_ends: tuple[int, ...]  # one past each sentence's last token, ascending
    mentions: tuple[int, ...]  # the positions of the tokens that are entities, ascending
    typed: str = ""  # for display: the text that the tokens were cut from, if we cut them

    def mention_names(self) -> list[str]:
        """The entity at each mention. An entity's name is its lower-cased text."""
        tokens = self.tokens
        return [tokens[position].lower() for position in self.mentions]

    def entities(self) -> dict[str, str]:
        """Each entity's name and its first spelling, in order of first occurrence."""
        return self._entities().copy()

    @lru_cache(maxsize=32)  # noqa: B019 (the questions on one passage come together)
    def _entities(self) -> dict[str, str]:
        spellings: dict[str, str] = {}
        for spelling in map(self.tokens.__getitem__, self.mentions):
            spellings.setdefault(spelling.lower(), spelling)
        return spellings

    def sentences(self) -> list[tuple[str, ...]]:
        return [self.tokens[start:end] for start, end in pairwise((0, *self.sentence_ends))]

    def pieces(self) -> Pieces:
        """The tokens in the runs in which they are stored. Texts may share a run."""
        return (self.tokens,)


class OverlappingText(Text):
    """A passage that shares its sentences with its neighbours, as those of CBT do.

    It holds the sentences, and joins them only when its tokens are asked for.
    """

    __slots__ = ("_names", "_sentences")
    _sentences: Pieces
    _names: tuple[str, ...]  # the entity at each mention

    def __new__(cls, **fields: Any) -> Text:  # type: ignore[misc]
        """A copy that `dataclasses.replace` makes is a plain text."""
        return Text(**fields)

    @classmethod
    def of(
        cls,
        sentences: Pieces,
        ends: tuple[int, ...],
        mentions: tuple[int, ...],
        names: tuple[str, ...],
    ) -> Text:
        text, assign = object.__new__(cls), object.__setattr__  # a Text is frozen
        assign(text, "_sentences", sentences)
        assign(text, "sentence_ends", ends)
        assign(text, "mentions", mentions)
        assign(text, "_names", names)
        assign(text, "typed", "")
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return OverlappingText.of, (self._sentences, self.sentence_ends, self.mentions, self._names)

    @property
    @lru_cache(maxsize=32)  # noqa: B019 (the few texts in use stay joined)
    def tokens(self) -> tuple[str, ...]:
        tokens: list[str] = []
        for sentence in self._sentences:
            tokens += sentence
        return tuple(tokens)

    def mention_names(self) -> list[str]:
        return list(self._names)

    def sentences(self) -> list[tuple[str, ...]]:
        return list(self._sentences)

    def pieces(self) -> Pieces:
        return self._sentences


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    """Which candidate answers the query? In a cloze question, it fills the query's gap."""

    id: str
    passage: Text
    query: Text  # holds GAP at most once
    answers: tuple[str, ...]  # every accepted answer, the blanked text first; empty if unknown
    target: str | None  # the name of the first accepted answer that is a candidate
    options: tuple[str, ...] = ()  # the candidates, if they are not the passage's entities
    ignores_marks: bool = False  # CliCR's scorer drops punctuation and articles from answers
    any_word: bool = False  # as in bAbI: a run replaces `options` by the words that it knows
    task: str = ""  # scores are also given by task
    support: tuple[int, ...] = ()  # the sentences that the answer rests on; no model sees them

    @property
    def gap(self) -> int:
        """The gap's position in the query, or -1 if there is none."""
        return self.query.tokens.index(GAP) if GAP in self.query.tokens else -1

    def candidates(self) -> dict[str, str]:
        """Each candidate's name and spelling. Scores and probabilities come in this order."""
        return {option.lower(): option for option in self.options} or self.passage.entities()


def find_target(passage: Text, answers: Iterable[str]) -> str | None:
    """The name of the first answer that is an entity of the passage, if any is."""
    names = set(passage.mention_names())
    return next((answer.lower() for answer in answers if answer.lower() in names), None)


@dataclass(frozen=True, slots=True)
class Skipped:
    """A question that a file holds and no model can answer."""

    id: str
    reason: str


@dataclass(frozen=True, repr=False)
class Split:
    """The questions of one file, or of one part of a data set."""

    name: str  # for output: a file's name, or such as "toy-clinic dev (generated)"
    questions: tuple[Question, ...]
    skipped: tuple[Skipped, ...] = ()
    generated: bool = False

    def __repr__(self) -> str:
        return f"<Split {self.name}: {len(self.questions)} questions, {len(self.skipped)} skipped>"


@dataclass(frozen=True)
class Dataset:
    name: str  # for output; a generated set's name says that it is generated
    train: Split
    dev: Split
    test: Split | None = None

    def splits(self) -> dict[str, Split]:
        """Return train, dev and, if there is one, test, each under that name."""
        splits = {"train": self.train, "dev": self.dev}
        return splits if self.test is None else splits | {"test": self.test}
