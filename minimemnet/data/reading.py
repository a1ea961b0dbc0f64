"""Reading a file of questions in any format, which is recognised from how the file starts."""

import re
from collections.abc import Iterator
from pathlib import Path

from minimemnet.data.drafts import Draft, collect
from minimemnet.data.files import error_at, located, read_blocks
from minimemnet.data.formats import cbt, clicr, jsonl
from minimemnet.data.formats.json_records import read_records
from minimemnet.data.question import Split


def read_questions(path: str | Path) -> Split:
    """The usable questions of a file, and the others with the reason why they were skipped."""
    path = Path(path)
    head = next(read_blocks(path), "").lstrip()
    if head[:1] in "[{":
        return collect(path, _read_json(path))
    if re.match(r"1\s", head):
        return collect(path, cbt.read(path))
    raise error_at(path, 1, "not a format of questions")


def _read_json(path: Path) -> Iterator[Draft]:
    for line, record in read_records(path):
        format = clicr if "document" in record else cbt if "sentences" in record else jsonl
        with located(path, line):
            yield from format.read_record(path, line, record)
