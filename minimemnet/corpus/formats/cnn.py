"""CNN / Daily Mail (Hermann et al. 2015), as `.question` files or in Chen's one-file layout."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from minimemnet.corpus.files import Malformed, error_at, excerpt, located, read_lines
from minimemnet.corpus.question import GAP, Text
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.text import check_length, clean, split_query

SUFFIXES = (".question", ".question.gz")
SYMBOL = re.compile(r"@entity\d+")
_NAME_LINE = re.compile(r"\s*@entity\d+\s*:")  # the name after the colon is not used
_GAP = re.compile(GAP)

Line = tuple[int, str]


def question_files(folder: Path) -> list[Path]:
    """In the order of their names. Hidden files, such as macOS's `._x.question`, are left out."""
    names = (name for name in sorted(os.listdir(folder)) if name[0] != ".")
    return [folder / name for name in names if name.lower().endswith(SUFFIXES)]


def read_files(paths: Iterable[Path]) -> Iterator[RawQuestion]:
    """Each file is an address, a passage, a query, an answer, and `@entityN:name` lines."""
    for path in paths:
        lines = list(read_lines(path))
        if len(lines) < 5:
            cause = "it needs an address, a passage, a query, an answer and @entityN:name lines"
            raise error_at(path, lines[-1][0] if lines else 1, f"the file is cut off: {cause}")
        _, passage, query, answer, *names = lines
        raw = _raw(path, passage, query, answer)
        for line, text in names:
            if not _NAME_LINE.match(text):
                raise error_at(path, line, f"expected @entityN:name, not {excerpt(text)}")
        yield raw


def read_concatenated(path: Path) -> Iterator[RawQuestion]:
    """Three lines a question: query, answer, passage."""
    lines = read_lines(path)
    while block := list(islice(lines, 3)):
        if len(block) < 3:
            cause = "its last question needs three lines: query, answer and passage"
            raise error_at(path, block[-1][0], f"the file is cut off: {cause}")
        query, answer, passage = block
        yield _raw(path, passage, query, answer)


def _raw(path: Path, passage: Line, query: Line, answer: Line) -> RawQuestion:
    with located(path, answer[0]):
        symbol = answer[1].strip()
        if not SYMBOL.fullmatch(symbol):
            raise Malformed(f"expected the answer, such as @entity3, not {excerpt(symbol)}")
    with located(path, query[0]):
        query_text = _text(split_query(query[1], _GAP, GAP))
    with located(path, passage[0]):
        check_length(len(passage[1]))
        passage_text = _text(clean(passage[1]).split())
    return RawQuestion(path, query[0], None, passage_text, query_text, (symbol,))


def _text(tokens: Sequence[str]) -> Text:
    return Text(
        tuple(map(sys.intern, tokens)),
        sentence_ends=tuple(
            end
            for end, token in enumerate(tokens, 1)
            if token in (".", "!", "?") or end == len(tokens)
        ),
        mentions=tuple(
            position
            for position, token in enumerate(tokens)
            if token[0] == "@" and SYMBOL.fullmatch(token)
        ),
    )
