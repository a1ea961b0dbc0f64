"""The records of a JSON file, and their fields.

A file may be JSON Lines, one array, or an object that holds the array under "data".
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from minimemnet.corpus.files import NOT_TEXT, Malformed, error_at, excerpt, located, read_blocks
from minimemnet.errors import UserError

Record = dict[str, Any]  # its keys are lower-cased
T = TypeVar("T")

# What may stand between records. Files joined end to end keep their byte-order marks.
_BETWEEN = re.compile(r"[\s\ufeff,\[\]]*")
_TEXT_OR_LAST_COMMA = re.compile(r'("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|,(?=\s*[\]}])')
_CUT_OFF = "the JSON is cut off: the file ends inside it"


def read_records(path: Path, read: Callable[[Path, int, Record], Iterable[T]]) -> Iterator[T]:
    """All that `read(path, line, record)` finds in the file's records."""
    for line, value in _values(path):
        with located(path, line):
            record = as_record(value, "each record")
            items = record.get("data")
            # A question may have a "data" of its user's own.
            if not isinstance(items, list) or record.keys() & {"passage", "sentences"}:
                yield from read(path, line, record)
                continue
            for index in range(len(items)):
                item, items[index] = items[index], None  # its memory is freed once it is read
                try:
                    yield from read(path, line, as_record(item, "each record"))
                except Malformed as fault:
                    raise Malformed(f'item {index + 1} of "data": {fault}') from None


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each outermost JSON value with its line. An outermost array counts as its items."""
    # Numbers stay as they were typed, so an answer or an id may be 1984 as well as "1984".
    decoder = json.JSONDecoder(object_pairs_hook=_record, parse_int=str, parse_float=str)
    text = "".join(read_blocks(path))
    line, start, end, open_arrays = 1, 0, 0, 0
    was_mended = False
    while between := _BETWEEN.match(text, end):
        open_arrays += between[0].count("[") - between[0].count("]")
        if between.end() == len(text):
            break
        line += text.count("\n", start, between.end())
        start = between.end()
        try:
            with located(path, line):
                value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # People leave a comma before a closing bracket. Blank those out, and try again.
            mended = _TEXT_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text)
            if was_mended or mended == text:
                raise _not_json(path, line, error) from None
            text, end, was_mended = mended, start, True
            continue
        except RecursionError:
            raise error_at(path, line, "the JSON is nested deeper than Python's limit") from None
        yield line, value
    if open_arrays > 0:
        raise error_at(path, line, _CUT_OFF)


def _not_json(path: Path, since: int, error: json.JSONDecodeError) -> UserError:
    """The parser's complaint in plain words, about a record that began on line `since`."""
    rest = error.doc[error.pos : error.pos + 60]
    if not rest.strip() or error.msg.startswith("Unterminated"):
        return error_at(path, since, _CUT_OFF)
    if rest[0] == "\n":
        cause = "the line is cut off inside quotes; close them, or write a line break as \\n"
    elif rest[0] in "“”„‘’'":
        cause = f'it needs straight double quotes ("), not {rest[0]}'
    else:
        complaint = error.msg.removesuffix(" at").removesuffix(" delimiter").lower()
        cause = f"{complaint} before {excerpt(rest.splitlines()[0])}"
    if since != error.lineno:
        cause += f", in what began on line {since}"
    return error_at(path, error.lineno, f"not valid JSON: {cause}")


def _record(pairs: list[tuple[str, Any]]) -> Record:
    record = {key.strip().lower(): value for key, value in pairs}
    if len(record) < len(pairs):
        keys = sorted(key.strip().lower() for key, _ in pairs)
        twice = next(key for key, after in pairwise(keys) if key == after)
        raise Malformed(f"the key {excerpt(twice)} is given twice")
    return record


def absence(record: Record, key: str) -> str | None:
    """The message for a key that is missing or null, or None if it has a value."""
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
    """One text or a list of texts. A missing value is no text."""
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
