"""Add the files that the book's pages link to: the course, its notebooks and attention pages."""

import base64
import json
import shutil
import tempfile
from pathlib import Path

import pages

from lessons.kit.notebook import ARCHIVE
from minimemnet.course import write_copies


def add_course(site: Path) -> None:
    """Add a student's copy as a zip, and its notebooks and programs as single files."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, ARCHIVE)
        write_copies(copy)
        shutil.make_archive(str(site / ARCHIVE), "zip", folder, ARCHIVE)
        shutil.copytree(copy / "notebooks", site / "notebooks", dirs_exist_ok=True)
        for name in pages.PROGRAMS | pages.EXERCISES:
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(copy / name, site / name)


def add_results(site: Path) -> None:
    """Add what exists only once the lessons have run and the pages are written."""
    for page in (pages.WORK / "plots").glob("*.html"):
        shutil.copy(page, site)
    shutil.copy(site / "README.html", site / "index.html")
    # A page that was opened from disk may load a script but no other file, so book.js needs this.
    patterns = ("notebooks/*", "lessons/**/*.py", "_images/*")
    files = {
        path.name: base64.b64encode(path.read_bytes()).decode()
        for pattern in patterns
        for path in site.glob(pattern)
    }
    (site / "_static" / "files.js").write_text(f"window.bookFiles = {json.dumps(files)};\n")
