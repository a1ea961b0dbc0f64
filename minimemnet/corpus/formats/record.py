"""Read ReCoRD (Zhang et al. 2018) as released, as in SuperGLUE, or as Hugging Face exports it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from minimemnet.corpus.bad_records import BadRecord
from minimemnet.corpus.files import Malformed, excerpt
from minimemnet.corpus.formats.json_records import (
    Record,
    as_texts,
    field,
    list_field,
    record_id,
    records_field,
    text_field,
)
from minimemnet.corpus.question import Text
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.untokenized import parse_answers, parse_passage, parse_query, parse_spans

_HIGHLIGHT = "@highlight"  # on a line of its own, before each of the article's summary points


def read_record(path: Path, line: int, record: Record) -> Iterator[RawQuestion | BadRecord]:
    """Read a passage whose entities are given by offsets, and its queries."""
    try:
        entities = records_field(record["passage"], "entities")
        # An entity's "end" is its last character.
        spans = [(_offset(field(e, "start")), _offset(field(e, "end")) + 1) for e in entities]
        passage = parse_spans(_article(record["passage"], "text"), spans)
        queries = records_field(record, "qas")
    except Malformed as fault:
        yield BadRecord(path, line, str(fault))
        return
    for qa in queries:
        try:
            answers = records_field(qa, "answers") if qa.get("answers") else []
            yield _question(path, line, qa, passage, [text_field(a, "text") for a in answers])
        except Malformed as fault:
            yield BadRecord(path, line, str(fault))


def read_row(path: Path, line: int, row: Record) -> list[RawQuestion | BadRecord]:
    """Read a row of Hugging Face's export, whose older versions have no offsets."""
    try:
        article, spans = _article(row, "passage"), row.get("entity_spans")
        if isinstance(spans, dict):
            starts = map(_offset, list_field(spans, "start"))
            pairs = zip(starts, as_texts(field(spans, "text"), "text"), strict=False)
            passage = parse_spans(article, [(start, start + len(text)) for start, text in pairs])
        else:
            passage = parse_passage(article, tuple(as_texts(field(row, "entities"), "entities")))
        return [_question(path, line, row, passage, as_texts(row.get("answers"), "answers"))]
    except Malformed as fault:
        return [BadRecord(path, line, str(fault))]


def _question(path: Path, line: int, qa: Record, passage: Text, answers: list[str]) -> RawQuestion:
    query = parse_query(text_field(qa, "query"), passage)
    accepted = parse_answers(dict.fromkeys(answers), passage)
    return RawQuestion(path, line, _id(qa), passage, query, accepted)


def _id(qa: Record) -> str | None:
    """Return a query's id. SuperGLUE calls it "idx", and Hugging Face has that under "query"."""
    index = qa.get("idx")
    return record_id(qa) or record_id(
        {"id": index.get("query") if isinstance(index, dict) else index}
    )


def _article(record: Record, key: str) -> str:
    """Blank each highlight's mark, which ends a sentence and moves no offset."""
    return text_field(record, key).replace(_HIGHLIGHT, " " * len(_HIGHLIGHT))


def _offset(value: Any) -> int:
    if not (isinstance(value, str) and value.isdecimal() and len(value) < 10):
        raise Malformed(f"an entity's offset must be a whole number, not {excerpt(str(value))}")
    return int(value)
