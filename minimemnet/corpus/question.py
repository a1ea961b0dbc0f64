"""The question type that every reader produces and every model starts from."""

from collections.abc import Iterable
from dataclasses import dataclass

GAP = "@placeholder"  # the token that stands in a query's gap, however the file wrote it


@dataclass(frozen=True, slots=True, eq=False)
class Text:
    """A passage or a query. Questions that share a passage hold the same `Text` object."""

    tokens: tuple[str, ...]  # as written; a multi-word entity is one token, with spaces inside
    sentence_ends: tuple[int, ...]  # one past each sentence's last token, ascending
    mentions: tuple[int, ...]  # the positions of the tokens that are entities, ascending
    typed: str = ""  # for display: the text that the tokens were cut from, if we cut them

    def mention_names(self) -> list[str]:
        """The entity at each mention. An entity's name is its lower-cased text."""
        return [self.tokens[position].lower() for position in self.mentions]

    def entities(self) -> dict[str, str]:
        """Each entity's name and its first spelling, in order of first occurrence."""
        spellings: dict[str, str] = {}
        for position in self.mentions:
            spellings.setdefault(self.tokens[position].lower(), self.tokens[position])
        return spellings

    def sentences(self) -> list[tuple[str, ...]]:
        starts = (0, *self.sentence_ends)
        return [
            self.tokens[start:end] for start, end in zip(starts, self.sentence_ends, strict=False)
        ]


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
