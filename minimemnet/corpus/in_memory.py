"""Read records that are in memory: a list of dictionaries, or a table of pandas or Hugging Face.

Neither library is imported. Each record is put into the form that a line of JSON would have.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from minimemnet.corpus.files import Item, located
from minimemnet.corpus.formats import cells
from minimemnet.corpus.formats.json_records import Record, as_record, with_plain_keys
from minimemnet.support.errors import UserError

NAME = Path("records in memory")  # This stands where a message would name a file.


def are_records(source: object) -> bool:
    """Tell whether `source` is anything but a path or a list of paths."""
    paths = source if isinstance(source, list | tuple) and source else [source]
    return not all(isinstance(path, str | os.PathLike) for path in paths)


def numbered_records(source: Any) -> Iterator[tuple[Item, Record]]:
    """Yield each record with its number, from 1."""
    if hasattr(source, "columns") and hasattr(source, "to_dict"):  # a DataFrame
        source = source.to_dict("records")
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise UserError(
            f"a {type(source).__name__} is not a list of records; give a file, a list of "
            'dictionaries, a DataFrame, or one split of a data set, as in train=splits["train"]'
        )
    for number, row in enumerate(source, 1):
        with located(NAME, Item(number)):
            record = as_record(_as_json(row), "each record")
            # A table that was read from CSV has each of these lists as one text.
            for key, as_list in ("answer", cells.answers), ("candidates", cells.candidates):
                if isinstance(record.get(key), str) and isinstance(record.get("passage"), str):
                    record[key] = as_list(record[key], record["passage"])
        yield Item(number), record


def _as_json(value: Any) -> Any:
    """Return a value as our reader of JSON gives it, with numbers as text and NaN as null."""
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's arrays and numbers
    if isinstance(value, Mapping):
        return with_plain_keys([(str(key), _as_json(inner)) for key, inner in value.items()])
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    is_missing = isinstance(value, float) and value != value
    return None if is_missing else str(value)
