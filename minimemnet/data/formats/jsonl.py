"""Our own format: one JSON object a line, with text as people type it."""

from pathlib import Path

from minimemnet.data.drafts import Draft
from minimemnet.data.files import Malformed
from minimemnet.data.formats.json_records import Record, as_texts, field, record_id, text_field
from minimemnet.data.typed import typed_answers, typed_passage, typed_query


def read_record(path: Path, line: int, record: Record) -> list[Draft]:
    candidates = record.get("candidates") or []
    if not isinstance(candidates, list):
        raise Malformed('"candidates" must be a list, such as ["aspirin", "heparin"]')
    passage = typed_passage(
        text_field(record, "passage"), tuple(as_texts(candidates, "candidates"))
    )
    query = typed_query(text_field(record, "query"), passage)
    answers = typed_answers(as_texts(field(record, "answer"), "answer"), passage)
    return [Draft(path, line, record_id(record), passage, query, answers)]
