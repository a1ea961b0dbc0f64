"""Our own format: one JSON object a line, with text as people type it."""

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
    passage = parse_passage(
        text_field(record, "passage"), tuple(as_texts(candidates, "candidates"))
    )
    query = parse_query(text_field(record, "query"), passage)
    answers = parse_answers(as_texts(record.get("answer"), "answer"), passage)
    return [
        RawQuestion(
            path, line, record_id(record), passage, query, answers, absence(record, "answer")
        )
    ]
