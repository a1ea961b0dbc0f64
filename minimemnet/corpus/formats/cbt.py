"""Read the Children's Book Test (Hill et al. 2016), as text files or Hugging Face's export."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, compress
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.bad_records import BadRecord
from minimemnet.corpus.files import Malformed, error_at, excerpt, located, read_lines
from minimemnet.corpus.formats.json_records import (
    Record,
    as_text,
    as_texts,
    list_field,
    record_id,
    text_field,
)
from minimemnet.corpus.question import OverlappingText, Text
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.spelling import if_respelt
from minimemnet.corpus.text import (
    MAX_PASSAGE,
    TOO_LONG,
    check_length,
    clean,
    split_query,
    squeeze,
    text_with_names,
)

_GAP = re.compile("XXXXX|xxxxx")
_LAYOUT = "the query, a tab, the answer, two tabs, and candidates joined by |"
# Python makes a new object for each number above 256. Passages share these, to save memory.
_POSITIONS = tuple(range(4096))


class _Sentence(NamedTuple):
    tokens: tuple[str, ...]
    lowered: list[str]
    typed: str


@lru_cache(maxsize=1 << 10)  # a sentence comes again in the next ten passages or so
def _sentence(text: str) -> _Sentence:
    cleaned = clean(text)
    return _Sentence(tuple(map(sys.intern, cleaned.split())), cleaned.lower().split(), text)


def read(path: Path) -> Iterator[RawQuestion | BadRecord]:
    """Read questions of numbered sentences, each followed by a line with query and answer."""
    sentences: list[_Sentence] = []
    line = length = 0
    for line, text in read_lines(path):
        length += len(text)
        if length > MAX_PASSAGE:
            raise error_at(path, line, TOO_LONG)
        number, _, rest = text.partition(" ")
        if number != str(len(sentences) + 1):  # the line is wrong, or is spaced in another way
            number, rest, *_ = *clean(text).split(None, 1), "", ""
            if not number:
                continue
            if number != str(len(sentences) + 1):
                raise error_at(path, line, _misnumbered(number, len(sentences) + 1))
        if ("\t" in text or "|" in text) and _is_query_line(text):
            with located(path, line):
                yield _question(path, line, None, sentences, *_query_line(text))
            sentences, length = [], 0
        else:
            sentences.append(_sentence(rest))
    if sentences:
        raise error_at(path, line, f"the file is cut off: its last question lacks {_LAYOUT}")


def read_record(path: Path, line: int, record: Record) -> list[RawQuestion | BadRecord]:
    """Read a row of the Hugging Face export."""
    sentences = as_texts(list_field(record, "sentences"), "sentences")
    check_length(sum(map(len, sentences)))
    options = as_texts(list_field(record, "options"), "options")
    query, answer = text_field(record, "question"), as_text(record.get("answer") or "", "answer")
    rows = list(map(_sentence, sentences))
    return [_question(path, line, record_id(record), rows, query, answer, options)]


def _misnumbered(number: str, expected: int) -> str:
    if number == "1":
        return f"a new question starts, but the one before lacks its last line: {_LAYOUT}"
    return f"expected a line that starts with {expected}, not with {excerpt(number)}"


def _after_number(text: str) -> str:
    return "".join(text.split(None, 1)[1:]).rstrip()


def _is_query_line(text: str) -> bool:
    """Tell whether a line has two of a tab, a bar and a gap. A mere sentence may have one."""
    text = _after_number(text)
    return ("\t" in text) + ("|" in text) + bool(_GAP.search(text)) >= 2


def _query_line(text: str) -> tuple[str, str, list[str]]:
    fields = [field for field in _after_number(text).split("\t") if field.strip()]
    if len(fields) == 1:
        raise Malformed(f"the query line has spaces for tabs; it needs {_LAYOUT}")
    if len(fields) == 2 and "|" in fields[1]:  # a question to be answered
        fields.insert(1, "")
    if len(fields) != 3:
        raise Malformed(f"the query line is cut off or has the wrong tabs; it needs {_LAYOUT}")
    return fields[0], fields[1], fields[2].split("|")


def _question(
    path: Path,
    line: int,
    id: str | None,
    sentences: list[_Sentence],
    query: str,
    answer: str,
    candidates: Sequence[str],
) -> RawQuestion | BadRecord:
    names = {clean(candidate).strip().lower() for candidate in candidates}
    try:
        query_text = text_with_names([split_query(query, _GAP, "XXXXX")], names)
    except Malformed as fault:
        return BadRecord(path, line, str(fault))
    is_respelt = if_respelt(" ".join(candidates))
    typed = " ".join(sentence.typed for sentence in sentences) if is_respelt else ""
    passage = _passage(sentences, names, typed)
    if answer := squeeze(answer):
        return RawQuestion(path, line, id, passage, query_text, (answer,))
    return RawQuestion(path, line, id, passage, query_text, (), "the question has no answer")


def _passage(sentences: list[_Sentence], names: set[str], typed: str) -> Text:
    """Return the passage. Its entities are the tokens that, lower-cased, are among the names."""
    shared = tuple([sentence.tokens for sentence in sentences if sentence.tokens])
    lowered: list[str] = []
    for sentence in sentences:
        lowered += sentence.lowered
    positions = _POSITIONS if len(lowered) < len(_POSITIONS) else range(len(lowered) + 1)
    ends = tuple([positions[end] for end in accumulate(map(len, shared))])
    mentions = tuple(compress(positions, map(names.__contains__, lowered)))
    found = tuple([sys.intern(lowered[position]) for position in mentions])
    return OverlappingText.of(shared, ends, mentions, found, typed)
