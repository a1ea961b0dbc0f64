"""Finished jobs, one small file each, so that none is run twice."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path

from minimemnet.backend import Array, get_backend
from minimemnet.console import warn
from minimemnet.errors import UserError
from minimemnet.reports.reproduction.jobs import Job, Outcome
from minimemnet.runs.archive import open_archive, write_archive
from minimemnet.settings import Settings

_ARRAYS = ("em", "f1", "peak", "weights", "probabilities")


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, job: Job, outcome: Outcome) -> None:
        facts = asdict(outcome)
        arrays: dict[str, Array] = {name: facts.pop(name) for name in _ARRAYS}
        sizes = {name: len(array) for name, array in arrays.items()}
        header = {"job": _identity(job), "facts": facts, "sizes": sizes}
        write_archive(self._path(job), "outcome", header, arrays, get_backend("numpy"))

    def load(self, job: Job) -> Outcome | None:
        """Nothing if the job has yet to be run, or its file is damaged."""
        path = self._path(job)
        if not path.exists():
            return None
        try:
            with open_archive(path, "outcome") as archive:
                header = archive.header
                if not header["job"].items() <= _identity(job).items():
                    return None  # a default has changed since
                arrays = {name: archive.floats(name, (header["sizes"][name],)) for name in _ARRAYS}
                return Outcome(**(header["facts"] | arrays))
        except UserError as error:
            warn(f"warning: {error}; the job will be run again")
            return None

    def _path(self, job: Job) -> Path:
        """Named by the settings that are not defaults, so a later, new setting renames nothing."""
        changes = _identity(job).items() - asdict(Settings()).items()
        digest = hashlib.sha256(repr(sorted(changes)).encode()).hexdigest()
        return self.folder / f"{job.settings.model.replace(':', '.')}.{digest[:16]}.npz"


def _identity(job: Job) -> dict[str, object]:
    """All that decides an outcome. The fingerprint stands for the vectors, so they may move."""
    settings = asdict(replace(job.settings, embeddings=None))
    return settings | {"fingerprint": job.fingerprint, "backend": job.backend}
