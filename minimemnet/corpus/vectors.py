"""Read pretrained word vectors in the text formats of GloVe and word2vec."""

import re
import statistics
from collections.abc import Collection, Container, Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from minimemnet.backend import Array
from minimemnet.corpus.bad_records import BadRecord, tolerate
from minimemnet.corpus.files import NOT_TEXT, NOT_UTF8, Malformed, error_at, excerpt, read_lines
from minimemnet.corpus.question import Dataset, Question
from minimemnet.corpus.text import clean
from minimemnet.support.errors import UserError

_HEADER = re.compile(r"\s*([0-9]{1,12})\s+([0-9]{1,6})\s*")  # word2vec's: words, then width


def read_vectors(path: str | Path, words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """Return the vectors of those lower-cased words that the file has, read as a stream.

    Of "Paris" and "paris" in one file, the lower-case entry wins, or else the first.
    """
    path, wanted = Path(path), set(words)
    if path.name.lower().endswith((".bin", ".bin.gz")):
        raise UserError(f"{path}: binary vectors are not read; save them in word2vec's text format")
    vectors: dict[str, NDArray[np.float32]] = {}
    exact: set[str] = set()
    odd_words: list[BadRecord] = []
    odd_numbers: list[BadRecord] = []
    promised = width = rows = line = 0
    for line, text in read_lines(path, strict=False):
        if not width and (header := _HEADER.fullmatch(text)):
            promised, width = map(int, header.groups())
            continue
        fields = _fields(text)
        width = width or _usual_width(path)
        rows += 1
        if not text.isascii() and NOT_TEXT.search(text):  # word2vec cuts long words mid-character
            odd_words.append(BadRecord(path, line, NOT_UTF8))
            continue
        if len(fields) == width and text[0] in " \t" and _is_number(fields[0]):
            odd_words.append(BadRecord(path, line, "the row's word is blank"))
            continue
        try:
            spelling = _word(fields, width)
            word = spelling.lower()
            keep = word in wanted and word not in (exact if word == spelling else vectors)
            if keep or rows == 1:  # the first row shows whether these are vectors at all
                vector = _vector(fields[-width:])
        except Malformed as fault:
            odd_numbers.append(BadRecord(path, line, str(fault)))
            if rows == 1:
                raise error_at(*odd_numbers[0]) from None
            continue
        if keep:
            vectors[word] = vector
            if word == spelling:
                exact.add(word)
    if rows == 0:
        raise UserError(f"{path}: the file holds no word vector")
    if odd_numbers and odd_numbers[-1].line == line:  # the file may be cut off there
        raise error_at(*odd_numbers[0])
    if rows < promised:
        cause = f"the file is cut off: its header promises {promised:,} words, and it has {rows:,}"
        raise error_at(path, line, f"{cause}; if you shortened it, delete the header")
    tolerate(odd_numbers, rows, "rows of vectors")
    tolerate(odd_words, rows, "rows of vectors", common=True)
    return vectors


def _fields(text: str) -> list[str]:
    """Split a row at spaces and tabs only, because a word may be or hold a no-break space."""
    fields = text.replace("\t", " ").strip(" ").split(" ")
    return [field for field in fields if field] if "" in fields else fields


def _usual_width(path: Path) -> int:
    """Return the commonest width among the first rows, since the very first may be a phrase."""
    rows = (text for _, text in read_lines(path, strict=False))
    first_rows = list(islice(rows, 5))
    with_a_word = [text for text in first_rows if text[0] not in " \t"] or first_rows
    return statistics.mode(len(_fields(text)) - 1 for text in with_a_word)


def _word(fields: list[str], width: int) -> str:
    if len(fields) == 1:
        raise Malformed("expected a word and then its numbers, divided by spaces")
    # A word may hold spaces, as ". . ." and "route 66" do. A number that is written like those of
    # the vector is no part of a word.
    has_decimals = (
        all("." in field for field in fields[-width:]) if len(fields) > width + 1 else False
    )
    extra = [field for field in fields[1:-width] if not (has_decimals and field.isdecimal())]
    if len(fields) <= width or any(map(_is_number, extra)):
        cause = f"{len(fields) - 1} numbers where {width} are expected"
        raise Malformed(f"{cause}; the file is cut off, or its widths are uneven")
    return clean(" ".join(fields[:-width]))


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _vector(fields: list[str]) -> NDArray[np.float32]:
    try:
        values = np.array([float(field) for field in fields])
    except ValueError:
        bad = next(field for field in fields if not _is_number(field))
        cause = f"{excerpt(bad)} is not a number; expected a word and then numbers such as -0.25"
        raise Malformed(cause) from None
    finite = np.abs(values) <= np.finfo(np.float32).max
    if not finite.all():
        raise Malformed(f"{excerpt(fields[finite.argmin()])} is not a finite number")
    return values.astype(np.float32)


def tokens_of(questions: Iterable[Question]) -> set[str]:
    """Return the lower-cased tokens of these questions."""
    texts = {text for question in questions for text in (question.passage, question.query)}
    pieces = (piece for text in texts for piece in text.pieces())
    return {token.lower() for token in set(chain.from_iterable(pieces))}


def tokens_of_data(data: Dataset) -> set[str]:
    return tokens_of(chain.from_iterable(split.all_questions for split in data.splits().values()))


def vectors_of_tokens(tokens: Collection[str], path: str | Path) -> dict[str, Array]:
    """Return a vector for each token that has one. A phrase gets the mean of its words' vectors."""
    found = read_vectors(path, {word for token in tokens for word in token.split()})
    vectors = {}
    for token in sorted(tokens):
        parts = [found[word] for word in token.split() if word in found]
        if parts:
            vectors[token] = np.mean(parts, axis=0)
    return vectors


def vectors_for(data: Dataset, path: str) -> dict[str, Array]:
    """Return the vectors of a data set's tokens, and refuse a file that has none of them."""
    vectors = vectors_of_tokens(tokens_of_data(data), path)
    if not vectors:
        raise UserError(f"{path}: none of its words is in {data.name}")
    return vectors


def coverage(vectors: Container[str], words: Iterable[str]) -> float:
    """Return the percentage of `words` that have a vector."""
    return 100 * float(np.mean([word in vectors for word in words]))
