"""PubTator: titles and abstracts, with mentions given by their offsets."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from minimemnet.corpus.files import Malformed, error_at, excerpt, located, read_lines
from minimemnet.corpus.text import check_length, clean, squeeze

TEXT_LINE = re.compile(r"\s*([^|\s]+)\|([ta])\|(.*)", re.IGNORECASE | re.DOTALL)
_OFFSET = re.compile(r"[0-9]{1,9}")
_LAYOUT = "id, start, end, text, type and concept, divided by tabs"


class Mention(NamedTuple):
    start: int
    end: int
    concept: frozenset[str]  # several ids if it is composite; none if it is missing


@dataclass
class Abstract:
    line: int
    id: str
    text: str  # the title, one separator, the abstract
    body: int  # where the abstract starts
    mentions: list[Mention]  # as in the file: they may overlap, repeat or be out of order


@dataclass
class _Lines:
    """The lines of one document."""

    line: int
    id: str
    title: str
    abstract: str | None = None
    mentions: list[tuple[int, str, Mention]] = field(default_factory=list)  # line, text, mention


def read_abstracts(path: Path) -> list[Abstract]:
    """Each document once: a repeated one only adds its mentions to the first."""
    abstracts: dict[str, Abstract] = {}
    for lines in _documents(path):
        abstract = _align(path, lines)
        first = abstracts.setdefault(abstract.id, abstract)
        if first.text != abstract.text:
            cause = f"the id {first.id} is repeated from line {first.line}, with another text"
            raise error_at(path, abstract.line, f"{cause}; give each document its own")
        if first is not abstract:
            first.mentions += abstract.mentions
    return list(abstracts.values())


def _documents(path: Path) -> Iterator[_Lines]:
    document: _Lines | None = None
    for line, text in read_lines(path):
        match = TEXT_LINE.match(text.lstrip("\ufeff"))
        if match and match[2] in "tT":
            if document:
                yield document
            document = _Lines(line, match[1], match[3])
            continue
        id = match[1] if match else text.split()[0]
        if document is None or id != document.id:
            raise error_at(path, line, f"{excerpt(text)} does not follow a title with its id")
        with located(path, line):
            if match and document.abstract is not None:
                raise Malformed(f"document {id} has a second abstract")
            if match:
                document.abstract = match[3]
            elif mention := _mention(text):
                document.mentions.append((line, *mention))
    if document:
        yield document


def _mention(text: str) -> tuple[str, Mention] | None:
    """The text and the mention on a line, or None if the line states a relation."""
    fields = [column.strip() for column in text.strip().split("\t")]
    if len(fields) == 1 and " " in fields[0]:
        raise Malformed(f"the line has spaces for tabs; a mention is {_LAYOUT}")
    if len(fields) >= 4 and not re.match(r"-?\d", fields[1]):
        return None
    if len(fields) < 5:
        raise Malformed(f"the line is cut off; a mention is {_LAYOUT}")
    if not all(map(_OFFSET.fullmatch, fields[1:3])) or int(fields[1]) >= int(fields[2]):
        raise Malformed(f"{excerpt(' '.join(fields[1:3]))} is not a start and a later end")
    ids = frozenset(re.split(r"\s*[|,;+]\s*", fields[5] if len(fields) > 5 else ""))
    concept = frozenset() if ids & {"", "-", "-1"} else ids
    return fields[3], Mention(int(fields[1]), int(fields[2]), concept)


def _align(path: Path, lines: _Lines) -> Abstract:
    """The document's text in the form that its offsets count in.

    An editor that pads lines, or changes how accents are stored, shifts every later offset.
    """
    if lines.abstract is None:
        cause = f"the title has no line {lines.id}|a|abstract after it; the file may be cut off"
        raise error_at(path, lines.line, cause)
    with located(path, lines.line):
        check_length(len(lines.title) + len(lines.abstract))
    faults = []
    for title, abstract in _forms(lines.title, lines.abstract):
        text = f"{title} {abstract}"
        wrong = [
            (line, said, text[mention.start : mention.end])
            for line, said, mention in lines.mentions
            if not _same(said, text[mention.start : mention.end])
        ]
        if not wrong:
            mentions = [mention for _, _, mention in lines.mentions]
            return Abstract(lines.line, lines.id, text.rstrip(), len(title) + 1, mentions)
        faults.append(wrong)
    line, said, found = min(faults, key=len)[0]
    cause = f"the offsets point at {excerpt(found)}, not at {excerpt(said)}"
    raise error_at(path, line, f"{cause}; they count characters in title, one space, abstract")


def _forms(title: str, abstract: str) -> Iterator[tuple[str, str]]:
    for first, second in (title, abstract), (title.strip(), abstract.strip()):
        yield first, second
        yield unicodedata.normalize("NFC", first), unicodedata.normalize("NFC", second)
        yield unicodedata.normalize("NFD", first), unicodedata.normalize("NFD", second)


def _same(said: str, found: str) -> bool:
    """Some corpora write a mention's quotes as spaces, so a quote matches a space."""
    if said == found:
        return True
    said, found = (squeeze(clean(text).replace('"', " ")) for text in (said, found))
    return said == found
