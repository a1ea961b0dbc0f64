"""State how large a question may be, for the models whose cost grows with the square of a size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from minimemnet.corpus.question import Question, Text
from minimemnet.support.errors import UserError


@dataclass(frozen=True)
class Limit:
    """A question may have at most `most` of the things that `count` counts."""

    what: str  # those things, in the plural
    count: Callable[[Question], int]
    most: int


def refuse_too_large(model: str, limits: Iterable[Limit], questions: Sequence[Question]) -> None:
    """Raise an error that names the first question which exceeds a limit."""
    for limit in limits:
        for question in questions:
            count = limit.count(question)
            if count > limit.most:
                raise UserError(
                    f"question {question.id} has {count:,} {limit.what}, and {model} takes at most "
                    f"{limit.most:,}; shorten or remove it, or use pointer, which has no such limit"
                )


def length(text: Text) -> int:
    """Return the number of tokens in a passage or a query."""
    return text.sentence_ends[-1] if text.sentence_ends else 0


def entities(question: Question) -> int:
    return len(question.passage.entities())


def _token_pairs(question: Question) -> int:
    return length(question.passage) * length(question.query)


def _padded_sentences(question: Question) -> int:
    ends = question.passage.sentence_ends
    lengths = [end - start for start, end in pairwise((0, *ends))]
    return len(ends) * max([*lengths, length(question.query)])


# For a model that compares every token of the query with every token of the passage.
TOKEN_PAIRS = Limit("pairs of a passage token and a query token", _token_pairs, 10_000_000)
# For training a model that has a weight for every pair of labels.
ENTITIES = Limit("entities in its passage", entities, 10_000)
# For a memory of sentences, which are padded to the length of the longest.
PADDED_SENTENCES = Limit(
    "tokens once every sentence is padded to the longest", _padded_sentences, 2_000_000
)
