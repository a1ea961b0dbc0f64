"""Read and write our own format with `"tokenized": true`, which `data export` uses.

Spaces separate the tokens, entities stand in [[ ]], and a blank line separates the sentences.
The text is read as it stands, so any source keeps its own tokens.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from minimemnet.corpus.formats.json_records import Record, absence, as_texts, record_id, text_field
from minimemnet.corpus.question import Question, Text
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.spelling import if_respelt
from minimemnet.corpus.text import TextBuilder, check_length, clean, squeeze

_TOKEN = re.compile(r"\[\[(\S(?:(?! \[\[).)*?)\]\](?!\S)|(\S+)")  # an entity, or else a word
_BLANK_LINE = re.compile(r"\n\s*\n")
_DOUBLE_BRACKET = re.compile(r"\[(?=\[)|\](?=\])")


def read_record(path: Path, line: int, record: Record) -> list[RawQuestion]:
    passage, query = _parse(text_field(record, "passage")), _parse(text_field(record, "query"))
    answers = tuple(filter(None, map(squeeze, as_texts(record.get("answer"), "answer"))))
    question = RawQuestion(path, line, record_id(record), passage, query, answers)
    ignores_marks = record.get("ignores_marks") is True
    return [question._replace(no_answer=absence(record, "answer"), ignores_marks=ignores_marks)]


def to_jsonl(questions: Iterable[Question]) -> str:
    records = (
        {
            "id": question.id,
            "passage": _format(question.passage),
            "query": _format(question.query),
            "answer": [_space_brackets(answer) for answer in question.answers],
            "tokenized": True,
            **({"ignores_marks": True} if question.ignores_marks else {}),
        }
        for question in questions
    )
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@lru_cache(maxsize=16)  # neighbouring questions often share their passage
def _parse(text: str) -> Text:
    check_length(len(text))
    builder = TextBuilder()
    for sentence in _BLANK_LINE.split(clean(text)):
        for entity, word in _TOKEN.findall(squeeze(sentence)):
            if entity:
                builder.add_entity(entity.strip())
            else:
                builder.add_words([word])
        builder.end_sentence()
    return builder.finish(typed=if_respelt(text).replace("[[", "").replace("]]", ""))


@lru_cache(maxsize=16)
def _format(text: Text) -> str:
    tokens = [_space_brackets(token) for token in text.tokens]
    for position in text.mentions:
        tokens[position] = f"[[{tokens[position]}]]"
    starts = (0, *text.sentence_ends)
    return "\n\n".join(
        " ".join(tokens[start:end]) for start, end in zip(starts, text.sentence_ends, strict=False)
    )


def _space_brackets(token: str) -> str:
    """Put a space inside a source's own `[[` or `]]`, so that it does not mark an entity."""
    return _DOUBLE_BRACKET.sub(r"\g<0> ", token)
