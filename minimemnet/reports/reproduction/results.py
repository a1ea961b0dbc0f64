"""Write the files of a report, but never over a file that someone else wrote or edited."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minimemnet.support.atomic import atomic_entries, atomic_file, write_json
from minimemnet.support.errors import UserError

FIGURES = "results.json"  # It also holds a digest of each other file.
SWEEP_FILES = tuple(f"sweep.{kind}" for kind in ("md", "csv", "tex", "pdf", "png"))
RESULT_FILES = (FIGURES, "results.md", *SWEEP_FILES)


def check_results(folder: Path, study: str, overwrite: bool) -> None:
    """Refuse to replace anything but the unedited results of the same study."""
    if overwrite:
        return
    saved_study, digests = _saved(folder / FIGURES)
    if digests and saved_study != study:
        raise UserError(
            f"{folder} holds the results of another study; give another --out, or add --overwrite "
            "to replace them and keep the finished jobs"
        )
    for path in (folder / name for name in RESULT_FILES):
        if path.exists() and digests.get(path.name) != _digest(path.read_bytes()):
            raise UserError(
                f"{path} was edited, or this version of reproduce did not write it; "
                "give another --out, or --overwrite to replace it"
            )


def save_results(folder: Path, report: dict[str, Any], files: Mapping[str, bytes]) -> None:
    """Replace all the files of an earlier report by `results.json` and these others."""
    with atomic_entries(folder, replaces=RESULT_FILES) as new:
        for name, content in files.items():
            with atomic_file(new / name) as file:
                file.write(content)
        digests = {name: _digest(content) for name, content in files.items()}
        write_json(new / FIGURES, report | {"digests": digests})


def _saved(path: Path) -> tuple[str | None, dict[str, str]]:
    """Return the study of our `results.json`, and the digests of it and of the files it lists."""
    try:
        content = path.read_bytes()
        report = json.loads(content)
        return report.get("study"), {**report["digests"], FIGURES: _digest(content)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None, {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
