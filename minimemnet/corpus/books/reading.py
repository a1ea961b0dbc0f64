"""Read books from plain-text files, without Project Gutenberg's header and licence."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.files import read_lines
from minimemnet.corpus.question import GAP
from minimemnet.corpus.tokenizer import clean_untokenized
from minimemnet.support.errors import UserError

_NEW_BOOK = "_BOOK_TITLE_"  # how CBT's own text files start each book
_THE_LICENSOR = r"(?:(?:of )?(?:the |this )?project gutenberg)"
# The header's last line, today and in the 1990s, and the first line after the book.
_HEADER_END = re.compile(
    rf"\*\*\* ?start {_THE_LICENSOR}|\W*\*end\W*the small print", re.IGNORECASE
)
_BOOK_END = re.compile(rf"\W*(?:the )?end {_THE_LICENSOR}", re.IGNORECASE)
_CREDIT = re.compile(r"(?:produced|(?:this )?e-?(?:text|book) (?:was )?\w+) by", re.IGNORECASE)
_TOKENIZED_END = re.compile(r" [.!?]+( ['\")]+)*\s*$")
_NO_BOOK = re.compile(r"[.~#]|(readme|licen[cs]e|copying)\.")  # the start of a file's name
_GAPS = re.compile(rf"{GAP}|XXXXX|xxxxx|_")

Line = tuple[int, str]  # its number in the file, and its text


class Book(NamedTuple):
    path: Path
    lines: list[Line]
    tokenized: bool  # it has one sentence a line, with spaces between the tokens

    def paragraphs(self) -> Iterator[Line]:
        """Yield each run of lines with no blank line between them."""
        for _, run in groupby(enumerate(self.lines), lambda item: item[1][0] - item[0]):
            lines = [line for _, line in run]
            yield lines[0][0], " ".join(text for _, text in lines)


def book_paths(paths: Iterable[Path]) -> list[Path]:
    """Return the files, and each folder's .txt and .txt.gz files at any depth, each once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(filter(_is_text, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise UserError(f"{path}: this folder has no .txt or .txt.gz file")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def read_books(path: Path) -> list[Book]:
    """Return a file's books. They count as tokenised if most lines end in a spaced stop."""
    books = [lines for lines in _without_licence(path) if lines]
    if not books:
        raise UserError(f"{path}: the file is empty")
    ends = [bool(_TOKENIZED_END.search(text[-20:])) for lines in books for _, text in lines]
    return [Book(path, lines, tokenized=2 * sum(ends) > len(ends)) for lines in books]


def _is_text(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith((".txt", ".txt.gz")) and not _NO_BOOK.match(name) and path.is_file()


def _without_licence(path: Path) -> Iterator[list[Line]]:
    book: list[Line] = []
    in_licence = False
    for line, text in read_lines(path):
        text = clean_untokenized(text).strip()
        if _HEADER_END.match(text):
            book, in_licence = [], False
        elif _BOOK_END.match(text):
            yield _without_credit(book)
            book, in_licence = [], True
        elif text.startswith(_NEW_BOOK):
            yield book
            book, in_licence = [], False
        # Underscores mark _italics_, and neither they nor a gap may reach the files we write.
        elif not in_licence and (text := _GAPS.sub(" ", text)).strip():
            book.append((line, text))
    yield _without_credit(book)


def _without_credit(book: list[Line]) -> list[Line]:
    """Remove the paragraph before the title in which Project Gutenberg names its volunteers."""
    if not book or not _CREDIT.match(book[0][1]):
        return book
    in_paragraph = sum(line - book[0][0] == count for count, (line, _) in enumerate(book))
    return book[in_paragraph:] or book
