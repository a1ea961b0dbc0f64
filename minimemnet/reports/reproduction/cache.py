"""Keep each finished job in a small file, so that none is run twice."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from functools import cache
from operator import attrgetter
from pathlib import Path

from minimemnet.backend import Array, get_backend
from minimemnet.corpus.question import Dataset, Question
from minimemnet.reports.reproduction.jobs import Job, Outcome
from minimemnet.runs.archive import open_archive, write_archive
from minimemnet.support.console import warn
from minimemnet.support.errors import UserError
from minimemnet.support.user_files import is_unchanged
from minimemnet.training.start import fingerprint

_ARRAYS = ("em", "f1", "peak", "weights", "probabilities")


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, job: Job, outcome: Outcome) -> None:
        facts = asdict(outcome)
        arrays: dict[str, Array] = {name: facts.pop(name) for name in _ARRAYS}
        sizes = {name: len(array) for name, array in arrays.items()}
        header = {"facts": facts, "sizes": sizes}
        self.folder.mkdir(exist_ok=True)
        write_archive(self._path(job), "outcome", header, arrays, get_backend("numpy"))

    def load(self, job: Job) -> Outcome | None:
        """Return the job's outcome, or None if it is missing, damaged or from other code."""
        path = self._path(job)
        if not path.exists():
            return None
        try:
            with open_archive(path, "outcome") as archive:
                header = archive.header
                arrays = {name: archive.floats(name, (header["sizes"][name],)) for name in _ARRAYS}
                outcome = Outcome(**(header["facts"] | arrays))
                return outcome if is_unchanged(outcome.code) else None
        except UserError as error:
            warn(f"warning: {error}; the job will be run again")
            return None

    def _path(self, job: Job) -> Path:
        digest = hashlib.sha256(repr(sorted(_identity(job).items())).encode()).hexdigest()
        return self.folder / f"{job.settings.model.replace(':', '.')}.{digest[:16]}.npz"


def _identity(job: Job) -> dict[str, object]:
    """Return all that decides an outcome. The fingerprint stands for the data and the vectors."""
    settings = asdict(replace(job.settings, embeddings=None))
    backend = Path(job.backend).name  # The folder of a backend's file makes no difference.
    return settings | {"fingerprint": job.fingerprint, "backend": backend, "code": _code()}


def digest_of(data: Dataset, vectors: Mapping[str, Array] | None = None) -> str:
    """Return a digest of everything in the data, since any field of a question may move a score."""
    scored = {part: replace(s, questions=s.all_questions) for part, s in data.splits().items()}
    digest = hashlib.sha256(fingerprint(Dataset.of(data.name, scored), vectors).encode())
    facts = attrgetter(*(f.name for f in fields(Question) if f.name not in ("passage", "query")))
    for split in scored.values():
        digest.update(ascii(list(map(facts, split.questions))).encode())
    return digest.hexdigest()


@cache
def _code() -> str:
    """Return a digest of the library's source, so that an edit or an upgrade gives new results."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[2].rglob("*")):
        if path.suffix in (".py", ".cu"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
