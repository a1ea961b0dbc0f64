"""Define the questions that every format is read into, and that every model starts from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from minimemnet.support.errors import UserError

GAP = "@placeholder"  # the token that stands in a query's gap, however the file wrote it

Pieces = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Text:
    """A text is a passage or a query. Questions that share a passage hold the same object."""

    tokens: tuple[str, ...]  # as written; a multi-word entity is one token, with spaces inside
    sentence_ends: tuple[int, ...]  # one past each sentence's last token, ascending
    mentions: tuple[int, ...]  # the positions of the tokens that are entities, ascending
    typed: str = ""  # for display: the file's own text, if we cut it into tokens or cleaned it

    def mention_names(self) -> list[str]:
        """Return the entity at each mention. An entity's name is its lower-cased text."""
        tokens = self.tokens
        return [tokens[position].lower() for position in self.mentions]

    def entities(self) -> dict[str, str]:
        """Return each entity's name and its first spelling, in order of first occurrence."""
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
        """Return the tokens in the pieces in which they are stored. Texts may share a piece."""
        return (self.tokens,)


class OverlappingText(Text):
    """This passage shares its sentences with its neighbours, as those of CBT do.

    It holds the sentences, and joins them only when its tokens are asked for.
    """

    __slots__ = ("_names", "_sentences")
    _sentences: Pieces
    _names: tuple[str, ...]  # the entity at each mention

    def __new__(cls, **fields: Any) -> Text:  # type: ignore[misc]
        """Make a plain text when `dataclasses.replace` asks for a copy."""
        return Text(**fields)

    @classmethod
    def of(
        cls,
        sentences: Pieces,
        ends: tuple[int, ...],
        mentions: tuple[int, ...],
        names: tuple[str, ...],
        typed: str = "",
    ) -> Text:
        text, assign = object.__new__(cls), object.__setattr__  # a Text is frozen
        assign(text, "_sentences", sentences)
        assign(text, "sentence_ends", ends)
        assign(text, "mentions", mentions)
        assign(text, "_names", names)
        assign(text, "typed", typed)
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._sentences, self.sentence_ends, self.mentions, self._names, self.typed
        return OverlappingText.of, parts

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
    """A question asks which candidate answers the query or, in a cloze question, fills its gap."""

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
    fault: str = ""  # why no model can be asked this question, such as a query with no gap
    number: int = 0  # its place in its file, from 1

    @property
    def gap(self) -> int:
        """This is the gap's position in the query, or -1 if there is none."""
        return self.query.tokens.index(GAP) if GAP in self.query.tokens else -1

    @property
    def is_answerable(self) -> bool:
        return self.target is not None and not self.fault

    @property
    def answer_name(self) -> str:
        """The answer counts as seen in training by this name, even if it is no candidate."""
        return self.target or next(iter(self.answers), "").lower()

    def candidates(self) -> dict[str, str]:
        """Return each candidate's name and spelling. Scores come in this order."""
        return {option.lower(): option for option in self.options} or self.passage.entities()


def find_target(passage: Text, answers: Iterable[str]) -> str | None:
    """Return the name of the first answer that is an entity of the passage, if any is."""
    names = set(passage.mention_names())
    return next((answer.lower() for answer in answers if answer.lower() in names), None)


@dataclass(frozen=True, slots=True)
class Skipped:
    """No model can be trained on this part of a file, for the reason given."""

    id: str
    reason: str
    # The question still counts in a test score. A mention that PubTator's recipe drops has none.
    question: Question | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, repr=False)
class Split:
    """A split holds the questions of one file, or of one part of a data set."""

    name: str  # for output: a file's name, or such as "toy-clinic dev (generated)"
    questions: tuple[Question, ...]  # those whose answer is among their candidates
    skipped: tuple[Skipped, ...] = ()
    generated: bool = False
    part: str = ""  # "train" or "dev" if it is that part of a data set
    left_out: int = 0  # the questions that were removed because another split or a run has them
    trained_on: int = 0  # the questions that are scored on purpose, although a run has used them
    is_unchecked: bool = False  # true if a run cannot tell whether it has used these questions

    @property
    def unanswerable(self) -> tuple[Question, ...]:
        return tuple(skipped.question for skipped in self.skipped if skipped.question)

    @property
    def all_questions(self) -> tuple[Question, ...]:
        """These questions count in a score: first the answerable ones, and then the others."""
        return self.questions + self.unanswerable

    def __repr__(self) -> str:
        return f"<Split {self.name}: {len(self.questions)} questions, {len(self.skipped)} skipped>"


def as_split(questions: Split | Iterable[Question]) -> Split:
    """Return a split as it is, or make one of some questions."""
    if isinstance(questions, Split):
        return questions
    chosen = tuple(questions)
    if not chosen or not all(isinstance(question, Question) for question in chosen):
        raise UserError("give a split, such as `data.test`, or one or more of its `questions`")
    return Split("the given questions", chosen)


@dataclass(frozen=True)
class Dataset:
    name: str  # for output; a generated set's name says that it is generated
    train: Split
    dev: Split
    test: Split | None = None
    # Train and dev as they were read, if questions that they shared were then left out.
    as_read: tuple[Split, Split | None] | None = field(default=None, repr=False)
    # The splits that were found to share nothing, so that they need not be compared again.
    separated_from: tuple[Split | None, ...] = field(default=(), repr=False, compare=False)

    @staticmethod
    def of(name: str, splits: Mapping[str, Split]) -> "Dataset":
        return Dataset(name, splits["train"], splits["dev"], splits.get("test"))

    def splits(self) -> dict[str, Split]:
        """Return train, dev and, if there is one, test, each under that name."""
        splits = {"train": self.train, "dev": self.dev}
        return splits if self.test is None else splits | {"test": self.test}
