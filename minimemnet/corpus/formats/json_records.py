"""Read the records of a JSON file, and their fields.

A file may be JSON Lines, one array, or an object that holds the array under "data".
"""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from minimemnet.corpus.files import (
    NOT_TEXT,
    Item,
    Malformed,
    error_at,
    excerpt,
    located,
    read_blocks,
)

Record = dict[str, Any]  # its keys are lower-cased
T = TypeVar("T")

_CUT_OFF = "the JSON is cut off: the file ends inside it"


def read_records(path: Path, read: Callable[[Path, int, Record], Iterable[T]]) -> Iterator[T]:
    """Yield all that `read(path, line, record)` finds in the file's records."""
    for line, value in _values(path):
        for place, item in _items(line, value):
            with located(path, place):
                yield from read(path, place, as_record(item, "each record"))


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the value on each line of JSON Lines, or the one value of any other JSON file."""
    text = "".join(read_blocks(path))
    if not re.search(r"\}\s*\n\s*\ufeff?\{", text):  # In one JSON value, a comma would be between.
        yield 1, _parse(path, 1, text)
        return
    for line, row in enumerate(io.StringIO(text), 1):
        if row := row.strip(" \t\n\ufeff"):  # Joined files keep their byte-order marks.
            yield line, _parse(path, line, row, is_line=True)


def _items(line: int, value: Any) -> Iterator[tuple[int, Any]]:
    """Yield the items of an array, or of an object's "data". Any other value is one item."""
    # A question may have a "data" of its user's own.
    if isinstance(value, dict) and not value.keys() & {"passage", "sentences"}:
        value = value["data"] if isinstance(value.get("data"), list) else value
    if not isinstance(value, list):
        yield line, value
        return
    for index in range(len(value)):
        item, value[index] = value[index], None  # Its memory is freed once it is read.
        yield Item(index + 1), item


def _parse(path: Path, line: int, text: str, is_line: bool = False) -> Any:
    try:
        with located(path, line):
            # Numbers stay as they were typed, so an answer or an id may be 1984 as well as "1984".
            return json.loads(
                text, object_pairs_hook=with_plain_keys, parse_int=str, parse_float=str
            )
    except json.JSONDecodeError as error:
        raise error_at(path, line + error.lineno - 1, _complaint(error, is_line)) from None
    except RecursionError:
        raise error_at(path, line, "the JSON is nested deeper than Python's limit") from None


def _complaint(error: json.JSONDecodeError, is_line: bool) -> str:
    """Return the parser's complaint in plain words."""
    rest = error.doc[error.pos : error.pos + 60]
    if not rest.strip() or error.msg.startswith("Unterminated"):
        cut_line = "the line is cut off; in JSON Lines each object is whole on one line"
        return cut_line if is_line else _CUT_OFF
    if rest[0] == "\n":
        cause = "the line is cut off inside quotes; close them, or write a line break as \\n"
    elif rest[0] in "“”„‘’'":
        cause = f'it needs straight double quotes ("), not {rest[0]}'
    elif error.doc[: error.pos].rstrip().endswith(",") and rest[0] in "]}":
        cause = f"remove the comma before the closing {rest[0]}"
    elif error.msg == "Extra data":
        cause = f"{excerpt(rest.splitlines()[0])} follows a whole value; write one object a line"
    else:
        complaint = error.msg.removesuffix(" at").removesuffix(" delimiter").lower()
        cause = f"{complaint} before {excerpt(rest.splitlines()[0])}"
    return f"not valid JSON: {cause}"


def with_plain_keys(pairs: list[tuple[str, Any]]) -> Record:
    """Return a record whose keys are in lower case, with no spaces around them."""
    record = {key.strip().lower(): value for key, value in pairs}
    if len(record) < len(pairs):
        keys = sorted(key.strip().lower() for key, _ in pairs)
        twice = next(key for key, after in pairwise(keys) if key == after)
        raise Malformed(f"the key {excerpt(twice)} is given twice")
    return record


def absence(record: Record, key: str) -> str | None:
    """Return the message for a key that is missing or null, or None if it has a value."""
    if record.get(key) is not None:
        return None
    keys = ", ".join(map(excerpt, list(record)[:8])) or "none"
    return f'"{key}" is ' + ("null" if key in record else f"missing (the keys here: {keys})")


def field(record: Record, key: str) -> Any:
    if cause := absence(record, key):
        raise Malformed(cause)
    return record[key]


def as_text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise Malformed(f'"{key}" must be text in quotes, not {_describe(value)}')
    if not value.isprintable() and NOT_TEXT.search(value):
        raise Malformed(f'"{key}" holds a \\u escape that is not a character of text')
    return value


def text_field(record: Record, key: str) -> str:
    return as_text(field(record, key), key)


def as_texts(value: Any, key: str) -> list[str]:
    """Return one text or several as a list. A missing value gives an empty list."""
    if value is None:
        return []
    return [as_text(item, key) for item in (value if isinstance(value, list) else [value])]


def as_record(value: Any, what: str) -> Record:
    if not isinstance(value, dict):
        raise Malformed(f"{what} must be an object in {{ }}, not {_describe(value)}")
    return value


def list_field(record: Record, key: str) -> list[Any]:
    if not isinstance(value := field(record, key), list):
        raise Malformed(f'"{key}" must be a list in [ ], not {_describe(value)}')
    return value


def records_field(record: Record, key: str) -> list[Record]:
    return [as_record(item, f'each of "{key}"') for item in list_field(record, key)]


def record_id(record: Record) -> str | None:
    return None if record.get("id") in (None, "") else text_field(record, "id").strip()


def _describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return excerpt(value) if isinstance(value, str) else json.dumps(value)
