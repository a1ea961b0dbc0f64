"""Write `results.md` and `results.json`, but never over a file that someone else wrote."""

import hashlib
import json
from pathlib import Path
from typing import Any

from minimemnet.atomic import write_json, write_text
from minimemnet.errors import UserError

PAGE, FIGURES = "results.md", "results.json"


def check_results(folder: Path, overwrite: bool) -> None:
    """Our own results may be replaced, because the cache can make them again."""
    for path in () if overwrite else (folder / PAGE, folder / FIGURES):
        if path.exists() and not _is_ours(path):
            raise UserError(
                f"{path} was edited, or reproduce did not write it; "
                "give another --out, or --overwrite to replace it"
            )


def save_results(folder: Path, report: dict[str, Any], page: str) -> None:
    # Both pages are listed until the new one is in place, in case the command is stopped between.
    earlier = [_digest((folder / PAGE).read_bytes())] if (folder / PAGE).exists() else []
    write_json(folder / FIGURES, report | {"page_digests": [_digest(page.encode()), *earlier]})
    write_text(folder / PAGE, page)
    write_json(folder / FIGURES, report | {"page_digests": [_digest(page.encode())]})


def _is_ours(path: Path) -> bool:
    try:
        report = json.loads(path.with_name(FIGURES).read_bytes())
        command, digests = report["command"], report.get("page_digests")
        if path.name == FIGURES:
            return bool(command.startswith("minimemnet reproduce"))
        page = path.read_bytes()
        return (
            _digest(page) in digests if digests else command.encode() in page
        )  # an earlier release's
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
