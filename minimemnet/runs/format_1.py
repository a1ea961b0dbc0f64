"""Migrate runs that were saved in format 1. docs/runs.md says how format 2 differs."""

import io
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, suppress
from pathlib import Path

from minimemnet.backend import Array
from minimemnet.corpus.files import display_name
from minimemnet.corpus.overlap import UsedQuestions, cut_off_dev
from minimemnet.corpus.question import Dataset, Question, Split
from minimemnet.corpus.sources import cut_whole
from minimemnet.corpus.vectors import tokens_of
from minimemnet.support.errors import UserError
from minimemnet.training.start import fingerprint
from minimemnet.training.vector_file import VectorFile


class UsedFile(UsedQuestions):
    """Format 1 lists no questions, so a run recognises only a file that was all of its data."""

    def __init__(self, data_fingerprint: str) -> None:
        super().__init__()
        self.fingerprint = data_fingerprint

    def among(self, split: Split) -> set[Question] | None:
        cuts: list[Callable[[], Dataset]] = [
            lambda: cut_whole(split, by_document_id=False),
            lambda: cut_whole(split, by_document_id=True),
            lambda: Dataset(split.name, *cut_off_dev(split)),
        ]
        for cut in cuts:
            # These cuts are only trials, so their errors and warnings are not for the user.
            with suppress(UserError), redirect_stderr(io.StringIO()):
                if fingerprint(data := cut()) == self.fingerprint:
                    return UsedQuestions([data.train, data.dev]).among(split)
        return None


def vector_file(saved_path: str) -> VectorFile:
    """Format 1 has the path of the vectors, and nothing to check the file by."""
    return VectorFile(display_name(Path(saved_path)), Path(saved_path), set(), digest=None)


def fingerprint_with(data: Dataset, vectors: Mapping[str, Array]) -> str:
    """Return the fingerprint of format 1, which covers the vectors of the questions' words too."""
    questions = [question for split in data.splits().values() for question in split.questions]
    tokens = sorted(tokens_of(questions) & vectors.keys()) if vectors else []
    return fingerprint(data, {token: vectors[token] for token in tokens})
