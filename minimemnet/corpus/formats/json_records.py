"""The records of a JSON file, one at a time, each with its line.

A file may be JSON Lines, one array, or an object that holds the array under "data", as CliCR's
files do. Those are a single line of hundreds of megabytes, so the outer layer is walked here,
and the `json` module reads one record at a time.
"""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from minimemnet.corpus.files import (
    MAX_LINE,
    NOT_TEXT,
    Malformed,
    error_at,
    excerpt,
    located,
    read_blocks,
)

MAX_NESTING = 50
Record = dict[str, Any]  # its keys are lower-cased

_SPACE = re.compile(r"[\s\ufeff]*")  # files joined end to end keep their byte-order marks
_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_NESTING} levels"
_TOO_LONG = f"the line or record is over the limit of {MAX_LINE:,} characters"


def read_records(path: Path) -> Iterator[tuple[int, Record]]:
    scanner = _Scanner(path)
    while mark := scanner.peek():
        if mark == "[":
            yield from scanner.array()
        else:
            yield from scanner.record_or_wrapper()
        scanner.skip(",")


def field(record: Record, key: str) -> Any:
    if record.get(key) is None:
        keys = ", ".join(map(excerpt, list(record)[:8])) or "none"
        state = "null" if key in record else f"missing (the keys here: {keys})"
        raise Malformed(f'"{key}" is {state}')
    return record[key]


def as_text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise Malformed(f'"{key}" must be text in quotes, not {excerpt(json.dumps(value))}')
    if not value.isprintable() and NOT_TEXT.search(value):
        raise Malformed(f'"{key}" holds a \\u escape that is not a character of text')
    return value


def text_field(record: Record, key: str) -> str:
    return as_text(field(record, key), key)


def as_texts(value: Any, key: str) -> list[str]:
    return [as_text(item, key) for item in (value if isinstance(value, list) else [value])]


def as_record(value: Any, what: str) -> Record:
    if not isinstance(value, dict):
        raise Malformed(f"{what} must be an object in {{ }}, not {excerpt(json.dumps(value))}")
    return value


def list_field(record: Record, key: str) -> list[Any]:
    if not isinstance(value := field(record, key), list):
        raise Malformed(f'"{key}" must be a list in [ ], not {excerpt(json.dumps(value))}')
    return value


def record_id(record: Record) -> str | None:
    return None if record.get("id") in (None, "") else text_field(record, "id").strip()


def _record(pairs: list[tuple[str, Any]]) -> Record:
    record = {key.strip().lower(): value for key, value in pairs}
    if len(record) < len(pairs):
        keys = sorted(key.strip().lower() for key, _ in pairs)
        twice = next(key for key, after in pairwise(keys) if key == after)
        raise Malformed(f"the key {excerpt(twice)} is given twice")
    return record


def _is_question(pairs: list[tuple[str, Any]]) -> bool:
    """A question may have a "data" of its user's own."""
    return any(key.strip().lower() in ("passage", "sentences") for key, _ in pairs)


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for group in groups for item in group if isinstance(item, (dict, list))]
        if not level:
            return
    raise Malformed(_TOO_DEEP)


class _Scanner:
    """A position in a JSON file, with at least MAX_LINE characters ahead of it in memory."""

    # Numbers stay as they were typed, so an answer or an id may be 1984 as well as "1984".
    _decoder = json.JSONDecoder(object_pairs_hook=_record, parse_int=str, parse_float=str)

    def __init__(self, path: Path) -> None:
        self._path = path
        self._blocks = read_blocks(path)
        self._text, self._at, self._line = "", 0, 1
        self._ended = False  # whether `_text` reaches the end of the file

    def peek(self) -> str:
        """The next character after any white space; empty at the end of the file."""
        while True:
            if not self._ended and len(self._text) - self._at <= MAX_LINE:
                self._refill()
            space = _SPACE.match(self._text, self._at)
            if not space or space.end() == self._at:
                return self._text[self._at : self._at + 1]
            self._advance(space.end())

    def skip(self, mark: str) -> bool:
        if found := self.peek() == mark:
            self._at += 1
        return found

    def array(self) -> Iterator[tuple[int, Record]]:
        self._expect("[")
        while not self.skip("]"):
            line, value = self._line, self._value()
            with located(self._path, line):
                record = as_record(value, "each item of the list")
            yield line, record
            if self.peek() != "]":
                self._expect(",")

    def record_or_wrapper(self) -> Iterator[tuple[int, Record]]:
        """An object at the top: a record, unless it holds the records under "data"."""
        pairs: list[tuple[str, Any]] = []
        line, is_wrapper = self._line, False
        self._expect("{")
        while not self.skip("}"):
            if self.peek() != '"':
                self._fail("expecting a key in double quotes", line)
            key = self._value()
            self._expect(":", line)
            if key.lower() == "data" and self.peek() == "[" and not _is_question(pairs):
                is_wrapper = True
                yield from self.array()
            else:
                pairs.append((key, self._value()))
            if self.peek() != "}":
                self._expect(",", line)
        if not is_wrapper or _is_question(pairs):
            with located(self._path, line):
                record = _record(pairs)
            yield line, record

    def _value(self) -> Any:
        self.peek()
        with located(self._path, line := self._line):
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except RecursionError:
                raise Malformed(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated")
                self._advance(len(self._text) if ran_out else error.pos)
                if not self._ended and len(self._text) - self._at < 10:
                    raise Malformed(_TOO_LONG) from None
                self._fail(error.msg.removesuffix(" at").lower(), line)
            if end - self._at > MAX_LINE:
                raise Malformed(_TOO_LONG)
            if isinstance(value, dict | list):
                _check_nesting(value)
        self._advance(end)
        return value

    def _expect(self, mark: str, since: int | None = None) -> None:
        if not self.skip(mark):
            self._fail(f"expecting '{mark}'", since or self._line)

    def _fail(self, cause: str, since: int) -> NoReturn:
        """Report a fault at the present position, in a record that began on line `since`."""
        rest = self._text[self._at : self._at + 60]
        if not rest.strip():
            raise error_at(self._path, since, "the JSON is cut off: the file ends inside it")
        if rest[0] == "\n":
            cause = "the line is cut off inside quotes; close them, or write a line break as \\n"
        elif rest[0] in "“”„‘’'":
            cause = f'it needs straight double quotes ("), not {rest[0]}'
        else:
            cause += " before " + excerpt(rest.partition("\n")[0])
        if since != self._line:
            cause += f", in what began on line {since}"
        raise error_at(self._path, self._line, f"not valid JSON: {cause}")

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _refill(self) -> None:
        blocks, size = [self._text[self._at :]], 0
        while size <= MAX_LINE and not self._ended:
            blocks.append(next(self._blocks, ""))
            size += len(blocks[-1])
            self._ended = not blocks[-1]
        self._text, self._at = "".join(blocks), 0
