"""Find a student's answers in whatever they handed in: folders, zips, renamed files, notebooks."""

import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessons.grading import editing, homework
from lessons.grading.catalog import ALL_FILES, FILES, HOMEWORK, ExerciseFile
from lessons.grading.isolation import OWN_ANSWERS

MAGIC = "%%exercise"  # starts a notebook's cell that holds an answer
READABLE = (".py", ".py.txt", ".ipynb", ".zip")
NO_ANSWERS = {"__MACOSX", "__pycache__", "site-packages", "grading", "kit", "tests"}  # folders
LESSON = re.compile(r"l\d\d_.*|memnet.*|capstone.*")
MOST_BYTES, MOST_ZIPS_DEEP = 200 * 2**20, 3


@dataclass
class Submission:
    files: dict[str, str] = field(default_factory=dict)  # each sheet's path, by its module's name
    notes: list[str] = field(default_factory=list)  # what was found, for the teacher

    @property
    def found(self) -> str:
        return " ".join(self.notes)

    @property
    def declared_id(self) -> str | None:
        """The id that its homework says it was drawn for."""
        path = self.files.get(HOMEWORK.module)
        return homework.declared_id(Path(path)) if path else None

    def note_if_not_for(self, student: str | None) -> None:
        if student and (declared := self.declared_id) and declared != student:
            self.notes.append(
                f"Its homework was drawn for {declared}, and is marked as {student}'s."
            )


def own_files() -> dict[str, str]:
    paths = {sheet.module: OWN_ANSWERS / f"{sheet.module}.py" for sheet in ALL_FILES}
    return {module: str(path) for module, path in paths.items() if path.is_file()}


def collect(handed_in: Sequence[Path], scratch: Path) -> Submission:
    """The answers in some folders and files. Zips and notebooks are unpacked under `scratch`."""
    submission = Submission()
    shown = {  # each file, and its name as the teacher sees it
        path: name
        for place in handed_in
        for path, name in _files(place.resolve(), place.name, scratch, submission.notes)
    }
    for notebook in [path for path in shown if path.suffix.lower() == ".ipynb"]:
        shown |= dict.fromkeys(_from_notebook(notebook, scratch), shown[notebook])
    scripts = {path: _text(path) for path in shown if path.name.lower().endswith(READABLE[:2])}
    taken = []
    for sheet in ALL_FILES:
        if candidates := _candidates(sheet, scripts):
            best = max(candidates, key=lambda path: _preference(sheet, path, scripts[path]))
            submission.files[sheet.module] = str(best)
            taken.append(shown[best])
            written = {scripts[path] for path in candidates if _attempted(sheet, scripts[path])}
            if len(written) > 1:
                submission.notes.append(f"Of {len(written)} versions, took {shown[best]}.")
    if taken:
        submission.notes.insert(0, f"Found {_listing(taken)}.")
    elif shown:
        submission.notes.insert(0, f"No exercise file among {_listing([*shown.values()][:5])}.")
    elif not submission.notes:
        submission.notes.append("Nothing was handed in.")
    return submission


def _files(
    place: Path, name: str, scratch: Path, notes: list[str], depth: int = 0
) -> Iterator[tuple[Path, str]]:
    if place.is_dir():
        try:
            inside = sorted(place.iterdir())
        except OSError as error:
            notes.append(f"Could not open {name}: {error.strerror}.")
            return
        for path in inside:
            library = path.name == "minimemnet" and (path / "__init__.py").is_file()
            loop = path.is_symlink() and path.is_dir()
            if not (path.name.startswith(".") or path.name in NO_ANSWERS or library or loop):
                yield from _files(path, f"{name}/{path.name}", scratch, notes, depth)
    elif place.suffix.lower() == ".zip" and depth < MOST_ZIPS_DEEP:
        try:
            folder = _unzip(place, scratch)
        except Exception as error:  # a damaged zip fails in as many ways as there are decoders
            notes.append(f"Could not open {name}: {error}.")
        else:
            yield from _files(folder, name, scratch, notes, depth + 1)
    elif place.is_file() and os.access(place, os.R_OK):
        yield place, name


