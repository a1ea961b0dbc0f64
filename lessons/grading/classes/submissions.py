"""Find the files to mark, among everything that one student handed in.

If it is not certain which file counts, none is chosen, and the submission says why.
"""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lessons.grading import VERSION
from lessons.grading.catalog import ALL_FILES, FILES, HOMEWORK, MODULE_OF, OWN_NETWORK, SCRATCH
from lessons.grading.classes import notebook_files
from lessons.grading.classes.unpacking import files_in
from lessons.grading.running.isolation import OWN_ANSWERS
from minimemnet.corpus.files import NOT_TEXT

MOST_MEGABYTES = 50  # of one script or notebook
BLANK_BODY = re.compile(r'"""\s*raise NotImplementedError\s*\Z')
FUNCTIONS = {file.module: file.names for file in ALL_FILES} | {SCRATCH: ["gradients"]}
# These names belong to the course's own pages and to its data, which hold no answers.
NOT_WORK = re.compile(
    r"LICENSE|(README|scratch)\.md|files\.txt|playground\.html|.*\.(toml|jsonl|npz|pyc)"
)


@dataclass(frozen=True)
class Upload:
    """Stands for one file or folder that a student handed in."""

    path: Path
    original: str = ""  # the name that the student gave it, if a learning system renamed it
    attempt: float = 0  # A later attempt has a larger number.
    is_late: bool = False


@dataclass(frozen=True)
class Script:
    """Holds a Python file that was handed in, or one that was made from a notebook's cells."""

    module: str  # the exercise file that it answers
    path: Path
    name: str  # as the teacher knows it
    text: str
    attempt: float
    has_exact_name: bool
    is_loose: bool  # It is in no folder, and is named after its student, as in `ada_homework.py`.
    version: str  # of the course


@dataclass
class Submission:
    """Holds one student's files to mark, and what stands in the way of a certain mark."""

    scripts: dict[str, Script] = field(default_factory=dict)  # by the name of the module
    objections: dict[str, str] = field(default_factory=dict)  # why a module cannot be marked
    unread: list[tuple[float, str]] = field(default_factory=list)  # an attempt, and what happened

    @property
    def files(self) -> dict[str, str]:
        return {module: str(script.path) for module, script in self.scripts.items()}

    @property
    def found(self) -> str:
        names = list(dict.fromkeys(script.name for script in self.scripts.values()))
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        return f"Found {', '.join(names[:3])}{more}." if names else ""

    def objection(self, names: Collection[str]) -> str:
        """Return why this work cannot be marked on the exercises `names` at all, or ""."""
        needed = modules_of(names)
        for module in reversed(FUNCTIONS):  # A file may import those before it.
            if module in needed and module in self.scripts:
                needed.update(re.findall(r"e\d\d_\w+", self.scripts[module].text))
        return " ".join(why for module, why in self.objections.items() if module in needed)

    def doubt(self, names: Collection[str]) -> str:
        """Return what could not be read, unless it cannot hold the answers that count."""
        scripts = [self.scripts.get(module) for module in modules_of(names)]
        # A written file of the exact name wins over all else that was handed in with it or before.
        certain_until = min(
            script.attempt if script and script.has_exact_name and is_written(script) else -1
            for script in scripts
        )
        return " ".join([why for attempt, why in self.unread if attempt > certain_until][:3])


def modules_of(names: Collection[str]) -> set[str]:
    """Return the modules that hold the answers to these exercises."""
    modules = {MODULE_OF.get(name, SCRATCH) for name in names if name != OWN_NETWORK}
    return modules | {FILES[lesson].module for lesson in range(6) if OWN_NETWORK in names}


def own_files() -> dict[str, str]:
    """Return the exercise files of this copy of the course, by their modules' names."""
    paths = {file.module: OWN_ANSWERS / f"{file.module}.py" for file in ALL_FILES}
    return {module: str(path) for module, path in paths.items() if path.is_file()}


def collect(uploads: Sequence[Upload], unpacked: Path, program: str | None = None) -> Submission:
    """Return the answers to each exercise file. Zips are opened under `unpacked`.

    If `program` is not None, the program from an empty file is looked for too, under that name.
    """
    exact_names = {file.module: f"{file.module}.py" for file in ALL_FILES}
    if program is not None:
        exact_names[SCRATCH] = Path(program).name
    submission = Submission()
    scripts: list[Script] = []
    renamed = Path(tempfile.mkdtemp(dir=unpacked))
    for upload in sorted(uploads, key=lambda upload: upload.attempt, reverse=True):
        for path, name in files_in(_as_named(upload, renamed), upload.path.name, unpacked):
            try:
                if isinstance(path, ValueError):
                    raise path
                scripts += _scripts_in(path, name, upload, exact_names, unpacked)
            except (ValueError, SyntaxError) as error:
                submission.unread.append((upload.attempt, f"{name} was not read: {error}."))

    for module in exact_names:
        versions = _versions_that_count([script for script in scripts if script.module == module])
        if len(versions) > 1:
            names = " or ".join(script.name for script in versions[:3])
            submission.objections[module] = f"It is not clear which file counts: {names}."
        elif versions and versions[0].version != VERSION:
            submission.objections[module] = (
                f"{versions[0].name} is from course version {versions[0].version}, and this is "
                f"{VERSION}. Mark it in a copy of its own version."
            )
        elif versions:
            submission.scripts[module] = versions[0]
    return submission


