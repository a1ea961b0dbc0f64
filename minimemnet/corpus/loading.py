"""Read questions in any format, which is recognised from how the file starts."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from minimemnet.corpus import cloze, in_memory
from minimemnet.corpus.bad_records import BadRecord
from minimemnet.corpus.files import (
    Malformed,
    display_name,
    error_at,
    excerpt,
    located,
    read_blocks,
    read_lines,
)
from minimemnet.corpus.formats import babi, cbt, clicr, cnn, jsonl, pubtator, record, table
from minimemnet.corpus.formats.json_records import Record, read_records
from minimemnet.corpus.question import Split
from minimemnet.corpus.raw_questions import RawQuestion, collect
from minimemnet.corpus.split_names import files_of_one_split
from minimemnet.support.errors import UserError

Reader = Callable[[Path], Iterator[Any]]  # of what `collect` takes, or of bAbI's questions
Paths = str | Path | Sequence[str | Path]
Questions = Paths | Iterable[Any]  # files, or records in memory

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
    ("story",): "Hugging Face's export of bAbI; for bAbI's own files, use --data babi",
    ("supports", "candidates"): "WikiHop's format, whose query is a relation, with no gap to fill",
    ("abstracts", "titles"): "BioMRC as parallel lists; its Hugging Face export, by rows, is read",
}


def read_questions(path: Questions, *, need_answers: bool = True) -> Split:
    """Return the usable questions, and the others with the reason why they were skipped.

    `path` is a file, a folder of files, a list of those, or records in memory. The path `-` is
    standard input. Unless `need_answers`, a question is usable even if it has no answer, or none
    among its candidates.
    """
    if in_memory.are_records(path):
        return collect(in_memory.NAME, _read_in_memory(path), need_answers)
    paths = as_paths(path)
    if len(paths) == 1 and not paths[0].is_dir() and recognise(paths[0]) is babi.read:
        return babi.read_split(paths[0], need_answers)  # It has no gaps or entities to check.
    split = collect(paths[0], chain.from_iterable(map(_raw_questions, paths)), need_answers)
    return replace(split, name=name_of(paths))


def as_paths(path: Questions) -> list[Path]:
    """Return one path or several as a list, in which no file comes twice."""
    paths = [path] if isinstance(path, str | os.PathLike) else path
    return list({os.path.realpath(each): Path(each) for each in paths}.values())


def name_of(paths: Sequence[Path]) -> str:
    return display_name(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


def _raw_questions(path: Path) -> Iterator[Any]:
    if path.is_dir():
        if files := cnn.question_files(path):
            return cnn.read_files(files)
        return chain.from_iterable(map(_raw_questions, files_of_one_split(path)))
    reader = recognise(path)
    if reader is None:
        raise _unrecognised(path)
    if reader is babi.read:
        raise UserError(f"{path}: to read several of bAbI's files, give their folder as --data")
    return reader(path)


def recognise(path: Path) -> Reader | None:
    """Return the reader for this file, or None if it is in no format of questions."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f'{path}: a workbook is not read; save its sheet as "CSV UTF-8"')
    if path.suffix.lower() in (".parquet", ".arrow"):
        format = path.suffix[1:].capitalize()
        raise UserError(
            f"{path}: {format} is not read; in Python, open it with pandas or Hugging Face's "
            "datasets and give the table to `load_data`, or export it as JSON Lines with `to_json`"
        )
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
        return _read_table
    if pubtator.starts_file(lines):
        return cloze.read
    if all(_NUMBERED.match(text) for text in lines[:2]):
        return babi.read if babi.is_babi(path) else cbt.read
    if any(text.startswith('{"') for text in lines):  # The reader will name the faulty line.
        return _read_json
    if {".csv", ".tsv"} & set(map(str.lower, path.suffixes)):  # It will ask for the header.
        return _read_table
    return None


def _head(path: Path) -> list[tuple[int, str]]:
    """Return the first lines that are not blank, as far as they are in the first blocks."""
    if path.is_fifo() or path.is_char_device():
        raise UserError(f"{path}: this is a pipe or a device; save the questions to a file")
    lines = "".join(islice(read_blocks(path), 2)).split("\n")
    filled = ((line, text.strip()) for line, text in enumerate(lines, 1) if text.strip())
    return list(islice(filled, _HEAD))


def _read_question_file(path: Path) -> Iterator[RawQuestion | BadRecord]:
    return cnn.read_files([path])


def _read_json(path: Path) -> Iterator[RawQuestion | BadRecord]:
    return read_records(path, _read_record)


def _read_table(path: Path) -> Iterator[RawQuestion | BadRecord]:
    return table.read_records(path, _read_record)


def _read_in_memory(records: Any) -> Iterator[RawQuestion | BadRecord]:
    for item, fields in in_memory.numbered_records(records):
        with located(in_memory.NAME, item):
            yield from _read_record(in_memory.NAME, item, fields)


def _read_record(path: Path, line: int, fields: Record) -> Iterable[RawQuestion | BadRecord]:
    """Read a record by the format that its keys belong to."""
    keys = fields.keys()
    if isinstance(fields.get("query", fields.get("question")), dict) or keys >= {
        "columns",
        "index",
    }:
        raise Malformed(
            'pandas wrote this by columns; use `to_json(path, orient="records", lines=True)`'
        )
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
    next(read_lines(path))  # This raises if the first line is too long, which explains more.
    return error_at(
        path,
        line,
        f"{excerpt(text)} starts no format of questions (JSON Lines, CSV, CliCR, CBT, CNN / Daily "
        "Mail, ReCoRD, PubTator, bAbI); to make questions from plain text, run "
        "`minimemnet data build FILE --out DIR`",
    )
