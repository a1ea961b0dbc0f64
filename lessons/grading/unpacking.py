"""List the files in what a student handed in, looking inside folders and zips."""

import os
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

READABLE = (".py", ".py.txt", ".ipynb", ".zip")
MOST_MEGABYTES = 200  # of one student's zip, once it is unpacked
MOST_ZIPS_DEEP = 3
# Programs leave these behind, so they are never a student's work.
LEFT_BY_PROGRAMS = {
    *("__MACOSX", "__pycache__", "site-packages", ".git", ".github", ".gitignore", ".venv"),
    *(".ipynb_checkpoints", ".DS_Store", ".idea", ".vscode", "Thumbs.db", "desktop.ini"),
}
COURSE_FOLDERS = {"grading", "kit", "tests"}  # a whole copy has these, and they hold no answers


def files_in(
    place: Path, name: str, unpacked: Path, notes: list[str], depth: int = 0
) -> Iterator[tuple[Path, str]]:
    """Yield each file's path and the name that the teacher knows it by.

    Zips are opened under `unpacked`. What cannot be opened is added to `notes`.
    """
    try:
        if place.is_dir():
            for path in sorted(place.iterdir()):
                if _may_hold_answers(path):
                    yield from files_in(path, f"{name}/{path.name}", unpacked, notes, depth)
        elif place.suffix.lower() == ".zip" and depth < MOST_ZIPS_DEEP:
            folder = unzip(place, unpacked, MOST_MEGABYTES, only_readable=True)
            yield from files_in(folder, name, unpacked, notes, depth + 1)
        elif place.is_file():
            yield place, name
    except (OSError, ValueError) as error:
        notes.append(f"Could not open {name}: {getattr(error, 'strerror', None) or error}.")


def _may_hold_answers(path: Path) -> bool:
    is_library = path.name == "minimemnet" and (path / "__init__.py").is_file()
    may_loop = path.is_symlink() and path.is_dir()
    is_ignored = path.name.startswith(".") or path.name in LEFT_BY_PROGRAMS | COURSE_FOLDERS
    return not (is_library or may_loop or is_ignored)


def unzip(path: Path, unpacked: Path, megabytes: int, only_readable: bool = False) -> Path:
    """Unpack a zip into a new folder under `unpacked`, and return it. Files keep their dates.

    Raise ValueError if the zip is damaged, or if it unpacks to more than `megabytes`.
    """
    folder = Path(tempfile.mkdtemp(dir=unpacked))
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if "site-packages" not in m.filename]
            if only_readable:  # if none is readable, a few names show the teacher what was sent
                members = [m for m in members if m.filename.lower().endswith(READABLE)] or members[
                    :5
                ]
            if sum(member.file_size for member in members) > megabytes * 2**20:
                raise ValueError(f"it unpacks to over {megabytes} MB")
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # some Windows tools write \
                saved = time.mktime((*member.date_time, 0, 0, -1))
                os.utime(archive.extract(member, folder), (saved, saved))
    except Exception as error:  # a damaged zip fails in as many ways as there are decoders
        raise ValueError(str(error)) from None
    return folder
