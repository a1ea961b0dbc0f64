"""Pretrained vectors for the words and entities of a data set."""

from collections.abc import Iterable

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.question import Dataset
from minimemnet.data.vectors import read_vectors
from minimemnet.errors import UserError


def vectors_for(data: Dataset, path: str) -> dict[str, Array]:
    """A vector for each token that has one. A multi-word entity gets the mean of its words'."""
    questions = [q for split in (data.train, data.dev, data.test) if split for q in split.questions]
    texts = {text for question in questions for text in (question.passage, question.query)}
    tokens = sorted({token.lower() for token in set().union(*(text.tokens for text in texts))})
    found = read_vectors(path, {word for token in tokens for word in token.split()})
    vectors = {}
    for token in tokens:
        parts = [found[word] for word in token.split() if word in found]
        if parts:
            vectors[token] = np.mean(parts, axis=0)
    if not vectors:
        raise UserError(f"{path}: none of its words is in {data.name}")
    return vectors


def coverage(vectors: dict[str, Array], words: Iterable[str]) -> float:
    """The percentage of `words` that have a vector."""
    return 100 * float(np.mean([word in vectors for word in words]))
