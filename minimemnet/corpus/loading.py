"""Reading questions in any format, which is recognised from how the file starts."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from minimemnet.corpus import cloze
from minimemnet.corpus.bad_records import BadRecord
from minimemnet.corpus.files import Malformed, error_at, excerpt, read_blocks, read_lines
from minimemnet.corpus.formats import babi, cbt, clicr, cnn, jsonl, pubtator, record, table
from minimemnet.corpus.formats.json_records import Record, read_records
from minimemnet.corpus.question import Split
from minimemnet.corpus.raw_questions import RawQuestion, collect
from minimemnet.errors import UserError

Reader = Callable[[Path], Iterator[Any]]  # of what `collect` takes, or of bAbI's questions

_JSON = re.compile(r'\{|\[[\s\[]*([\]{"]|$)')  # but not text that starts with an [[entity]]
_NUMBERED = re.compile(r"[0-9]{1,2}(\s|$)")
_HEAD = 10  # lines that are looked at to recognise a file

_SPAN_ANSWERS = (
    "SQuAD's format, whose answers are any spans of a passage that has no marked entities"
)
# Well-known JSON formats that are not read, by the keys of their records.
_NOT_READ = {
    ("paragraphs",): _SPAN_ANSWERS,
    ("context", "question", "answers"): _SPAN_ANSWERS,
    ("supports", "candidates"): "WikiHop's format, whose query is a relation, with no gap to fill",
    ("abstracts", "titles"): "BioMRC as parallel lists; its Hugging Face export, by rows, is read",
}


def read_questions(path: str | Path, *, need_answers: bool = True) -> Split:
    """The usable questions of a file, and the others with the reason why they were skipped.

    The path `-` is standard input. Unless `need_answers`, a question is usable even if it has no
    answer, or none among its candidates.
    """
    path = Path(path)
    if path.is_dir():
        if files := cnn.question_files(path):
            return collect(path, cnn.read_files(files), need_answers)
        raise UserError(f"{path}: this folder has no .question files; name a file, not a folder")
    if reader := recognise(path):
        if reader is babi.read:  # it has no gaps or entities for `collect` to check
            return babi.read_split(path, need_answers)
        return collect(path, reader(path), need_answers)
    raise _unrecognised(path)


def recognise(path: Path) -> Reader | None:
    """The reader for this file, or None if it is in no format of questions."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f'{path}: a workbook is not read; save its sheet as "CSV UTF-8"')
    if path.suffix.lower() == ".parquet":
        raise UserError(f"{path}: Parquet is not read; export it as JSON Lines, with `to_json`")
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
    if any(map(table.delimiter_of, lines)):
        return table.read
    if pubtator.starts_file(lines):
        return cloze.read
    if all(_NUMBERED.match(text) for text in lines[:2]):
        return babi.read if babi.is_babi(path) else cbt.read
    if any(text.startswith('{"') for text in lines):  # its reader will name the line in the way
        return _read_json
    if {".csv", ".tsv"} & set(map(str.lower, path.suffixes)):  # and this one the missing header
        return table.read
    return None


def _head(path: Path) -> list[tuple[int, str]]:
    """The first lines that are not blank, as far as they are in the first blocks."""
    if path.is_fifo() or path.is_char_device():
        raise UserError(f"{path}: this is a pipe or a device; save the questions to a file")
    lines = "".join(islice(read_blocks(path), 2)).split("\n")
    filled = ((line, text.strip()) for line, text in enumerate(lines, 1) if text.strip())
    return list(islice(filled, _HEAD))


def _read_question_file(path: Path) -> Iterator[RawQuestion | BadRecord]:
    return cnn.read_files([path])


def _read_json(path: Path) -> Iterator[RawQuestion | BadRecord]:
    return read_records(path, _read_record)


def _read_record(path: Path, line: int, fields: Record) -> Iterable[RawQuestion | BadRecord]:
    """A record's keys tell its format."""
    keys = fields.keys()
    if isinstance(fields.get("passage"), dict) and "qas" in keys:
        return record.read_record(path, line, fields)
    if keys >= {"passage", "entities", "answers"} and "answer" not in keys:
        return record.read_row(path, line, fields)
    if not keys >= {"passage", "query"}:  # our own format may have any other keys
        if "document" in keys:
            return clicr.read_record(path, line, fields)
        if "sentences" in keys:
            return cbt.read_record(path, line, fields)
        if keys >= {"abstract", "title", "entities_list"}:
            return cnn.read_biomrc(path, line, fields)
        for signs, format in _NOT_READ.items():
            if keys >= set(signs):
                raise Malformed(
                    f"not read: this is {format}. Our own format has one question a line, as in "
                    '{"passage": "... [[entity]] ...", "query": "... ___ ...", "answer": "entity"}'
                )
    return jsonl.read_record(path, line, fields)


def _unrecognised(path: Path) -> UserError:
    head = _head(path)
    if not head:
        return UserError(f"{path}: the file is empty")
    line, text = head[0]
    next(read_lines(path))  # a line over the limit is the better explanation
    return error_at(
        path,
        line,
        f"{excerpt(text)} starts no format of questions (JSON Lines, CSV, CliCR, CBT, CNN / Daily "
        "Mail, ReCoRD, PubTator, bAbI); to make questions from plain text, run "
        "`minimemnet data build FILE --out DIR`",
    )
