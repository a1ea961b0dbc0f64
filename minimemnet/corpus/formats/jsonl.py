"""Read our own format: one JSON object a line, with text as people type it."""

import re
import unicodedata
from pathlib import Path

from minimemnet.corpus.files import Malformed
from minimemnet.corpus.formats import tokenized
from minimemnet.corpus.formats.json_records import Record, absence, as_texts, record_id, text_field
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.untokenized import parse_answers, parse_passage, parse_query


def read_record(path: Path, line: int, record: Record) -> list[RawQuestion]:
    if record.get("tokenized") is True:
        return tokenized.read_record(path, line, record)
    candidates = record.get("candidates") or []
    if not isinstance(candidates, list):
        raise Malformed('"candidates" must be a list, such as ["aspirin", "heparin"]')
    text = text_field(record, "passage")
    names = [_candidate(name, text) for name in as_texts(candidates, "candidates")]
    passage = parse_passage(text, tuple(names))
    query = parse_query(text_field(record, "query"), passage)
    given = [_as_in_passage(answer, text) for answer in as_texts(record.get("answer"), "answer")]
    answers = parse_answers(given, passage)
    return [
        RawQuestion(
            path, line, record_id(record), passage, query, answers, absence(record, "answer")
        )
    ]


def _as_in_passage(name: str, passage: str) -> str:
    """Return a name in a plainer form, unless the passage has it as it is.

    pandas writes the whole number 1950 as 1950.0, and some keyboards type full-width letters.
    """
    whole_number = re.fullmatch(r"(-?\d+)\.0*", name.strip())
    if whole_number and f"{whole_number[1]}.0" not in passage:
        return whole_number[1]
    if re.fullmatch(r"[\uff01-\uff5e\s]+", name) and name not in passage:
        return unicodedata.normalize("NFKC", name)
    return name


def _candidate(name: str, passage: str) -> str:
    """Return a candidate without the full stop that may end a typed list."""
    name = _as_in_passage(name, passage)
    ends_in_its_only_stop = re.fullmatch(r"[^.]*\w\.\s*", name)
    if ends_in_its_only_stop and name.strip().lower() not in passage.lower():
        return name.rstrip(". ")
    return name
