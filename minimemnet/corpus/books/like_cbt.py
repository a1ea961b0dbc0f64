"""Make training questions by the recipe of the Children's Book Test's named-entity part.

Of every 21 sentences in a row, each entity of the last that the first 20 also have is blanked
in turn. The ten candidates are single words of the passage: entities first, then common nouns.
CBT found both with a tagger. The rules here imitate what that tagger did on the validation books.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from tqdm import tqdm

from minimemnet.corpus.books import treebank
from minimemnet.corpus.books.names import Names
from minimemnet.corpus.books.reading import Book, read_books
from minimemnet.support.atomic import atomic_file
from minimemnet.support.errors import UserError

PASSAGE_SENTENCES = 20
CANDIDATES = 10
RARE = 1 / 200_000  # a noun with a smaller share of all the books' tokens passes for an entity
NOUN_SHARE = 0.05  # of a noun's occurrences, at least this many are as in "the house of"

# CBT's entities include times, ordinals and a few other words.
_TAGGED_WORDS = {
    *("day", "days", "night", "nights", "morning", "evening", "afternoon", "year", "years"),
    *("month", "months", "week", "weeks", "hour", "hours", "minute", "minutes"),
    *("first", "second", "third", "left", "right", "fire", "storm", "war"),
}
_DETERMINERS = {"the", "a", "an", "his", "her", "my", "your", "their", "our", "its"}
_AFTER_NOUN = {*",.;:!?", "of", "in", "to", "was", "were", "had", "with"}

Sentences = list[list[str]]
_T = TypeVar("_T")


class CbtQuestion(NamedTuple):
    query: int  # the number of the blanked sentence in its book, from 0
    gap: int  # the answer's position in that sentence
    candidates: list[str]


def write_questions(paths: Sequence[Path], out: Path) -> tuple[int, int]:
    """Write the questions of these files' books, and return the numbers of questions and books."""
    books = [book_sentences(book) for path in paths for book in read_books(path)]
    tagger = Tagger(books)
    count = 0
    with atomic_file(out) as file:
        for sentences in tqdm(books, unit="book", leave=False, disable=None):
            for question in make_questions(sentences, tagger):
                file.write(to_text(sentences, question).encode())
                count += 1
        if not count:
            raise UserError(
                f"{paths[0]}: no question. Each needs {PASSAGE_SENTENCES} English sentences with "
                f"{CANDIDATES} names and nouns, and one of those names in the next sentence"
            )
    return count, len(books)


def book_sentences(book: Book) -> Sentences:
    if book.tokenized:
        return [text.split() for _, text in book.lines]
    return list(treebank.sentences(treebank.tokenize(" ".join(text for _, text in book.lines))))


class Tagger:
    """A tagger tells entities and common nouns from other words, by how the books use them."""

    def __init__(self, books: Iterable[Sentences]) -> None:
        counts: Counter[str] = Counter()
        as_noun: Counter[str] = Counter()
        for tokens in chain.from_iterable(books):
            counts.update(tokens)
            as_noun.update(
                word
                for before, word, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
                if after in _AFTER_NOUN and before.lower() in _DETERMINERS and word.islower()
            )
        self.nouns = {word for word, n in as_noun.items() if n >= NOUN_SHARE * counts[word]}
        # The tagger took the nouns that it did not know, such as "window-sill", for entities.
        rare = RARE * counts.total()
        self.entity_words = _TAGGED_WORDS | {n for n in self.nouns if "-" in n or counts[n] < rare}

    def entities(self, sentences: Sentences) -> list[list[int]]:
        """Return the entities' positions in each sentence of a book.

        A name counts by its last word.
        """
        names = Names(sentences)
        found = []
        for tokens in sentences:
            positions = [p for p, word in enumerate(tokens) if word in self.entity_words]
            last_words = (end - 1 for _, end in names.spans(tokens))
            positions += [p for p in last_words if tokens[p].lower() in names.words]
            found.append(sorted(positions))
        return found


def make_questions(sentences: Sentences, tagger: Tagger) -> Iterator[CbtQuestion]:
    """Make one book's questions. The random choices are seeded by the query."""
    positions = tagger.entities(sentences)
    entities = [[row[p] for p in own] for row, own in zip(sentences, positions, strict=True)]
    nouns = [[word for word in row if word in tagger.nouns] for row in sentences]
    for last in range(PASSAGE_SENTENCES, len(sentences)):
        passage, query = slice(last - PASSAGE_SENTENCES, last), sentences[last]
        if not positions[last]:
            continue
        words = set(chain.from_iterable(sentences[passage]))
        rng = random.Random(" ".join(query))
        gaps = {query[position]: position for position in _shuffled(positions[last], rng)}
        for answer, gap in gaps.items():
            if answer not in words:
                continue
            pools = (
                dict.fromkeys(chain.from_iterable(kind[passage])) for kind in (entities, nouns)
            )
            candidates = {answer.lower(): answer}
            for word in chain.from_iterable(_shuffled(list(pool), rng) for pool in pools):
                candidates.setdefault(word.lower(), word)
                if len(candidates) == CANDIDATES:
                    yield CbtQuestion(last, gap, sorted(candidates.values()))
                    break


def to_text(sentences: Sentences, question: CbtQuestion) -> str:
    """Return a question as CBT's files have it: 21 numbered lines and a blank one."""
    last, gap, candidates = question
    query = sentences[last]
    rows = [*sentences[last - PASSAGE_SENTENCES : last], [*query[:gap], "XXXXX", *query[gap + 1 :]]]
    lines = "\n".join(f"{number} {' '.join(row)}" for number, row in enumerate(rows, 1))
    return f"{lines}\t{query[gap]}\t\t{'|'.join(candidates)}\n\n"


def _shuffled(items: Sequence[_T], rng: random.Random) -> list[_T]:
    return sorted(items, key=lambda _: rng.random())  # only `random()` is stable across versions