def _unzip(path: Path, scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if "site-packages" not in m.filename]
        wanted = [m for m in members if m.filename.lower().endswith(READABLE)] or members[:5]
        if sum(member.file_size for member in wanted) > MOST_BYTES:
            raise ValueError(f"it unpacks to over {MOST_BYTES // 2**20} MB")
        for member in wanted:
            member.filename = member.filename.replace("\\", "/")  # as some Windows tools write it
            archive.extract(member, folder)
    return folder


def _from_notebook(path: Path, scratch: Path) -> Iterator[Path]:
    """A file for each sheet that the notebook answers, as running its cells would have saved it."""
    try:
        texts = ["".join(cell["source"]) for cell in json.loads(_text(path))["cells"]]
    except (ValueError, LookupError, TypeError):  # it is no notebook
        return
    cells = [text.lstrip().partition("\n")[2] for text in texts if text.lstrip().startswith(MAGIC)]
    for sheet in FILES.values():
        if answers := [cell for cell in cells if _attempted(sheet, cell)]:
            source = editing.blank(_text(OWN_ANSWERS / f"{sheet.module}.py"), sheet.names)
            for cell in answers:
                try:
                    source = editing.merge(source, cell)[0]
                except (SyntaxError, ValueError):  # running it would not have saved it either
                    continue
            file = Path(tempfile.mkdtemp(dir=scratch), f"{sheet.module}.py")
            file.write_text(source, encoding="utf-8", errors="replace")
            os.utime(file, (0, 0))  # a file that is as complete is preferred
            yield file


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _is_named(sheet: ExerciseFile, path: Path) -> bool:
    """True of `e01_gradients.py`, `E01 gradients (1).py.txt` and `ada_e01_gradients.py`."""
    return sheet.module in re.sub(r"[ -]", "_", path.name.lower())


def _candidates(sheet: ExerciseFile, scripts: dict[Path, str]) -> list[Path]:
    """The files with the sheet's name, or if none is written in, others that hold its functions."""
    named = [path for path in scripts if _is_named(sheet, path)]
    if any(_attempted(sheet, scripts[path]) for path in named):
        return named
    others = [path for path in scripts if not _is_the_courses(path)]
    return [path for path in others if _attempted(sheet, scripts[path])] or named


def _is_the_courses(path: Path) -> bool:
    """True of a lesson, which defines the exercises' names too, and of any sheet."""
    if any(_is_named(sheet, path) for sheet in ALL_FILES):
        return True
    ours = OWN_ANSWERS.parent / path.name
    return bool(LESSON.fullmatch(path.name)) or (path.parent.name == "lessons" and ours.is_file())


def _attempted(sheet: ExerciseFile, text: str) -> int:
    """How many of the sheet's functions are written. The text need not be valid Python."""
    bodies = dict(re.findall(r"(?ms)^def (\w+)\((.*?)(?=^def |\Z)", text))
    unwritten = re.compile(r'"""\s*raise NotImplementedError\s*\Z')
    return sum(name in bodies and not unwritten.search(bodies[name]) for name in sheet.names)


def _preference(sheet: ExerciseFile, path: Path, text: str) -> tuple[int, int, float]:
    """The fullest version, then the latest: `(2)` is later than `(1)`, and else the date tells."""
    copy = re.search(r"\((\d+)\)", path.name)
    return _attempted(sheet, text), int(copy[1]) if copy else 0, path.stat().st_mtime


def _listing(names: Sequence[str]) -> str:
    """The files' names, with each folder named once."""
    by_folder: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        folder, _, file = name.rpartition("/")
        by_folder.setdefault(folder, []).append(file)
    usual = {f"{sheet.module}.py" for sheet in ALL_FILES}
    listed = []
    for folder, files in by_folder.items():
        many = len(files) > 3 and set(files) <= usual
        what = f"{len(files)} exercise files" if many else ", ".join(files)
        listed.append(f"{what} in {folder}" if folder else what)
    return " and ".join(listed)