def _versions_that_count(scripts: list[Script]) -> list[Script]:
    """Return the different scripts that may be the answer. It is certain only if one is left."""
    scripts = [script for script in scripts if is_written(script)] or scripts[:1]
    if exact := [script for script in scripts if script.has_exact_name]:
        latest = max(script.attempt for script in exact)
        later = [script for script in scripts if script.attempt > latest]
        same_attempt = [script for script in scripts if script.attempt == latest]
        # Within an attempt, a file with the exact name wins over the others. But a loose file
        # cannot have the exact name, so it may still be the answer. So may a later attempt.
        scripts = later + [s for s in same_attempt if s.has_exact_name or s.is_loose]
    scripts.sort(key=lambda script: (script.has_exact_name, script.attempt))
    return list({script.text: script for script in scripts}.values())


def _as_named(upload: Upload, folder: Path) -> Path:
    """Copy a renamed script into `folder` under its own name, so that others can import it."""
    if not upload.original.endswith(".py") or upload.path.is_dir():
        return upload.path.resolve()
    if (folder / upload.original).exists():  # Of two with one name, the later was copied first.
        folder = Path(tempfile.mkdtemp(dir=folder))
    return Path(shutil.copyfile(upload.path, folder / upload.original))


def _scripts_in(
    path: Path, name: str, upload: Upload, exact_names: dict[str, str], unpacked: Path
) -> Iterator[Script]:
    """Yield a script for each module that a file answers. Raise ValueError if it is unreadable."""
    if NOT_WORK.fullmatch(path.name):
        return
    text = _text(path)
    stamp = re.search(r"course version (\d+(?:\.\w+)+)", text)
    version = stamp[1] if stamp else VERSION
    is_whole_upload = path == upload.path.resolve()  # It was not inside a folder or a zip.
    is_loose = is_whole_upload and not upload.original
    # A browser numbers a second copy, which may as well be the answer as the first.
    own_name = re.sub(r" ?\(\d+\)|(?<=\.py)\.txt$", "", path.name.lower())
    is_notebook = path.suffix.lower() == ".ipynb"
    read_cells = notebook_files.cells_of_notebook if is_notebook else notebook_files.cells_of_script
    cells = read_cells(text)
    is_plain = not (cells or is_notebook)
    for module, exact_name in exact_names.items():
        is_exact = own_name == exact_name.lower()
        script = Script(module, path, name, text, upload.attempt, is_exact, is_loose, version)
        if any(_written(module, cell.code) for cell in cells):
            # A blank cell must not undo the answer in an earlier one.
            kept = [
                cell for cell in cells if _written(module, cell.code) or not _is_blank(cell.code)
            ]
            source = notebook_files.joined(_opening(module), kept, path.name)
            joined = Path(tempfile.mkdtemp(dir=unpacked), f"{module}.py")
            joined.write_text(source, encoding="utf-8", errors="replace")
            yield replace(script, path=joined, text=source)
        elif is_exact and set(re.findall(r"\w+", text)).isdisjoint(FUNCTIONS[module]):
            raise ValueError(f"it defines none of the functions, such as {FUNCTIONS[module][0]}")
        elif is_exact or (
            is_plain and _written(module, text) and not _is_for_another(path, module)
        ):
            yield script


def _text(path: Path) -> str:
    if not path.is_file() or not path.name.lower().endswith((".py", ".py.txt", ".ipynb")):
        raise ValueError("it is not a .py file, a notebook or a zip")
    if path.stat().st_size > MOST_MEGABYTES * 2**20:
        raise ValueError(f"it is over {MOST_MEGABYTES} MB")
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if NOT_TEXT.search(text):
        raise ValueError("its encoding is not UTF-8, but perhaps UTF-16 or a Windows code page")
    return text


def _opening(module: str) -> str:
    """Return the imports that an exercise file starts with, which a notebook's cells rely on."""
    if module in (HOMEWORK.module, SCRATCH):
        return "import numpy as np\n"
    return (OWN_ANSWERS / f"{module}.py").read_text(encoding="utf-8-sig").partition("\ndef ")[0]


def is_written(script: Script) -> bool:
    """Return False for a file that is still as blank as it was handed out."""
    return _written(script.module, script.text) or not _bodies(script.module, script.text)


def _bodies(module: str, text: str) -> list[str]:
    """Return the text of each function of `module` in `text`, which need not be valid Python."""
    functions = re.findall(r"(?ms)^def +(\w+)(.*?)(?=^\w|\Z)", text)
    return [body for name, body in functions if name in FUNCTIONS[module]]


def _written(module: str, text: str) -> bool:
    """Return whether `text` defines a function of `module`, and does not leave it blank."""
    return any(not BLANK_BODY.search(body) for body in _bodies(module, text))


def _is_blank(text: str) -> bool:
    """Return whether `text` defines some exercise, and leaves all that it defines blank."""
    modules = [module for module in FUNCTIONS if _bodies(module, text)]
    return bool(modules) and not any(_written(module, text) for module in modules)


def _is_for_another(path: Path, module: str) -> bool:
    """Return True for another exercise file, and for a lesson, which has the same functions."""
    named_after = [file.module for file in FILES.values() if file.module in path.name.lower()]
    is_ours = (OWN_ANSWERS.parent / path.name).is_file() and path.parent.name == "lessons"
    is_lesson = is_ours or bool(re.fullmatch(r"l\d\d_.*|memnet.*|capstone.*", path.name))
    return is_lesson or (bool(named_after) and module not in named_after)
