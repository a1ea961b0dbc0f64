"""List the files in what a student handed in, looking inside folders and zips."""

import errno
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

MOST_MEGABYTES = 200  # of one student's zip, once it is unpacked
MOST_ZIPS_DEEP = 3
# Programs leave these behind, so they are never a student's work.
LEFT_BY_PROGRAMS = {
    *("__MACOSX", "__pycache__", "site-packages", ".git", ".github", ".gitignore", ".venv"),
    *(".ipynb_checkpoints", ".DS_Store", ".idea", ".vscode", "Thumbs.db", "desktop.ini"),
}
# A whole copy of the course has these, and they hold no answers.
IN_A_COPY = {
    "minimemnet.egg-info",
    "docs",
    "grading",
    "kit",
    "playground",
    "plots",
    "runs",
    "tests",
}
# A zip's own bytes or names cause these. Any other failure, such as a full disk, is the marker's.
FAULTS_OF_A_ZIP = {
    None,
    errno.EINVAL,
    errno.ENAMETOOLONG,
    errno.EEXIST,
    errno.ENOTDIR,
    errno.EISDIR,
}


def files_in(
    place: Path, name: str, unpacked: Path, depth: int = 0
) -> Iterator[tuple[Path | ValueError, str]]:
    """Yield each file, or why it cannot be opened, and the name that the teacher knows it by."""
    if place.is_dir():
        for path in sorted(filter(_may_hold_answers, place.iterdir())):
            yield from files_in(path, f"{name}/{path.name}", unpacked, depth)
    elif place.suffix.lower() == ".zip" and depth < MOST_ZIPS_DEEP:
        try:
            folder = unzip(place, unpacked, MOST_MEGABYTES)
        except ValueError as error:
            yield error, name
        else:
            yield from files_in(folder, name, unpacked, depth + 1)
    else:
        yield place, name


def _may_hold_answers(path: Path) -> bool:
    is_library = path.name == "minimemnet" and (path / "__init__.py").is_file()
    is_in_a_copy = path.name in IN_A_COPY and (
        path.parent.name == "lessons" or (path.parent / "lessons").is_dir()
    )
    may_loop = path.is_symlink() and path.is_dir()
    is_ignored = path.name.startswith(".") or path.name in LEFT_BY_PROGRAMS
    return not (is_library or is_in_a_copy or may_loop or is_ignored)


def unzip(path: Path, unpacked: Path, megabytes: int) -> Path:
    """Unpack a zip into a new folder under `unpacked`, and return it.

    Raise ValueError if the zip is damaged, or if it unpacks to more than `megabytes`.
    """
    folder = Path(tempfile.mkdtemp(dir=unpacked))
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                member.filename = member.filename.replace("\\", "/")  # Some tools write \.
            members = [m for m in archive.infolist() if _is_needed(m.filename)]
            if sum(member.file_size for member in members) > megabytes * 2**20:
                raise ValueError(f"it unpacks to over {megabytes} MB")
            if len({member.filename.casefold() for member in members}) < len(members):
                raise ValueError("it holds two files of one name")
            archive.extractall(folder, members)
    except Exception as error:  # A damaged zip fails in as many ways as there are decoders.
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in FAULTS_OF_A_ZIP:
            raise
        raise ValueError(str(error)) from None
    return folder


def _is_needed(name: str) -> bool:
    return LEFT_BY_PROGRAMS.isdisjoint(name.split("/")) and not name.endswith(".npz")
