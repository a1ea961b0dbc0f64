"""Read CNN / Daily Mail (Hermann et al. 2015), as `.question` files or in Chen's one file."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from minimemnet.corpus.bad_records import BadRecord
from minimemnet.corpus.files import NOT_TEXT, NOT_UTF8, Malformed, error_at, excerpt, read_lines
from minimemnet.corpus.formats.json_records import Record, text_field
from minimemnet.corpus.question import GAP, Text
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.text import MAX_PASSAGE, TOO_LONG, clean, split_query

SUFFIXES = (".question", ".question.gz")
SYMBOL = re.compile(r"@entity\d+")
_NAME_LINE = re.compile(r"\s*@entity\d+\s*:")  # the name after the colon is not used
_GAP = re.compile(GAP)

Line = tuple[int, str]


def question_files(folder: Path) -> list[Path]:
    """Return a folder's `.question` files in the order of their names, without hidden ones."""
    names = (name for name in sorted(os.listdir(folder)) if name[0] != ".")
    return [folder / name for name in names if name.lower().endswith(SUFFIXES)]


def read_files(paths: Iterable[Path]) -> Iterator[RawQuestion | BadRecord]:
    return map(_read_file, paths)


def _read_file(path: Path) -> RawQuestion | BadRecord:
    """Read an address, a passage, a query, an answer, and `@entityN:name` lines."""
    lines = list(read_lines(path, strict=False))
    for line, text in lines:
        if not text.isascii() and NOT_TEXT.search(text):
            return BadRecord(path, line, NOT_UTF8)
    if len(lines) < 5:
        cause = "it needs an address, a passage, a query, an answer and @entityN:name lines"
        return BadRecord(path, lines[-1][0] if lines else 1, f"the file is cut off: {cause}")
    _, passage, query, answer, *names = lines
    for line, text in names:
        if not _NAME_LINE.match(text):
            return BadRecord(path, line, f"expected @entityN:name, not {excerpt(text)}")
    return _raw(path, passage, query, answer)


def read_concatenated(path: Path) -> Iterator[RawQuestion | BadRecord]:
    """Read a file in which each question has three lines: query, answer and passage."""
    lines = read_lines(path)
    while block := list(islice(lines, 3)):
        if len(block) < 3:
            cause = "its last question needs three lines: query, answer and passage"
            raise error_at(path, block[-1][0], f"the file is cut off: {cause}")
        query, answer, passage = block
        raw = _raw(path, passage, query, answer)
        if isinstance(raw, BadRecord) and raw.line == answer[0]:  # The lines have shifted.
            raise error_at(*raw)
        yield raw


def read_biomrc(path: Path, line: int, row: Record) -> list[RawQuestion | BadRecord]:
    """Read a row of BioMRC (Pappas et al. 2020), whose query is the title of an abstract."""
    passage, query = text_field(row, "abstract"), text_field(row, "title").replace("XXXX", GAP)
    symbol = text_field(row, "answer").partition("::")[0]  # the entity's names follow
    return [_raw(path, (line, passage), (line, query), (line, symbol))]


def _raw(path: Path, passage: Line, query: Line, answer: Line) -> RawQuestion | BadRecord:
    symbol = answer[1].strip()
    if not SYMBOL.fullmatch(symbol):
        cause = f"expected the answer, such as @entity3, not {excerpt(symbol)}"
        return BadRecord(path, answer[0], cause)
    if len(passage[1]) > MAX_PASSAGE:
        return BadRecord(path, passage[0], TOO_LONG)
    try:
        query_text = _text(split_query(query[1], _GAP, GAP))
    except Malformed as fault:
        return BadRecord(path, query[0], str(fault))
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
