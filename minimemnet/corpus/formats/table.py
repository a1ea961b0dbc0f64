"""Our own format as a spreadsheet saves it: a header with its keys, then one question a row."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from minimemnet.corpus.files import MAX_LINE, Malformed, error_at, excerpt, located, read_blocks
from minimemnet.corpus.formats import jsonl
from minimemnet.corpus.formats.json_records import Record
from minimemnet.corpus.raw_questions import RawQuestion
from minimemnet.corpus.text import squeeze

KEYS = ("id", "passage", "query", "answer", "candidates")

_HEADER_WORDS = {*KEYS, "question", "context", "answers"}
_LIST = re.compile(r"\[\s*([\"'].*)?\]", re.DOTALL)  # as JSON or pandas writes one


def delimiter_of(line: str) -> str | None:
    """What divides the cells of this line, if it is a header."""
    for delimiter in ",;\t":
        cells = {cell.strip(" \"'").lower() for cell in line[:5000].strip().split(delimiter)}
        if len(cells & _HEADER_WORDS) > 1:
            return delimiter
    return None


def read(path: Path) -> Iterator[RawQuestion]:
    rows = _rows(path)
    line, header = next(rows)
    keys = [cell.strip("'").lower() for cell in header]
    for key in KEYS:
        if keys.count(key) > 1:
            raise error_at(path, line, f'the column "{key}" is given twice')
        if key in ("passage", "query") and key not in keys:
            found = ", ".join(map(excerpt, filter(None, header[:8])))
            raise error_at(path, line, f'this CSV has no column "{key}" (it has {found})')
    for line, cells in rows:
        if cells != header:  # files joined end to end repeat it
            with located(path, line):
                yield from jsonl.read_record(path, line, _record(keys, cells))


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows below it that are not empty, each with its first line."""
    lines = io.StringIO("".join(read_blocks(path))).readlines()
    headers = ((n, found) for n, text in enumerate(lines) if (found := delimiter_of(text)))
    above, delimiter = next(headers, (0, ""))  # a title may stand above the header
    if not delimiter:
        raise error_at(path, 1, 'this CSV needs a header row: "passage", "query" and "answer"')
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    # The module would take a space after a row's last quote for a fault.
    trimmed = (text.rstrip(" \n") + "\n" for text in lines[above:])
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            cells = [cell.lstrip("\ufeff").strip() for cell in row]
            if any(cells):
                yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise error_at(
            path,
            line,
            f"this row is cut off, or its quotes do not pair up ({error}); "
            'put a cell that holds quotes in "quotes", and write those inside it twice',
        ) from None


def _record(keys: list[str], cells: list[str]) -> Record:
    if any(cells[len(keys) :]):
        raise Malformed(
            f"the row has {len(cells)} cells and the header {len(keys)}; "
            'put a cell that holds a comma, semicolon or tab in "quotes"'
        )
    record: Record = dict(zip(keys, cells, strict=False))
    for key in "passage", "query":
        if not record.get(key):
            raise Malformed(f'the row has no "{key}"; it is cut off, or is not a question')
    # An answer such as "P(A|B)" stays whole if the passage has it.
    answer = record.get("answer")
    if answer is not None and squeeze(answer).lower() not in squeeze(record["passage"]).lower():
        record["answer"] = _items(answer, "|\n")
    candidates = record["candidates"] = _items(record.get("candidates", ""), "|\n;")
    if len(candidates) == 1 and "," in candidates[0]:
        raise Malformed(f"divide the candidates {excerpt(candidates[0])} by |, not by commas")
    return {key: value for key, value in record.items() if key in KEYS}


def _items(cell: str, dividers: str) -> list[str]:
    """A cell as a list: written in brackets, or cut at the first of the dividers that it has."""
    if _LIST.fullmatch(cell):
        for parse in json.loads, ast.literal_eval:  # neither runs any code
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return [str(item) for item in parse(cell)]
    divider = next((divider for divider in dividers if divider in cell), "|")
    return [item for item in cell.split(divider) if item.strip()]
