"""Choose the files to mark, among everything that one student handed in."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lessons.grading import VERSION, homework, notebook_files, versions
from lessons.grading.catalog import ALL_FILES, HOMEWORK, SCRATCH, ExerciseFile
from lessons.grading.isolation import OWN_ANSWERS
from lessons.grading.unpacking import files_in

LESSON = re.compile(r"l\d\d_.*|memnet.*|capstone.*")
MOST_MEGABYTES = 50  # of one script or notebook


@dataclass(frozen=True)
class Upload:
    """Stands for one file or folder that a student handed in."""

    path: Path
    original: str = ""  # the name that the student gave it, if a learning system renamed it
    attempt: float = 0  # a later attempt has a larger number
    is_late: bool = False


@dataclass(frozen=True)
class Script:
    """Holds a Python file that was handed in, or one that was made from a notebook's cells."""

    path: Path
    name: str  # as the teacher knows it
    text: str
    version: str
    attempt: tuple[float, int]  # its upload's attempt, then the 2 of a name such as `ada (2).zip`
    saved: float


@dataclass
class Submission:
    """Holds one student's files to mark, and what the teacher should know about them."""

    files: dict[str, str] = field(default_factory=dict)  # each file's path, by its module's name
    notes: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)  # of the course, by the module's name

    @property
    def found(self) -> str:
        return " ".join(self.notes)

    @property
    def declared_id(self) -> str | None:
        """Return the id that the homework says it was drawn for."""
        path = self.files.get(HOMEWORK.module)
        return homework.declared_id(Path(path)) if path else None

    def id_among(self, authors: Sequence[str]) -> str | None:
        """Return the id to mark under. A group may hand in the homework of any of its members.

        The id in the file is never trusted alone, since the file may be a friend's.
        """
        declared = self.declared_id
        if not authors:
            return None
        if declared in authors:
            return declared
        if declared:
            self.notes.append(
                f"Its homework was drawn for {declared}, and is marked as {authors[0]}'s."
            )
        return authors[0]

    def objection(self, names: Collection[str]) -> str:
        """Return why this work must not be marked on `names` by this version, or ""."""
        for file in ALL_FILES:
            version = self.versions.get(file.module, VERSION)
            if set(file.names) & set(names) and (why := versions.objection(version, names)):
                return why
        return ""


def own_files() -> dict[str, str]:
    """Return the exercise files of this copy of the course, by their modules' names."""
    paths = {file.module: OWN_ANSWERS / f"{file.module}.py" for file in ALL_FILES}
    return {module: str(path) for module, path in paths.items() if path.is_file()}


def collect(uploads: Sequence[Upload], unpacked: Path, program: str | None = None) -> Submission:
    """Return the latest answers to each exercise file. Zips are opened under `unpacked`.

    If `program` is not None, the program from an empty file is looked for too, first by that name.
    """
    submission = Submission()
    notes = submission.notes
    scripts: list[Script] = []
    seen, taken = [], []
    renamed = Path(tempfile.mkdtemp(dir=unpacked))
    for upload in sorted(uploads, key=lambda upload: upload.attempt, reverse=True):
        place = _under_original_name(upload, renamed)
        for path, name in files_in(place, upload.path.name, unpacked, notes):
            seen.append(name)
            try:
                scripts += _scripts_in(path, name, upload.attempt, unpacked)
            except (OSError, ValueError, SyntaxError) as error:
                notes.append(f"Could not open {name}: {error}.")

    for file in ALL_FILES:
        if candidates := _candidates(file, scripts):
            best = max(candidates, key=lambda script: _preference(file, script))
            submission.files[file.module] = str(best.path)
            submission.versions[file.module] = best.version
            taken.append(best.name)
            if (count := len({script.text for script in candidates})) > 1:
                notes.append(f"Of {count} versions, took {best.name}.")
    if program is not None and (found := _program_among(scripts, program)):
        submission.files[SCRATCH] = str(found.path)
        taken.append(found.name)
    if taken:
        notes.insert(0, f"Found {_listing(taken)}.")
    elif seen:
        notes.insert(0, f"No exercise file among {_listing(seen[:5])}.")
    elif not notes:
        notes.append("Nothing was handed in.")
    if any(upload.is_late for upload in uploads):
        notes.append("It was handed in late.")
    return submission


def _under_original_name(upload: Upload, folder: Path) -> Path:
    """Copy a renamed script into `folder` under its own name, so that others can import it."""
    copy = folder / upload.original
    if copy.suffix == ".py" and not copy.exists():  # of two with one name, the later comes first
        with suppress(OSError):  # it is reported when the script is read
            return Path(shutil.copy2(upload.path, copy))
    return upload.path.resolve()


