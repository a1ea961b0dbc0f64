"""Read the lists that people, pandas and Hugging Face write into one cell of a table."""

import ast
import json
import re
from contextlib import suppress

from minimemnet.corpus.files import Malformed, excerpt
from minimemnet.corpus.formats.json_records import Record
from minimemnet.corpus.text import squeeze

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?"""  # a text in quotes, or a number
# Python divides the items by commas, and NumPy by white space alone.
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:\s*,\s*|\s+|(?=\])))*\]", re.DOTALL)
_LIST_COLUMNS = ("sentences", "options", "entities", "answers")


def as_list(cell: str) -> list[str] | None:
    """Return the items of a list in brackets, as JSON, Python or NumPy prints it, or else None."""
    if not _LIST.fullmatch(cell):
        if re.match(r"""\[\s*['"]""", cell) and cell.endswith("]"):
            raise Malformed(
                f"the list {excerpt(cell)} is shortened by ..., or its quotes do not pair up; "
                "export it as JSON Lines"
            )
        return None
    with suppress(ValueError):
        return list(json.loads(cell, parse_int=str, parse_float=str))
    try:
        items = re.findall(_ITEM, cell, re.DOTALL)
        return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
    except (SyntaxError, ValueError):
        raise Malformed(f"the list {excerpt(cell)} has a line break inside quotes") from None


def answers(cell: str, passage: str) -> list[str]:
    """Return the accepted answers. One such as `P(A|B)` stays whole if the passage has it."""
    if _occurs(cell, passage):
        return [cell]
    listed = as_list(cell)
    return _divided(cell, "|\n") if listed is None else listed


def candidates(cell: str, passage: str) -> list[str]:
    listed = as_list(cell)
    if listed is not None:
        return listed
    items = _divided(cell, "|\n" if re.search("[|\n]", cell) else ";")
    for item in items:
        if re.search("[,;]", item) and not _occurs(item, passage):
            raise Malformed(f"divide the candidates {excerpt(item)} by |, not by commas or a mix")
    return items


def of_export(row: dict[str, str]) -> Record:
    """Return a row of Hugging Face's CSV as the record that its JSON Lines would have."""
    record: Record = dict(row)
    for name in row.keys() & _LIST_COLUMNS:
        record[name] = _required_list(row[name] or "[]", name)
    if query_number := re.search(r"""['"]query['"]: (\d+)""", row.get("idx", "")):
        record["idx"] = query_number[1]
    if spans := row.get("entity_spans"):
        record["entity_spans"] = {key: _list_under(key, spans) for key in ("text", "start")}
    return record


def _list_under(key: str, printed_dictionary: str) -> list[str]:
    pattern = rf"""['"]{key}['"]: (?:array\()?({_LIST.pattern})"""
    found = re.search(pattern, printed_dictionary, re.DOTALL)
    return _required_list(found[1] if found else printed_dictionary, "entity_spans")


def _required_list(cell: str, column: str) -> list[str]:
    items = as_list(cell)
    if items is None:
        raise Malformed(f'"{column}" must be a list in [ ], not {excerpt(cell)}')
    return items


def _divided(cell: str, dividers: str) -> list[str]:
    return [item for item in re.split(f"[{dividers}]", cell) if item.strip()]


def _occurs(phrase: str, passage: str) -> bool:
    return squeeze(phrase).lower() in squeeze(passage).lower()
