"""Read a run's pretrained vectors again, for the words that it meets after training.

A run keeps the vectors of the words in its own data. Any other word must get its vector from the
same file, or the score would depend on which questions were named at training.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from minimemnet.backend import Array
from minimemnet.corpus.files import display_name, excerpt
from minimemnet.corpus.question import Dataset
from minimemnet.corpus.vectors import tokens_of_data, vectors_of_tokens
from minimemnet.support.errors import UserError


@dataclass
class VectorFile:
    name: str  # without its folder, because a run is often shared
    path: Path  # where to look for the file; it is never saved
    words_without_vector: set[str]  # the words that were looked up and are not in the file
    digest: str | None  # of the vectors of the training words; a run of format 1 has none

    @staticmethod
    def after_reading(
        path: str, vectors: Mapping[str, Array], data: Dataset, words: Sequence[str]
    ) -> "VectorFile":
        """Describe a file that gave `vectors` for the data. `words` is the training vocabulary."""
        without_vector = {*tokens_of_data(data), *words} - vectors.keys()
        digest = _digest(vectors, words)
        return VectorFile(display_name(Path(path)), Path(path).absolute(), without_vector, digest)

    def coverage(self, words: Sequence[str]) -> float:
        """Return the percentage of these training words that have a vector."""
        return 100 * sum(word not in self.words_without_vector for word in words) / len(words)

    def choose_among(self, paths: Sequence[Path]) -> None:
        """Take the file that has the run's name for it or, if none has, the first."""
        for path in paths:
            if not path.exists():
                raise UserError(f"there is no file {path}, which --embeddings names")
        if paths:
            self.path = next((path for path in paths if path.name == self.name), paths[0])

    def look_up(self, tokens: Collection[str], words: Sequence[str], d: int) -> dict[str, Array]:
        """Return the vectors of these tokens, once the file has proved to be the run's own."""
        if not self.path.exists():
            example = f", such as {excerpt(max(sorted(tokens), key=len))}" if tokens else ""
            raise UserError(
                f"this run started from the word vectors of {self.name}, and needs that file for "
                f"new words{example}; give it as --embeddings FILE"
            )
        trained = [word for word in words if word not in self.words_without_vector]
        vectors = vectors_of_tokens([*trained, *tokens], self.path)
        widths = {len(vector) for vector in vectors.values()}
        if widths != {d} or self.digest not in (None, _digest(vectors, trained)):
            raise UserError(
                f"{self.path} has other vectors than the {self.name} that this run started from; "
                "give that file as --embeddings FILE"
            )
        self.words_without_vector |= set(tokens) - vectors.keys()
        return {token: vectors[token] for token in tokens if token in vectors}


def _digest(vectors: Mapping[str, Array], words: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for word in words:
        if word in vectors:
            digest.update(word.encode() + vectors[word].tobytes())
    return digest.hexdigest()
