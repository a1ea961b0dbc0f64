"""Read and write CliCR's JSON (Šuster and Daelemans 2018), which marks entities with BEG__."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from minimemnet.corpus.bad_records import BadRecord
from minimemnet.corpus.files import Malformed, excerpt
from minimemnet.corpus.formats.json_records import (
    Record,
    absence,
    as_record,
    as_text,
    record_id,
    records_field,
    text_field,
)
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.spelling import if_respelt
from minimemnet.corpus.text import TextBuilder, check_length, clean, squeeze

# An entity is a BEG__ and the next __END on its line. A mark without a partner is dropped.
_ENTITY = re.compile(rf"BEG__((?:(?!BEG__|{GAP}).)*?)__END")
_MARK = re.compile("BEG__|__END")


def read_record(path: Path, line: int, record: Record) -> Sequence[RawQuestion | BadRecord]:
    try:
        return _read_document(path, line, as_record(record["document"], '"document"'))
    except Malformed as fault:  # the whole file may be one line, so say more than the line
        return [BadRecord(path, line, f"{fault}, in document {excerpt(str(record.get('source')))}")]


def _read_document(path: Path, line: int, document: Record) -> list[RawQuestion]:
    title = as_text(document.get("title") or "", "title")
    passage = _parse(title + "\n" + text_field(document, "context"))
    return [
        RawQuestion(
            path,
            line,
            record_id(qa),
            passage,
            _parse(text_field(qa, "query")),
            _answers(qa),
            absence(qa, "answers"),
            ignores_marks=document.get("ignores_marks") is not False,
        )
        for qa in records_field(document, "qas")
    ]


def _answers(qa: Record) -> tuple[str, ...]:
    """Return the blanked text, and then its synonyms."""
    answers = [] if absence(qa, "answers") else records_field(qa, "answers")
    answers.sort(key=lambda answer: str(answer.get("origin")).lower() != "dataset")
    texts = (squeeze(_MARK.sub(" ", text_field(answer, "text"))) for answer in answers)
    return tuple(dict.fromkeys(filter(None, texts)))


def _parse(marked: str) -> Text:
    check_length(len(marked))
    builder = TextBuilder()
    for line in clean(marked).replace(GAP, f" {GAP} ").splitlines():
        for index, piece in enumerate(_ENTITY.split(line)):  # words, entity, words, ...
            if index % 2 == 0:
                builder.add_words(_MARK.sub(" ", piece).split())
            elif piece.strip():
                builder.add_entity(" ".join(piece.split()))
        builder.end_sentence()
    return builder.finish(typed=_MARK.sub("", if_respelt(marked)))


def to_json(questions: Iterable[Question]) -> str:
    """Return a file in this format, one document a line, that reads back as these questions."""
    documents = []
    for passage, same_passage in groupby(questions, lambda question: question.passage):
        group = list(same_passage)
        qas = [
            {
                "id": question.id,
                "query": _marked(question.query),
                "answers": [
                    {"text": text, "origin": "UMLS" if index else "dataset"}
                    for index, text in enumerate(question.answers)
                ],
            }
            for question in group
        ]
        document: Record = {"title": "", "context": _marked(passage), "qas": qas}
        document["ignores_marks"] = group[0].ignores_marks  # The source's rule of scoring stays.
        source = str(qas[0]["id"]).rpartition(".")[0]
        documents.append(json.dumps({"source": source, "document": document}, ensure_ascii=False))
    return '{"version": "1.0", "data": [\n' + ",\n".join(documents) + "\n]}\n"


def _marked(text: Text) -> str:
    tokens = list(text.tokens)
    for position in text.mentions:
        tokens[position] = f"BEG__{tokens[position]}__END"
    return "\n".join(map(" ".join, Text(tuple(tokens), text.sentence_ends, ()).sentences()))