def _scripts_in(path: Path, name: str, attempt: float, unpacked: Path) -> Iterator[Script]:
    """Yield a Python file as it is. For a notebook, yield each exercise file that it answers."""
    is_notebook = path.suffix.lower() == ".ipynb"
    if not (is_notebook or path.name.lower().endswith((".py", ".py.txt"))):
        return
    if path.stat().st_size > MOST_MEGABYTES * 2**20:
        raise ValueError(f"it is over {MOST_MEGABYTES} MB")
    text = _text(path)
    copy = max(map(int, re.findall(r"\((\d{1,3})\)", name)), default=0)
    script = Script(
        path, name, text, versions.version_of(text), (attempt, copy), path.stat().st_mtime
    )
    read_cells = notebook_files.cells_of_notebook if is_notebook else notebook_files.cells_of_script
    cells = read_cells(text)
    if not cells and not is_notebook:
        yield script
    for file in ALL_FILES:
        if any(_written(file, cell.code) for cell in cells):
            # A blank cell must not undo the answer in an earlier one.
            kept = [cell for cell in cells if _written(file, cell.code) or not _bodies(cell.code)]
            source = notebook_files.joined(_opening(file), kept, path.name)
            joined = Path(tempfile.mkdtemp(dir=unpacked), f"{file.module}.py")
            joined.write_text(source, encoding="utf-8", errors="replace")
            yield replace(script, path=joined, text=source, saved=0)  # an equal file is preferred


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _opening(file: ExerciseFile) -> str:
    """Return the imports that an exercise file starts with, which a notebook's cells rely on."""
    if file is HOMEWORK:
        return "import numpy as np\n"
    return _text(OWN_ANSWERS / f"{file.module}.py").partition("\ndef ")[0]


def _bodies(text: str) -> dict[str, str]:
    """Return the text of each exercise that `text` defines. It need not be valid Python."""
    functions = re.findall(r"(?ms)^def +(\w+)(.*?)(?=^\w|\Z)", text)
    return {name: body for name, body in functions if any(name in f.names for f in ALL_FILES)}


def _written(file: ExerciseFile, text: str) -> int:
    """Count the functions of `file` that `text` defines and does not leave blank."""
    blank = re.compile(r'"""\s*raise NotImplementedError\s*\Z')
    return sum(
        name in file.names and not blank.search(body) for name, body in _bodies(text).items()
    )


def _candidates(file: ExerciseFile, scripts: Sequence[Script]) -> list[Script]:
    """Return the scripts that answer `file`. A blank file counts only if there is no other."""
    named = [script for script in scripts if _is_named(file, script.path)]
    others = [script for script in scripts if not _is_the_courses(script.path)]
    written = [script for script in named if _written(file, script.text)]
    # Names such as `softmax` and `train` may be in any script, so a file of the right name wins.
    if file is HOMEWORK or not written:
        written += [script for script in others if _written(file, script.text)]
    return written or named


def _preference(file: ExerciseFile, script: Script) -> tuple[object, ...]:
    """Rank a script by its attempt, then by its name, its number of answers and its date."""
    is_named = _is_named(file, script.path)
    return script.attempt, is_named, _written(file, script.text), script.saved, script.name


def _program_among(scripts: Sequence[Script], name: str) -> Script | None:
    """Return the latest script that has this name or defines the function `gradients`."""

    def preference(script: Script) -> tuple[object, ...]:
        return script.attempt, script.path.name == Path(name).name, script.saved, script.name

    programs = [
        script
        for script in scripts
        if script.path.name == Path(name).name
        or (re.search(r"(?m)^def +gradients\b", script.text) and not _is_the_courses(script.path))
    ]
    return max(programs, key=preference, default=None)


def _is_named(file: ExerciseFile, path: Path) -> bool:
    """Return True for `e01_gradients.py`, `E01 gradients (1).py.txt` or `ada_e01_gradients.py`."""
    return file.module in re.sub(r"[ -]", "_", path.name.lower())


def _is_the_courses(path: Path) -> bool:
    """Return True for a practice file, and for a lesson, which defines the exercises' names too."""
    if any(_is_named(file, path) for file in ALL_FILES if file is not HOMEWORK):
        return True
    ours = OWN_ANSWERS.parent / path.name
    return bool(LESSON.fullmatch(path.name)) or (path.parent.name == "lessons" and ours.is_file())


def _listing(names: Sequence[str]) -> str:
    """Join the files' names into a phrase that names each folder once."""
    by_folder: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        folder, _, file = name.rpartition("/")
        by_folder.setdefault(folder, []).append(file)
    usual = {f"{file.module}.py" for file in ALL_FILES}
    listed = []
    for folder, files in by_folder.items():
        many = len(files) > 3 and set(files) <= usual
        what = f"{len(files)} exercise files" if many else ", ".join(files)
        listed.append(f"{what} in {folder}" if folder else what)
    return " and ".join(listed)
