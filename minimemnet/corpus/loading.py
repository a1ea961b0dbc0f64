"""Reading questions in any format, which is recognised from how the file starts."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from minimemnet.corpus import cloze
from minimemnet.corpus.files import error_at, excerpt, located, read_blocks, read_lines
from minimemnet.corpus.formats import cbt, clicr, cnn, jsonl, pubtator
from minimemnet.corpus.formats.json_records import read_records
from minimemnet.corpus.question import Skipped, Split
from minimemnet.corpus.raw_questions import RawQuestion, collect
from minimemnet.errors import UserError

Reader = Callable[[Path], Iterator[RawQuestion | Skipped]]

_JSON = re.compile(r'\{|\[[\s\[]*([\]{"]|$)')  # but not text that starts with an [[entity]]
_NUMBERED = re.compile(r"[0-9]{1,2}(\s|$)")


def read_questions(path: str | Path) -> Split:
    """The usable questions of a file, and the others with the reason why they were skipped."""
    path = Path(path)
    if path.is_dir():
        if files := cnn.question_files(path):
            return collect(path, cnn.read_files(files))
        raise UserError(f"{path}: this folder has no .question files; name a file, not a folder")
    if reader := recognise(path):
        return collect(path, reader(path))
    raise _unrecognised(path)


def recognise(path: Path) -> Reader | None:
    """The reader for this file, or None if it is in no format of questions."""
    lines = [text for _, text in _head(path)]
    symbols = [bool(cnn.SYMBOL.fullmatch(text)) for text in lines]
    if path.name.lower().endswith(cnn.SUFFIXES) or symbols[3:4] == [True]:
        return _read_question_file
    if symbols[1:2] == [True]:
        return cnn.read_concatenated
    if not lines:
        return None
    if _JSON.match(lines[0]):
        return _read_json
    if pubtator.TEXT_LINE.match(lines[0]):
        return cloze.read
    if all(_NUMBERED.match(text) for text in lines[:2]):
        return cbt.read
    if any(text.startswith('{"') for text in lines):  # its reader will name the line in the way
        return _read_json
    return None


def _head(path: Path) -> list[tuple[int, str]]:
    """The first four lines that are not blank, as far as they are in the first blocks."""
    if path.is_fifo() or path.is_char_device():
        raise UserError(f"{path}: this is a pipe or a device; save the questions to a file")
    lines = "".join(islice(read_blocks(path), 2)).split("\n")
    filled = ((line, text.strip()) for line, text in enumerate(lines, 1) if text.strip())
    return list(islice(filled, 4))


def _read_question_file(path: Path) -> Iterator[RawQuestion]:
    return cnn.read_files([path])


def _read_json(path: Path) -> Iterator[RawQuestion]:
    for line, record in read_records(path):
        format = clicr if "document" in record else cbt if "sentences" in record else jsonl
        with located(path, line):
            yield from format.read_record(path, line, record)


def _unrecognised(path: Path) -> UserError:
    head = _head(path)
    if not head:
        return UserError(f"{path}: the file is empty")
    line, text = head[0]
    next(read_lines(path))  # a line over the limit is the better explanation
    if {".csv", ".tsv"} & set(map(str.lower, path.suffixes)) or _is_table(text):
        return error_at(
            path,
            line,
            "this is a CSV or other table, which is not read; write JSON Lines, one question a "
            'line: {"passage": "... [[entity]] ...", "query": "... ___ ...", "answer": "entity"}',
        )
    return error_at(
        path,
        line,
        f"{excerpt(text)} starts no format of questions (JSON Lines, CliCR, CBT, CNN / Daily Mail, "
        "PubTator); to make questions from plain text, run `minimemnet data build FILE --out DIR`",
    )


def _is_table(first_line: str) -> bool:
    cells = {cell.strip(" \"'").lower() for cell in re.split("[,;\t]", first_line[:1000])}
    return len(cells & {"passage", "query", "question", "answer", "candidates"}) > 1
