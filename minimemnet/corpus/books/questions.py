"""Make cloze questions from plain-text books, in the manner of the Children's Book Test.

Twenty sentences are the passage, a name in the next one is blanked, and the candidates are that
name and up to nine other names of the passage.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.books.names import Names, split_sentences
from minimemnet.corpus.books.reading import Book, read_books
from minimemnet.corpus.files import located
from minimemnet.corpus.question import Dataset, Question, Split
from minimemnet.corpus.splitting import FILE_SHARES, LONG_SENTENCE
from minimemnet.corpus.text import blank, check_length, text_with_names
from minimemnet.support.console import warn
from minimemnet.support.errors import UserError

PASSAGE_SENTENCES = 20
MAX_CANDIDATES = 10
SHARES = {"train": 1 - sum(FILE_SHARES.values()), **dict(sorted(FILE_SHARES.items()))}

_NEEDS = f"{PASSAGE_SENTENCES + 1} sentences in a row with two capitalised names or more"


class Sentence(NamedTuple):
    book: tuple[Path, int]  # its file, and its book's number there; no passage spans two books
    line: int  # of its paragraph
    tokens: list[str]  # a name of several words is one token
    names: list[str]  # in lower case


def book_dataset(*paths: Path) -> tuple[Dataset, int]:
    """Make train, dev and test from whole files, or from consecutive stretches of one file.

    Also returns how many sentences were left out because an earlier split has them too.
    """
    files = [_sentences(path) for path in paths]
    name = paths[0].name if len(paths) == 1 else f"{len(paths):,} books"
    splits = {}
    used: set[str] = set()
    repeated = 0
    for part, sentences in _cut(files if len(files) == 1 else _usable(files)).items():
        texts = [" ".join(sentence.tokens).lower() for sentence in sentences]
        fresh = [row for row, text in zip(sentences, texts, strict=True) if text not in used]
        used.update(text for text in texts if len(text) > LONG_SENTENCE)
        repeated += len(sentences) - len(fresh)
        questions = tuple(_questions(part, fresh))
        if not questions:
            names = {name for sentence in chain(*files) for name in sentence.names}
            raise UserError(
                f"{sentences[0].book[0] if sentences else paths[0]}: the {part} part gives no "
                f"question from its {len(fresh):,} new sentences (the text has "
                f"{sum(map(len, files)):,}, with {len(names):,} names). Each needs {_NEEDS}; "
                "use a longer text, of some hundreds of sentences"
            )
        splits[part] = Split(f"{name} ({part} part)", questions)
    return Dataset.of(name, splits), repeated


def _usable(files: list[list[Sentence]]) -> list[list[Sentence]]:
    """Return the files that give a question and are no copy of an earlier one."""
    usable: dict[str, list[Sentence]] = {}
    for sentences in sorted(files, key=lambda sentences: sentences[0].book):
        path, text = sentences[0].book[0], " ".join(chain(*(row.tokens for row in sentences)))
        if text in usable:
            warn(f"warning: left out {path}, which is a copy of {usable[text][0].book[0]}")
        elif next(_questions("", sentences), None) is None:
            warn(f"warning: left out {path}, which does not have {_NEEDS}")
        else:
            usable[text] = sentences
    if not usable:
        raise UserError(f"none of the {len(files):,} files gives a question")
    return list(usable.values())


def _cut(files: list[list[Sentence]]) -> dict[str, list[Sentence]]:
    """Divide the sentences among the splits. Three files or more stay whole."""
    files = sorted(files, key=len, reverse=True)
    if len(files) == 1:
        whole = files[0]
        test = round(len(whole) * (1 - SHARES["test"]))
        dev = test - round(len(whole) * SHARES["dev"])
        return {"train": whole[:dev], "dev": whole[dev:test], "test": whole[test:]}
    if len(files) == 2:
        test = round(len(files[1]) * SHARES["dev"] / (SHARES["dev"] + SHARES["test"]))
        return {"train": files[0], "dev": files[1][:test], "test": files[1][test:]}
    # The longest first, each file goes to the split that is furthest below its share.
    parts: dict[str, list[Sentence]] = {part: [] for part in SHARES}
    total = sum(map(len, files))
    for position, sentences in enumerate(files):
        empty = [part for part in parts if not parts[part]]
        choices = empty if len(empty) == len(files) - position else list(parts)
        parts[max(choices, key=lambda part: SHARES[part] * total - len(parts[part]))] += sentences
    return parts


def _questions(part: str, sentences: Sequence[Sentence]) -> Iterator[Question]:
    """Yield at most one question for each sentence."""
    for last in range(PASSAGE_SENTENCES, len(sentences)):
        passage, query = sentences[last - PASSAGE_SENTENCES : last], sentences[last]
        present = {name for sentence in passage for name in sentence.names}
        # A name that the query has twice would give itself away.
        choices = [name for name, n in Counter(query.names).items() if n == 1 and name in present]
        if passage[0].book != query.book or not choices or len(present) < 2:
            continue
        rows = [sentence.tokens for sentence in passage]
        with located(query.book[0], query.line):
            check_length(sum(len(" ".join(row)) + 1 for row in (*rows, query.tokens)))
        answer = _shuffled(choices, f"answer {last}")[0]
        others = _shuffled(present - {answer}, f"others {last}")
        candidates = {answer, *others[: MAX_CANDIDATES - 1]}
        gap = next(
            position
            for position, token in enumerate(query.tokens)
            if token.lower() == answer and not token.islower()
        )
        yield Question(
            f"{part}.{last + 1}",
            text_with_names(rows, candidates),
            blank(text_with_names([query.tokens], candidates), gap),
            answers=(query.tokens[gap],),
            target=answer,
        )


def _shuffled(names: Iterable[str], salt: str) -> list[str]:
    """Return the names in an order that looks random and is the same on every machine."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{salt} {name}".encode()).digest())


def _sentences(path: Path) -> list[Sentence]:
    sentences = []
    for number, book in enumerate(read_books(path)):
        rows = list(_token_rows(book))
        names = Names(tokens for _, tokens in rows)
        for line, tokens in rows:
            spans = list(names.spans(tokens))
            found = [" ".join(tokens[start:end]) for start, end in spans]
            for (start, end), name in zip(spans[::-1], found[::-1], strict=True):
                tokens[start:end] = [name]
            sentences.append(Sentence((path, number), line, tokens, [*map(str.lower, found)]))
    return sentences


def _token_rows(book: Book) -> Iterator[tuple[int, list[str]]]:
    if book.tokenized:
        yield from ((line, text.split()) for line, text in book.lines)
        return
    for line, paragraph in book.paragraphs():
        yield from ((line, [token.text for token in row]) for row in split_sentences(paragraph))
