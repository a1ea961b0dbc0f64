"""Cloze questions from a plain-text book, in the manner of the Children's Book Test.

Twenty sentences are the passage, a name in the next one is blanked, and the candidates are that
name and up to nine other names of the passage.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.files import located, read_lines
from minimemnet.corpus.question import GAP, Dataset, Question, Split
from minimemnet.corpus.splitting import FILE_SHARES, LONG_SENTENCE
from minimemnet.corpus.text import blank, check_length, text_with_names
from minimemnet.corpus.tokenizer import clean_untokenized, sentence_ends, tokenize
from minimemnet.errors import UserError

PASSAGE_SENTENCES = 20
MAX_CANDIDATES = 10

_NEW_BOOK = "_BOOK_TITLE_"  # how CBT's own text files start each book
_GUTENBERG = re.compile(r"\s*\*\*\* ?(START|END) OF TH(E|IS) PROJECT GUTENBERG", re.IGNORECASE)
_TOKENISED_END = re.compile(r" [.!?]+( ['\")]+)*\s*$")
_NOT_NAMES = {"i", "o", "oh", "miss", "sir", "mr", "mrs", "ms", "dr", "st"}


class Sentence(NamedTuple):
    book: int  # no passage spans two books
    line: int  # of its paragraph
    tokens: list[str]


def book_dataset(path: Path) -> tuple[Dataset, int]:
    """Train, dev and test from consecutive stretches of the text, and how many sentences were
    left out because an earlier stretch has them too."""
    sentences = list(_sentences(path))
    if not sentences:
        raise UserError(f"{path}: the file is empty")
    names = _names(sentence.tokens for sentence in sentences)
    test = round(len(sentences) * (1 - FILE_SHARES["test"]))
    dev = test - round(len(sentences) * FILE_SHARES["dev"])
    stretches = {"train": sentences[:dev], "dev": sentences[dev:test], "test": sentences[test:]}
    splits = {}
    used: set[str] = set()
    repeated = 0
    for part, stretch in stretches.items():
        texts = [" ".join(sentence.tokens).lower() for sentence in stretch]
        fresh = [
            sentence for sentence, text in zip(stretch, texts, strict=True) if text not in used
        ]
        used.update(text for text in texts if len(text) > LONG_SENTENCE)
        repeated += len(stretch) - len(fresh)
        questions = tuple(_questions(path, part, fresh, names))
        if not questions:
            raise UserError(
                f"{path}: the {part} part gives no question from its {len(fresh):,} new sentences "
                f"(the text has {len(sentences):,}, with {len(names):,} names). Each needs "
                f"{PASSAGE_SENTENCES + 1} sentences in a row with two capitalised names or more; "
                "use a longer text, of some hundreds of sentences"
            )
        splits[part] = Split(f"{path.name} ({part} part)", questions)
    return Dataset(path.name, **splits), repeated


def _questions(
    path: Path, part: str, sentences: list[Sentence], names: set[str]
) -> Iterator[Question]:
    """At most one question for each sentence."""
    names_in = [[t.lower() for t in s.tokens if t.lower() in names] for s in sentences]
    for last in range(PASSAGE_SENTENCES, len(sentences)):
        first = last - PASSAGE_SENTENCES
        book, line, query = sentences[last]
        present = {name for found in names_in[first:last] for name in found}
        # A name that the query has twice would give itself away.
        choices = [
            name for name, n in Counter(names_in[last]).items() if n == 1 and name in present
        ]
        if sentences[first].book != book or not choices or len(present) < 2:
            continue
        rows = [sentence.tokens for sentence in sentences[first:last]]
        with located(path, line):
            check_length(sum(len(" ".join(row)) + 1 for row in (*rows, query)))
        answer = _shuffled(choices, f"answer {last}")[0]
        others = _shuffled(present - {answer}, f"others {last}")
        candidates = {answer, *others[: MAX_CANDIDATES - 1]}
        gap = [token.lower() for token in query].index(answer)
        yield Question(
            f"{part}.{last + 1}",
            text_with_names(rows, candidates),
            blank(text_with_names([query], candidates), gap),
            answers=(query[gap],),
            target=answer,
        )


def _shuffled(names: Iterable[str], salt: str) -> list[str]:
    """An order that looks random and is the same on every machine."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{salt} {name}".encode()).digest())


def _names(sentences: Iterable[list[str]]) -> set[str]:
    """Words that are capitalised inside a sentence more often than they are in lower case."""
    capitalised: Counter[str] = Counter()
    lower_case: Counter[str] = Counter()
    for tokens in sentences:
        lower_case.update(filter(str.islower, tokens))
        for before, token in pairwise(tokens):
            inside = before[0].isalpha() or before == ","  # not after an opening quote
            if inside and token[0].isupper() and not token.isupper() and token[-1] != ".":
                capitalised[token.lower()] += 1
    return {word for word, n in capitalised.items() if n > lower_case[word]} - _NOT_NAMES


def _sentences(path: Path) -> Iterator[Sentence]:
    """A file whose lines mostly end in a spaced stop is tokenised, one sentence a line."""
    books = list(_books(path))
    lines = [text for book in books for _, text in book]
    tokenised = 2 * sum(bool(_TOKENISED_END.search(text[-20:])) for text in lines) > len(lines)
    for number, book in enumerate(books):
        if tokenised:
            yield from (Sentence(number, line, text.split()) for line, text in book)
            continue
        for line, paragraph in _paragraphs(book):
            tokens = tokenize(paragraph, 0, len(paragraph))
            for start, end in pairwise([0, *sentence_ends(paragraph, tokens), len(tokens)]):
                yield Sentence(number, line, [token.text for token in tokens[start:end]])


def _books(path: Path) -> Iterator[list[tuple[int, str]]]:
    """Each book's numbered lines, without Project Gutenberg's header and licence."""
    book: list[tuple[int, str]] = []
    in_licence = False
    for line, text in read_lines(path):
        if mark := _GUTENBERG.match(text):
            in_licence = mark[1].upper() == "END"
            if in_licence:
                yield book
            book = []
        elif text.lstrip().startswith(_NEW_BOOK):
            yield book
            book = []
        elif not in_licence:
            # Underscores mark _italics_, and neither they nor a gap may reach the files we write.
            text = clean_untokenized(text).replace("_", " ").replace(GAP, " ")
            if text.strip():
                book.append((line, text))
    yield book


def _paragraphs(book: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Runs of lines with no blank line between them."""
    for _, run in groupby(enumerate(book), lambda item: item[1][0] - item[0]):
        lines = [line for _, line in run]
        yield lines[0][0], " ".join(text for _, text in lines)
