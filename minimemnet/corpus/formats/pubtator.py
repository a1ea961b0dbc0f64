"""Read PubTator files: titles and abstracts, with mentions given by their offsets."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.bad_records import BadRecord, noted, tolerate
from minimemnet.corpus.files import Malformed, error_at, excerpt, read_lines
from minimemnet.corpus.text import check_length, clean, squeeze

_SECTION = re.compile(r"\s*([^|\s]+)\|([A-Za-z][\w -]{0,40})\|(.*)", re.DOTALL)  # id, name, text
_TITLES = ("t", "title")
_OFFSET = re.compile(r"[0-9]{1,9}")
_LAYOUT = "id, start, end, text, type and concept, divided by tabs"
_CUT_OFF = f"the line is cut off; a mention is {_LAYOUT}"
_COUNTING = "they count characters in title, one space, abstract"


class Mention(NamedTuple):
    start: int
    end: int
    concept: frozenset[str]  # several ids if it is composite; none if it is missing


@dataclass
class Abstract:
    line: int
    id: str
    text: str  # the sections, with one space between them
    body: int  # where the section after the title starts
    mentions: list[Mention]  # as in the file: they may overlap, repeat or be out of order


@dataclass
class _Lines:
    """This holds the lines of one document."""

    line: int
    id: str
    sections: list[str] = field(default_factory=list)  # the title, the abstract, and any others
    mentions: list[tuple[int, str, Mention]] = field(default_factory=list)  # line, text, mention


def starts_file(lines: Sequence[str]) -> bool:
    """Tell whether a file's first lines hold a title, or two sections of one document."""
    sections = [match for line in lines if (match := _SECTION.match(line))]
    return any(match[2].lower() in (*_TITLES, "a") for match in sections) or (
        len(sections) > 1 and sections[0][1] == sections[1][1] and sections[0][1].isalnum()
    )


def read_abstracts(path: Path) -> list[Abstract]:
    """Return each document once. A repeated one only adds its mentions to the first."""
    abstracts: dict[str, Abstract] = {}
    odd_documents: list[BadRecord] = []
    odd_mentions: list[BadRecord] = []
    documents = mentions = 0
    for lines in _documents(path, odd_mentions):
        documents += 1
        with noted(odd_documents, path, lines.line):
            abstract = _align(path, lines, odd_mentions)
            mentions += len(abstract.mentions)
            first = abstracts.setdefault(abstract.id, abstract)
            if first.text != abstract.text:
                cause = f"the id {first.id} is repeated from line {first.line}, with another text"
                raise Malformed(f"{cause}; give each document its own")
            if first is not abstract:
                first.mentions += abstract.mentions
    tolerate(odd_documents, documents, "documents")
    tolerate(odd_mentions, mentions + len(odd_mentions), "mentions", common=True)
    return list(abstracts.values())


def _documents(path: Path, odd_mentions: list[BadRecord]) -> Iterator[_Lines]:
    document: _Lines | None = None
    for line, text in read_lines(path):
        if section := _SECTION.match(text.lstrip("\ufeff")):
            id, name, words = section.groups()
            if document is None or id != document.id or name.lower() in _TITLES:
                if document:
                    yield document
                document = _Lines(line, id)
                if name.lower() in ("a", "abstract"):  # its offsets count a title that we lack
                    raise error_at(
                        path, line, f"{excerpt(text)} does not follow a title with its id"
                    )
            document.sections.append(words)
        elif document is None:
            raise error_at(path, line, f"{excerpt(text)} stands before the first PubTator title")
        else:
            with noted(odd_mentions, path, line):
                if mention := _mention(text, document.id):
                    document.mentions.append((line, *mention))
    if document is None:
        return
    if odd_mentions and odd_mentions[-1].line == line and odd_mentions[-1].cause == _CUT_OFF:
        raise error_at(*odd_mentions[-1])  # the file ends here, so more than a mention is lost
    if len(document.sections) == 1 and not document.mentions:
        cause = f"the title has no line {document.id}|a|abstract after it; the file may be cut off"
        raise error_at(path, document.line, cause)
    yield document


def _mention(text: str, id: str) -> tuple[str, Mention] | None:
    """Return the text and the mention on a line, or None for a relation or a note."""
    fields = [column.strip() for column in text.strip().split("\t")]
    if len(fields) == 1 and fields[0].startswith(id + " "):
        raise Malformed(f"the line has spaces for tabs; a mention is {_LAYOUT}")
    if len(fields) > 1 and not re.match(r"-?\d", fields[1]):
        return None
    if not id.startswith(fields[0]) or (len(fields) > 1 and fields[0] != id):
        raise Malformed(f"{excerpt(text)} does not follow a title with its id")
    if len(fields) < 5:
        raise Malformed(_CUT_OFF)
    if not all(map(_OFFSET.fullmatch, fields[1:3])) or int(fields[1]) >= int(fields[2]):
        raise Malformed(f"{excerpt(' '.join(fields[1:3]))} is not a start and a later end")
    ids = frozenset(re.split(r"\s*[|,;+]\s*", fields[5] if len(fields) > 5 else ""))
    concept = frozenset() if ids & {"", "-", "-1"} else ids
    return fields[3], Mention(int(fields[1]), int(fields[2]), concept)


def _align(path: Path, lines: _Lines, odd_mentions: list[BadRecord]) -> Abstract:
    """Return the document in the form that most of its offsets fit, with the mentions that do.

    An editor that pads lines, or changes how accents are stored, shifts every later offset.
    """
    check_length(sum(map(len, lines.sections)))
    attempts = []
    for sections in _forms(lines.sections):
        text = " ".join(sections)
        fitting, wrong = [], []
        for line, said, mention in lines.mentions:
            found = text[mention.start : mention.end]
            if _same(said, found):
                fitting.append(mention)
            else:
                cause = f"the offsets point at {excerpt(found)}, not at {excerpt(said)}"
                wrong.append(BadRecord(path, line, f"{cause}; {_COUNTING}"))
        body = len(sections[0]) + 1
        attempts.append((wrong, Abstract(lines.line, lines.id, text.rstrip(), body, fitting)))
        if not wrong:
            break
    wrong, abstract = min(attempts, key=lambda attempt: len(attempt[0]))
    odd_mentions += wrong
    return abstract


def _forms(sections: list[str]) -> Iterator[list[str]]:
    for form in sections, [section.strip() for section in sections]:
        yield form
        yield [unicodedata.normalize("NFC", section) for section in form]
        yield [unicodedata.normalize("NFD", section) for section in form]


def _same(said: str, found: str) -> bool:
    """Tell whether a mention's text is the one that its offsets point at.

    Corpora change a mention's case, write its quotes as spaces, or fold it to ASCII: a for α.
    """
    if said == found:
        return True
    said, found = (squeeze(clean(text).replace('"', " ")) for text in (said, found))
    return len(said) == len(found) and all(
        ours.lower() == theirs.lower() or (ours.isascii() and not theirs.isascii())
        for ours, theirs in zip(said, found, strict=True)
    )
